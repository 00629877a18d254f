// Monitors, runsc and the disk tools all read what a box wrote, so each runs under bubblewrap with no network and only
// the files it needs.
import { spawn, type ChildProcess } from 'node:child_process';
import * as fs from 'node:fs';
import type { Readable } from 'node:stream';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { confinement } from '../../system/bubblewrap.ts';
import { Root } from '../../system/files/root.ts';
import { nativeHelper } from '../../system/installation.ts';
import { childrenOf } from './usage.ts';
import { programPath, SYSTEM_FOLDERS } from './programs.ts';

const O_PATH = 0o10000000;
const LAST_WORDS_BYTES = 2000;
const TOP_FOLDERS = ['/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];

export interface Binding {
  /** A real path. A link anywhere in it refuses the launch. */
  path: string;
  at: string;
  access: 'read' | 'write';
}

export interface Confinement {
  command: string[];
  /** Never nest one in another: bubblewrap would follow a link that a box had left on the way. */
  bindings: Binding[];
  /** Further options for bubblewrap, after the bindings. */
  options?: string[];
  /** Small files, copied in last. Each mount would be paid for again by every later one, and when the process ends. */
  copies?: Omit<Binding, 'access'>[];
  /** Nothing starts until a line is written to standard input, so that the process can first be put under limits. */
  held?: boolean;
  /** For a runtime that maps ids and confines its own children. Otherwise real root could set `core_pattern`. */
  needsWritableProc?: boolean;
}

/** Options that show the host's programs. */
function systemOptions(): string[] {
  const tops = TOP_FOLDERS.flatMap((path) => {
    const stats = fs.lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return stats.isSymbolicLink() ? ['--symlink', fs.readlinkSync(path), path] : ['--ro-bind', path, path];
  });
  const settings = ['/etc/ld.so.cache', '/etc/alternatives'].flatMap((path) => ['--ro-bind-try', path, path]);
  return ['--ro-bind', '/usr', '/usr', ...tops, ...settings];
}

/** Calls `use` with a name for a real path, having followed no link on the way to it. */
export function atRealPath<T>(path: string, use: (pinned: string | Buffer) => T): T {
  const top = new Root('/');
  try {
    return top.at(path.slice(1), use);
  } catch (error) {
    throw new VitrineError('refused', `Cannot open ${reveal(path)}: it has gone or become a link.`, { cause: error });
  } finally {
    top.close();
  }
}

function openReal(path: string, flags: number): number {
  return atRealPath(path, (pinned) => {
    const descriptor = fs.openSync(pinned, flags | fs.constants.O_NOFOLLOW);
    const stats = fs.fstatSync(descriptor);
    if (stats.isFile() || stats.isDirectory()) return descriptor;
    fs.closeSync(descriptor);
    throw new Error('neither a file nor a folder');
  });
}

export interface Confined {
  /** Descriptors 0 to 3 are socket pairs. 2 is read here. */
  child: ChildProcess;
  /** Never rejects. Resolves once every process inside has gone. */
  ended: Promise<{ succeeded: boolean; lastWords: string }>;
  /** Adds a stream to those that `lastWords` is taken from. */
  listenTo(stream: Readable): void;
  kill(): void;
}

export function confine(program: Confinement): Confined {
  const { command, bindings, options = [], copies = [], held = false, needsWritableProc } = program;
  const descriptors: number[] = [];
  let child: ChildProcess;
  try {
    const bound = bindings.flatMap(({ path, at, access }) => {
      const number = 3 + descriptors.push(openReal(path, O_PATH));
      return [access === 'read' ? '--ro-bind-fd' : '--bind-fd', number.toString(), at];
    });
    const copied = copies.flatMap(({ path, at }) => {
      const number = 3 + descriptors.push(openReal(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK));
      return ['--perms', '0644', '--file', number.toString(), at];
    });
    const tree = [...systemOptions(), '--dev', '/dev', '--tmpfs', '/tmp', ...bound, ...options, ...copied];
    const [first = '', ...rest] = [
      ...(held ? ['/bin/sh', '-c', 'read _ && exec "$@"', 'held'] : []),
      nativeHelper('vitrine-namespaces'),
      programPath('bwrap'),
      ...confinement(tree, { hasOwnSession: true, writableProc: needsWritableProc }),
      '--',
      ...command,
    ];
    // Its own session: it gets neither the person's terminal nor their Ctrl-C.
    const env = { PATH: SYSTEM_FOLDERS.join(':') };
    child = spawn(first, rest, { env, detached: true, stdio: ['pipe', 'pipe', 'pipe', 'pipe', ...descriptors] });
  } finally {
    for (const descriptor of descriptors) fs.closeSync(descriptor);
  }

  let words = '';
  const listenTo = (stream: Readable): void => {
    stream.on('data', (bytes: Buffer) => (words = (words + bytes.toString()).slice(-LAST_WORDS_BYTES)));
  };
  for (const stream of child.stdio) stream?.on('error', () => undefined);
  if (child.stderr) listenTo(child.stderr);
  child.on('error', (error) => (words = messageOf(error)));
  const ended = new Promise<{ succeeded: boolean; lastWords: string }>((resolve) => {
    // The last process to go closes standard error. Other streams may hold bytes that are still to be read.
    const errorsClosed = new Promise((closed) => (child.stderr ? child.stderr.once('close', closed) : closed(null)));
    const finish = (code: unknown): void => {
      void errorsClosed.then(() => resolve({ succeeded: code === 0, lastWords: lastLines(words) }));
    };
    child.once('exit', finish).once('error', finish);
  });
  const kill = (): void => {
    // The group holds the namespace's init, which has not yet asked to die with its parent if it has only just begun.
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) signal(-child.pid, 'SIGKILL');
  };
  return { child, ended, listenTo, kill };
}

function lastLines(text: string): string {
  const lines = text.split('\n').map((line) => line.trim());
  const words = lines.filter(Boolean).slice(-3).join(' / ').slice(-400);
  return /Unknown option --(ro-)?bind-fd/.test(words)
    ? 'this bubblewrap lacks --bind-fd; install 0.10 or later'
    : words;
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended.
  }
}

function childrenOfAnyThread(pid: number): number[] {
  try {
    return fs.readdirSync(`/proc/${pid}/task`).flatMap((thread) => childrenOf(pid, thread));
  } catch {
    return [];
  }
}

/** Stops or continues a confined program from outside, where no guest has a say. Parents stop first, so none forks. */
export function setFrozen({ child }: Confined, frozen: boolean): Promise<void> {
  const pids = child.pid !== undefined && child.exitCode === null && child.signalCode === null ? [child.pid] : [];
  for (const pid of pids) {
    signal(pid, frozen ? 'SIGSTOP' : 'SIGCONT');
    pids.push(...childrenOfAnyThread(pid));
  }
  return Promise.resolve();
}

/** Runs a tool to its end. `what` completes "Cannot …". */
export async function runConfined(
  what: string,
  program: Confinement,
  onOutput?: (bytes: Buffer) => void,
  abort?: AbortSignal,
): Promise<void> {
  abort?.throwIfAborted();
  const { child, ended, kill } = confine(program);
  abort?.addEventListener('abort', kill);
  child.stdin?.end();
  child.stdout?.on('data', (bytes: Buffer) => onOutput?.(bytes));
  const [{ succeeded, lastWords }] = await Promise.all([ended, new Promise((done) => child.once('close', done))]);
  abort?.removeEventListener('abort', kill);
  abort?.throwIfAborted();
  if (!succeeded) throw new VitrineError('failed', `Cannot ${what}: ${reveal(lastWords)}`);
}
