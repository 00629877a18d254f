// What QEMU and Firecracker share: the same guest, disks and set-up, around a different monitor.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { join } from 'node:path';
import type { BackendReport, Capabilities } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes } from '../../contract/text.ts';
import { lastingDiskOf } from '../../system/files/disk-file.ts';
import { nativeHelper } from '../../system/installation.ts';
import type { Places } from '../../system/places.ts';
import type { BoxHost, RunningBox } from '../backend.ts';
import { receiveChanges } from '../guest/changes.ts';
import { DEFAULT_PIDS } from '../guest/defaults.ts';
import { startGuest, type Runtime } from '../guest/guest-box.ts';
import type { WritableTree } from '../guest/tree-writer.ts';
import { cpioArchive } from '../image/cpio.ts';
import { requireImage } from '../image/store.ts';
import { processBreach } from '../linux/limits.ts';
import { NO_GRANTS, type Limits, type Plan } from '../plan.ts';
import type { Binding } from '../linux/confine.ts';
import { assertGrantsFit, makeScratchDisk, packItems, SCRATCH_BYTES, systemDisks, toolsDisk } from './disks.ts';
import { itemsOf, setupSteps, type DiskName, type Item, type VmSize } from './layout.ts';
import { programPath } from '../linux/programs.ts';
import { writableTree } from './trees.ts';

const MIB = 1024 * 1024;
const DEFAULT_MEMORY_BYTES = 4096 * MIB;
const DEFAULT_CPUS = 4;
const MAX_CPUS = 32;
const PROBE_KEPT_MS = 10 * 60 * 1000;

export const VM_CAPABILITIES: Capabilities = {
  heldFiles: false,
  transparentNetwork: true,
  enforcedNetwork: true,
  live: false,
  drafts: false,
  limits: ['memory', 'cpus', 'pids', 'tmp'],
  ports: true,
  exec: true,
  images: true,
  containers: true,
  ownKernel: true,
};

/** What a monitor boots. The paths are as the confined monitor sees them, given `bindings`. */
export interface Machine {
  kernel: string;
  initramfs: string;
  /** What is written to a disk that `lasts` must really be stored when the guest asks for that. */
  disks: { name: DiskName; path: string; isReadOnly: boolean; lasts: boolean }[];
  bindings: Binding[];
  memoryMib: number;
  cpus: number;
  runtimeDir: string;
}

export interface Monitor {
  /** The CPUs that a box gets when it asks for no number. */
  defaultCpus?: number;
  startTimeoutMs: number;
  boot(machine: Machine): Runtime | Promise<Runtime>;
}

/** The kernel's command line, ending in the helper's own arguments. */
export function bootArguments(transport: 'serial' | 'vsock', more: string[]): string {
  const common = ['console=ttyS0', 'quiet', 'loglevel=1', 'panic=-1', 'pci=off', 'audit=0', 'cryptomgr.notests'];
  return [...common, 'i8042.noaux', 'i8042.nokbd', ...more, '--', 'vm', transport].join(' ');
}

export function assertVmReady(places: Places): void {
  if (process.platform !== 'linux' || process.arch !== 'x64')
    throw new VitrineError('unavailable', 'It needs Linux on x86-64.');
  for (const program of ['bwrap', 'mkfs.erofs', 'mke2fs'] as const) programPath(program);
  requireImage(places);
}

/** The app asks whenever it shows the ladder, and a boot costs seconds of CPU, so a success is kept for a while. */
export function sparingly(probe: () => Promise<BackendReport>): () => Promise<BackendReport> {
  let last: { at: number; report: Promise<BackendReport> } | undefined;
  return async () => {
    const known = last;
    if (known && performance.now() - known.at < PROBE_KEPT_MS && (await known.report).available) return known.report;
    last = { at: performance.now(), report: probe() };
    return last.report;
  };
}

function sizeFor({ memoryBytes, cpus, pids }: Limits, defaultCpus: number): VmSize {
  if (cpus !== undefined && !(Number.isInteger(cpus) && cpus <= MAX_CPUS))
    throw new VitrineError('unavailable', `A virtual machine has whole CPUs: give --cpus 1 to ${MAX_CPUS}.`);
  if (memoryBytes !== undefined && memoryBytes > totalmem())
    throw new VitrineError(
      'unavailable',
      `This machine has only ${formatBytes(totalmem())} of memory. Lower --memory.`,
    );
  return {
    memoryBytes: memoryBytes ?? Math.min(DEFAULT_MEMORY_BYTES, Math.floor(totalmem() / 2 / MIB) * MIB),
    cpus: cpus ?? Math.min(defaultCpus, 2 ** Math.floor(Math.log2(availableParallelism()))),
    pids: pids ?? DEFAULT_PIDS,
  };
}

