import { entryAt, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf, parentOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { scan } from '../../system/files/scan.ts';
import type { Listing } from '../checkpoint/listing.ts';
import { baseOf } from '../draft/base.ts';
import { opaqueAmong } from '../draft/whiteouts.ts';
import { isManagedByGit } from '../git/paths.ts';
import type { Workspace } from '../workspace.ts';
import type { Pair } from './pair.ts';

/**
 * Reads the upper layer, and of the base only what that layer covers, so the cost follows the change and not the tree.
 * Where the base was recorded late or not at all, a file is what the box saw if its change time is older than the draft.
 */
export async function surveyOverlay(workspace: Workspace, known: Map<string, Pair>): Promise<Pair[]> {
  const { tree: upper, project, record } = workspace;
  const pairs = new Map<string, Pair>();
  let reading: Promise<Listing | null> | undefined;
  const base = (): Promise<Listing | null> => (reading ??= baseOf(workspace));
  const folders = new Map<string, Entry | null>();
  // A folder that was moved here brings old files to new paths. Moving sets its change time alone.
  const wasMoved = (path: string, since: number): boolean => {
    if (!folders.has(path)) folders.set(path, entryAt(project, path));
    const folder = folders.get(path);
    return folder != null && folder.ctime > since && folder.ctime !== folder.mtime;
  };

  /** `since` is null where `below` is certain. */
  const add = (path: string, after: Entry | null, below: Entry | null, since: number | null): void => {
    const earlier = known.get(path);
    const newer =
      !earlier &&
      since !== null &&
      below !== null &&
      below.type !== 'folder' &&
      (below.ctime > since || ancestorsOf(path).some((folder) => wasMoved(folder, since)));
    pairs.set(path, { ...(earlier ?? { path, before: below }), after, ...(newer && { guessed: true }) });
  };
  const listedSince = record.base === 'at-start' ? null : record.created;

  const covering: string[] = [];
  const shared: string[] = [];
  const inBase = new Set(['']);
  await scan(upper, '', {
    async visit(path, entry, stats) {
      if (isManagedByGit(record.project, path)) return false;
      const listed = record.base && known.has(path) ? known.get(path)?.before : (await base())?.at(path);
      const below = listed !== undefined ? listed : inBase.has(parentOf(path)) ? entryAt(project, path) : null;
      const whiteout = stats.isCharacterDevice() && stats.rdev === 0;
      add(path, whiteout ? null : entry, below, listed === undefined ? record.resumed : listedSince);
      if (below?.type === 'folder') inBase.add(path);
      if (below?.type === 'folder') (entry.type === 'folder' ? shared : covering).push(path);
      return true;
    },
  });

  // The folder may have been hidden in an earlier run, so only the draft's first start is a safe bound.
  const addUnlisted = (folder: string): Promise<void> =>
    scan(project, folder, {
      unreadable() {},
      visit(path, below) {
        if (isManagedByGit(record.project, path)) return false;
        if (!pairs.has(path)) add(path, null, below, record.created);
        return true;
      },
    });
  const hiding = new Set([...covering, ...(await opaqueAmong(upper.path, shared))]);
  for (const folder of hiding) {
    if (ancestorsOf(folder).some((above) => hiding.has(above))) continue;
    const listing = await base();
    if (!listing?.folders.has(folder)) await addUnlisted(folder);
    for (const [path, below] of listing?.beneath(folder) ?? []) {
      await pace();
      if (!pairs.has(path)) add(path, null, below, listedSince);
      if (below.type === 'folder' && listing?.isSkipped(path)) await addUnlisted(path);
    }
  }
  // A deletion stays one after the project has lost the file too, as it does when the deletion is applied. And what the
  // box added and later removed may have been applied in between.
  for (const pair of known.values()) {
    await pace();
    if (pairs.has(pair.path)) continue;
    const gone = (folder: string): boolean => pairs.has(folder) && pairs.get(folder)?.after?.type !== 'folder';
    const wasApplied = pair.before === null && project.stat(pair.path) !== null;
    if (wasApplied || (pair.before && (pair.after === null || ancestorsOf(pair.path).some(gone)))) {
      pairs.set(pair.path, { ...pair, after: null });
    }
  }
  return [...pairs.values()];
}
