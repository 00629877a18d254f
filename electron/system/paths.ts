import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';

const WINDOWS = process.platform === 'win32';

/** Whether `path` is `folder` or lies beneath it. Both must be absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  // Variables spell Windows' folders in any case: `C:\WINDOWS\system32`.
  if (WINDOWS) [path, folder] = [path.toLowerCase(), folder.toLowerCase()];
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** Each path that lies in no other, once, in the order given. */
export function outermost(paths: string[]): string[] {
  const all = [...new Set(paths)];
  return all.filter((path) => !all.some((other) => other !== path && isWithin(path, other)));
}

const DATA_VOLUME = '/System/Volumes/Data';

/**
 * macOS also shows `/Users` and its like under the data volume's mount point, and `realpath` leaves that spelling. It
 * would pass for a folder outside home, and a Seatbelt rule that used it would match nothing.
 */
function withoutDataVolume(real: string): string {
  if (!isWithin(real, DATA_VOLUME)) return real;
  const usual = real.slice(DATA_VOLUME.length);
  if (usual === '') return sep;
  const [one, other] = [real, usual].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return one?.dev === other?.dev && one?.ino === other?.ino ? usual : real;
}

/** The real path, or null where it does not exist or cannot be reached. */
export function realPathOrNull(path: string): string | null {
  // A launch asks about many files that are absent, and looking first costs far less than an exception.
  if (!existsSync(path)) return null;
  try {
    const real = realpathSync.native(path);
    return process.platform === 'darwin' ? withoutDataVolume(real) : real;
  } catch {
    return null;
  }
}

/** The real path of the part that exists, with the rest appended: the form that rules and requests are compared in. */
export function realPathSoFar(path: string): string {
  const absolute = resolve(path);
  const parent = dirname(absolute);
  return realPathOrNull(absolute) ?? (parent === absolute ? absolute : join(realPathSoFar(parent), basename(absolute)));
}

/** A path as a person types it: relative to `base`, or starting with `~`. */
export function expandPath(path: string, base: string, home: string): string {
  return path === '~' || /^~[\\/]/.test(path) ? join(home, path.slice(1)) : resolve(base, path);
}
