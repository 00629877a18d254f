import { KILLED, type Exit, type RunningCommand } from '../../backends/backend.ts';
import type { Signal } from '../../contract/boxes.ts';
import type { Exec, ExecOptions } from '../../contract/exec.ts';
import type { Caller } from '../caller.ts';
import { Console } from '../terminal/console.ts';

/** How long a command has to end by itself once asked. */
const GRACE_MS = 2000;
const TIMED_OUT = 124;

/** One further command of a box, from its start until its output has been passed on. */
export class LiveExec {
  exec: Exec;
  readonly console: Console;
  /** Resolves to the last of a detached command's output, as text: it may have ended before anybody looked. */
  readonly ended: Promise<string>;
  readonly #running: RunningCommand;
  readonly #options: ExecOptions;
  #endedBy: 'stopped' | 'timeout' | null = null;
  #hasExited = false;
  #boxExit: Exit | null = null;

  constructor(
    ids: Pick<Exec, 'id' | 'box' | 'started'>,
    running: RunningCommand,
    options: ExecOptions,
    starter: Caller,
  ) {
    const { command, terminal, label = null, detach } = options;
    const outcome = { exitCode: null, reason: null, detail: null };
    this.exec = { ...ids, command, label, terminal: terminal !== null, state: 'running', ...outcome };
    this.#running = running;
    this.#options = options;
    this.console = new Console(ids.id, terminal, detach ? null : starter);
    this.ended = this.#live(detach ? null : starter);
  }

  signal(signal: Signal): void {
    if (signal === 'SIGKILL') this.#running.kill();
    else this.#running.signal(signal);
  }

  async stop(graceMs = GRACE_MS, reason: 'stopped' | 'timeout' = 'stopped'): Promise<Exec> {
    if (this.exec.state === 'ended') return this.exec;
    if (!this.#hasExited) this.#endedBy ??= reason;
    // An interactive shell ignores SIGTERM; what it expects is a hang-up.
    if (graceMs > 0) this.#running.signal(this.exec.terminal ? 'SIGHUP' : 'SIGTERM');
    const timer = setTimeout(() => this.#running.kill(), graceMs);
    await this.#running.exited;
    clearTimeout(timer);
    this.#running.kill();
    // A time limit leaves the output to the owner.
    if (reason !== 'timeout') this.console.drain();
    await this.ended;
    return this.exec;
  }

  boxEnded(exit: Exit): void {
    this.#boxExit = exit;
  }

  async #live(owner: Caller | null): Promise<string> {
    const { timeout } = this.#options;
    const output = this.console.connect(this.#running.io);
    const withdraw = owner?.onClose(async () => void (await this.stop(0)));
    const timer = timeout && setTimeout(() => void this.stop(GRACE_MS / 4, 'timeout'), timeout * 1000);
    const exit = await this.#running.exited;
    this.#hasExited = true;
    this.console.linger();
    await output;
    clearTimeout(timer);
    withdraw?.();
    const text = owner ? '' : await this.console.text();
    this.exec = { ...this.exec, state: 'ended', ...this.#outcome(exit) };
    await this.console.close(this.exec);
    return text;
  }

  #outcome({ code, cause }: Exit): Pick<Exec, 'exitCode' | 'reason' | 'detail'> {
    if (this.#endedBy === 'timeout') {
      const detail = `It reached its time limit of ${String(this.#options.timeout)} s.`;
      return { exitCode: TIMED_OUT, reason: 'timeout', detail };
    }
    if (this.#endedBy) return { exitCode: code, reason: 'stopped', detail: null };
    if (cause) return { exitCode: code, ...cause };
    if (this.#boxExit && code === KILLED) {
      // A remote's failure must not pass for the command's own.
      if (this.#boxExit.cause?.reason === 'platform') return { exitCode: this.#boxExit.code, ...this.#boxExit.cause };
      return { exitCode: code, reason: 'stopped', detail: 'The box has ended, and this command with it.' };
    }
    return { exitCode: code, reason: code > 128 && code <= 128 + 64 ? 'signal' : 'exited', detail: null };
  }
}
