const SETTING = /\x1b(?:\[\?([\d;]*)([hl])|\[([<=>])([\d;]*)u|\[>4(;\d*)?m|\[([\d;]*)r|c)/g;
const FULL_SCREEN = new Set([47, 1047, 1049]);
/**
 * The private modes that change what keys and the mouse send, or how text is drawn, with the value that a shell expects:
 * cursor keys, wrapping, the cursor, the mouse, focus, paste, theme and size reports, and Windows key events.
 */
const USUAL = new Map<number, 'h' | 'l'>([
  ...[1, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2031, 2048, 9001].map((mode) => [mode, 'l'] as const),
  [7, 'h'],
  [25, 'h'],
]);
const MOST_KEYBOARDS = 16;

const setting = (modes: Map<number, string>): string =>
  [...modes].map(([mode, to]) => `\x1b[?${String(mode)}${to}`).join('');

/** Follows the modes that a box sets on the person's terminal, so that Vitrine can use it and then hand it back. */
export class Modes {
  isFullScreen = false;
  readonly #private = new Map<number, string>();
  /** The stack of the kitty keyboard protocol. */
  #keyboards = [0];
  #otherKeys = '';
  #region = '';

  /** Takes output that holds whole sequences only. */
  note(output: Buffer): void {
    for (const match of output.toString('latin1').matchAll(SETTING)) {
      const [sequence, modes, to, keyboard, flags = '', , region] = match;
      if (modes !== undefined) for (const mode of modes.split(';')) this.#set(Number(mode), to ?? 'l');
      else if (keyboard !== undefined) this.#setKeyboard(keyboard, parseInt(flags) || 0);
      else if (region !== undefined) this.#region = region && sequence;
      else if (sequence !== '\x1bc') this.#otherKeys = sequence;
      else {
        this.#private.clear();
        [this.isFullScreen, this.#keyboards, this.#otherKeys, this.#region] = [false, [0], '', ''];
      }
    }
  }

  #set(mode: number, to: string): void {
    if (FULL_SCREEN.has(mode)) this.isFullScreen = to === 'h';
    // In the order in which they were last set, since some of the mouse's modes replace each other.
    this.#private.delete(mode);
    if (USUAL.has(mode)) this.#private.set(mode, to);
  }

  #setKeyboard(action: string, value: number): void {
    const kept = action === '>' ? this.#keyboards : this.#keyboards.slice(0, action === '=' ? -1 : -Math.max(value, 1));
    this.#keyboards = (action === '<' ? kept : [...kept, value]).slice(-MOST_KEYBOARDS);
  }

  get hasRegion(): boolean {
    return this.#region !== '';
  }

  /** Some terminals misread the sequences of a keyboard protocol that they lack, so only those in use are sent. */
  #keys(isRestoring: boolean): string {
    const flags = this.#keyboards.at(-1) ?? 0;
    const keyboard = flags === 0 ? '' : `\x1b[=${String(isRestoring ? flags : 0)}u`;
    return keyboard + (this.#otherKeys && (isRestoring ? this.#otherKeys : '\x1b[>4m'));
  }

  /** Sequences that undo what the box may have left on, a frozen display included. The cursor stays where it is. */
  undo(): string {
    return `\x1b[?2026l\x1b[0m\x0f\x1b(B\x1b[4l\x1b7\x1b[r\x1b8${setting(USUAL)}${this.#keys(false)}`;
  }

  /** Sequences that set them all again. */
  restore(): string {
    const region = this.#region && `\x1b7${this.#region}\x1b8`;
    return region + setting(this.#private) + this.#keys(true);
  }
}
