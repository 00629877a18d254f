import type { Client } from '../contract/api.ts';
import { toStartInput } from '../control/run-options.ts';
import { openStatusFile, type Status } from '../control/status-file.ts';
import { assertRunnable, communicate, resultOf } from './streams.ts';
import type { RunOptions, RunResult } from './types.ts';

async function runBox(client: Client, options: RunOptions, status: Status, group?: string): Promise<RunResult> {
  const { command, input, onStdout, onStderr, signal, maxOutputBytes, ...flags } = options;
  const streams = { input, onStdout, onStderr, signal, maxOutputBytes };
  assertRunnable(command, streams);
  const { id: box } = await client.call('boxes.start', { ...toStartInput(command, flags), group });
  Object.assign(status, {
    boxId: box,
    ...(flags.detach ? { exitCode: null, reason: 'detached' } : { reason: 'lost' }),
  });
  if (flags.detach) return { boxId: box, exitCode: 0, reason: 'detached', stdout: '', stderr: '', truncated: false };
  const stop = (): Promise<unknown> => client.call('boxes.stop', { box });
  return resultOf(box, await communicate(client, box, stop, streams, (outcome) => Object.assign(status, outcome)));
}

/** `group` is shared by forks, whose prompts are then asked once. */
export async function run(client: Client, { jsonStatus, ...options }: RunOptions, group?: string): Promise<RunResult> {
  const writeStatus = jsonStatus === undefined ? null : openStatusFile(jsonStatus, options);
  const status: Status = { boxId: null, exitCode: 125, reason: 'refused' };
  try {
    return await runBox(client, options, status, group);
  } finally {
    writeStatus?.(status);
  }
}
