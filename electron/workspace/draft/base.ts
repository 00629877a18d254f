// A draft's base is the project as it was when the draft began. A checkpoint records it, and a layer between the draft
// and the project puts it back wherever the project has moved on. That layer can change only while no box runs.
import { existsSync, lutimesSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { learnHash, writeContent } from '../../system/files/content.ts';
import { entryAt, same, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf, byPath } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { Root } from '../../system/files/root.ts';
import { changesSince } from '../checkpoint/compare.ts';
import { LISTING, readListing, type Listing } from '../checkpoint/listing.ts';
import { FEW_BYTES, takeCheckpoint, TooLarge } from '../checkpoint/take.ts';
import { keepBlobs } from '../git/blobs.ts';
import { BASE, BASE_GIT, hasWritten } from '../layers.ts';
import { FEW_FILES, type Workspace } from '../workspace.ts';
import { keepGitState, trackedCount } from './base-git.ts';
import { whiteOut } from './whiteouts.ts';

const lacksCheckpoint = ({ record, folder }: Workspace): boolean =>
  record.base !== undefined && !existsSync(join(folder, LISTING));

/** Takes the checkpoint, unless there is one. Null for a draft of the first release, which has no recorded base. */
export async function baseOf(workspace: Workspace): Promise<Listing | null> {
  // A draft's box cannot write to the real repository at all.
  if (lacksCheckpoint(workspace)) await takeCheckpoint(workspace, { trustsObjects: true });
  return workspace.record.base === undefined ? null : readListing(workspace.folder);
}

/** A box can read for a long time before it writes, and its base must not be the project as it is by then. */
export async function recordLateBase(workspace: Workspace): Promise<void> {
  const { folder, record, running } = workspace;
  if (lacksCheckpoint(workspace) && (running || hasWritten(folder, record.project))) await baseOf(workspace);
}

/** A box that ended at once, with nothing written, left no record of the files. Git's old state would not match them. */
async function beginAgainIfUnrecorded(workspace: Workspace): Promise<void> {
  const { id, folder, record, storage } = workspace;
  if (!lacksCheckpoint(workspace) || hasWritten(folder, record.project)) return;
  await removeTree(join(folder, BASE_GIT));
  record.created = storage.now(id);
  await keepGitState(workspace);
  await storage.save(id, record);
}

/** Records the base before the box starts, unless that would be a wait that a person notices. Says whether it did. */
export async function recordSmallBase(workspace: Workspace): Promise<boolean> {
  if (trackedCount(workspace) > FEW_FILES) return false;
  try {
    await takeCheckpoint(workspace, { trustsObjects: false, onlyIfSmall: true });
    return true;
  } catch (error) {
    // A tree past the limits is named when its changes are first read.
    if (error instanceof TooLarge || (error instanceof VitrineError && error.code === 'limit')) return false;
    throw error;
  }
}

/** A small project's files all go into the layer, so that no edit to one can show while the box runs. */
function filesToCopy(listing: Listing): [string, Entry][] {
  const count = listing.folders.values().reduce((sum, { files }) => sum + files, 0);
  const all = count <= FEW_FILES ? [...listing.beneath('')] : [];
  return all.reduce((sum, [, { size }]) => sum + size, 0) <= FEW_BYTES ? all : [];
}

/** Fills the layer afresh. Returns the paths where the project has moved on, and those that could not be put back. */
export async function layBase(workspace: Workspace): Promise<{ moved: string[]; lost: string[] }> {
  const { project, record, storage } = workspace;
  await beginAgainIfUnrecorded(workspace);
  const listing = await baseOf(workspace);
  if (listing === null) return { moved: [], lost: [] };
  const touched = await changesSince(listing, project, record.project);
  await keepBlobs(
    workspace,
    touched.map(({ before }) => before),
  );
  for (const { path, before, after } of touched)
    if (after && after.size === before?.size) await learnHash(project, path, after);
  const changed = touched.filter(({ before, after }) => !same(before, after));
  const wanted = new Map<string, Entry | null>([
    ...filesToCopy(listing),
    ...changed.map(({ path, before }) => [path, before] as const),
  ]);

  const folder = join(workspace.folder, BASE);
  await removeTree(folder);
  mkdirSync(folder);
  using layer = new Root(folder);
  const folders = new Map<string, number>();
  const makeFolder = (path: string): void => {
    if (folders.has(path)) return;
    folders.set(path, (listing.at(path) ?? entryAt(project, path))?.mode ?? 0o755);
    layer.makeFolder(path, 0o700);
  };
  const moved = new Set(changed.map(({ path }) => path));
  const lost: string[] = [];
  for (const { path, entry } of [...wanted].map(([path, entry]) => ({ path, entry })).sort(byPath)) {
    await pace();
    const above = ancestorsOf(path).reverse();
    if (above.some((each) => wanted.has(each) && wanted.get(each)?.type !== 'folder')) continue;
    if (entry?.type === 'special' || (entry?.type === 'file' && !entry.kept)) {
      if (moved.has(path)) lost.push(path);
      continue;
    }
    above.forEach(makeFolder);
    if (entry === null) await whiteOut(storage, layer, path);
    else if (entry.type === 'folder') makeFolder(path);
    else {
      if (entry.target !== undefined) layer.makeLink(path, entry.target);
      else await writeContent(layer, path, entry.mode, workspace.content('project', path, entry));
      // Build tools compare times: with new ones they would rebuild everything.
      layer.at(path, (pinned) => lutimesSync(pinned, entry.mtime / 1000, entry.mtime / 1000));
    }
  }
  for (const [path, mode] of [...folders].reverse()) layer.setMode(path, mode);
  return { moved: [...moved], lost };
}