/** Waits for all, so that no tool is still writing when the folder is removed. */
async function allOrFirstError(work: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}

export async function launchVm(places: Places, plan: Plan, host: BoxHost, monitor: Monitor): Promise<RunningBox> {
  assertVmReady(places);
  const image = requireImage(places);
  const size = sizeFor(plan.limits, monitor.defaultCpus ?? DEFAULT_CPUS);
  const folder = join(plan.scratchDir, 'vm');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const fileOf = (name: string): string => join(folder, name);

  const wanted = itemsOf(plan, plan.granted ?? NO_GRANTS);
  const on = (disk: Item['disk']): Item[] => wanted.filter((item) => item.disk === disk);
  await assertGrantsFit(wanted.filter((item) => item.isGrant));
  const notice = (text: string): void => host.notice(text);
  // Before packing, which can take minutes: a file that appears meanwhile may not be on the disk.
  const packedAt = Date.now() + 1;
  const packingTools = toolsDisk(fileOf('tools'), join(places.state, 'tool-disks'), on('tools'), plan.user, notice);
  const lastingDisk = plan.system && lastingDiskOf(plan.system.disks);
  const packingSystem = plan.system ? systemDisks(plan.system, plan.user, folder, host) : Promise.resolve({});
  await allOrFirstError([
    packingTools,
    packingSystem,
    packItems(fileOf('work'), on('work'), plan.user),
    makeScratchDisk(fileOf('scratch')),
  ]);
  const tools = await packingTools;
  const items = wanted.filter((item) => item.disk === 'work' || tools.includes(item));
  // The helper joins the initramfs now, so that a new release of Vitrine needs no new image.
  const helper = cpioArchive([{ name: 'init', mode: 0o100755, content: readFileSync(nativeHelper('vitrine-guest')) }]);
  writeFileSync(fileOf('initramfs'), Buffer.concat([readFileSync(image.initramfs), helper]));

  const files: Partial<Record<DiskName, string>> = {
    root: image.root,
    scratch: fileOf('scratch'),
    work: fileOf('work'),
    ...(tools.length > 0 && { tools: fileOf('tools') }),
    ...(await packingSystem),
  };
  const disks = (Object.entries(files) as [DiskName, string][]).map(([name, file]) => ({
    name,
    file,
    path: `/vm/${name}`,
    isReadOnly: name !== 'scratch' && name !== 'installed',
    lasts: name === 'installed',
  }));
  const guest = { disks: disks.map(({ name }) => name), hasEngine: image.hasEngine, size };
  const trees: WritableTree[] = [];
  const closeTrees = (): void => trees.splice(0).forEach(({ root }) => root.close());
  try {
    for (const item of items) if (item.access === 'write') trees.push(writableTree(item, items, host.authority));
    const runtime = await monitor.boot({
      kernel: '/vm/kernel',
      initramfs: '/vm/initramfs',
      disks,
      bindings: [
        { path: image.kernel, at: '/vm/kernel', access: 'read' },
        { path: fileOf('initramfs'), at: '/vm/initramfs', access: 'read' },
        ...disks.map(({ file, path, isReadOnly }): Binding => ({
          path: file,
          at: path,
          access: isReadOnly ? 'read' : 'write',
        })),
      ],
      // The guest's kernel and helper come on top of what the command may use.
      memoryMib: Math.ceil((size.memoryBytes * 1.03) / MIB / 2) * 2 + 160,
      cpus: size.cpus,
      runtimeDir: plan.runtimeDir,
    });
    const box = await startGuest({
      runtime,
      plan,
      host,
      capabilities: VM_CAPABILITIES,
      setup: () => setupSteps(plan, items, guest, Date.now()),
      lastingDisk,
      receiveChanges: (records) =>
        receiveChanges(records, { trees, staging: folder, packedAt, maxBytes: 2 * SCRATCH_BYTES, notice }),
      limitDetails: {
        memory: `The box reached its memory limit of ${Math.round(size.memoryBytes / MIB)} MiB.`,
        pids: processBreach(size.pids),
      },
      startTimeoutMs: monitor.startTimeoutMs,
    });
    void box.exited.then(closeTrees);
    return box;
  } catch (error) {
    closeTrees();
    throw error;
  }
}
