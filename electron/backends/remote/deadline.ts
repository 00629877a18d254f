import { VitrineError } from '../../contract/errors.ts';

/** How long a box may use a remote. It counts from the box's first machine there, and goes on through its restarts. */
export class Deadline {
  /** What to tell the person when it is reached. */
  readonly reached: string;
  readonly #seconds: number;
  #begunAt: number | undefined;

  constructor(remote: string, seconds: number) {
    this.#seconds = seconds;
    this.reached = `The box reached the deadline of ${seconds} s that is set for ${remote}.`;
  }

  begin(): void {
    this.#begunAt ??= Date.now();
  }

  get secondsLeft(): number {
    return this.#seconds - (this.#begunAt === undefined ? 0 : (Date.now() - this.#begunAt) / 1000);
  }

  /** Nothing is worth starting in its last second, and a timer may fire a moment early. */
  get hasPassed(): boolean {
    return this.secondsLeft < 1;
  }

  assertNotPassed(): void {
    if (this.hasPassed) throw new VitrineError('limit', this.reached);
  }
}
