// A fork is a second draft with the first one's base and changes. What never changes is shared by hard link, so the cost
// follows what the first box has written, and not the size of the project. A draft that is a full copy is copied in full.
import { chmodSync, linkSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { plural, reveal } from '../../contract/text.ts';
import { copyTree, type Copied } from '../../system/files/copy-tree.ts';
import { copyDisk, hasDisk, LAYER_DISK } from '../../system/files/disk-file.ts';
import { untouched } from '../../system/files/entry.ts';
import { nameToBytes } from '../../system/files/names.ts';
import { Root } from '../../system/files/root.ts';
import { scan } from '../../system/files/scan.ts';
import { JOURNAL, readHistory, type Edit, type JournalHeader } from '../apply/history.ts';
import { BASE, BASE_GIT, layersOf } from '../layers.ts';
import type { WorkspaceRequest } from '../prepared.ts';
import { writeRecords } from '../storage/records.ts';
import type { Workspace } from '../workspace.ts';
import { opaqueAmong, whiteOut } from './whiteouts.ts';

/** Folders whose files are only ever replaced. */
const SHARED = [BASE, BASE_GIT, 'objects'];
/** Files that are only ever replaced. The locks, the record and what the person was last shown are each draft's own. */
const SHARED_FILE = /\.(pack|jsonl)$/;
/** The kernel's scratch space beside an overlay's upper layer. */
const WORK = '-work';
/** These hold an overlay for each profile or image, whatever the kind of draft. The value names its scratch space. */
const OVERLAYS = new Map([
  ['homes', `home${WORK}`],
  ['systems', 'work'],
]);
/** The journals and backups of a draft's applies. */
const APPLIES = 'done';

async function linkTree(from: string, to: string): Promise<void> {
  using source = new Root(from);
  const folders: [Buffer, number][] = [];
  mkdirSync(to);
  await scan(source, '', {
    visit(path, { type, mode }) {
      const target = nameToBytes(join(to, path));
      if (type !== 'folder') return source.at(path, (file) => linkSync(file, target));
      mkdirSync(target, { mode: 0o700 });
      folders.push([target, mode]);
    },
  });
  for (const [folder, mode] of folders.reverse()) chmodSync(folder, mode);
}

/** Copies what a box has written, with the marks by which an overlay hides what the box has removed. */
export async function copyWritten(
  { folder: source, storage, record }: Pick<Workspace, 'folder' | 'storage'> & { record?: Workspace['record'] },
  name: string,
  folder: string,
  request: Pick<WorkspaceRequest, 'signal' | 'notice'>,
): Promise<Copied[]> {
  const [from, to] = [join(source, name), join(folder, name)];
  const work = OVERLAYS.get(name);
  const copied: Copied[] = [];
  const unreadable: string[] = [];
  const beside = (leaf: string): string[] => readdirSync(from).map((each) => join(each, leaf));
  const disks = name === 'systems' ? beside(LAYER_DISK).filter((disk) => hasDisk(join(from, disk))) : [];
  await copyTree(from, to, {
    hidden: [...(work === undefined ? [] : beside(work)), ...disks.map(dirname)].map((path) => join(from, path)),
    signal: request.signal,
    onCopied: (each) => copied.push(each),
    onUnreadable: (path) => unreadable.push(path),
    async onSpecial(copy, path, stats) {
      if (stats.isCharacterDevice() && stats.rdev === 0) await whiteOut(storage, copy, path);
    },
  });
  for (const disk of disks) await copyDisk(join(from, disk), join(to, disk));
  if (unreadable.length > 0) {
    const count = plural(unreadable.length, 'path');
    request.notice(`The fork lacks ${count} that you cannot read, such as ${reveal(unreadable[0] ?? '')}.`);
  }
  const folders = copied.filter(({ original }) => original.type === 'folder').map(({ path }) => path);
  if (record?.kind === 'draft' || (work !== undefined && process.platform === 'linux'))
    await opaqueAmong(from, folders, to);
  return copied;
}

/** A copy's changes are told from its list, so a file that the first box had not touched must be listed as the fork has it. */
async function relist(source: Workspace, folder: string, copied: Copied[]): Promise<void> {
  const manifest = await source.manifest<Copied>();
  for (const { path, original, copy } of copied) {
    const row = manifest.get(path);
    if (row && untouched(row.copy, original)) row.copy = copy;
  }
  await writeRecords(join(folder, 'manifest.jsonl'), {}, manifest.values());
}

/**
 * What the first box has applied is no change of the fork's, and is not the fork's to undo. So the fork's history is one
 * journal that only moves those files' bases, and goes back, which leaves nothing standing.
 */
async function carryBases(source: Workspace, folder: string): Promise<void> {
  const { bases } = await readHistory(source);
  const edits = [...bases].map(([path, base]): Edit => ({ place: 'project', path, before: base, after: base, base }));
  const header: JournalHeader = { direction: 'back', sealed: false };
  const first = join(folder, APPLIES, '0');
  mkdirSync(first, { recursive: true, mode: 0o700 });
  await writeRecords(join(first, JOURNAL), header, edits);
}

/** Fills `folder` with a draft like `source`, whose box must not be writing meanwhile. */
export async function forkDraft(
  source: Workspace,
  folder: string,
  request: Pick<WorkspaceRequest, 'signal' | 'notice'>,
): Promise<void> {
  const { kind, project } = source.record;
  let tree: Copied[] = [];
  for (const entry of readdirSync(source.folder, { withFileTypes: true })) {
    const { name } = entry;
    if (!entry.isDirectory()) {
      if (SHARED_FILE.test(name)) linkSync(join(source.folder, name), join(folder, name));
    } else if (SHARED.includes(name)) await linkTree(join(source.folder, name), join(folder, name));
    else if (name === APPLIES) await carryBases(source, folder);
    else if (name === 'tree') tree = await copyWritten(source, name, folder, request);
    else if (!name.endsWith(WORK)) await copyWritten(source, name, folder, request);
  }
  if (kind === 'copy') await relist(source, folder, tree);
  else for (const { name } of layersOf(project)) mkdirSync(join(folder, name + WORK));
}
