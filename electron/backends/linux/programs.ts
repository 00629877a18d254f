import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { BWRAP_PATHS } from '../../system/bubblewrap.ts';
import { isProgram } from '../../system/search-path.ts';

/** A client's `PATH` never chooses a helper: a project could put its own there. */
export const SYSTEM_FOLDERS = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/local/sbin', '/usr/sbin', '/sbin'];

const HOMEBREW = process.platform === 'darwin' ? ['/opt/homebrew/bin'] : [];

const REMEDIES = {
  bwrap: 'Install the bubblewrap package.',
  runc: 'Install the runc package, or set VITRINE_RUNC to its path.',
  runsc: 'Install the runsc package, or set VITRINE_RUNSC to its path.',
  skopeo: 'Install the skopeo package, which fetches images.',
  'qemu-system-x86_64': 'Install the qemu-system-x86 package.',
  firecracker: 'Put it in /usr/local/bin, or set VITRINE_FIRECRACKER to its path.',
  'mkfs.erofs': 'Install the erofs-utils package.',
  mke2fs: 'Install the e2fsprogs package.',
  'apt-get': 'Without apt, give "vitrine image" both --from and --kernel.',
  'dpkg-deb': 'Install the dpkg package.',
  lz4: 'Install the lz4 package.',
  xz: 'Install the xz-utils package.',
  zstd: 'Install the zstd package.',
  gzip: 'Install the gzip package.',
  tar: 'Install the tar package.',
  find: 'Install the findutils package.',
} as const;

/** These often come as one downloaded file, so the broker's own environment may say where. */
const OVERRIDES: Partial<Record<Program, string>> = {
  runc: 'VITRINE_RUNC',
  runsc: 'VITRINE_RUNSC',
  firecracker: 'VITRINE_FIRECRACKER',
};

export type Program = keyof typeof REMEDIES;

export function programPath(name: Program): string {
  const override = process.env[OVERRIDES[name] ?? ''];
  const usual = name === 'bwrap' ? BWRAP_PATHS : [...SYSTEM_FOLDERS, ...HOMEBREW].map((folder) => join(folder, name));
  const found = (override ? [override] : usual).find(isProgram);
  // A single downloaded file is bound into its confinement, which takes a real path. The rest may go by their names.
  if (found) return name in OVERRIDES ? realpathSync(found) : found;
  throw new VitrineError('unavailable', `${override ?? name} is not installed. ${REMEDIES[name]}`);
}

/** The first group of `pattern` in what `--version` prints. */
export function programVersion(name: Program, pattern: RegExp): Promise<string | null> {
  const path = programPath(name);
  return new Promise((resolve) => {
    execFile(path, ['--version'], { env: {}, timeout: 20_000 }, (_error, output) =>
      resolve(pattern.exec(output)?.[1] ?? null),
    );
  });
}
