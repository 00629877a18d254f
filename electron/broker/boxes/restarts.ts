import type { Exit } from '../../backends/backend.ts';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;
/** A run that lasts this long has worked, and its failure begins a new count. */
const STEADY_MS = 10_000;
const MOST_IN_A_ROW = 10;
const CANNOT_RUN = [126, 127];

/** When a command that has failed is run again. */
export class Restarts {
  #inARow = 0;
  #began = performance.now();

  began(): void {
    this.#began = performance.now();
  }

  /** How long to wait, or null for never; and what to tell the person. */
  after({ code, cause }: Exit): { pauseMs: number | null; notice: string | null } {
    if (code === 0 || (CANNOT_RUN.includes(code) && !cause)) return { pauseMs: null, notice: null };
    this.#inARow = performance.now() - this.#began < STEADY_MS ? this.#inARow + 1 : 1;
    if (this.#inARow === MOST_IN_A_ROW) {
      return {
        pauseMs: null,
        notice: `It failed ${String(MOST_IN_A_ROW)} times in a row, so it is not restarted again.`,
      };
    }
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** (this.#inARow - 1), LONGEST_PAUSE_MS);
    const what = cause?.detail ?? `It failed with status ${String(code)}.`;
    return { pauseMs, notice: `${what} It is restarted after ${String(pauseMs / 1000)} s.` };
  }
}
