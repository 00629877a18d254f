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

/** Visits everything beneath `start`, each folder before its content. What goes away meanwhile is passed over. */
export async function scan(root: Root, start: string, visitor: Visitor): Promise<void> {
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
    const unlessGone = <T>(look: () => T): T | null => {
      try {
        return look();
      } catch (error) {
        if (errnoOf(error) === 'EACCES' && visitor.unreadable) visitor.unreadable(folder);
        // EINVAL: a link became something else between two calls.
        else if (!isAbsent(error) && errnoOf(error) !== 'EINVAL') throw error;
        return null;
      }
    };
    const names = unlessGone(() => root.names(folder)) ?? [];
    count += names.length;
    if (count > MAX_ENTRIES) {
      throw new VitrineError('limit', `${root.path} holds more than ${MAX_ENTRIES.toLocaleString('en')} files.`);
    }
    for (let from = 0; from < names.length; from += BATCH) {
      const batch = names.slice(from, from + BATCH);
      const found = unlessGone(() => root.statEach(folder, batch)) ?? [];
      for (const [at, name] of batch.entries()) {
        await pace();
        const path = childOf(folder, name);
        const stats = found[at];
        const entry = stats && unlessGone(() => entryFrom(root, path, stats));
        if (!entry) continue;
        const enter = (await visitor.visit(path, entry, stats)) !== false;
        if (enter && entry.type === 'folder') folders.push({ folder: path, depth: depth + 1 });
      }
    }
  }
}
