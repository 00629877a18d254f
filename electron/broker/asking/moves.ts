// Knows a marked folder or file again after it has been renamed.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** A search runs when a box starts, so it looks only where a person is likely to have put a project. */
const MOST_SEARCHED = 1000;
const DEEPEST = 3;

/** Stays the same when a folder is renamed. A device's number may change at a restart, so the time of birth is better. */
export function identityOf(path: string | null): string | null {
  try {
    const stats = path === null ? undefined : statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats ? [stats.ino, stats.birthtimeNs || stats.dev].join(' ') : null;
  } catch {
    return null;
  }
}

function foldersIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    // What lies inside a repository is its own, and would use up the search.
    if (entries.some(({ name }) => name === '.git')) return [];
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
  } catch {
    return [];
  }
}

/** The folders near the top of `top`, nearest first. */
export function foldersNear(top: string): string[] {
  const found = [{ path: top, depth: 0 }];
  for (const { path, depth } of found) {
    if (depth === DEEPEST || found.length > MOST_SEARCHED) break;
    for (const inner of foldersIn(path)) found.push({ path: inner, depth: depth + 1 });
  }
  return found.slice(1, MOST_SEARCHED + 1).map(({ path }) => path);
}
