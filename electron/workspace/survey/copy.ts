import type { Copied } from '../../system/files/copy-tree.ts';
import { untouched } from '../../system/files/entry.ts';
import { pace } from '../../system/files/pace.ts';
import { scan } from '../../system/files/scan.ts';
import { isManagedByGit } from '../git/paths.ts';
import type { Workspace } from '../workspace.ts';
import type { Pair } from './pair.ts';

/** Compares a copy with the list made while copying. */
export async function surveyCopy(workspace: Workspace, known: Map<string, Pair>): Promise<Pair[]> {
  const { project } = workspace.record;
  const unseen = await workspace.manifest<Copied>();
  const pairs = new Map<string, Pair>();
  await scan(workspace.tree, '', {
    visit(path, after) {
      if (isManagedByGit(project, path)) return false;
      const copied = unseen.get(path);
      unseen.delete(path);
      if (copied && untouched(copied.copy, after)) return true;
      pairs.set(path, { ...(known.get(path) ?? { path, before: copied?.original ?? null }), after });
      return true;
    },
  });
  for (const { path, original } of unseen.values()) {
    await pace();
    if (!isManagedByGit(project, path))
      pairs.set(path, { ...(known.get(path) ?? { path, before: original }), after: null });
  }
  // What the box added and later removed may have been applied in between.
  for (const pair of known.values())
    if (!pairs.has(pair.path) && !pair.before) pairs.set(pair.path, { ...pair, after: null });
  return [...pairs.values()];
}
