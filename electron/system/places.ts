import { existsSync, lstatSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { errnoOf, messageOf, VitrineError } from '../contract/errors.ts';
import { realPathSoFar } from './paths.ts';

/** Where things are for this person. All are real paths. */
export interface Places {
  home: string;
  /** Rules, log, drafts, secrets and private homes. */
  state: string;
  /** This state folder's sockets. */
  runtime: string;
  /** What no box may see: the state, and the sockets of every state folder of this user. */
  hidden: string[];
}

/** Where Vitrine's own read-only files appear in a box. */
export const BOX_RUNTIME = '/run/vitrine';

type Env = Record<string, string | undefined>;

export function defaultStateFolder(platform: NodeJS.Platform, env: Env, home: string): string {
  if (platform === 'darwin') return join(home, 'Library', 'Application Support', 'Vitrine');
  if (platform === 'win32') return join(env.LOCALAPPDATA ?? join(home, 'AppData', 'Local'), 'Vitrine');
  const base = env.XDG_STATE_HOME;
  return join(base && isAbsolute(base) ? base : join(home, '.local', 'state'), 'vitrine');
}

/** FNV-1a. It only tells one person's folders apart, and loading `node:crypto` would be a tenth of a command's start. */
function shortName(path: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(path)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36);
}

export function findPlaces(env: Env = process.env): Places {
  const home = realPathSoFar(homedir());
  const usual = realPathSoFar(defaultStateFolder(process.platform, env, home));
  const state = env.VITRINE_HOME ? realPathSoFar(env.VITRINE_HOME) : usual;
  // No variable takes part: a cron job and a desktop session must arrive at the same socket, and its path must be short.
  const uid = process.getuid?.();
  const runtimeRoot = uid === undefined ? join(usual, 'run') : realPathSoFar(`/tmp/vitrine-${uid.toString()}`);
  const runtime = join(runtimeRoot, shortName(state));
  return { home, state, runtime, hidden: [...new Set([state, usual, runtimeRoot])] };
}

/** The address of a socket in the runtime folder. On Windows it is a named pipe, whose name holds the folder's. */
export function socketAddress(places: Places, name: string): string {
  if (process.platform !== 'win32') return join(places.runtime, `${name}.sock`);
  return `\\\\.\\pipe\\vitrine-${shortName(places.runtime)}-${name}`;
}

/** On Windows, the file that says where the named broker listens, and holds the key to it. */
export function pipeRecord(places: Places, name: string): string {
  return join(places.runtime, `${name}.pipe`);
}

/** Anyone can create a folder in `/tmp`: one that is not ours alone could hold another user's socket. */
export function assertPrivate(folder: string): void {
  const stats = lstatSync(folder);
  const uid = process.getuid?.();
  if (uid === undefined || (stats.isDirectory() && stats.uid === uid && (stats.mode & 0o077) === 0)) return;
  throw new VitrineError('refused', `${folder} must be a folder that only you can open. Remove it and try again.`);
}

/** Node's own recursive `mkdir` never returns where a file system answers that an existing parent is missing, as /proc does. */
function makeFolder(folder: string): void {
  if (existsSync(folder)) return;
  if (dirname(folder) !== folder) makeFolder(dirname(folder));
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
  }
}

export function createPlaces(places: Places): void {
  for (const folder of [places.state, places.runtime]) {
    try {
      makeFolder(folder);
    } catch (error) {
      throw new VitrineError(
        'store',
        `Cannot create ${folder} (${messageOf(error)}). Set VITRINE_HOME to a folder that you can write to.`,
      );
    }
  }
  assertPrivate(join(places.runtime, '..'));
}
