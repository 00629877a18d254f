import type { Stats } from 'node:fs';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { entryFrom, type BriefStats, type Entry } from './entry.ts';
import { childOf } from './names.ts';
import { pace } from './pace.ts';
import { isAbsent, type Root } from './root.ts';
import { StatHelper } from './stat-helper.ts';

export const MAX_ENTRIES = 2_000_000;
const MAX_DEPTH = 200;
const BATCH = 256;
/** Up to this many entries, starting the helper costs more than it saves. */
const FEW_ENTRIES = 1500;

export interface Visitor {
  /** Returning false for a folder skips what is in it. */
  visit(path: string, entry: Entry, stats: Stats): boolean | void | Promise<boolean | void>;
  /** Without this, a folder that cannot be read is an error. */
  unreadable?(folder: string): void;
}

interface FolderVisitor<S> {
  visit(folder: string, names: string[], stats: S[]): void | Promise<void>;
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

async function readFolder(root: Root, folder: string, visitor: FolderVisitor<Stats>): Promise<[string[], Stats[]]> {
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

/** `read` is given every folder found so far, the place among them of the one to read, and how many entries were seen. */
async function walk<S extends BriefStats>(
  root: Root,
  start: string,
  visitor: FolderVisitor<S>,
  read: (folders: string[], at: number, entries: number) => Promise<[string[], S[]]>,
): Promise<void> {
  const folders = [start];
  const depths = [0];
  let count = 0;
  for (const [number, folder] of folders.entries()) {
    const depth = depths[number] ?? 0;
    if (depth > MAX_DEPTH) {
      throw new VitrineError(
        'limit',
        `Folders are nested more than ${MAX_DEPTH} deep at ${reveal(folder.slice(0, 80))}…`,
      );
    }
    const found = await read(folders, number, count).catch((error: unknown) => {
      if (errnoOf(error) !== 'EACCES' || !visitor.unreadable) throw error;
      visitor.unreadable(folder);
    });
    if (!found) continue;
    const [names, stats] = found;
    if ((count += names.length) > MAX_ENTRIES) {
      throw new VitrineError('limit', `${root.path} holds more than ${MAX_ENTRIES.toLocaleString('en')} files.`);
    }
    await visitor.visit(folder, names, stats);
    for (const [at, each] of stats.entries()) {
      const path = each.isDirectory() ? childOf(folder, names[at] ?? '') : null;
      if (path === null || !visitor.enters(path)) continue;
      folders.push(path);
      depths.push(depth + 1);
    }
  }
}

/** Visits each folder of a tree, with all its entries at once. */
export async function scanFolders(root: Root, visitor: FolderVisitor<BriefStats>): Promise<void> {
  let helper: StatHelper | undefined;
  let asked = 0;
  const read = async (folders: string[], at: number, entries: number): Promise<[string[], BriefStats[]]> => {
    const folder = folders[at] ?? '';
    if (entries < FEW_ENTRIES || root.descriptor === null) return readFolder(root, folder, visitor);
    helper ??= new StatHelper(root.descriptor);
    helper.ask(folders.slice(Math.max(at, asked)));
    asked = folders.length;
    await pace();
    const found = await helper.next();
    if (found === null) return readFolder(root, folder, visitor);
    const [names, stats] = found;
    const wanted = names.map((name) => !visitor.omits?.(childOf(folder, name)));
    return [names.filter((_, each) => wanted[each]), stats.filter((_, each) => wanted[each])];
  };
  await walk(root, '', visitor, read).finally(() => helper?.close());
}

/** Visits everything beneath `start`, each folder before its content. What goes away meanwhile is passed over. */
export function scan(root: Root, start: string, visitor: Visitor): Promise<void> {
  const entered = new Set<string>();
  const visit: FolderVisitor<Stats>['visit'] = async (folder, names, stats) => {
    for (const [at, each] of stats.entries()) {
      await pace();
      const path = childOf(folder, names[at] ?? '');
      const entry = unlessGone(() => entryFrom(root, path, each));
      if (entry && (await visitor.visit(path, entry, each)) !== false && entry.type === 'folder') entered.add(path);
    }
  };
  const each = { visit, enters: (path: string) => entered.delete(path), unreadable: visitor.unreadable?.bind(visitor) };
  return walk(root, start, each, (folders, at) => readFolder(root, folders[at] ?? '', each));
}
