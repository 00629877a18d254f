import type { Signal } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { KILLED, type BoxIo, type Exit, type RunningCommand } from '../backend.ts';
import type { Command, Plan } from '../plan.ts';
import { check, decodeNumber, encodeFields, FRAME } from './frames.ts';
import type { Multiplexer, StreamNumbers } from './multiplexer.ts';
import { guestEnvironment, type Step } from './ways-out.ts';

/** The guest is Linux whatever the host is. */
export const SIGNAL_NUMBERS: Record<Signal | 'SIGCONT' | 'SIGSTOP', number> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGQUIT: 3,
  SIGKILL: 9,
  SIGUSR1: 10,
  SIGUSR2: 12,
  SIGTERM: 15,
  SIGCONT: 18,
  SIGSTOP: 19,
};

/** Describes a command to the helper, for the `start` or `exec` step that follows. */
export function commandSteps(plan: Plan): Step[] {
  return [
    ...(plan.terminal ? [['terminal', plan.terminal.cols, plan.terminal.rows] as const] : []),
    ...guestEnvironment(plan).map((variable): Step => ['variable', variable]),
    ...plan.command.map((argument): Step => ['argument', argument]),
  ];
}

export function ioOf(wire: Multiplexer, numbers: StreamNumbers, { terminal }: Command): BoxIo {
  const [input, output] = [wire.fixed(numbers.input, 'out'), wire.fixed(numbers.output, 'in')];
  if (!terminal) return { kind: 'pipes', input, output, errors: wire.fixed(numbers.errors, 'in') };
  return {
    kind: 'terminal',
    input,
    output,
    resize: ({ cols, rows }) => wire.send(FRAME.order, 0, encodeFields(['resize', numbers.input, cols, rows])),
  };
}

interface Awaited {
  /** Null once it has started. */
  started: PromiseWithResolvers<undefined> | null;
  exited: PromiseWithResolvers<Exit>;
}

/** The commands that a guest runs beside its main one. Each is known by the number of its input channel. */
export class FurtherCommands {
  readonly #wire: Multiplexer;
  readonly #awaited = new Map<number, Awaited>();

  constructor(wire: Multiplexer) {
    this.#wire = wire;
  }

  /** `plan` is the box's, with this command in place of the main one. */
  async start(plan: Plan): Promise<RunningCommand> {
    const numbers = this.#wire.numberStreams();
    const io = ioOf(this.#wire, numbers, plan);
    const [started, exited] = [Promise.withResolvers<undefined>(), Promise.withResolvers<Exit>()];
    this.#awaited.set(numbers.input, { started, exited });
    for (const step of [...commandSteps(plan), ['exec', numbers.input, plan.cwd]]) {
      this.#wire.send(FRAME.step, 0, encodeFields(step));
    }
    try {
      await started.promise;
    } catch (error) {
      for (const stream of [io.input, io.output, ...(io.kind === 'pipes' ? [io.errors] : [])]) stream.destroy();
      throw error;
    }
    const signal = (name: Signal): void =>
      this.#wire.send(FRAME.order, 0, encodeFields(['signal', numbers.input, SIGNAL_NUMBERS[name]]));
    return { io, exited: exited.promise, signal, kill: () => signal('SIGKILL') };
  }

  /** Takes the fields of a COMMAND frame. */
  receive([number, event, value = '']: string[]): void {
    const id = decodeNumber(number, 1, 2 ** 32);
    const awaited = this.#awaited.get(id);
    check(awaited, 'news of a command that it was not given');
    const { started, exited } = awaited;
    check(started ? event === 'started' || event === 'refused' : event === 'exited', 'news of a command out of turn');
    if (event === 'exited') exited.resolve({ code: decodeNumber(value, 0, 255) });
    else if (event === 'started') started?.resolve(undefined);
    else
      started?.reject(
        new VitrineError('limit', `The box cannot start another command: ${reveal(value.slice(0, 100))}.`),
      );
    awaited.started = null;
    if (event !== 'started') this.#awaited.delete(id);
  }

  /** The box has ended, and these with it. */
  close(): void {
    for (const { started, exited } of this.#awaited.values()) {
      started?.reject(new VitrineError('conflict', 'The box ended before the command had started.'));
      exited.resolve({ code: KILLED });
    }
    this.#awaited.clear();
  }
}
