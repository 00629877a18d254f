// Where a Windows folder differs from a POSIX one: names with a second meaning, links, and flushing.
import * as fs from 'node:fs';
import { win32 } from 'node:path';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';

/** Short names, devices, and endings that most programs drop. */
const DOUBTFUL = /~\d|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

interface Folder {
  has(name: string): boolean;
  names(): string[];
}

/**
 * Whether `name` would reach something other than an entry of that name, as `GIT~1` reaches `.git`. Node gives Windows
 * paths in the form that takes `aux.c` literally, so a doubtful name is itself if the folder lists it, or if it is free.
 */
export function isAlias(name: string, folder: Folder): boolean {
  if (/[\\:]/.test(name)) return true;
  if (!DOUBTFUL.test(name)) return false;
  return folder.has(name) && !folder.names().includes(name);
}

export const folderAt = (path: string): Folder => ({
  has: (name) => fs.lstatSync(`${path}/${name}`, { throwIfNoEntry: false }) !== undefined,
  names: () => fs.readdirSync(path),
});

/**
 * A junction can hold only a full path. One that leads within the tree is read as relative, so that a copy's junctions
 * lead within the copy, and those that a box makes in a draft lead within the project once applied.
 */
export function portableTarget(root: string, link: string, target: string): string {
  if (win32.isAbsolute(target) && inTree(root, link, target) === null) return target;
  const relative = win32.isAbsolute(target) ? win32.relative(win32.join(root, link, '..'), target) : target;
  return relative.replaceAll('\\', '/') || '.';
}

/** The path in the tree that a link's target names, or null if it lies outside. */
export function inTree(root: string, link: string, target: string): string | null {
  const rest = win32.relative(root, win32.resolve(root, link, '..', target));
  return /^\.\.(\\|$)/.test(rest) || win32.isAbsolute(rest) ? null : rest.replaceAll('\\', '/');
}

export class NeedsDeveloperMode extends VitrineError {
  constructor(link: string) {
    super(
      'unavailable',
      `${reveal(link)} is a link that Windows makes only in Developer Mode. Turn that on in Settings.`,
    );
  }
}

/**
 * Anyone may make a junction to a local folder; other links need a privilege. The kind is always given, or Node would
 * look at the target, and a box could name another machine's share.
 */
export function makeWindowsLink(link: string, target: string, isFile: boolean, symlink = fs.symlinkSync): void {
  try {
    symlink(target, link, isFile ? 'file' : 'dir');
  } catch (error) {
    if (errnoOf(error) !== 'EPERM') throw error;
    const full = win32.resolve(link, '..', target);
    if (isFile || !/^[a-z]:/i.test(full)) throw new NeedsDeveloperMode(link);
    symlink(full, link, 'junction');
  }
}

/** Windows flushes only through a handle that can write, which a read-only file, such as git's packs, must be lent. */
export function openToWrite(path: string | Buffer): number | null {
  const stats = fs.lstatSync(path);
  if (!stats.isFile() && !stats.isDirectory()) return null;
  const isSealed = stats.isFile() && (stats.mode & 0o200) === 0;
  if (isSealed) fs.chmodSync(path, stats.mode | 0o200);
  try {
    return fs.openSync(path, fs.constants.O_RDWR);
  } finally {
    if (isSealed) fs.chmodSync(path, stats.mode);
  }
}
