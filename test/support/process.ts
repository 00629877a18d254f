import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { matches, until } from './wait.ts';

export type Env = Record<string, string | undefined>;

export interface RunOptions {
  /** Written and then closed. */
  stdin?: string | Uint8Array;
  /** Laid over the scrubbed environment; `undefined` removes a variable. */
  env?: Env;
  cwd?: string;
}

export interface Result {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  stdoutBytes: Buffer;
}

export function jsonLines<T = any>(text: string): T[] {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** One that has ended but has not been collected, as an orphan may not be for a while, does not count. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** A program whose output is collected while it runs. */
export class Running {
  readonly child: ChildProcessWithoutNullStreams;
  readonly done: Promise<Result>;
  ended = false;
  readonly #chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };

  constructor([program, ...args]: string[], { stdin, env, cwd }: RunOptions) {
    this.child = spawn(program!, args, { env, cwd });
    this.child.stdout.on('data', (chunk) => this.#chunks.stdout.push(chunk));
    this.child.stderr.on('data', (chunk) => this.#chunks.stderr.push(chunk));
    // A program may end without reading its input.
    this.child.stdin.on('error', () => {});
    if (stdin !== undefined) this.child.stdin.end(stdin);
    this.done = new Promise((resolve, reject) => {
      this.child.on('error', reject);
      this.child.on('close', (code, signal) => {
        this.ended = true;
        const stdoutBytes = Buffer.concat(this.#chunks.stdout);
        resolve({ code, signal, stdout: String(stdoutBytes), stderr: this.stderr, stdoutBytes });
      });
    });
  }

  get pid() {
    return this.child.pid!;
  }

  get stdout() {
    return String(Buffer.concat(this.#chunks.stdout));
  }

  get stderr() {
    return String(Buffer.concat(this.#chunks.stderr));
  }

  write(data: string | Uint8Array) {
    this.child.stdin.write(data);
  }

  endInput(data: string | Uint8Array = '') {
    this.child.stdin.end(data);
  }

  /** Waits for `check`, failing with the program's output as soon as it has ended. */
  until<T>(check: () => T, what: string) {
    const describe = () => `${what}\nstdout: ${this.stdout.slice(-2000)}\nstderr: ${this.stderr.slice(-2000)}`;
    return until(() => {
      const value = check();
      if (!value && this.ended) throw new Error(`ended with ${this.child.exitCode} before ${describe()}`);
      return value;
    }, describe);
  }

  async waitFor(pattern: string | RegExp, stream: 'stdout' | 'stderr' = 'stdout') {
    await this.until(() => matches(this[stream], pattern), `${pattern} on ${stream}`);
  }

  kill(signal: NodeJS.Signals = 'SIGTERM') {
    this.child.kill(signal);
    return this.done;
  }

  /** Ends the program, by force if it lingers. */
  async close() {
    const force = setTimeout(() => {
      this.child.kill('SIGKILL');
      this.child.stdout.destroy();
      this.child.stderr.destroy();
    }, 10_000);
    await this.kill().catch(() => {});
    clearTimeout(force);
  }
}
