import type { Terminal } from '@xterm/xterm';
import { platform } from '../broker.ts';

/** The key that makes xterm.js select while a program has the mouse. */
const FORCE_SELECTION = platform === 'darwin' ? { altKey: true } : { shiftKey: true };

function repeat(event: MouseEvent, type: string, on: EventTarget | null, keys: MouseEventInit = {}): void {
  const { clientX, clientY, detail, view } = event;
  const buttons = type === 'mousedown' ? 1 : 0;
  on?.dispatchEvent(
    new MouseEvent(type, { bubbles: true, cancelable: true, clientX, clientY, detail, view, buttons, ...keys }),
  );
}

/**
 * A full-screen program takes the mouse and would copy by writing to the clipboard, which a box may not do. So a drag
 * selects here as it does anywhere else, while a click, and a drag with Ctrl held, still go to the program.
 */
export function selectByDragging(terminal: Terminal): void {
  const { element } = terminal;
  if (!element) return;
  const isCaptured = (): boolean => terminal.modes.mouseTrackingMode !== 'none';
  const onDown = (event: MouseEvent): void => {
    if (!event.isTrusted || !isCaptured() || event.button !== 0 || event.ctrlKey || event.shiftKey || event.altKey)
      return;
    event.preventDefault();
    event.stopImmediatePropagation();
    repeat(event, 'mousedown', event.target, FORCE_SELECTION);
    const onUp = (): void => {
      if (!terminal.hasSelection()) for (const type of ['mousedown', 'mouseup']) repeat(event, type, element);
    };
    // After xterm.js has finished its own selection.
    window.addEventListener('mouseup', () => setTimeout(onUp), { once: true, capture: true });
  };
  // A report of the pointer's movement counts as typing, which would clear the selection.
  const onMove = (event: MouseEvent): void => {
    if (isCaptured() && event.buttons === 0 && terminal.hasSelection()) event.stopImmediatePropagation();
  };
  element.addEventListener('mousedown', onDown, true);
  element.addEventListener('mousemove', onMove, true);
}
