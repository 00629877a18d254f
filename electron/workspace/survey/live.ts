import type { CheckpointRow } from '../checkpoint.ts';
import { untouched, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { scan } from '../../system/files/scan.ts';
import { isManagedByGit } from '../git/paths.ts';
import type { Workspace } from '../workspace.ts';
import type { Pair } from './pair.ts';

/** A skipped folder cannot be brought back, and an empty one in its place would look as if it had been. */
const beforeOf = ({ entry, skipped }: CheckpointRow): Entry => (skipped ? { ...entry, type: 'special' } : entry);

/** Compares a project with its checkpoint. Only the checkpoint says what to skip: the box can rewrite `.gitignore`. */
export async function surveyLive(workspace: Workspace): Promise<Pair[]> {
  const unseen = await workspace.manifest<CheckpointRow>();
  const pairs: Pair[] = [];
  const unreadable = new Set<string>();
  await scan(workspace.project, '', {
    unreadable: (folder) => unreadable.add(folder),
    visit(path, after) {
      if (isManagedByGit(workspace.record.project, path)) return false;
      const row = unseen.get(path);
      unseen.delete(path);
      if (row?.skipped) {
        if (after.type !== 'folder') pairs.push({ path, before: beforeOf(row), after });
        return false;
      }
      if (!row || !untouched(row.entry, after)) pairs.push({ path, before: row?.entry ?? null, after });
      return true;
    },
  });
  for (const [path, row] of unseen) {
    await pace();
    if (ancestorsOf(path).some((folder) => unreadable.has(folder))) continue;
    pairs.push({ path, before: beforeOf(row), after: null });
  }
  return pairs;
}
