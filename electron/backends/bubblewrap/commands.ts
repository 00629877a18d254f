import { constants } from 'node:os';
import type { Signal } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { KILLED, type BoxIo, type Exit, type RunningCommand } from '../backend.ts';
import { counted, type Field } from '../linux/frames.ts';
import { boxEnvironment } from '../linux/inside.ts';
import type { Command, Plan } from '../plan.ts';
import { describeErrno } from './causes.ts';
import { streamOf, type Helper, type StreamName } from './helper.ts';
import type { Handle, Report } from './launcher.ts';

/** As in native-helpers/box/inside.h. */
const LAST_COMMAND = 64;

export function runFrame(number: number, { command, cwd, env, terminal }: Command, plan: Plan): Field[] {
  const variables = boxEnvironment({ ...plan, env: { ...plan.env, ...env } });
  const size = [terminal?.cols ?? 0, terminal?.rows ?? 0];
  return ['run', number, ...size, cwd, ...counted(command), ...counted(variables)];
}

export function ioOf(
  helper: Pick<Helper, 'send'>,
  number: number,
  { terminal }: Command,
  take: Helper['takeStream'],
): BoxIo {
  const [input, output] = [take('input'), take('output')];
  return terminal
    ? { kind: 'terminal', input, output, resize: ({ cols, rows }) => helper.send(['resize', number, cols, rows]) }
    : { kind: 'pipes', input, output, errors: take('errors') };
}

class Slot {
  readonly handles = new Map<string, Handle>();
  readonly started = Promise.withResolvers<undefined>();
  readonly exited = Promise.withResolvers<Exit>();
  isFree = false;
}

/** The commands that a box runs beside its main one. The helper knows each by a small number, which is used again. */
export class FurtherCommands {
  readonly #helper: Helper;
  readonly #plan: Plan;
  readonly #slots = new Map<number, Slot>();

  constructor(helper: Helper, plan: Plan) {
    this.#helper = helper;
    this.#plan = plan;
  }

  async start(command: Command): Promise<RunningCommand> {
    let number = 1;
    while (this.#slots.get(number)?.isFree === false) number++;
    if (number > LAST_COMMAND) throw new VitrineError('limit', 'The box is running too many commands.');
    const slot = new Slot();
    this.#helper.send(runFrame(number, command, this.#plan));
    this.#slots.set(number, slot);
    // Once the number is another command's, nothing more is said in this one's name.
    const send = (frame: readonly Field[]): void => {
      if (this.#slots.get(number) === slot) this.#helper.send(frame);
    };
    const signal = (name: Signal): void => send(['signal', number, constants.signals[name]]);
    const take = (name: StreamName): ReturnType<typeof streamOf> => {
      const handle = slot.handles.get(name);
      slot.handles.delete(name);
      return streamOf(name, handle);
    };
    const exited = slot.exited.promise;
    let outputClosed: Promise<unknown> | undefined;
    try {
      await slot.started.promise;
      const io = ioOf({ send }, number, command, take);
      // The helper relays a terminal under this number for as long as there is output.
      if (io.kind === 'terminal') outputClosed = new Promise((resolve) => io.output.once('close', resolve));
      return { io, exited, signal, kill: () => signal('SIGKILL') };
    } catch (error) {
      signal('SIGKILL');
      throw error;
    } finally {
      for (const handle of slot.handles.values()) handle.close();
      void Promise.all([exited, outputClosed]).then(() => (slot.isFree = true));
    }
  }

  hear({ event, number, text }: Report, handle?: Handle): void {
    const slot = this.#slots.get(number);
    const value = parseInt(text);
    if (!slot) handle?.close();
    else if (handle) slot.handles.set(event, handle);
    else if (event === 'started') slot.started.resolve(undefined);
    else if (event === 'exited') slot.exited.resolve({ code: value });
    else if (event === 'not-started') {
      const why = value === constants.errno.EAGAIN ? 'it has as many processes as it may' : describeErrno(value);
      slot.started.reject(new VitrineError('limit', `The box cannot start another command: ${why}.`));
      slot.exited.resolve({ code: KILLED });
    }
  }

  /** The box has ended, and these with it. */
  close(): void {
    for (const { started, exited } of this.#slots.values()) {
      started.reject(new VitrineError('conflict', 'The box ended before the command had started.'));
      exited.resolve({ code: KILLED });
    }
    this.#slots.clear();
  }
}
