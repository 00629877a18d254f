// An overlay shows the project as it is now, wherever the box has not written. For git that would mean an old index
// beside new refs, and a commit that reverts the person's work. So git's state at the start gets a layer of its own.
import { closeSync, linkSync, lutimesSync, mkdirSync, readSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readSmallFile } from '../../system/files/content.ts';
import { childOf, nameToBytes } from '../../system/files/names.ts';
import { Root } from '../../system/files/root.ts';
import { linkPacks } from '../git/blobs.ts';
import { OPERATIONS, readRepository, worktreeFolder } from '../../system/git/refs.ts';
import { baseGitFolder } from '../layers.ts';
import type { Workspace } from '../workspace.ts';
import { whiteOut } from './whiteouts.ts';

const OWN = [
  ...['HEAD', 'index', 'ORIG_HEAD', 'MERGE_MSG', 'MERGE_MODE', 'SQUASH_MSG', 'BISECT_START', 'logs/HEAD', 'sequencer'],
  ...Object.keys(OPERATIONS),
];
const COMMON = ['packed-refs', 'refs/stash', 'logs/refs/stash', 'shallow'];
/** The person's git holds these for a moment, and the box's would take them for its own. */
const LOCKS = ['index.lock', 'HEAD.lock'];
const MOST_BRANCHES = 200;
const MOST_BYTES = 200_000_000;

/** How many files the index lists, without reading it. */
export function trackedCount(workspace: Workspace): number {
  const { git } = workspace.record.project;
  const path = git && childOf(worktreeFolder(git), 'index');
  if (path === null || !workspace.repository.stat(path)?.isFile()) return 0;
  const [descriptor, header] = [workspace.repository.openFile(path), Buffer.alloc(12)];
  readSync(descriptor, header);
  closeSync(descriptor);
  return header.readUInt32BE(8);
}

/** Notes the repository's refs in the draft's record, and for an overlay fills the layer. */
export async function keepGitState(workspace: Workspace): Promise<void> {
  const { project, kind } = workspace.record;
  if (!project.git) return;
  const { repository, storage } = workspace;
  const start = (workspace.record.start = await readRepository(repository, project.git));
  if (kind === 'copy') return;
  const folder = baseGitFolder(workspace.folder, project);
  linkPacks(repository, join(folder, 'objects'));
  using layer = new Root(folder);
  const place = (path: string): Buffer => {
    mkdirSync(nameToBytes(dirname(join(folder, path))), { recursive: true });
    return nameToBytes(join(folder, path));
  };
  const hide = (path: string): Promise<void> => whiteOut(storage, layer, (place(path), path));
  const keep = async (path: string): Promise<void> => {
    const stats = repository.stat(path);
    if (!stats) return hide(path);
    if (stats.isDirectory()) for (const name of repository.names(path)) await keep(`${path}/${name}`);
    if (!stats.isFile()) return;
    try {
      // Git replaces an index whole, so a second name keeps it as it was, whatever its size.
      if (/(^|\/)(index|sharedindex\.\w+)$/.test(path))
        return repository.at(path, (file) => linkSync(file, place(path)));
    } catch {
      // The state folder is on another file system.
    }
    const bytes = readSmallFile(repository, path, MOST_BYTES);
    if (bytes) writeFileSync(place(path), bytes);
    if (bytes) lutimesSync(place(path), stats.atime, stats.mtime);
  };

  const own = worktreeFolder(project.git);
  const parts = repository.names(own).filter((name) => /^(sharedindex\.\w+|reftable)$/.test(name));
  for (const path of [...COMMON, ...[...OWN, ...parts].map((name) => childOf(own, name))]) await keep(path);
  for (const name of LOCKS) await hide(childOf(own, name));
  // Each gets a file, or one that the person's git writes later would overrule the packed list.
  const branches = Object.keys(start.refs).filter((name) => name.startsWith('refs/heads/'));
  for (const name of new Set([...branches.slice(0, MOST_BRANCHES), start.head])) {
    if (!name?.startsWith('refs/') || parts.includes('reftable')) continue;
    const id = start.refs[name];
    if (id === undefined) await hide(name);
    else writeFileSync(place(name), `${id}\n`);
  }
}
