// Runs the host's own program for Linux systems: wsl.exe, or Apple's container.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { textOf } from '../../contract/decode.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';

const KEPT_BYTES = 4 * 1024 * 1024;
const PATIENCE_MS = 120_000;

export interface Tool {
  path: string;
  /** Its whole environment. */
  env: Record<string, string>;
}

/** Those of the broker's variables that have these names. */
export function inherited(...names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/** wsl.exe is run with `WSL_UTF8=1`, without which it would write UTF-16 with no mark. */
const decodeOutput = (bytes: Buffer): string => textOf(bytes).replaceAll('\r\n', '\n');

export function lastWords(...outputs: Buffer[]): string {
  const lines = outputs.flatMap((bytes) => decodeOutput(bytes).split('\n')).map((line) => line.trim());
  return lines.filter(Boolean).slice(-3).join(' / ').slice(-400);
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** Never rejects. */
  ended: Promise<{ succeeded: boolean; errors: Buffer }>;
}

export function start({ path, env }: Tool, args: string[]): Started {
  // Its own session, so that it gets neither the person's terminal nor their Ctrl-C. On Windows that would open a console.
  const child = spawn(path, args, { env, windowsHide: true, detached: process.platform !== 'win32' });
  let errors = Buffer.alloc(0);
  for (const stream of child.stdio) stream?.on('error', () => undefined);
  child.stderr.on('data', (bytes: Buffer) => (errors = Buffer.concat([errors, bytes]).subarray(-4096)));
  const errorsClosed = new Promise((resolve) => child.stderr.once('close', resolve));
  const ended: Started['ended'] = new Promise((resolve) => {
    child.once('exit', (code) => void errorsClosed.then(() => resolve({ succeeded: code === 0, errors })));
    child.on('error', (error) => resolve({ succeeded: false, errors: Buffer.from(messageOf(error)) }));
  });
  return { child, ended };
}

/** Runs it to its end. Never rejects. */
export async function ask(tool: Tool, args: string[]): Promise<{ succeeded: boolean; output: string; words: string }> {
  const { child, ended } = start(tool, args);
  const timer = setTimeout(() => child.kill('SIGKILL'), PATIENCE_MS);
  const chunks: Buffer[] = [];
  let length = 0;
  child.stdin.end();
  child.stdout.on('data', (bytes: Buffer) => (length += bytes.length) <= KEPT_BYTES && chunks.push(bytes));
  const [{ succeeded, errors }] = await Promise.all([ended, new Promise((done) => child.stdout.once('close', done))]);
  clearTimeout(timer);
  const output = Buffer.concat(chunks);
  return { succeeded, output: decodeOutput(output), words: reveal(lastWords(output, errors)) };
}

/** A long step of set-up, which the person watches on standard error and may interrupt. `what` completes "Cannot …". */
export function perform({ path, env }: Tool, what: string, args: string[], input = ''): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(path, args, { env, stdio: ['pipe', 2, 2] });
    const fail = (why: string): void => reject(new VitrineError('failed', `Cannot ${what}: ${why}.`));
    child.stdin?.on('error', () => undefined).end(input);
    child.once('error', (error) => fail(messageOf(error)));
    child.once('close', (code) => (code === 0 ? resolve() : fail('the cause is printed above')));
  });
}
