import { app, Menu, type MenuItemConstructorOptions as Item } from 'electron';
import { COMMANDS, type CommandName } from '../contract/window.ts';

const SEPARATOR: Item = { type: 'separator' };

/** Outside macOS, Ctrl with a letter belongs to the program in the terminal, so every shortcut adds Shift. */
export function installMenu(run: (command: CommandName) => void): void {
  const mac = process.platform === 'darwin';
  const modifier = mac ? 'Cmd' : 'Ctrl+Shift';
  const items = (...names: CommandName[]): Item[] =>
    names.map((name) => {
      const { title, key } = COMMANDS[name];
      // The page handles the keys, before the terminal can.
      return {
        label: title,
        accelerator: key ? `${modifier}+${key}` : undefined,
        registerAccelerator: false,
        click: () => run(name),
      };
    });
  const close: Item = { role: 'close', accelerator: `${modifier}+W` };
  const macMenu: Item = {
    role: 'appMenu',
    submenu: [
      { role: 'about' },
      SEPARATOR,
      ...items('settings'),
      SEPARATOR,
      { role: 'hide' },
      { role: 'hideOthers' },
      { role: 'unhide' },
      SEPARATOR,
      { role: 'quit' },
    ],
  };
  const fileEnd: Item[] = mac
    ? [close]
    : [...items('settings'), SEPARATOR, close, { role: 'quit', accelerator: `${modifier}+Q` }];
  const developer: Item[] = app.isPackaged ? [] : [{ role: 'toggleDevTools' }];

  Menu.setApplicationMenu(
    Menu.buildFromTemplate([
      ...(mac ? [macMenu] : []),
      { label: 'File', submenu: [...items('new-box'), SEPARATOR, ...fileEnd] },
      ...(mac ? [{ role: 'editMenu' } as const] : []),
      {
        label: 'View',
        submenu: [
          ...items('palette', 'find', 'inbox'),
          SEPARATOR,
          ...items('wall', 'rules', 'insights'),
          SEPARATOR,
          { role: 'zoomIn' },
          { role: 'zoomOut' },
          { role: 'resetZoom', accelerator: 'CmdOrCtrl+0' },
          { role: 'togglefullscreen' },
          { role: 'reload', accelerator: `${modifier}+R` },
          ...developer,
        ],
      },
      {
        label: 'Box',
        submenu: [
          ...items('card', 'next-in-need', 'boxes', 'next-box', 'previous-box'),
          SEPARATOR,
          ...items('terminal', 'changes', 'box-activity', 'access'),
          SEPARATOR,
          ...items('away', 'freeze', 'thaw', 'stop-all'),
        ],
      },
      ...(mac ? [{ role: 'windowMenu' } as const] : []),
      { role: 'help', submenu: items('keys', 'machine', 'demo') },
    ]),
  );
}
