import { fstatSync, statSync } from 'node:fs';
import type { Client } from '../contract/api.ts';
import type { Box, TerminalSize } from '../contract/boxes.ts';
import type { Exec } from '../contract/exec.ts';
import type { Channel } from '../contract/terminal.ts';
import { followBox, unheeded } from '../control/follow.ts';
import { escapeFilter } from './escape-filter.ts';
import { lostOutput } from './output.ts';

const DETACH_KEY = 0x1d;
const CLEAR = '\x1b[H\x1b[2J';
/** Undoes what a full-screen program leaves on when it is cut off: colours, mouse, paste and key modes, its screen. */
const RESET_MODES = '\x1b[0m\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u\x1b[?1047l';

/** This process's terminal, where both its input and its output are one. */
export function terminalSize(): TerminalSize | null {
  if (!process.stdout.isTTY || !process.stdin.isTTY) return null;
  const fit = (count: number, otherwise: number): number => Math.min(count || otherwise, 1000);
  return { cols: fit(process.stdout.columns, 80), rows: fit(process.stdout.rows, 24) };
}

/** Hands the terminal to the box, and returns the function that takes it back. */
function takeTerminal(client: Client, box: string): () => void {
  const resize = (): void => {
    const size = terminalSize();
    if (size) unheeded(client.call('terminal.resize', { box, size }));
  };
  process.stdin.setRawMode(true);
  if (process.platform !== 'win32') {
    // Node's raw mode still turns a line feed into two characters, which moves a full-screen program's cursor.
    const { spawnSync } = process.getBuiltinModule('node:child_process');
    spawnSync('/bin/stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'], env: {} });
  }
  process.stdout.on('resize', resize);
  resize();
  return () => {
    process.stdout.off('resize', resize);
    process.stdin.setRawMode(false);
  };
}

interface Manner {
  /** Set where this process does not own the box: Ctrl-] calls it, and the end of input is not passed on. */
  detach?: () => void;
  raw: boolean;
}

/** As under cron or CI. Node would load its file streams, a tenth of the command's start, to read the end of it. */
function hasNoInput(): boolean {
  if (process.platform === 'win32') return false;
  const input = fstatSync(0);
  return input.isCharacterDevice() && input.rdev === statSync('/dev/null', { throwIfNoEntry: false })?.rdev;
}

/** Returns the function that stops reading. */
function forwardInput(client: Client, box: string, { detach, raw }: Manner): () => void {
  const end = (): void => {
    if (!detach) unheeded(client.call('terminal.endInput', { box }));
  };
  if (hasNoInput()) {
    end();
    return () => undefined;
  }
  const { stdin } = process;
  stdin.on('end', end).on('error', end);
  stdin.on('data', (data: Buffer) => {
    if (raw && detach && data.includes(DETACH_KEY)) return detach();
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

/** Joins this process's standard streams to a box. Resolves with the ended box, or with null on detaching. */
export async function attachStreams<Subject extends Box | Exec>(
  client: Client,
  { id, terminal }: Subject,
  owns: boolean,
): Promise<Subject | null> {
  const raw = terminal && terminalSize() !== null;
  const { write, assertWhole } = outputOf(client, id);
  const detached = Promise.withResolvers<null>();
  const giveBack = raw ? takeTerminal(client, id) : null;
  let result: Subject | null = null;
  let stopReading: (() => void) | undefined;
  try {
    const ended = followBox<Subject>(client, id, {
      answersQueries: raw,
      replay: (data) => {
        if (data.length > 0) write('stdout', raw && !owns ? Buffer.concat([Buffer.from(CLEAR), data]) : data);
      },
      output: write,
    });
    stopReading = forwardInput(client, id, { raw, detach: owns ? undefined : () => detached.resolve(null) });
    result = await Promise.race([ended, detached.promise]);
    assertWhole();
    return result;
  } finally {
    if (raw && result?.reason !== 'exited') process.stdout.write(`${RESET_MODES}\r\n`);
    giveBack?.();
    stopReading?.();
  }
}
