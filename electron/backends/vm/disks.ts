// A guest's disks are written here, before it boots, and never read back.
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes } from '../../contract/text.ts';
import { inheritDisk, LAYER_BYTES } from '../../system/files/disk-file.ts';
import type { Plan, System } from '../plan.ts';
import type { BoxHost } from '../backend.ts';
import { runConfined, type Binding } from '../linux/confine.ts';
import { inside, leafOf, type Item } from './layout.ts';
import { programPath } from '../linux/programs.ts';

/** Holds `/tmp` and everything that the box writes. The file is sparse. */
export const SCRATCH_BYTES = 16 * 1024 ** 3;
/** A toolchain larger than this is left out, since the first start would take minutes. */
const MAX_TOOLCHAIN_BYTES = 4 * 1024 ** 3;
const MAX_GRANTED_BYTES = 8 * 1024 ** 3;
const KEPT_TOOL_DISKS = 3;
const STALE_MS = 60 * 60 * 1000;

function bindingsOf(items: Item[]): Binding[] {
  return items.map((item) => ({
    path: item.path,
    at: `/in/${item.slot}${item.isFolder ? '' : `/${leafOf(item)}`}`,
    access: 'read',
  }));
}

const hiddenIn = (item: Item): string[] =>
  item.masks.filter((mask) => mask.access === 'none').map((mask) => `${item.slot}/${inside(item, mask.path)}`);

function emptyFile(path: string, size = 0): Binding {
  fs.writeFileSync(path, '', { mode: 0o600 });
  fs.truncateSync(path, size);
  return { path, at: '/disk', access: 'write' };
}

/** Packs what is bound beneath `/in`. It follows no link; one swapped in as it reads could reach only what is bound. */
export async function packDisk(
  file: string,
  what: string,
  contents: { bindings: Binding[]; leaveOut: string[]; uid: number; gid: number; areLayers?: boolean },
  abort?: AbortSignal,
): Promise<void> {
  const { bindings, leaveOut, uid, gid, areLayers = false } = contents;
  const command = [
    programPath('mkfs.erofs'),
    // An overlay marks a folder that hides those beneath it with an extended attribute.
    ...(areLayers ? [] : ['-x', '-1']),
    ...['--quiet', `--force-uid=${uid}`, `--force-gid=${gid}`],
    ...leaveOut.map((path) => `--exclude-path=${path}`),
    ...['/disk', '/in'],
  ];
  // A box's root may leave a file that its owner cannot read. This power covers only the person's own files.
  const options = areLayers ? ['--cap-add', 'CAP_DAC_READ_SEARCH'] : [];
  await runConfined(`pack ${what}`, { command, bindings: [...bindings, emptyFile(file)], options }, undefined, abort);
}

export function packItems(file: string, items: Item[], { uid, gid }: Plan['user']): Promise<void> {
  const contents = { bindings: bindingsOf(items), leaveOut: items.flatMap(hiddenIn), uid, gid };
  return packDisk(file, "the box's files for its virtual machine", contents);
}

export function makeScratchDisk(file: string): Promise<void> {
  const layout = ['-O', '^has_journal,^resize_inode,sparse_super2', '-E', 'nodiscard,num_backup_sb=0', '-m', '0'];
  const command = [programPath('mke2fs'), '-q', '-t', 'ext4', '-b', '4096', '-i', '16384', ...layout, '/disk'];
  return runConfined("make the box's scratch disk", { command, bindings: [emptyFile(file, SCRATCH_BYTES)] });
}

/** `make` is given another name, so that `file` is never there in part. */
async function madeWhole(file: string, folder: string, make: (partial: string) => Promise<void>): Promise<void> {
  const partial = join(folder, randomUUID());
  await make(partial);
  await using written = await fs.promises.open(partial);
  await written.sync();
  fs.renameSync(partial, file);
}

/** The disks of a box that runs on an image. `folder` is the box's own. */
export async function systemDisks(
  { upper, lower, disks, cache }: System,
  { uid, gid }: Plan['user'],
  folder: string,
  host: Pick<BoxHost, 'progress' | 'signal'>,
): Promise<Record<'image' | 'layers' | 'installed', string>> {
  const pack = (file: string, what: string, bindings: Omit<Binding, 'access'>[]): Promise<void> => {
    const readable = bindings.map((each): Binding => ({ ...each, access: 'read' }));
    return packDisk(file, what, { bindings: readable, leaveOut: [], uid, gid, areLayers: true }, host.signal);
  };
  const files = { image: join(cache, `${uid}-${gid}.erofs`), layers: join(folder, 'layers'), installed: disks[0] };
  if (!fs.existsSync(files.image)) {
    host.progress?.('Writing the image to a disk, for this box and later ones');
    fs.mkdirSync(cache, { recursive: true });
    const root = lower.slice(-1).map((path) => ({ path, at: '/in' }));
    await madeWhole(files.image, folder, (partial) => pack(partial, 'the image', root));
  }
  const above = [upper, ...lower.slice(0, -1)].map((path, index) => ({ path, at: `/in/${index}` }));
  host.progress?.('Writing what the project has installed to a disk');
  await pack(files.layers, 'what has been installed on the image', above);
  if (!(await inheritDisk(disks))) {
    // With a journal, since it must open again after a guest has died.
    const layout = ['-O', '^resize_inode,sparse_super2', '-E', 'nodiscard,num_backup_sb=0,lazy_journal_init=1'];
    const command = [programPath('mke2fs'), '-q', '-t', 'ext4', '-m', '0', ...layout, '/disk'];
    await madeWhole(files.installed, folder, (partial) =>
      runConfined('make a disk for what the box installs', { command, bindings: [emptyFile(partial, LAYER_BYTES)] }),
    );
  }
  return files;
}

