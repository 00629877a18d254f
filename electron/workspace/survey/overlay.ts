import { execFile } from 'node:child_process';
import { VitrineError } from '../../contract/errors.ts';
import { nativeHelper } from '../../system/installation.ts';
import { entryAt, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf, nameToBytes, parentOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import type { Root } from '../../system/files/root.ts';
import { scan } from '../../system/files/scan.ts';
import { isManagedByGit } from '../git/paths.ts';
import type { Workspace } from '../workspace.ts';
import type { Pair } from './pair.ts';

/** The folders that were removed and made again, and so hide the project's. */
async function opaqueAmong(upper: Root, folders: string[]): Promise<string[]> {
  if (folders.length === 0) return [];
  const answers = await new Promise<string>((resolve, reject) => {
    const options = { env: {}, maxBuffer: folders.length + 1024 };
    const child = execFile(nativeHelper('vitrine-opaque'), [upper.path], options, (error, stdout, stderr) => {
      if (error)
        reject(new VitrineError('failed', `Cannot read the draft's folders: ${stderr.trim() || error.message}`));
      else resolve(stdout);
    });
    // If it ends early, its exit status says why.
    child.stdin?.on('error', () => {}).end(nameToBytes(folders.map((folder) => `${folder}\0`).join('')));
  });
  return folders.filter((_, at) => answers[at] === 'y');
}

/**
 * Reads the upper layer, and of the project only what that layer covers, so the cost follows the change and not the
 * tree. The project is not scanned at launch: a file whose change time is older than the draft is what the box saw.
 */
export async function surveyOverlay(workspace: Workspace, known: Map<string, Pair>): Promise<Pair[]> {
  const { tree: upper, project, record } = workspace;
  const pairs = new Map<string, Pair>();
  const folders = new Map<string, Entry | null>();
  const folderAt = (path: string): Entry | null => {
    if (!folders.has(path)) folders.set(path, entryAt(project, path));
    return folders.get(path) ?? null;
  };
  // A folder that was moved here brings old files to new paths. Moving sets its change time alone.
  const wasMoved = (folder: Entry | null, since: number): boolean =>
    folder !== null && folder.ctime > since && folder.ctime !== folder.mtime;

  const add = (path: string, after: Entry | null, below: Entry | null, since: number): void => {
    const earlier = known.get(path);
    const newer =
      !earlier &&
      below !== null &&
      below.type !== 'folder' &&
      (below.ctime > since || ancestorsOf(path).some((folder) => wasMoved(folderAt(folder), since)));
    pairs.set(path, { ...(earlier ?? { path, before: below }), after, ...(newer && { guessed: true }) });
  };

  const covering: string[] = [];
  const shared: string[] = [];
  const inProject = new Set(['']);
  await scan(upper, '', {
    visit(path, entry, stats) {
      if (isManagedByGit(record.project, path)) return false;
      const below = inProject.has(parentOf(path)) ? entryAt(project, path) : null;
      const whiteout = stats.isCharacterDevice() && stats.rdev === 0;
      add(path, whiteout ? null : entry, below, record.resumed);
      if (below?.type === 'folder') inProject.add(path);
      if (below?.type === 'folder') (entry.type === 'folder' ? shared : covering).push(path);
      return true;
    },
  });

  const hiding = new Set([...covering, ...(await opaqueAmong(upper, shared))]);
  const isHidden = (path: string): boolean => ancestorsOf(path).some((folder) => hiding.has(folder));
  for (const folder of hiding) {
    if (isHidden(folder)) continue;
    await scan(project, folder, {
      unreadable() {},
      visit(path, below) {
        if (isManagedByGit(record.project, path)) return false;
        // The folder may have been hidden in an earlier run, so only the draft's first start is a safe bound.
        if (!pairs.has(path)) add(path, null, below, record.created);
        return true;
      },
    });
  }
  // A deletion stays one after the project has lost the file too, as it does when the deletion is applied.
  for (const pair of known.values()) {
    await pace();
    if (pairs.has(pair.path) || pair.before === null) continue;
    const gone = (folder: string): boolean => pairs.has(folder) && pairs.get(folder)?.after?.type !== 'folder';
    if (pair.after === null || ancestorsOf(pair.path).some(gone)) pairs.set(pair.path, { ...pair, after: null });
  }
  return [...pairs.values()];
}
