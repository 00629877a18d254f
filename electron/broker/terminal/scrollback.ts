import { SerializeAddon } from '@xterm/addon-serialize';
import type headless from '@xterm/headless';
import { SCROLLBACK_LINES } from '../../contract/flow.ts';

const BLOCK_LINES = 250;
/** A box can give every cell colours of its own. Past this, the oldest lines are left out. */
const MOST_CHARACTERS = 4 * 1024 * 1024;

/**
 * Serializes a terminal. A full history takes a fifth of a second, and is asked for at every save and by every new
 * viewer. Lines that have scrolled off the screen no longer change, so they are serialized once, in blocks.
 */
export class Scrollback {
  readonly #terminal: headless.Terminal;
  readonly #serializer = new SerializeAddon();
  #blocks: { lines: number; sequences: string }[] = [];
  /** Follows the last line of the last block, and is disposed when that line leaves the history. */
  #end: headless.IMarker | undefined;

  constructor(terminal: headless.Terminal) {
    this.#terminal = terminal;
    terminal.loadAddon(this.#serializer);
    terminal.onResize(() => this.forget());
  }

  /** The lines have been wrapped anew, or reset. */
  forget(): void {
    this.#end?.dispose();
  }

  /** Sequences that draw the screen alone. */
  screen(): string {
    return this.#serializer.serialize({ scrollback: 0 });
  }

  /** Sequences that draw the history and the screen. */
  whole(): string {
    const { normal, active } = this.#terminal.buffer;
    if (this.#end?.isDisposed !== false) this.#blocks = [];
    const blocks = [...this.#blocks];
    let start = this.#end?.isDisposed === false ? this.#end.line + 1 : 0;
    // One line of history stays with the screen, or the serializer would leave out the screen's empty last rows.
    for (let next = start + BLOCK_LINES; next < normal.baseY; next++) {
      if (normal.getLine(next)?.isWrapped && next < start + 2 * BLOCK_LINES) continue;
      const range = { start, end: next - 1 };
      const sequences = this.#serializer.serialize({ range, excludeModes: true, excludeAltBuffer: true });
      blocks.push({ lines: next - start, sequences: `${sequences}\x1b[0m\r\n` });
      trim(blocks);
      start = next;
      next += BLOCK_LINES - 1;
    }
    // A marker can only be put in the buffer that is showing.
    if (active.type === 'normal' && start > 0) {
      this.forget();
      this.#end = this.#terminal.registerMarker(start - 1 - normal.baseY - normal.cursorY);
      this.#blocks = blocks;
    }
    const rest = this.#serializer.serialize({ scrollback: normal.baseY - start });
    return blocks.map(({ sequences }) => sequences).join('') + rest;
  }
}

function trim(blocks: { lines: number; sequences: string }[]): void {
  const isTooMuch = (): boolean =>
    blocks.slice(1).reduce((sum, { lines }) => sum + lines, 0) >= SCROLLBACK_LINES ||
    blocks.reduce((sum, { sequences }) => sum + sequences.length, 0) > MOST_CHARACTERS;
  while (isTooMuch()) blocks.shift();
}
