// Brings a stopped session's work back to the draft. Every name, link and junction in it is the box's.
import { randomUUID } from 'node:crypto';
import { VitrineError } from '../../contract/errors.ts';
import { fileContent, learnHash, writeContent } from '../../system/files/content.ts';
import { entryAt, sameContent, type Entry } from '../../system/files/entry.ts';
import { childOf, isUnder, parentOf } from '../../system/files/names.ts';
import { Root } from '../../system/files/root.ts';
import { scan } from '../../system/files/scan.ts';
import { removeBeneath } from '../../system/files/remove-tree.ts';

export interface Returning {
  /** Relative to the session's shared folder, with `/`. */
  from: string;
  to: string;
  /** Paths beneath both, with `/`, that the box may not change. */
  untouched: string[];
}

async function isSame(source: Root, draft: Root, path: string, entry: Entry, old: Entry): Promise<boolean> {
  if (entry.type === 'file' && old.type === 'file' && entry.size === old.size) {
    await Promise.all([learnHash(source, path, entry), learnHash(draft, path, old)]);
  }
  return sameContent(entry, old);
}

/**
 * Makes the draft like the session's copy, and gives the paths that were left out. `shared` is the one folder that the
 * box could not replace. It can be run again after a failure.
 */
export async function copyOut(shared: string, { from, to, untouched }: Returning): Promise<string[]> {
  using outer = new Root(shared);
  if (!outer.stat(from)?.isDirectory()) throw new VitrineError('failed', "The box's copy of the project is gone.");
  using source = new Root(`${shared}/${from}`);
  using draft = new Root(to);
  const fold = (path: string): string => (process.platform === 'win32' ? path.toLowerCase() : path);
  const isProtected = (path: string): boolean => untouched.some((kept) => isUnder(fold(path), fold(kept)));
  const holdsProtected = (path: string): boolean => untouched.some((kept) => isUnder(fold(kept), fold(path)));
  const leftOut: string[] = [];

  // Deletions come first: where case is ignored, a file renamed by case alone is then written under its new name.
  const present = new Set<string>();
  await scan(source, '', { visit: (path) => void present.add(path) });
  await scan(draft, '', {
    async visit(path) {
      if (isProtected(path)) return false;
      if (present.has(path) || holdsProtected(path)) return true;
      await removeBeneath(draft, path);
      return false;
    },
  });
  await scan(source, '', {
    async visit(path, entry) {
      if (isProtected(path)) return false;
      const isRefused = draft.refuses(path);
      const old = isRefused ? null : entryAt(draft, path);
      if (old && (await isSame(source, draft, path, entry, old))) return true;
      if (isRefused || holdsProtected(path) || (entry.type !== 'file' && entry.type !== 'folder')) {
        leftOut.push(path);
        return false;
      }
      if (old && (old.type !== 'file' || entry.type !== 'file')) await removeBeneath(draft, path);
      if (entry.type === 'folder') {
        draft.makeFolder(path);
        return true;
      }
      const staging = childOf(parentOf(path), `.${randomUUID()}`);
      await writeContent(draft, staging, entry.mode, fileContent(source, path, entry));
      draft.rename(staging, path);
      return false;
    },
  });
  return leftOut;
}
