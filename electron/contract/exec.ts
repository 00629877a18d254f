import * as z from 'zod';
import { SIGNALS, startShape, type Box } from './boxes.ts';
import { boxRef, id, path, returning, text } from './method.ts';

/** How many commands a box runs at once beside its main one. */
export const MOST_COMMANDS = 32;

/** A further command in a running box. The `terminal.*` methods and events take its `id` where they take a box's. */
export interface Exec extends Pick<Box, 'id' | 'command' | 'terminal' | 'exitCode' | 'reason' | 'detail' | 'started'> {
  /** The id of its box. */
  box: string;
  state: 'running' | 'ended';
  label: string | null;
}

const execShape = {
  box: boxRef,
  command: z.array(text).min(1).max(10_000),
  /** As the box sees it, or relative to the project. The default is where the main command started. */
  cwd: path.optional(),
  /** Added to the variables of the box's main command. */
  env: startShape.env,
  /** Null gives pipes. */
  terminal: startShape.terminal,
  timeout: startShape.timeout,
  /** Without it the command ends with the session that started it, and its output waits for `terminal.attach`. */
  detach: startShape.detach,
  /** For a client to know its own commands by in `exec.list`. */
  label: id.optional(),
};
export type ExecOptions = Omit<z.output<z.ZodObject<typeof execShape>>, 'box'>;

export const execMethods = {
  /** Resolves once the command has been started. Its status arrives with the `closed` event. */
  'boxes.exec': returning<Exec>()(execShape),
  /** The further commands that a box is running, oldest first. */
  'exec.list': returning<Exec[]>()({ box: boxRef }),
  'exec.signal': returning<null>()(() => ({ exec: id, signal: z.enum(SIGNALS) })),
  /** Asks the command to end, kills it and its jobs after a grace period, and resolves when it has ended. */
  'exec.stop': returning<Exec>()({ exec: id }),
};
