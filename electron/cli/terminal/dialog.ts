import { stripVTControlCharacters } from 'node:util';
import type { TerminalSize } from '../../contract/boxes.ts';
import { ALLOW_GUARD_MS } from '../../contract/window.ts';

/** A question that has the person's terminal to itself. Nothing from the box is drawn while it is open. */
export interface Dialog {
  /** What it is about. When that changes, the person must be given time to see it. */
  readonly subject: unknown;
  view(): { body: string[]; keys: string };
  /** `hasBeenSeen` is false for a key that comes too soon, or while some of the text does not fit on the screen. */
  press(key: string, hasBeenSeen: boolean): void;
  /** The waiting cards have changed. */
  refresh?(): void;
}

export interface DialogHost {
  draw(): void;
  close(): void;
}

export const [FULL_SCREEN, LEAVE_FULL_SCREEN] = ['\x1b[?1049h', '\x1b[?1049l'];
const TITLE = ' Vitrine ';
const TOO_LONG = 'This is too long to show here, so it cannot be allowed. Enlarge the terminal, or use the app.';
const NAMES = new Map([
  [0x0d, 'enter'],
  [0x1b, 'escape'],
  [0x03, 'escape'],
]);

/** Any character beyond Latin letters and punctuation is taken to be wide, so that this is never too few. */
export function widthOf(text: string): number {
  return stripVTControlCharacters(text).replace(/[^ -\u024f\u2010-\u2027]/gu, '..').length;
}

/** Draws a dialog, and passes on only the keys that a person has pressed. */
export class DialogScreen {
  readonly dialog: Dialog;
  #subject: unknown;
  #shownAt = Infinity;
  #fits = false;

  constructor(dialog: Dialog) {
    this.dialog = dialog;
  }

  draw({ cols, rows }: TerminalSize): string {
    const { body, keys } = this.dialog.view();
    const frame = (lines: string[]): string[] => [`\x1b[1;7m${TITLE}\x1b[0m`, '', ...lines, '', keys];
    const fitted = this.#fits;
    this.#fits = frame(body).reduce((sum, line) => sum + (Math.ceil(widthOf(line) / cols) || 1), 0) <= rows;
    if (this.dialog.subject !== this.#subject || !fitted) this.#shownAt = performance.now();
    this.#subject = this.dialog.subject;
    return `\x1b[?25l\x1b[H\x1b[2J${frame(this.#fits ? body : [TOO_LONG]).join('\r\n')}`;
  }

  /**
   * A box can make the terminal type, by asking it questions just before the dialog opens. Those answers are escape
   * sequences, which arrive several bytes at a time and never hold an Enter; so do pasted text and the mouse.
   */
  input(data: Buffer): void {
    const [byte] = data;
    if (byte === undefined || data.length > 1) return;
    const key = NAMES.get(byte) ?? data.toString('latin1').toLowerCase();
    const isReadable = this.#fits || key === 'd';
    this.dialog.press(key, isReadable && performance.now() - this.#shownAt >= ALLOW_GUARD_MS);
  }
}
