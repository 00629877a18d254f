import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { runConfined } from '../linux/confine.ts';
import { programPath, type Program } from '../linux/programs.ts';
import { cpioArchive, type CpioEntry } from './cpio.ts';
import type { Job } from './job.ts';
import type { ImageFiles } from './store.ts';

/** The guest loads `base`, then the set for its transport. A module that is built in needs no file. */
const MODULES = {
  base: ['virtio_mmio', 'virtio_blk', 'overlay', 'ext4', 'erofs'],
  serial: ['virtio_console'],
  vsock: ['vmw_vsock_virtio_transport'],
};
/** For a container engine's bridges, and for the rules that lead a container to the engine's name server. */
export const ENGINE_MODULES = ['bridge', 'veth', 'iptable_filter', 'iptable_nat', 'xt_nat', 'xt_tcpudp'];
/** These find their checksum by name at run time, so no `depends` field lists it. */
const SOFT_DEPENDENCIES: Record<string, string[]> = { libcrc32c: ['crc32c_generic'], ext4: ['crc32c_generic'] };

const MAGIC: [hex: string, program: Program][] = [
  ['02214c18', 'lz4'],
  ['fd377a58', 'xz'],
  ['28b52ffd', 'zstd'],
  ['1f8b08', 'gzip'],
];

function decompressed(bytes: Buffer): Buffer {
  const program = MAGIC.find(([hex]) => bytes.toString('hex', 0, 4).startsWith(hex))?.[1];
  return program ? execFileSync(programPath(program), ['-dc'], { input: bytes, env: {}, maxBuffer: 2 ** 29 }) : bytes;
}

/** The ELF kernel inside a bzImage. Firecracker boots nothing else, and QEMU boots it faster. */
export function unpackKernel(image: Buffer): Buffer {
  let elf = image;
  if (image.length > 0x250 && image.toString('latin1', 0x202, 0x206) === 'HdrS') {
    const start = (image.readUInt8(0x1f1) + 1) * 512 + image.readUInt32LE(0x248);
    const payload = image.subarray(start, start + image.readUInt32LE(0x24c));
    // The kernel's build appends the unpacked size, which only gzip's format has a place for.
    elf = decompressed(payload[0] === 0x1f ? payload : payload.subarray(0, -4));
  }
  if (elf.toString('latin1', 0, 4) !== '\x7fELF')
    throw new VitrineError('usage', 'That is not an x86-64 Linux kernel.');
  return elf;
}

const moduleName = (file: string): string =>
  basename(file)
    .replace(/\.ko.*/, '')
    .replaceAll('-', '_');

function moduleEntries(files: string[], sets: Record<string, string[]>): CpioEntry[] {
  const loadable = new Map(files.filter((file) => /\.ko(\.\w+)?$/.test(file)).map((file) => [moduleName(file), file]));
  const list = files.find((file) => basename(file) === 'modules.builtin');
  const builtIn = new Set(list ? readFileSync(list, 'utf8').split('\n').map(moduleName) : []);
  const entries: CpioEntry[] = [{ name: 'modules', mode: 0o40755 }];
  const added = new Set<string>();
  const add = (set: string, name: string): void => {
    if (builtIn.has(name) || added.has(`base/${name}`) || added.has(`${set}/${name}`)) return;
    added.add(`${set}/${name}`);
    const file = loadable.get(name);
    if (!file) throw new VitrineError('usage', `The guest needs the kernel module ${name}, which this kernel lacks.`);
    const content = decompressed(readFileSync(file));
    const depends = /\0depends=([\w,-]*)\0/.exec(content.toString('latin1'))?.[1]?.split(',').filter(Boolean) ?? [];
    const soft = SOFT_DEPENDENCIES[name]?.filter((each) => loadable.has(each)) ?? [];
    for (const each of [...soft, ...depends]) add(set, moduleName(each));
    const order = entries.length.toString().padStart(2, '0');
    entries.push({ name: `modules/${set}/${order}-${name}.ko`, mode: 0o100644, content });
  };
  for (const [set, names] of Object.entries(sets)) {
    entries.push({ name: `modules/${set}`, mode: 0o40755 });
    for (const name of names) add(set, name);
  }
  return entries;
}

/** Writes the kernel and initramfs from a Debian kernel package, and returns the kernel's release. */
export async function buildKernel(job: Job, packageFile: string, out: ImageFiles, hasEngine: boolean): Promise<string> {
  job.progress('Unpacking the kernel', null);
  const folder = join(job.work, 'kernel');
  mkdirSync(folder);
  const unpack = {
    command: [programPath('dpkg-deb'), '--extract', '/package.deb', '/out'],
    bindings: [
      { path: packageFile, at: '/package.deb', access: 'read' as const },
      { path: folder, at: '/out', access: 'write' as const },
    ],
  };
  await runConfined('unpack the kernel package', unpack, undefined, job.signal);
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  const image = files.find((file) => basename(file).startsWith('vmlinuz-'));
  if (!image) throw new VitrineError('usage', `${basename(packageFile)} holds no kernel.`);
  writeFileSync(out.kernel, unpackKernel(readFileSync(image)), { flush: true });
  const sets = { ...MODULES, ...(hasEngine && { engine: ENGINE_MODULES }) };
  writeFileSync(out.initramfs, cpioArchive(moduleEntries(files, sets)), { flush: true });
  return basename(image).slice('vmlinuz-'.length);
}
