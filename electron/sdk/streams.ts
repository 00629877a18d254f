// The input and output of one command, whether a box's main one or a further one.
import { StringDecoder } from 'node:string_decoder';
import type { Client } from '../contract/api.ts';
import type { Box } from '../contract/boxes.ts';
import { VitrineError } from '../contract/errors.ts';
import type { Exec } from '../contract/exec.ts';
import { followBox, unheeded } from '../control/follow.ts';
import type { RunResult, StreamOptions } from './types.ts';

const DEFAULT_OUTPUT_BYTES = 16 * 1024 * 1024;
const INPUT_CHUNK_BYTES = 256 * 1024;

/** One stream's text, up to a cap. */
export class Capture {
  truncated = false;
  readonly #kept: Uint8Array[] = [];
  readonly #streamed = new StringDecoder();
  readonly #listener: ((text: string) => void) | undefined;
  #room: number;

  constructor(cap: number, listener: ((text: string) => void) | undefined) {
    this.#room = cap;
    this.#listener = listener;
  }

  add(data: Uint8Array): void {
    if (this.#room > 0) this.#kept.push(data.subarray(0, this.#room));
    this.truncated ||= data.length > this.#room;
    this.#room = Math.max(0, this.#room - data.length);
    this.#listener?.(this.#streamed.write(data));
  }

  bytes(): Buffer {
    return Buffer.concat(this.#kept);
  }

  text(): string {
    const bytes = this.bytes();
    // A character that the cap cut in two is dropped, not shown as damage.
    return this.truncated ? new StringDecoder().write(bytes) : bytes.toString();
  }
}

async function feed(client: Client, box: string, input: string | Uint8Array): Promise<void> {
  const bytes = typeof input === 'string' ? Buffer.from(input) : input;
  for (let at = 0; at < bytes.length; at += INPUT_CHUNK_BYTES) {
    await client.call('terminal.input', { box, data: bytes.subarray(at, at + INPUT_CHUNK_BYTES) });
  }
  await client.call('terminal.endInput', { box });
}

const cancelled = (signal: AbortSignal): VitrineError =>
  new VitrineError('cancelled', 'The run was cancelled.', { cause: signal.reason });

/** Throws where a command should not be started at all. */
export function assertRunnable(command: readonly string[], { signal }: StreamOptions): void {
  if (!Array.isArray(command)) throw new VitrineError('usage', "command must be an array, such as ['npm', 'test'].");
  if (signal?.aborted) throw cancelled(signal);
}

export interface Finished {
  outcome: Pick<RunResult, 'exitCode' | 'reason'>;
  stdout: Capture;
  stderr: Capture;
}

/** Feeds the command `id` and reads it to its end. `onEnded` hears of that even where this then rejects. */
export async function communicate(
  client: Client,
  id: string,
  end: () => Promise<unknown>,
  { input = '', onStdout, onStderr, signal, maxOutputBytes = DEFAULT_OUTPUT_BYTES }: StreamOptions,
  onEnded?: (outcome: Finished['outcome']) => void,
): Promise<Finished> {
  const captures = { stdout: new Capture(maxOutputBytes, onStdout), stderr: new Capture(maxOutputBytes, onStderr) };
  const stop = (): void => unheeded(end());
  const failures: unknown[] = [];
  const following = followBox<Box | Exec>(client, id, {
    replay: () => undefined,
    output: (channel, data, consumed) => {
      try {
        if (failures.length === 0) captures[channel].add(data);
      } catch (error) {
        // The caller's listener threw. That fails this command, not the session that it shares with others.
        failures.push(error);
        stop();
      }
      consumed();
    },
  });
  unheeded(feed(client, id, input));
  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  const ended = await following.finally(() => signal?.removeEventListener('abort', stop));
  const outcome = { exitCode: ended.exitCode ?? 125, reason: ended.reason ?? 'failed' };
  onEnded?.(outcome);
  if (failures.length > 0) throw failures[0];
  if (signal?.aborted) throw cancelled(signal);
  if (ended.reason === 'failed' || ended.reason === 'platform')
    throw new VitrineError(ended.reason, ended.detail ?? 'The box failed.');
  return { outcome, ...captures };
}

export function resultOf(boxId: string, { outcome, stdout, stderr }: Finished): RunResult {
  const truncated = stdout.truncated || stderr.truncated;
  return { boxId, ...outcome, stdout: stdout.text(), stderr: stderr.text(), truncated };
}
