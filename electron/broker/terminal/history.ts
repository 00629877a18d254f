import type { TerminalSize } from '../../contract/boxes.ts';
import type { Replay, TerminalTheme } from '../../contract/terminal.ts';

/** Bytes that draw a terminal as it stood, or the end of what was written to pipes. */
export type Snapshot = Replay;

/** What is kept of a box's output, for viewers that arrive later. Calls take effect in the order in which they are made. */
export interface History {
  /** `parsed` runs once the bytes have been taken in. */
  write(data: Uint8Array, parsed: () => void): void;
  /** What has not been taken in by then is left out. */
  finishWithin?(milliseconds: number): void;
  resize?(size: TerminalSize): void;
  setTheme?(theme: TerminalTheme): void;
  /** The screen stays as it is now, whatever is written later: `always`, or if a full-screen program is drawing. */
  keepScreen?(always: boolean): Promise<boolean>;
  snapshot(withScrollback: boolean): Promise<Snapshot>;
  text(): Promise<string>;
  dispose?(): void;
}

const TAIL_BYTES = 64 * 1024;

/** The end of what a box wrote to its pipes. */
export class Tail implements History {
  #chunks: Uint8Array[] = [];
  #bytes = 0;

  write(data: Uint8Array, parsed: () => void): void {
    this.#chunks.push(data);
    this.#bytes += data.length;
    if (this.#bytes > 4 * TAIL_BYTES || this.#chunks.length > 1024) this.#trim();
    parsed();
  }

  #trim(): Buffer {
    const tail = Buffer.concat(this.#chunks).subarray(-TAIL_BYTES);
    this.#chunks = [tail];
    this.#bytes = tail.length;
    return tail;
  }

  snapshot(): Promise<Snapshot> {
    return Promise.resolve({ size: null, data: this.#trim() });
  }

  text(): Promise<string> {
    return Promise.resolve(this.#trim().toString());
  }
}
