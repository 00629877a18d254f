// What a draft installed becomes the project's in one rename: its files are laid on top of the project's, as they already
// were in the draft. Nothing is merged, so there is no half-way state, and a running box goes on seeing the folders it had.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import { hasDisk, LAYER_DISK } from '../system/files/disk-file.ts';
import { Root } from '../system/files/root.ts';
import { scan } from '../system/files/scan.ts';

/** Here a system records that a dev container's commands have run on the box's copy of the project. */
export const LIFE_CYCLE_RECORDS = 'var/lib/vitrine';
/** An overlay's options, which name every folder, must fit in one page of memory. */
const MOST_ADOPTED = 16;
/** Either side's version of these will do. */
const DISPOSABLE = /^var\/(log|cache|tmp)\/|\/__pycache__\//;

const DISK_ADOPTED = 'disk-adopted';

/** A layer's folders of files, topmost first. A project's has one more for each draft that it has adopted. */
export function filesOf(layer: string): string[] {
  const found = [join(layer, 'files')];
  for (let next; existsSync((next = join(layer, `files-${found.length}`)));) found.unshift(next);
  return found;
}

export interface Contents {
  bytes: number;
  folders: string[];
  /** Files, links and marks of removal, with the time of their last change. Mount points and locks are empty, and left out. */
  changes: Map<string, number>;
}

export async function contentsOf(files: string): Promise<Contents> {
  const found: Contents = { bytes: 0, folders: [], changes: new Map() };
  if (!existsSync(files)) return found;
  using root = new Root(files);
  await scan(root, '', {
    unreadable: (folder) => void found.changes.set(folder, Infinity),
    visit(path, { type, size, ctime }) {
      if (type === 'folder') found.folders.push(path);
      else if (type !== 'file' || size > 0) found.changes.set(path, ctime);
      found.bytes += size;
    },
  });
  return found;
}

/** Notes, in a layer that lies over the project's, how far that had come when this one was begun. */
export function markBeginning(layer: string, project: string): void {
  const file = join(layer, 'begun');
  if (!existsSync(file)) writeFileSync(file, `${filesOf(project).length} ${Date.now()}`);
}

/** What the project's system has changed since a draft's layer was begun. Without a record, that is all of it. */
async function changedSince(draft: string, project: string): Promise<string[]> {
  const file = join(draft, 'begun');
  const [, count = '0', time = '0'] = /^(\d+) (\d+)$/.exec(existsSync(file) ? readFileSync(file, 'utf8') : '') ?? [];
  const disk = lstatSync(join(project, LAYER_DISK), { throwIfNoEntry: false });
  // Nobody outside a guest can tell which paths those are, so the empty one stands for them.
  const paths = disk && disk.ctimeMs > Number(time) + 1 ? [''] : [];
  for (const [index, files] of filesOf(project).toReversed().entries()) {
    if (index < Number(count) - 1) continue;
    // A folder that was adopted since is new to the draft, whatever its files' times.
    const since = index < Number(count) ? Number(time) + 1 : 0;
    for (const [path, changed] of (await contentsOf(files)).changes) if (changed >= since) paths.push(path);
  }
  return paths;
}

/** Tells which of a layer's folders were removed and made again, and so hide what lies beneath them. */
export type OpaqueAmong = (files: string, folders: string[]) => Promise<string[]>;

/** Where both have changed one file, such as the list of packages, neither version is right. */
export async function assertAdoptable(draft: string, project: string, opaqueAmong: OpaqueAmong): Promise<void> {
  if (filesOf(project).length > MOST_ADOPTED) {
    const remedy = 'Install it in a live box, or clear them with `vitrine reset`.';
    throw new VitrineError('limit', `The project already has the systems of ${MOST_ADOPTED} drafts. ${remedy}`);
  }
  const { changes, folders } = await contentsOf(join(draft, 'files'));
  const covers = new Set([...changes.keys(), ...(await opaqueAmong(join(draft, 'files'), folders))]);
  const isCovered = (path: string): boolean =>
    covers.has(path) || (path.includes('/') && isCovered(path.slice(0, path.lastIndexOf('/'))));
  const isOnDisk = hasDisk(join(draft, LAYER_DISK));
  const changed = (await changedSince(draft, project)).filter((path) => !DISPOSABLE.test(path));
  const clash = changed.find((path) => isOnDisk || isCovered(path));
  if (clash === undefined) return;
  const what = isOnDisk ? 'in the meantime' : `/${reveal(clash)} too`;
  throw new VitrineError(
    'conflict',
    `What the draft installed stays with it, since the project's system has changed ${what}. Install it again in a new box.`,
  );
}

/** The life cycle's records cannot be taken off a disk, so they count only together with this. */
export function diskAdoptedAt(project: string): string | null {
  const file = join(project, DISK_ADOPTED);
  return existsSync(file) ? readFileSync(file, 'utf8') : null;
}

/** A draft's disk began as a copy of the project's, and so takes its place. */
function adoptDisk(draft: string, project: string): void {
  writeFileSync(join(project, DISK_ADOPTED), String(Date.now()));
  mkdirSync(dirname(join(project, LAYER_DISK)), { recursive: true });
  renameSync(join(draft, LAYER_DISK), join(project, LAYER_DISK));
}

/** No box may be writing to either layer. */
export function adopt(draft: string, project: string): void {
  // The project may not get all the files that those commands made.
  using root = new Root(join(draft, 'files'));
  if (root.stat(LIFE_CYCLE_RECORDS)?.isDirectory())
    for (const name of root.names(LIFE_CYCLE_RECORDS)) root.remove(`${LIFE_CYCLE_RECORDS}/${name}`);
  if (readdirSync(join(draft, 'files')).length > 0)
    renameSync(join(draft, 'files'), join(project, `files-${filesOf(project).length}`));
  if (hasDisk(join(draft, LAYER_DISK))) adoptDisk(draft, project);
  rmSync(join(draft, 'begun'), { force: true });
}
