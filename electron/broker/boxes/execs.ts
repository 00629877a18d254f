import { isAbsolute, join } from 'node:path';
import type { RunningBox } from '../../backends/backend.ts';
import type { Box } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { MOST_COMMANDS, type Exec, type ExecOptions } from '../../contract/exec.ts';
import { reveal } from '../../contract/text.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { Caller } from '../caller.ts';
import type { Console } from '../terminal/console.ts';
import { LiveExec } from './live-exec.ts';

/** How many ended commands can still be asked for their status. */
const KEPT_ENDED = 100;
const TERMINAL_VARIABLES = { TERM: 'xterm-256color', COLORTERM: 'truecolor' };

/** What a further command takes from its box. */
interface Target {
  box: Box;
  running: RunningBox;
  /** Where the main command started. */
  cwd: string;
  profile: Profile;
}

/** No box has a colon in its id or name. */
export const isExecId = (ref: string): boolean => /^\w+:\d+$/.test(ref);

/** The further commands of every box. */
export class Execs {
  readonly #live = new Map<string, LiveExec>();
  readonly #ended = new Map<string, { exec: Exec; text: string }>();
  /** For each box, how many it has, with those that are still starting. */
  readonly #counts = new WeakMap<RunningBox, { commands: number }>();
  #next = 1;

  async start({ box, running, cwd: mainCwd, profile }: Target, options: ExecOptions, starter: Caller): Promise<Exec> {
    if (!running.exec) {
      throw new VitrineError('unavailable', `A box on ${box.backend} cannot run a second command. Start another box.`);
    }
    if (box.state === 'frozen') throw new VitrineError('conflict', `${box.name} is frozen. Thaw it first.`);
    const count = this.#countOf(box.id, running);
    if (count.commands >= MOST_COMMANDS) {
      throw new VitrineError('limit', `A box runs at most ${String(MOST_COMMANDS)} commands beside its main one.`);
    }
    const { command, terminal, cwd = mainCwd } = options;
    // As at launch, the model's key stays with the gateway even when it is named.
    const named = Object.entries(options.env).filter(([name]) => !profile.keys.some(({ from }) => from.includes(name)));
    const env = { ...(terminal && TERMINAL_VARIABLES), ...Object.fromEntries(named) };
    count.commands++;
    const began = new Date().toISOString();
    let live: LiveExec;
    try {
      const started = await running.exec({
        command,
        terminal,
        env,
        cwd: isAbsolute(cwd) ? cwd : join(box.project, cwd),
      });
      live = new LiveExec(
        { id: `${box.id}:${String(this.#next++)}`, box: box.id, started: began },
        started,
        options,
        starter,
      );
    } catch (error) {
      count.commands--;
      throw error;
    }
    const { id } = live.exec;
    this.#live.set(id, live);
    void live.ended.then((text) => {
      count.commands--;
      this.#live.delete(id);
      this.#ended.set(id, { exec: live.exec, text });
      const [oldest] = this.#ended.keys();
      if (oldest !== undefined && this.#ended.size > KEPT_ENDED) this.#ended.delete(oldest);
    });
    return live.exec;
  }

  /** Null where it has ended. */
  liveOrNull(id: string): LiveExec | null {
    const live = this.#live.get(id);
    return live?.exec.state === 'running' ? live : null;
  }

  /** Its status and last output. Waits for a command that has not ended. */
  async ended(id: string): Promise<{ exec: Exec; text: string }> {
    const live = this.#live.get(id);
    const ended = live ? { text: await live.ended, exec: live.exec } : this.#ended.get(id);
    if (ended) return ended;
    throw new VitrineError('not-found', `There is no command ${reveal(id)}.`);
  }

  async attach(id: string, viewer: Caller, options: Parameters<Console['attach']>[1]): Promise<Exec> {
    const live = this.liveOrNull(id);
    live?.console.attach(viewer, options);
    if (live) return live.exec;
    const { exec, text } = await this.ended(id);
    const data = Buffer.from(exec.terminal ? text.replaceAll('\n', '\r\n') : text);
    viewer.send({ type: 'replay', box: id, size: null, data });
    viewer.send({ type: 'closed', box: id, result: exec });
    return exec;
  }

  async output(id: string): Promise<string> {
    return this.liveOrNull(id)?.console.text() ?? (await this.ended(id)).text;
  }

  of(boxId: string): LiveExec[] {
    return [...this.#live.values()].filter(({ exec }) => exec.box === boxId && exec.state === 'running');
  }

  #countOf(boxId: string, running: RunningBox): { commands: number } {
    let count = this.#counts.get(running);
    if (count) return count;
    this.#counts.set(running, (count = { commands: 0 }));
    void running.exited.then((exit) => {
      for (const live of this.of(boxId)) live.boxEnded(exit);
    });
    return count;
  }
}
