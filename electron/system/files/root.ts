import * as fs from 'node:fs';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { childOf, leafOf, nameFromBytes, nameToBytes, parentOf } from './names.ts';
import { folderAt, inTree, isAlias, makeWindowsLink, openToWrite, portableTarget } from './windows.ts';

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = fs.constants;
const LINUX = process.platform === 'linux';
const WINDOWS = process.platform === 'win32';
const O_PATH = 0o10000000;
/** On macOS the kernel itself refuses a link anywhere in the path. */
const NO_LINKS = process.platform === 'darwin' ? 0x20000000 : O_NOFOLLOW;

const descriptorPath = (descriptor: number): string => `/proc/self/fd/${descriptor.toString()}`;
const native = (path: string): string | Buffer => (path.isWellFormed() ? path : nameToBytes(path));

function failure(code: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${reveal(path)}`), { code });
}

/** Only with `folder` can it tell whether Windows would take the name for another there. */
function checked(name: string, folder?: string): string {
  const isPlain = name !== '' && name !== '.' && name !== '..' && !name.includes('\0');
  if (isPlain && !(WINDOWS && folder !== undefined && isAlias(name, folderAt(folder)))) return name;
  throw new VitrineError('refused', `"${reveal(name)}" cannot be part of a path inside the project.`);
}

/** The path is not there, or something on the way to it is not a folder. */
export function isAbsent(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errnoOf(error) ?? '');
}

/**
 * A folder whose content is hostile and may be changing. Paths are relative, with `/`, and no operation follows a link.
 * On Linux each folder on the way is pinned by descriptor and the next name is looked up in that very folder. Elsewhere
 * each is checked before use, which a running box could race.
 */
export class Root {
  readonly path: string;
  /** Only on Linux. */
  readonly descriptor: number | null;

  /** `path` is real and trusted. */
  constructor(path: string) {
    this.path = path;
    this.descriptor = LINUX ? fs.openSync(path, O_PATH | O_DIRECTORY | O_NOFOLLOW) : null;
    if (!LINUX && !fs.lstatSync(path).isDirectory()) throw failure('ENOTDIR', path);
  }

  close(): void {
    if (this.descriptor !== null) fs.closeSync(this.descriptor);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** Calls `use` with a name for `path` that is good for one synchronous call which does not follow a final link. */
  at<T>(path: string, use: (pinned: string | Buffer) => T): T {
    if (path.startsWith('/')) checked('');
    return this.#inside(parentOf(path), (folder) => use(native(`${folder}/${checked(leafOf(path), folder)}`)));
  }

  stat(path: string): fs.Stats | null {
    try {
      return this.at(path, (pinned) => fs.lstatSync(pinned, { throwIfNoEntry: false })) ?? null;
    } catch (error) {
      if (isAbsent(error)) return null;
      throw error;
    }
  }

  /** Whether a name on the way is one that no operation takes. On Windows that depends on what the folders hold. */
  refuses(path: string): boolean {
    try {
      this.stat(path);
      return false;
    } catch (error) {
      if (error instanceof VitrineError) return true;
      throw error;
    }
  }

  names(folder: string): string[] {
    return this.#inside(folder, (pinned) => {
      const names = fs.readdirSync(native(pinned));
      // A buffer for each name costs more than the listing, and is needed only where one is not UTF-8.
      return names.some((name) => name.includes('\uFFFD'))
        ? fs.readdirSync(native(pinned), 'buffer').map(nameFromBytes)
        : names;
    });
  }

  /** Null for a name that has gone. */
  statEach(folder: string, names: string[]): (fs.Stats | null)[] {
    return this.#inside(folder, (pinned) =>
      names.map((name) => fs.lstatSync(native(`${pinned}/${name}`), { throwIfNoEntry: false }) ?? null),
    );
  }

  /** Fills each buffer from the file of that name. Returns how many bytes each gave, or -1 where it could not be read. */
  readEach(folder: string, files: [name: string, into: Buffer][]): number[] {
    return this.#inside(folder, (pinned) =>
      files.map(([name, into]) => {
        let descriptor: number | undefined;
        try {
          descriptor = WINDOWS
            ? this.openFile(childOf(folder, name))
            : fs.openSync(native(`${pinned}/${name}`), O_RDONLY | NO_LINKS | O_NONBLOCK | O_NOCTTY);
          return fs.readSync(descriptor, into, 0, into.length, 0);
        } catch {
          return -1;
        } finally {
          if (descriptor !== undefined) fs.closeSync(descriptor);
        }
      }),
    );
  }

  readLink(path: string): string {
    const target = nameFromBytes(this.at(path, (pinned) => fs.readlinkSync(pinned, 'buffer')));
    return WINDOWS ? portableTarget(this.path, path, target) : target;
  }

  /** A descriptor of a regular file. Never waits on a FIFO. */
  openFile(path: string): number {
    const descriptor = this.at(path, (pinned) => {
      try {
        return fs.openSync(pinned, O_RDONLY | NO_LINKS | O_NONBLOCK | O_NOCTTY);
      } catch (error) {
        if (errnoOf(error) !== 'EACCES' || !LINUX) throw error;
        return this.#itself(path, (file) => lending(file, 0o400, () => fs.openSync(file, O_RDONLY | O_NONBLOCK)));
      }
    });
    if (fs.fstatSync(descriptor).isFile() && (NO_LINKS || this.stat(path)?.isFile())) return descriptor;
    fs.closeSync(descriptor);
    throw failure('ENOENT', path);
  }

  /** A descriptor of a file or folder, the root included. Null where there is none that can be opened. */
  openToFlush(path: string): number | null {
    try {
      if (WINDOWS) return path === '' ? openToWrite(this.path) : this.at(path, openToWrite);
      if (path === '') return this.#inside('', (pinned) => fs.openSync(pinned, O_RDONLY));
      return this.at(path, (pinned) => fs.openSync(pinned, O_RDONLY | NO_LINKS | O_NONBLOCK | O_NOCTTY));
    } catch {
      return null;
    }
  }

  /** A descriptor, for writing, of a file that did not exist. */
  createFile(path: string, mode: number): number {
    return this.at(path, (pinned) => fs.openSync(pinned, O_WRONLY | O_CREAT | O_EXCL | NO_LINKS, mode & 0o777));
  }

  makeFolder(path: string, mode = 0o777): void {
    this.at(path, (pinned) => fs.mkdirSync(pinned, mode & 0o777));
  }

  /** Windows has two kinds. There it is a link to a folder, unless it leads to a file that the tree already has. */
  makeLink(path: string, target: string): void {
    if (!WINDOWS) return this.at(path, (pinned) => fs.symlinkSync(native(target), pinned));
    const end = inTree(this.path, path, target);
    const isFile = Boolean(end && !this.refuses(end) && this.stat(end)?.isFile());
    this.at(path, (pinned) => makeWindowsLink(pinned.toString(), target, isFile));
  }

  setMode(path: string, mode: number): void {
    this.#itself(path, (pinned) => fs.chmodSync(pinned, mode));
  }

  /** Removes a file, a link or an empty folder, if it is there. */
  remove(path: string): void {
    const stats = this.stat(path);
    if (stats) this.at(path, stats.isDirectory() ? fs.rmdirSync : fs.unlinkSync);
  }

  rename(from: string, to: string): void {
    this.at(from, (source) => this.at(to, (target) => fs.renameSync(source, target)));
  }

  /** For calls that would follow a final link. */
  #itself<T>(path: string, use: (pinned: string | Buffer) => T): T {
    return this.at(path, (pinned) => {
      const descriptor = LINUX ? fs.openSync(pinned, O_PATH | O_NOFOLLOW) : null;
      try {
        const stats = descriptor === null ? fs.lstatSync(pinned) : fs.fstatSync(descriptor);
        if (!stats.isFile() && !stats.isDirectory()) throw failure('ELOOP', path);
        return use(descriptor === null ? pinned : descriptorPath(descriptor));
      } finally {
        if (descriptor !== null) fs.closeSync(descriptor);
      }
    });
  }

  #inside<T>(folder: string, use: (pinned: string) => T): T {
    const names = folder === '' ? [] : folder.split('/').map((name) => checked(name));
    const opened: number[] = [];
    try {
      let pinned = this.descriptor === null ? this.path : descriptorPath(this.descriptor);
      for (const name of names) {
        const next = `${pinned}/${WINDOWS ? checked(name, pinned) : name}`;
        if (LINUX) {
          const descriptor = evenIfClosed(pinned, () => fs.openSync(native(next), O_PATH | O_DIRECTORY | O_NOFOLLOW));
          opened.push(descriptor);
          pinned = descriptorPath(descriptor);
        } else {
          if (!evenIfClosed(pinned, () => fs.lstatSync(native(next))).isDirectory()) throw failure('ENOTDIR', folder);
          pinned = next;
        }
      }
      return evenIfClosed(pinned, () => use(pinned));
    } finally {
      for (const descriptor of opened) fs.closeSync(descriptor);
    }
  }
}

/** A box can take its owner's permissions off a folder. That must neither hide what is inside nor stop an undo. */
function evenIfClosed<T>(folder: string, use: () => T): T {
  try {
    return use();
  } catch (error) {
    if (errnoOf(error) !== 'EACCES') throw error;
    return lending(native(folder), 0o700, use);
  }
}

function lending<T>(path: string | Buffer, bits: number, use: () => T): T {
  const { mode, uid } = fs.statSync(path);
  if ((mode & bits) === bits || uid !== process.getuid?.()) return use();
  fs.chmodSync(path, mode | bits);
  try {
    return use();
  } finally {
    fs.chmodSync(path, mode);
  }
}
