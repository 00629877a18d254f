import type { Terminal } from '@xterm/xterm';
import { call, callShell, pathOf, platform } from '../broker.ts';
import { chord } from '../keys.ts';
import { useStore } from '../store.ts';
import { attempt, toast } from '../ui/index.ts';
import { giveFiles } from './give.ts';
import { quietly } from './viewer.ts';

const CHUNK_BYTES = 64 * 1024;
const CLIPBOARD_COMMAND = 52;
/** A box cannot push other messages off the screen by asking again and again. */
const CLIPBOARD_NOTE_MS = 10_000;

/** An escape in pasted text could end the bracketed paste early, and the rest would count as typed. */
export function pasteText(terminal: Terminal, text: string): void {
  terminal.paste(text.replace(/[\x1b\x9b]/g, '␛'));
}

/** Not told by its status reports, which any program can print to turn Ctrl+V into a read of the clipboard. */
const isAgent = (box: string): boolean => useStore.getState().boxes.some(({ id, agent }) => id === box && agent);

/** Sends what the person types, clicks and pastes to the box. */
export function connectInput(terminal: Terminal, box: string, id: string): void {
  const send = (bytes: Uint8Array): void => {
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
      quietly(call('terminal.input', { box: id, data: bytes.slice(at, at + CHUNK_BYTES) }));
    }
  };
  terminal.onData((text) => send(new TextEncoder().encode(text)));
  terminal.onBinary((text) => send(Uint8Array.from(text, (character) => character.charCodeAt(0))));

  let notedAt = -Infinity;
  terminal.parser.registerOscHandler(CLIPBOARD_COMMAND, () => {
    if (performance.now() - notedAt < CLIPBOARD_NOTE_MS) return true;
    notedAt = performance.now();
    const keys = platform === 'darwin' ? '⌘' : 'Ctrl+Shift+';
    toast(`A box cannot use your clipboard. Paste with ${keys}V, or select text and copy it with ${keys}C.`);
    return true;
  });

  const paste = (text: string): void => pasteText(terminal, text);
  /** Resolves with whether the clipboard held a picture. */
  const pastePicture = async (): Promise<boolean> => {
    const picture = terminal.options.disableStdin ? null : await callShell('shell.pastePicture', {});
    if (picture) await giveFiles(box, [new File([new Uint8Array(picture)], 'pasted.png')], paste);
    return picture !== null;
  };
  const pasteClipboard = async (): Promise<unknown> => {
    const text = await callShell('shell.paste', {});
    return text ? paste(text) : pastePicture();
  };
  // Ahead of xterm's own listeners, whichever way the paste came.
  terminal.element?.addEventListener(
    'paste',
    (event) => {
      event.preventDefault();
      event.stopImmediatePropagation();
      const text = event.clipboardData?.getData('text/plain') ?? '';
      const files = terminal.options.disableStdin ? [] : [...(event.clipboardData?.files ?? [])];
      if (files.length > 0 && (text === '' || files.some(pathOf))) attempt(giveFiles(box, files, paste));
      else paste(text);
    },
    true,
  );

  const actionFor = (event: KeyboardEvent): (() => unknown) | undefined => {
    const key = chord(event);
    if (key === 'C')
      return () => terminal.hasSelection() && attempt(callShell('shell.copy', { content: terminal.getSelection() }));
    if (key === 'V') return () => attempt(pasteClipboard());
    // Agents take Ctrl+V to mean the clipboard's picture. In a shell or a full-screen editor it has other uses.
    const isCtrlV = event.key === 'v' && event.ctrlKey && !event.shiftKey && !event.altKey && !event.metaKey;
    if (isCtrlV && id === box && isAgent(box))
      return () => attempt(pastePicture().then((had) => had || terminal.input('\x16')));
    // Agents read Alt+Enter as a new line, and a terminal has no code of its own for Shift+Enter.
    if (event.key === 'Enter' && event.shiftKey && !event.ctrlKey) return () => terminal.input('\x1b\r');
    return undefined;
  };
  terminal.attachCustomKeyEventHandler((event) => {
    const action = actionFor(event);
    if (!action) return true;
    event.preventDefault();
    if (event.type === 'keydown') action();
    return false;
  });
}
