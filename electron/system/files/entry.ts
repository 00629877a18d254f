import type { Stats } from 'node:fs';
import type { FileType } from '../../contract/changes.ts';
import type { Root } from './root.ts';

/** What was at a path at one moment. */
export interface Entry {
  type: FileType;
  /** Permission bits only: set-id bits are never carried. */
  mode: number;
  size: number;
  mtime: number;
  ctime: number;
  ino: number;
  target?: string;
  /** SHA-256 of the content, once something has read it. */
  hash?: string;
  /** The pack that holds the content, and the offset in it. */
  kept?: [string, number];
  /** The git blob that holds the content, until it is kept. */
  blob?: string;
}

/** As much of `lstat`'s answer as an entry is made from. */
export type BriefStats = Pick<
  Stats,
  'mode' | 'size' | 'mtimeMs' | 'ctimeMs' | 'ino' | 'isFile' | 'isDirectory' | 'isSymbolicLink'
>;

export function entryFrom(root: Root, path: string, stats: BriefStats): Entry {
  const type = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : stats.isSymbolicLink() ? 'link' : 'special';
  const size = type === 'file' ? stats.size : 0;
  const entry: Entry = {
    type,
    mode: stats.mode & 0o777,
    size,
    mtime: stats.mtimeMs,
    ctime: stats.ctimeMs,
    ino: stats.ino,
  };
  if (type === 'link') entry.target = root.readLink(path);
  return entry;
}

export function entryAt(root: Root, path: string): Entry | null {
  const stats = root.stat(path);
  return stats && entryFrom(root, path, stats);
}

/** An entry for something that is not on disk yet. */
export function plannedEntry(type: FileType, mode: number, size = 0): Entry {
  return { type, mode, size, mtime: 0, ctime: 0, ino: 0 };
}

/** Nothing has touched it. A box cannot set a change time, so this holds against one. */
export function untouched(a: Entry, b: Entry): boolean {
  return a.ctime === b.ctime && a.mode === b.mode && sameWrite(a, b);
}

/** The same file with the same last write, though it may have been linked or had its mode changed since. */
export function sameWrite(a: Entry, b: Entry): boolean {
  return a.type === b.type && a.ino === b.ino && a.size === b.size && a.mtime === b.mtime && a.target === b.target;
}

export function sameContent(a: Entry, b: Entry): boolean {
  if (a.type !== b.type || a.size !== b.size || a.target !== b.target) return false;
  if (a.type !== 'file' || a.size === 0) return true;
  return a.hash !== undefined && b.hash !== undefined ? a.hash === b.hash : untouched(a, b);
}

/** Known to be equal. Files whose content has not been read count as different. */
export function same(a: Entry | null, b: Entry | null): boolean {
  if (a === null || b === null) return a === b;
  return sameContent(a, b) && (a.type === 'link' || a.mode === b.mode);
}
