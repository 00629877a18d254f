import type { Stats } from 'node:fs';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { entryFrom, type Entry } from './entry.ts';
import { childOf } from './names.ts';
import { pace } from './pace.ts';
import { isAbsent, type Root } from './root.ts';

export const MAX_ENTRIES = 2_000_000;
const MAX_DEPTH = 200;
const BATCH = 256;

export interface Visitor {
  /** Returning false for a folder skips what is in it. */
  visit(path: string, entry: Entry, stats: Stats): boolean | void | Promise<boolean | void>;
  /** Without this, a folder that cannot be read is an error. */
  unreadable?(folder: string): void;
}

export interface FolderVisitor {
  visit(folder: string, names: string[], stats: Stats[]): void | Promise<void>;
  omits?(path: string): boolean;
  /** Asked of each folder after its parent has been visited. */
  enters(folder: string): boolean;
  unreadable?(folder: string): void;
}

/** Null where what `look` wanted has gone meanwhile. */
export function unlessGone<T>(look: () => T): T | null {
  try {
    return look();
  } catch (error) {
    // EINVAL: a link became something else between two calls.
    if (isAbsent(error) || errnoOf(error) === 'EINVAL') return null;
    throw error;
  }
}

async function readFolder(root: Root, folder: string, visitor: FolderVisitor): Promise<[string[], Stats[]]> {
  const listed = unlessGone(() => root.names(folder)) ?? [];
  const all = visitor.omits ? listed.filter((name) => !visitor.omits?.(childOf(folder, name))) : listed;
  const [names, stats]: [string[], Stats[]] = [[], []];
  for (let from = 0; from < all.length; from += BATCH) {
    await pace();
    const batch = all.slice(from, from + BATCH);
    unlessGone(() => root.statEach(folder, batch))?.forEach((each, at) => {
      if (each && stats.push(each)) names.push(batch[at] ?? '');
    });
  }
  return [names, stats];
}

/** Visits each folder from `start` down, with all its entries at once. */
export async function scanFolders(root: Root, visitor: FolderVisitor, start = ''): Promise<void> {
  const folders = [{ folder: start, depth: 0 }];
  let count = 0;
  for (let next = folders.pop(); next; next = folders.pop()) {
    const { folder, depth } = next;
    if (depth > MAX_DEPTH) {
      throw new VitrineError(
        'limit',
        `Folders are nested more than ${MAX_DEPTH} deep at ${reveal(folder.slice(0, 80))}…`,
      );
    }
    const read = await readFolder(root, folder, visitor).catch((error: unknown) => {
      if (errnoOf(error) !== 'EACCES' || !visitor.unreadable) throw error;
      visitor.unreadable(folder);
    });
    if (!read) continue;
    const [names, stats] = read;
    if ((count += names.length) > MAX_ENTRIES) {
      throw new VitrineError('limit', `${root.path} holds more than ${MAX_ENTRIES.toLocaleString('en')} files.`);
    }
    await visitor.visit(folder, names, stats);
    for (const [at, each] of stats.entries()) {
      const path = each.isDirectory() ? childOf(folder, names[at] ?? '') : null;
      if (path !== null && visitor.enters(path)) folders.push({ folder: path, depth: depth + 1 });
    }
  }
}

/** Visits everything beneath `start`, each folder before its content. What goes away meanwhile is passed over. */
export function scan(root: Root, start: string, visitor: Visitor): Promise<void> {
  const entered = new Set<string>();
  const visit: FolderVisitor['visit'] = async (folder, names, stats) => {
    for (const [at, each] of stats.entries()) {
      await pace();
      const path = childOf(folder, names[at] ?? '');
      const entry = unlessGone(() => entryFrom(root, path, each));
      if (entry && (await visitor.visit(path, entry, each)) !== false && entry.type === 'folder') entered.add(path);
    }
  };
  return scanFolders(
    root,
    { visit, enters: (path) => entered.delete(path), unreadable: visitor.unreadable?.bind(visitor) },
    start,
  );
}
