import { entryFrom, untouched, type Entry } from '../../system/files/entry.ts';
import { childOf } from '../../system/files/names.ts';
import type { Root } from '../../system/files/root.ts';
import { scanFolders, unlessGone } from '../../system/files/scan.ts';
import type { Project } from '../../system/project.ts';
import { isManagedByGit } from '../git/paths.ts';
import type { Pair } from '../survey/pair.ts';
import { decodeEntries, signatureOf, type Listing } from './listing.ts';

/** How a project differs from a checkpoint. Only the checkpoint says what to skip: the box can rewrite `.gitignore`. */
export async function changesSince(listing: Listing, root: Root, project: Project): Promise<Pair[]> {
  const pairs: Pair[] = [];
  // A skipped folder cannot be brought back, and an empty one in its place would look as if it had been.
  const was = (path: string, entry: Entry): Entry => (listing.isSkipped(path) ? { ...entry, type: 'special' } : entry);
  const add = (path: string, before: Entry | undefined, after: Entry | null): void => {
    pairs.push({ path, before: before ? was(path, before) : null, after });
    if (before?.type !== 'folder' || after?.type === 'folder') return;
    for (const [inner, entry] of listing.beneath(path))
      pairs.push({ path: inner, before: was(inner, entry), after: null });
  };
  await scanFolders(root, {
    omits: (path) => isManagedByGit(project, path),
    enters: (path) => !listing.isSkipped(path),
    unreadable() {},
    visit(folder, names, stats) {
      const listed = listing.folders.get(folder);
      if (listed?.signature === signatureOf(names, stats)) return;
      const unseen = decodeEntries(listed);
      for (const [at, each] of stats.entries()) {
        const name = names[at] ?? '';
        const path = childOf(folder, name);
        const [before, after] = [unseen.get(name), unlessGone(() => entryFrom(root, path, each))];
        if (after === null) continue;
        unseen.delete(name);
        const areFolders = before?.type === 'folder' && after.type === 'folder';
        const isSame = areFolders
          ? before.mode === after.mode || listing.isSkipped(path)
          : before && untouched(before, after);
        if (!isSame) add(path, before, after);
      }
      for (const [name, before] of unseen) {
        if (!isManagedByGit(project, childOf(folder, name))) add(childOf(folder, name), before, null);
      }
    },
  });
  return pairs;
}
