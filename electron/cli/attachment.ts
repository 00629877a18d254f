import { fstatSync, statSync } from 'node:fs';
import type { Client } from '../contract/api.ts';
import type { Box } from '../contract/boxes.ts';
import type { Exec } from '../contract/exec.ts';
import type { Channel } from '../contract/terminal.ts';
import { followBox, unheeded } from '../control/follow.ts';
import { escapeFilter } from './escape-filter.ts';
import { lostOutput } from './output.ts';
import { terminalSize } from './terminal/raw-mode.ts';
import { SharedTerminal } from './terminal/shared-terminal.ts';

export { terminalSize };

/** As under cron or CI. Node would load its file streams, a tenth of the command's start, to read the end of it. */
function hasNoInput(): boolean {
  if (process.platform === 'win32') return false;
  const input = fstatSync(0);
  return input.isCharacterDevice() && input.rdev === statSync('/dev/null', { throwIfNoEntry: false })?.rdev;
}

/** Returns the function that stops reading. Only the box's owner passes on the end of its input. */
function forwardInput(client: Client, box: string, owns: boolean): () => void {
  const end = (): void => {
    if (owns) unheeded(client.call('terminal.endInput', { box }));
  };
  if (hasNoInput()) {
    end();
    return () => undefined;
  }
  const { stdin } = process;
  stdin.on('end', end).on('error', end);
  stdin.on('data', (data: Buffer) => {
    stdin.pause();
    unheeded(client.call('terminal.input', { box, data }).then(() => stdin.resume()));
  });
  return () => stdin.pause();
}

type Writer = (data: Uint8Array, written?: () => void) => void;

/** Several boxes may share the stream. Each learns that its reader has gone from its own next write, as on a pipe. */
function writerFor(client: Client, box: string, channel: Channel): Writer {
  const stream = process[channel];
  const filter = stream.isTTY ? escapeFilter() : null;
  stream.removeAllListeners('error').on('error', () => undefined);
  return (data, written) =>
    stream.write(filter ? filter(data) : data, (error) => {
      if (error) unheeded(client.call('terminal.closeOutput', { box, channel }));
      written?.();
    });
}

interface BoxOutput {
  write: (channel: Channel, data: Uint8Array, written?: () => void) => void;
  /** Throws where a full disk has lost some of it. */
  assertWhole: () => void;
}

/** The one way for a box's own bytes to reach this process's output. */
export function outputOf(client: Client, box: string): BoxOutput {
  const writers = { stdout: writerFor(client, box, 'stdout'), stderr: writerFor(client, box, 'stderr') };
  let lost: Error | null = null;
  return {
    write(channel, data, written) {
      writers[channel](data, written);
      // A write to a file fails at once.
      lost ??= lostOutput(process[channel].errored);
    },
    assertWhole() {
      if (lost) throw lost;
    },
  };
}

/** Lends this process's terminal to the box until `ended`, or until the person detaches. */
async function shareTerminal<Subject extends Box | Exec>(
  client: Client,
  subject: Subject,
  owns: boolean,
): Promise<Subject | null> {
  const box: Box = 'box' in subject ? await client.call('boxes.get', { box: subject.box }) : subject;
  const detached = Promise.withResolvers<null>();
  const detach = owns ? undefined : () => detached.resolve(null);
  const terminal = new SharedTerminal(client, { box, command: subject, detach });
  // A terminal that has hung up takes no more, and the signal that says so ends this process.
  process.stdout.removeAllListeners('error').on('error', () => undefined);
  process.stdin
    .on('error', () => undefined)
    .on('data', (data: Buffer) => terminal.input(data))
    .resume();
  let result: Subject | null = null;
  try {
    const ended = followBox<Subject>(client, subject.id, {
      answersQueries: true,
      replay: (_, replay) => terminal.replay(replay),
      output: (_, data, consumed) => terminal.show(data, consumed),
    });
    return (result = await Promise.race([ended, detached.promise]));
  } finally {
    terminal.close(result?.reason !== 'exited');
    process.stdin.pause();
  }
}

/** Joins this process's standard streams to a box. Resolves with the ended box, or with null on detaching. */
export async function attachStreams<Subject extends Box | Exec>(
  client: Client,
  subject: Subject,
  owns: boolean,
): Promise<Subject | null> {
  if (subject.terminal && terminalSize() !== null) return shareTerminal(client, subject, owns);
  const { write, assertWhole } = outputOf(client, subject.id);
  const ended = followBox<Subject>(client, subject.id, {
    replay: (data) => {
      if (data.length > 0) write('stdout', data);
    },
    output: write,
  });
  const stopReading = forwardInput(client, subject.id, owns);
  try {
    const result = await ended;
    assertWhole();
    return result;
  } finally {
    stopReading();
  }
}
