import { randomBytes } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { startSchema, type Box, type StartOptions } from '../../contract/boxes.ts';
import type { CheckResult } from '../../contract/changes.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { NO_IMAGE } from '../../contract/images.ts';
import type { Caller } from '../caller.ts';
import type { Console } from '../terminal/console.ts';
import type { Boxes } from './boxes.ts';

export interface Check {
  command: string[];
  clientEnv?: Record<string, string>;
  timeout: number;
}

const INHERITED = [
  'image',
  'user',
  'cwd',
  'denyRead',
  'allowRead',
  'allowNet',
  'policy',
  'memory',
  'cpus',
  'pids',
  'openNetwork',
  'remote',
] as const;

/** A check runs what the fork wrote, so whatever was hidden from the fork must be hidden from it. */
export type Bounds = Pick<StartOptions, (typeof INHERITED)[number]>;

const OUTPUT_KEPT = 32_000;
const NOT_RUN = 125;

export function boundsOf(options: StartOptions): Bounds {
  return Object.fromEntries(INHERITED.map((key) => [key, options[key]])) as Bounds;
}

/** Never rejects: a check that could not start has failed, and its output says why. */
export async function runCheck(
  boxes: Boxes,
  fork: Box,
  check: Check,
  bounds: Bounds | null,
  caller: Caller,
  signal: AbortSignal,
): Promise<CheckResult> {
  let console: Console | undefined;
  const began = performance.now();
  const decoder = new TextDecoder();
  let output = '';
  const reader: Caller = {
    ...caller,
    send(event) {
      if (event.type !== 'output' && event.type !== 'replay') return;
      output = (output + decoder.decode(event.data, { stream: true })).slice(-OUTPUT_KEPT);
      if (event.type === 'output') setImmediate(() => console?.acknowledge(reader, event.data.length));
    },
  };
  let exitCode = NOT_RUN;
  try {
    if (bounds === null) throw new VitrineError('not-found', `The options that ${fork.name} ran with are not known.`);
    const name = `check of ${fork.name.slice(0, 40)} ${randomBytes(2).toString('hex')}`;
    const options = {
      ...bounds,
      image: bounds.image ?? NO_IMAGE,
      ...check,
      name,
      backend: fork.backend,
      profile: 'plain',
      resume: fork.id,
      trial: true,
      ask: false,
    };
    signal.throwIfAborted();
    const { id } = await boxes.start(startSchema.parse(options), reader);
    const stop = (): void => void boxes.stop(id).catch(() => undefined);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    try {
      // Output waits for its owner, so a check that has ended already had none.
      console = boxes.liveOrNull(id)?.console;
      console?.attach(reader, { answersQueries: false });
      console?.endInput();
      const ended = await boxes.whenEnded(id);
      exitCode = ended.exitCode ?? NOT_RUN;
      if (ended.detail !== null) output += `\n${ended.detail}`;
    } finally {
      signal.removeEventListener('abort', stop);
      await boxes.remove(id, true);
    }
  } catch (error) {
    if (!signal.aborted) output += messageOf(error);
  }
  const milliseconds = Math.round(performance.now() - began);
  return {
    command: check.command,
    exitCode,
    output: stripVTControlCharacters(output),
    milliseconds,
    ...(signal.aborted && { cancelled: true }),
  };
}