/** Each item's size, and a digest that any change to any file alters: a change time cannot be set back. */
async function survey(items: Item[]): Promise<{ digest: string; sizes: Map<string, number> }> {
  const hash = createHash('sha256');
  const sizes = new Map<string, number>();
  const bindings = bindingsOf(items);
  // What is masked is not packed, and may not be readable.
  const masked = items
    .flatMap(hiddenIn)
    .flatMap((path) => ['-path', `/in/${path.replace(/[\\*?[]/g, '\\$&')}`, '-prune', '-o']);
  const command = [programPath('find'), ...bindings.map(({ at }) => at), ...masked, '-printf', '%s %i %C@ %p\\0'];
  let rest = '';
  await runConfined('read the toolchains and granted folders', { command, bindings }, (bytes) => {
    hash.update(bytes);
    const entries = (rest + bytes.toString('latin1')).split('\0');
    rest = entries.pop() ?? '';
    for (const entry of entries) {
      const [, size = '0', slot = ''] = /^(\d+) \S+ \S+ \/in\/(\d+)/.exec(entry) ?? [];
      sizes.set(slot, (sizes.get(slot) ?? 0) + Number(size));
    }
  });
  return { digest: hash.digest('hex'), sizes };
}

/** A guest gets a copy of each granted folder, so one grant on a vast tree could fill the disk. */
export async function assertGrantsFit(grants: Item[]): Promise<void> {
  if (!grants.some((item) => item.isFolder)) return;
  const { sizes } = await survey(grants);
  const total = [...sizes.values()].reduce((sum, size) => sum + size, 0);
  if (total <= MAX_GRANTED_BYTES) return;
  const largest = grants.reduce((a, b) => ((sizes.get(a.slot) ?? 0) >= (sizes.get(b.slot) ?? 0) ? a : b));
  throw new VitrineError(
    'limit',
    `A virtual machine gets a copy of what is granted, up to 8 GiB, and that is ${formatBytes(total)}. Grant less of ${largest.target}.`,
  );
}

function prune(cache: string): void {
  const files = fs.readdirSync(cache).flatMap((name) => {
    const stats = fs.statSync(join(cache, name), { throwIfNoEntry: false });
    return stats ? [{ name, used: stats.mtimeMs }] : [];
  });
  const disks = files.filter(({ name }) => name.endsWith('.erofs')).sort((a, b) => b.used - a.used);
  const abandoned = files.filter((file) => !disks.includes(file) && Date.now() - file.used > STALE_MS);
  for (const { name } of [...disks.slice(KEPT_TOOL_DISKS), ...abandoned]) fs.rmSync(join(cache, name), { force: true });
}

/** Gives `file` the disk of the toolchains, from `cache` if they have not changed. Returns those that are on it. */
export async function toolsDisk(
  file: string,
  cache: string,
  tools: Item[],
  user: Plan['user'],
  notice: (text: string) => void,
): Promise<Item[]> {
  if (tools.length === 0) return [];
  const { digest, sizes } = await survey(tools);
  const kept = tools.filter(({ slot, target }) => {
    const size = sizes.get(slot) ?? 0;
    if (size > MAX_TOOLCHAIN_BYTES)
      notice(`${target} is left out of the virtual machine: it holds ${formatBytes(size)}.`);
    return size <= MAX_TOOLCHAIN_BYTES;
  });
  if (kept.length === 0) return [];
  const key = JSON.stringify([digest, user, kept.map((item) => [item.path, item.slot, hiddenIn(item)])]);
  const cached = join(cache, `${createHash('sha256').update(key).digest('hex').slice(0, 32)}.erofs`);
  fs.mkdirSync(cache, { recursive: true, mode: 0o700 });
  // The box gets a link of its own, so pruning cannot take the disk from under it.
  try {
    fs.linkSync(cached, file);
    fs.utimesSync(file, new Date(), new Date());
  } catch {
    await packItems(file, kept, user);
    const fresh = join(cache, randomUUID());
    fs.linkSync(file, fresh);
    fs.renameSync(fresh, cached);
    prune(cache);
  }
  return kept;
}
