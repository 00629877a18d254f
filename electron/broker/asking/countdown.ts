/** A time limit that can be paused. */
export class Countdown {
  readonly #expire: () => void;
  #leftMs: number;
  #since = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(ms: number, expire: () => void) {
    this.#leftMs = ms;
    this.#expire = expire;
    this.run();
  }

  /** Starts it again after a pause. Returns when it will run out. */
  run(): Date {
    this.pause();
    this.#since = performance.now();
    this.#timer = setTimeout(this.#expire, this.#leftMs);
    return new Date(Date.now() + this.#leftMs);
  }

  pause(): void {
    if (this.#timer === undefined) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#leftMs = Math.max(0, this.#leftMs - (performance.now() - this.#since));
  }
}
