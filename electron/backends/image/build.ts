import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import type { GuestImage } from '../../contract/ladder.ts';
import { tryLock } from '../../system/lock.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { Root } from '../../system/files/root.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { runConfined } from '../linux/confine.ts';
import { packDisk } from '../vm/disks.ts';
import { programPath } from '../linux/programs.ts';
import { Apt } from './apt.ts';
import { assertDebian, buildDebianRoot, FINISH, RECIPE } from './debian.ts';
import type { Job } from './job.ts';
import { buildKernel, ENGINE_MODULES } from './kernel.ts';
import {
  describeImage,
  filesIn,
  IMAGE_FORMAT,
  imageFolder,
  manifestFile,
  readManifest,
  type Manifest,
} from './store.ts';

export interface ImageRequest extends Omit<Job, 'work'> {
  /** A folder or a tar archive to use as the root, in place of the default recipe. */
  from?: string;
  /** A Debian kernel package, in place of the one that apt offers. */
  kernel?: string;
  /** Build even if the image was made from the same inputs. */
  force: boolean;
}

function existing(path: string | undefined): string | undefined {
  const real = path && realPathOrNull(path);
  if (real === null) throw new VitrineError('usage', `${path ?? ''} does not exist.`);
  return real;
}

/** Changes when the file, or any file in the folder, does. */
async function fingerprint(path: string | undefined, signal: AbortSignal): Promise<string | null> {
  if (!path) return null;
  const hash = createHash('sha256').update(path);
  const command = [programPath('find'), '/in', '-printf', '%s %C@ %p\\0'];
  const bindings = [{ path, at: '/in', access: 'read' as const }];
  await runConfined(`read ${path}`, { command, bindings }, (bytes) => hash.update(bytes), signal);
  return hash.digest('hex');
}

async function unpackArchive(job: Job, archive: string, root: string): Promise<void> {
  job.progress('Unpacking the archive', null);
  // Only root can make devices, and the guest has its own. Files that only root could read are made readable.
  const script =
    '"$1" -xf /archive --no-same-owner --anchored --exclude=dev --exclude=./dev -C /out && chmod -R u+rwX /out';
  const bindings = [
    { path: archive, at: '/archive', access: 'read' as const },
    { path: root, at: '/out', access: 'write' as const },
  ];
  const command = ['/bin/sh', '-c', script, 'unpack', programPath('tar')];
  await runConfined(`unpack ${archive} as a tar archive`, { command, bindings }, undefined, job.signal);
}

function assertIsRoot(folder: string, source: string): void {
  using root = new Root(folder);
  if (!root.stat('usr/bin') && !root.stat('bin'))
    throw new VitrineError(
      'usage',
      `${source} is not a root file system: it has no bin or usr/bin. Use "docker export", not "docker save".`,
    );
}

async function buildInto(job: Job, folder: string, from?: string, kernelPackage?: string): Promise<string> {
  const files = filesIn(folder);
  const apt = new Apt(job);
  const isFolder = from !== undefined && fs.statSync(from).isDirectory();
  const root = isFolder ? from : join(job.work, 'root');
  if (!isFolder) fs.mkdirSync(root);
  if (from && !isFolder) await unpackArchive(job, from, root);
  if (from) assertIsRoot(root, from);
  const kernel = await buildKernel(job, kernelPackage ?? (await apt.fetchKernel(RECIPE.kernel)), files, !from);
  if (!from) await buildDebianRoot(job, apt, root);
  job.progress('Writing the root disk', null);
  const contents = { bindings: [{ path: root, at: '/in', access: 'read' as const }], leaveOut: [], uid: 0, gid: 0 };
  await packDisk(files.root, 'the root disk', contents, job.signal);
  await using disk = await fs.promises.open(files.root);
  await disk.sync();
  return kernel;
}

async function removeBuildsExcept(places: Places, kept: string | undefined): Promise<void> {
  for (const name of fs.readdirSync(imageFolder(places)))
    if (name.startsWith('build-') && name !== kept) await removeTree(join(imageFolder(places), name));
}

/** Builds the guest image, unless it is already there. Whatever goes wrong, the image from before stays usable. */
export async function buildImage(places: Places, request: ImageRequest): Promise<GuestImage & { cached: boolean }> {
  if (process.platform !== 'linux' || process.arch !== 'x64')
    throw new VitrineError('unavailable', 'The guest image is for QEMU and Firecracker, which need Linux on x86-64.');
  const [from, kernelPackage] = [existing(request.from), existing(request.kernel)];
  if (from && [places.home, ...places.hidden].some((path) => isWithin(path, from)))
    throw new VitrineError(
      'refused',
      `${from} holds your home folder or Vitrine's own files, which every guest would see.`,
    );
  for (const program of ['bwrap', 'mkfs.erofs', 'dpkg-deb'] as const) programPath(program);
  const prints = [await fingerprint(from, request.signal), await fingerprint(kernelPackage, request.signal)];
  const inputs = createHash('sha256')
    .update(JSON.stringify([RECIPE, FINISH, ENGINE_MODULES, prints]))
    .digest('hex');
  const before = readManifest(places);
  if (before?.inputs === inputs && !request.force) return { ...describeImage(before), cached: true };
  if (!from || !kernelPackage) assertDebian();

  fs.mkdirSync(imageFolder(places), { recursive: true, mode: 0o700 });
  const lock = tryLock(join(imageFolder(places), 'lock'));
  if (!lock) throw new VitrineError('conflict', 'The guest image is already being built. Wait for that to finish.');
  try {
    const build = `build-${randomUUID()}`;
    const folder = join(fs.realpathSync(imageFolder(places)), build);
    const work = join(folder, 'work');
    fs.mkdirSync(work, { recursive: true });
    const kernel = await buildInto({ ...request, work }, folder, from, kernelPackage);
    await removeTree(work);
    const bytes = fs.readdirSync(folder).reduce((sum, name) => sum + fs.statSync(join(folder, name)).size, 0);
    const built = new Date().toISOString();
    const source = from ?? 'default';
    const manifest: Manifest = { format: IMAGE_FORMAT, build, inputs, source, kernel, built, bytes, hasEngine: !from };
    fs.writeFileSync(join(folder, 'manifest'), JSON.stringify(manifest), { flush: true });
    fs.renameSync(join(folder, 'manifest'), manifestFile(places));
    return { ...describeImage(manifest), cached: false };
  } catch (error) {
    throw request.signal.aborted ? new VitrineError('cancelled', 'The build was cancelled.') : error;
  } finally {
    // A running guest keeps the files that it has open.
    await removeBuildsExcept(places, readManifest(places)?.build).finally(() => lock.release());
  }
}
