import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

const WINDOWS = process.platform === 'win32';
/** What can be started without asking the registry. The rest of `PATHEXT` are documents, opened by another program. */
const RUNNABLE = /\.(com|exe|bat|cmd)$/i;
const { ProgramFiles = 'C:\\Program Files', SystemRoot = 'C:\\Windows' } = process.env;

/** Windows' own programs, and those installed for everyone. Every box there can read them. */
export const WINDOWS_PROGRAMS: string[] = WINDOWS
  ? [SystemRoot, ProgramFiles, process.env['ProgramFiles(x86)'] ?? ProgramFiles]
  : [];

export const POSIX_PATH = '/usr/local/bin:/usr/bin:/bin';
export const DEFAULT_PATH: string = WINDOWS ? `${ProgramFiles}\\Git\\cmd;${SystemRoot}\\System32` : POSIX_PATH;

/**
 * Windows spells it `Path`, and a copy of its variables no longer ignores case. Its entries may be quoted, and an empty
 * one there is a stray semicolon, not the current folder.
 */
export function withPath(env: Record<string, string>): Record<string, string> {
  const name = WINDOWS ? Object.keys(env).findLast((each) => each.toUpperCase() === 'PATH') : undefined;
  if (name === undefined) return env;
  const { [name]: value = '', ...rest } = env;
  return { ...rest, PATH: value.replaceAll('"', '').split(';').filter(Boolean).join(';') };
}

/**
 * A `PATH` for a program that Vitrine starts outside any box: the system's folders, and the others that root has installed.
 * Under `npm run`, or with a virtual environment active, the person's own begins with a folder that a box can write to.
 */
export function withoutOwnFolders(searchPath = ''): string {
  const installed = searchPath.split(':').flatMap((folder) => {
    try {
      const real = realpathSync(folder);
      const { uid, mode } = statSync(real);
      return uid === 0 && process.getuid?.() !== 0 && (mode & 0o022) === 0 ? real : [];
    } catch {
      return [];
    }
  });
  return WINDOWS ? searchPath : [...new Set([...POSIX_PATH.split(':'), ...installed])].join(':');
}

/** The name that a profile knows a program by: on Windows `Claude.cmd` is `claude`. */
export function commandName(program: string): string {
  return WINDOWS ? program.replace(RUNNABLE, '').toLowerCase() : program;
}

export function isProgram(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function isBare(program: string): boolean {
  return !/[\\/]/.test(program);
}

/** Where a shell in `cwd` would find the program. Links are not followed. */
export function findProgram(program: string, searchPath: string, cwd: string): string | null {
  const folders = isBare(program) ? searchPath.split(delimiter) : [''];
  // A file with no ending is a shell script that npm or Git left for another shell.
  const endings = WINDOWS && !RUNNABLE.test(program) ? ['.com', '.exe', '.bat', '.cmd'] : [''];
  const candidates = folders.flatMap((folder) => endings.map((ending) => resolve(cwd, folder, program + ending)));
  return candidates.find(isProgram) ?? null;
}
