// Which parts of the host's tree the gate stands in for.
import { existsSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path/posix';
import type { FileGrant } from '../policy/decision.ts';
import { isNeverGranted, isSharedFolder, isSystemTopFolder, systemFolders } from '../policy/system-folders.ts';
import { isWithin, realPathOrNull } from '../system/paths.ts';

const ALWAYS_READABLE = /^\/(usr|nix\/store|gnu\/store)(\/|$)/;
const MOST_GRANTED_ROOTS = 64;

/** The folders above `path`, nearest first, without `/`. */
export function foldersAbove(path: string): string[] {
  const folders = [];
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) folders.push(path.slice(0, end));
  return folders;
}

export function usualRoots(): string[] {
  const top = readdirSync('/', { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const folders = top
    .map(({ name }) => `/${name}`)
    .filter((path) => !isSystemTopFolder(path) && !path.startsWith('/.'));
  return existsSync('/run/media') ? [...folders, '/run/media'] : folders;
}

/** The widest folder around `path` that holds its neighbours and nothing of the system's. */
export function rootAround(path: string): string {
  const chain = [path, ...foldersAbove(path)].reverse();
  const top = chain[0] ?? path;
  if (!isSystemTopFolder(top) || top === '/root') return top;
  const scratch = systemFolders('scratch').find((folder) => isWithin(path, folder));
  if (scratch) return chain.find((folder) => dirname(folder) === scratch) ?? path;
  const isShared = chain.length <= 2 || isSharedFolder(dirname(path));
  return isShared ? path : dirname(path);
}

export function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => !foldersAbove(path).some((folder) => all.has(folder))).sort();
}

/** Granted paths that lie under none of `roots`, and so need one of their own. */
export function grantedRoots(grants: FileGrant[], roots: string[]): string[] {
  const granted = grants
    .filter(({ kind, path }) => kind === 'write' || !ALWAYS_READABLE.test(path))
    .map(({ path }) => path);
  const beyond = granted.filter((path) => !roots.some((root) => isWithin(path, root)) && !isNeverGranted(path));
  return outermost(beyond)
    .slice(0, MOST_GRANTED_ROOTS)
    .filter((path) => realPathOrNull(path) === path);
}
