// Runs sandboxed: no Node, no Buffer. The page gets three functions, never `ipcRenderer` or an event object.
import { contextBridge, ipcRenderer, webUtils } from 'electron';
import type { Bridge, Reply, WindowEvent } from '../contract/shell.ts';
import { CALL_CHANNEL, EVENT_CHANNEL } from './channels.ts';

const bridge: Bridge = {
  platform: process.platform,
  call: (method, params) => ipcRenderer.invoke(CALL_CHANNEL, method, params) as Promise<Reply>,
  pathOf: (file) => webUtils.getPathForFile(file),
  onEvent: (listener) => {
    ipcRenderer.on(EVENT_CHANNEL, (_sender, event: WindowEvent) => listener(event));
  },
};

contextBridge.exposeInMainWorld('vitrine', bridge);
