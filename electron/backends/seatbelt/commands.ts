import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import type { BoxIo, Exit, RunningCommand } from '../backend.ts';
import { inPlace } from '../in-place/plan.ts';
import { NO_GRANTS, type Command, type Plan } from '../plan.ts';
import { startRun, startScript, type Launch, type Run } from './run.ts';
import type { Warden } from './warden.ts';

/** The commands that run beside the main one. Each enters the same profile, by which the warden knows it too. */
export class FurtherCommands {
  readonly #launch: Launch;
  readonly #warden: Warden;
  readonly #plan: Plan;
  readonly #env: Plan['env'];
  readonly #running = new Set<Run>();
  #next = 1;
  /** Set once the main command has gone: what those that are left end with. */
  #last: Exit | Promise<Exit> | null = null;

  /** `launch` and `env` are the main command's. */
  constructor(launch: Launch, warden: Warden, plan: Plan, env: Plan['env']) {
    this.#launch = launch;
    this.#warden = warden;
    this.#plan = plan;
    this.#env = env;
  }

  async start(given: Command): Promise<RunningCommand> {
    const surroundings = { paths: path, hidden: [], isFile: () => true };
    const { command, cwd, env } = inPlace({ ...this.#plan, ...given }, NO_GRANTS, surroundings);
    const scriptFile = `${this.#launch.scriptFile}-${String(this.#next++)}`;
    writeFileSync(scriptFile, startScript(command, cwd, { ...this.#env, ...env }), { mode: 0o600 });
    const run = await startRun({ ...this.#launch, scriptFile }, given.terminal);
    this.#running.add(run);
    const exited = run.exited.then((code) => {
      this.#running.delete(run);
      rmSync(scriptFile, { force: true });
      run.finish();
      return this.#last ?? { code };
    });
    const kill = (): void => {
      run.signal('SIGKILL');
      this.#warden.endSession(run.pid);
    };
    if (this.#last) {
      kill();
      throw new VitrineError('conflict', 'The box ended before the command had started.');
    }
    const { input, output, errors } = run;
    const io: BoxIo = errors
      ? { kind: 'pipes', input, output, errors }
      : { kind: 'terminal', input, output, resize: (size) => run.resize(size) };
    return { io, exited, signal: (signal) => run.signal(signal), kill };
  }

  /** The warden would miss a command that has not entered its profile yet, so each is killed from here. */
  close(exit: Exit | Promise<Exit>): void {
    this.#last = exit;
    for (const run of this.#running) run.signal('SIGKILL');
  }
}
