import type { Terminal } from '@xterm/xterm';

interface Internals {
  _core: { _viewport: { _isSyncing: boolean; _sync(): void } };
}

/**
 * xterm.js redraws its scroll bar at every line that scrolls, which is most of the time that a replay takes. This holds
 * the bar still, and returns the function that brings it up to date.
 */
export function holdScrollBar(terminal: Terminal): () => void {
  const viewport = (terminal as unknown as Internals)._core._viewport;
  viewport._isSyncing = true;
  return () => {
    viewport._isSyncing = false;
    viewport._sync();
  };
}
