// Any account may create a folder in ProgramData, so a policy found there counts only if an administrator put it there.
import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** SYSTEM, Administrators, the built-in administrator, domain and enterprise administrators, TrustedInstaller. */
const ADMINISTRATORS = /^(SY|BA|LA|DA|EA|S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464)$/;

/** The rights that a descriptor writes as two letters. Those of directory services stand for the same bits of a file. */
// prettier-ignore
const RIGHTS: Record<string, number> = {
  CC: 0x1, DC: 0x2, LC: 0x4, SW: 0x8, RP: 0x10, WP: 0x20, DT: 0x40, LO: 0x80, CR: 0x100,
  SD: 0x10000, RC: 0x20000, WD: 0x40000, WO: 0x80000,
  FA: 0x1f01ff, FR: 0x120089, FW: 0x120116, FX: 0x1200a0,
  GA: 0x1f01ff, GR: 0x120089, GW: 0x120116, GX: 0x1200a0,
};
/** Delete, change permissions, take ownership, everything. */
const TAKES_OVER = 0x10000 | 0x40000 | 0x80000 | 0x10000000;
/** Adding to the folder replaces nothing, and ProgramData hands that right down to all. Deleting from it does. */
const FORBIDDEN = { file: TAKES_OVER | 0x2 | 0x4 | 0x40000000, folder: TAKES_OVER | 0x40 };

const pairs = (text: string): string[] => text.match(/..?/g) ?? [];

/** What is not understood counts as every right. */
function maskOf(rights: string): number {
  if (/^0x[0-9a-f]{1,8}$/i.test(rights)) return Number(rights);
  return pairs(rights).reduce((mask, right) => mask | (RIGHTS[right] ?? -1), 0);
}

/** Whether a security descriptor, in SDDL, leaves every way to change the thing to administrators. */
export function isAdministrators(descriptor: string, kind: keyof typeof FORBIDDEN): boolean {
  const [, owner = '', list] =
    /^O:(\w\w|S-[\d-]+)(?:G:(?:\w\w|S-[\d-]+))?D:(?:P|AI|AR)*((?:\([^()]*\))*)$/.exec(descriptor) ?? [];
  if (list === undefined || !ADMINISTRATORS.test(owner)) return false;
  return [...list.matchAll(/\(([^()]*)\)/g)].every(([, entry = '']) => {
    const [type, flags = '', rights = '', , , who = ''] = entry.split(';');
    // A denial gives nothing, and an inherit-only entry is about what lies beneath.
    if (type === 'D' || pairs(flags).includes('IO') || ADMINISTRATORS.test(who)) return true;
    return (maskOf(rights) & FORBIDDEN[kind]) === 0;
  });
}

/** Node cannot read a descriptor. The paths travel as variables, so nothing parses them. */
function descriptorsOf(file: string): string[] {
  const { SystemRoot = 'C:\\Windows' } = process.env;
  const folder = join(SystemRoot, 'System32', 'WindowsPowerShell', 'v1.0');
  const script = '(Get-Acl -LiteralPath $env:FILE, $env:FOLDER -ErrorAction Stop).Sddl';
  const { error, stdout } = process
    .getBuiltinModule('node:child_process')
    .spawnSync(join(folder, 'powershell.exe'), ['-NoProfile', '-NonInteractive', '-Command', script], {
      env: { SystemRoot, PSModulePath: join(folder, 'Modules'), FILE: file, FOLDER: dirname(file) },
      cwd: SystemRoot,
      stdio: ['ignore', 'pipe', 'ignore'],
      encoding: 'utf8',
      timeout: 30_000,
      windowsHide: true,
    });
  const descriptors = error ? [] : stdout.trim().split(/\r?\n/);
  if (descriptors.length === 2) return descriptors;
  throw new Error(
    `Cannot tell who owns ${file}: PowerShell's Get-Acl ${error ? `failed (${error.message})` : 'gave no answer'}.`,
  );
}

export function assertAdministrators(file: string): void {
  const [ofFile = '', ofFolder = ''] = descriptorsOf(file);
  for (const [path, descriptor, kind] of [
    [file, ofFile, 'file'],
    [dirname(file), ofFolder, 'folder'],
  ] as const) {
    if (!lstatSync(path).isSymbolicLink() && isAdministrators(descriptor, kind)) continue;
    throw new Error(`${path} must be owned by Administrators, be no link, and be changeable by nobody else.`);
  }
}
