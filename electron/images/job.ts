import { spawn } from 'node:child_process';
import { runConfined, type Binding } from '../backends/linux/confine.ts';
import { programPath, type Program } from '../backends/linux/programs.ts';
import { VitrineError } from '../contract/errors.ts';
import { formatBytes, reveal } from '../contract/text.ts';

/** What the one who asks for an image supplies. */
export interface Asker {
  /** Their variables, for their registry logins and proxy. No folder on its `PATH` may be a box's to write. */
  env: Record<string, string>;
  signal: AbortSignal;
  progress(text: string): void;
}

/** The getting of one image. */
export interface Job extends Asker {
  /** An empty folder on the same disk as the images, removed afterwards. */
  work: string;
}

const MOST_MEGABYTES = 32_000;

/** The most that an image may take, as fetched and again as unpacked. */
export const mostBytes = (): number => (Number(process.env.VITRINE_MOST_IMAGE_MB) || MOST_MEGABYTES) * 1_000_000;

export function tooLarge(): VitrineError {
  return new VitrineError(
    'limit',
    `it is larger than ${formatBytes(mostBytes())}. VITRINE_MOST_IMAGE_MB sets another limit.`,
  );
}

/** The name of a program where `runTool` runs it. */
export const toolPath = (name: Program): string => (process.platform === 'linux' ? programPath(name) : name);

/** Runs a tool that reads an image's bytes, with no network and no files but `bindings`. `what` completes "Cannot …". */
export async function runTool(
  { work, signal }: Pick<Job, 'work' | 'signal'>,
  what: string,
  tool: { command: string[]; bindings: Binding[] },
  onOutput?: (bytes: Buffer) => void,
): Promise<void> {
  if (process.platform === 'linux')
    return runConfined(what, { ...tool, options: ['--setenv', 'HOME', '/tmp'] }, onOutput, signal);
  const { runInMachine } = await import('../backends/apple-container/confine.ts');
  return runInMachine(what, { ...tool, work }, onOutput, signal);
}

/** Runs one of the person's own programs, outside any box. A failure's message is the end of what it said. */
export function runProgram(
  { env, work, signal }: Job,
  [program = '', ...rest]: string[],
  onOutput?: (text: string) => void,
): Promise<void> {
  signal.throwIfAborted();
  // In a group of its own, so that cancelling also ends the programs that it has started.
  const child = spawn(program, rest, { cwd: work, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const kill = (): void => void (child.pid !== undefined && child.exitCode === null && process.kill(-child.pid));
  signal.addEventListener('abort', kill);
  let said = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => onOutput?.(text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    said = (said + text).slice(-8000);
    onOutput?.(text);
  });
  child.on('error', (error) => (said = error.message));
  return new Promise((resolve, reject) => {
    child.on('close', (code) => {
      signal.removeEventListener('abort', kill);
      const lines = said.split('\n').filter((line) => line.trim() !== '' && !/^\s+at /.test(line));
      if (signal.aborted) reject(signal.reason as Error);
      else if (code === 0) resolve();
      else reject(new VitrineError('failed', reveal(lines.slice(-4).join(' / ').slice(-900))));
    });
  });
}
