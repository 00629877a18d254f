// Git's index, read here because a launch cannot wait for git. See gitformat-index(5).
import { readSmallFile } from '../files/content.ts';
import { childOf, nameFromBytes } from '../files/names.ts';
import type { Root } from '../files/root.ts';

const MAX_INDEX_BYTES = 200_000_000;
const HEADER = 12;
const STAT_BYTES = 40;
const [EXTENDED, STAGE] = [0x4000, 0x3000];

/** What git saw when it last read a file. */
export interface Indexed {
  blob: string;
  size: number;
  ino: number;
  mtime: number;
  ctime: number;
}

interface IndexFolder {
  names: string[];
  offsets: number[];
  /** Differs when a blob in the folder does. */
  checksum: number;
}

const fromLatin1 = (name: string): string =>
  /[\x80-\xff]/.test(name) ? nameFromBytes(Buffer.from(name, 'latin1')) : name;

/** A box can write the index, so a damaged one only lists fewer files. */
export class GitIndex {
  readonly #bytes: Buffer;
  readonly #idBytes: number;
  readonly #written: number;
  readonly #folders = new Map<string, IndexFolder>();
  /** The rest of a split index. */
  readonly #shared: GitIndex | null = null;
  size = 0;
  hasAttributes = false;

  constructor(root: Root, folder: string, idBytes: number, name = 'index') {
    this.#written = root.stat(childOf(folder, name))?.mtimeMs ?? 0;
    const bytes = (this.#bytes = readSmallFile(root, childOf(folder, name), MAX_INDEX_BYTES) ?? Buffer.alloc(0));
    this.#idBytes = idBytes;
    const end = bytes.toString('latin1', 0, 4) === 'DIRC' && bytes.length > HEADER ? this.#parse() : 0;
    if (name !== 'index' || bytes.toString('latin1', end, end + 4) !== 'link') return;
    this.#shared = new GitIndex(
      root,
      folder,
      idBytes,
      `sharedindex.${bytes.toString('hex', end + 8, end + 8 + idBytes)}`,
    );
    this.size += this.#shared.size;
    this.hasAttributes ||= this.#shared.hasAttributes;
  }

  /** Whether a tracked file lies anywhere beneath. */
  hasFolder(path: string): boolean {
    return this.#folders.has(path) || (this.#shared?.hasFolder(path) ?? false);
  }

  *paths(): Generator<string> {
    for (const [folder, { names }] of this.#folders) {
      for (const name of names) yield childOf(folder, fromLatin1(name));
    }
    if (this.#shared) yield* this.#shared.paths();
  }

  checksumOf(folder: string): number {
    return (this.#folders.get(folder)?.checksum ?? 0) ^ (this.#shared?.checksumOf(folder) ?? 0);
  }

  /** The tracked files of one folder. Null stands for one that git itself would read again. */
  filesIn(folder: string): Map<string, Indexed | null> {
    const files = this.#shared?.filesIn(folder) ?? new Map<string, Indexed | null>();
    const { names = [], offsets = [] } = this.#folders.get(folder) ?? {};
    const bytes = this.#bytes;
    const timeAt = (at: number): number => bytes.readUInt32BE(at) * 1000 + bytes.readUInt32BE(at + 4) / 1e6;
    for (const [number, at] of offsets.entries()) {
      const idEnd = at + STAT_BYTES + this.#idBytes;
      const indexed = {
        blob: bytes.toString('hex', at + STAT_BYTES, idEnd),
        ctime: timeAt(at),
        mtime: timeAt(at + 8),
        ino: bytes.readUInt32BE(at + 20),
        size: bytes.readUInt32BE(at + 36),
      };
      const isSure = indexed.mtime < this.#written && (bytes.readUInt16BE(idEnd) & STAGE) === 0;
      files.set(fromLatin1(names[number] ?? ''), isSure ? indexed : null);
    }
    return files;
  }

  /** Returns where the entries end. */
  #parse(): number {
    const bytes = this.#bytes;
    const isCompressed = bytes.readUInt32BE(4) === 4;
    let [at, path, parent] = [HEADER, '', ''];
    let folder = this.#folder('');
    for (let left = bytes.readUInt32BE(8); left > 0 && at + STAT_BYTES + this.#idBytes + 2 < bytes.length; left--) {
      const flags = at + STAT_BYTES + this.#idBytes;
      let from = flags + (bytes.readUInt16BE(flags) & EXTENDED ? 4 : 2);
      let dropped = path.length;
      if (isCompressed) {
        let byte = bytes[from++] ?? 0;
        for (dropped = byte & 127; byte & 128; dropped = (dropped + 1) * 128 + (byte & 127)) byte = bytes[from++] ?? 0;
      }
      const end = bytes.indexOf(0, from);
      if (end < 0) break;
      path = path.slice(0, Math.max(0, path.length - dropped)) + bytes.toString('latin1', from, end);
      if (path.length > 4096) break;
      const slash = path.lastIndexOf('/') + 1;
      if (slash !== parent.length || !path.startsWith(parent)) {
        parent = path.slice(0, slash);
        folder = this.#folder(fromLatin1(parent.slice(0, -1)));
      }
      folder.names.push(path.slice(slash));
      folder.offsets.push(at);
      folder.checksum = (Math.imul(folder.checksum, 31) + bytes.readInt32BE(at + STAT_BYTES)) | 0;
      this.hasAttributes ||= path.endsWith('.gitattributes');
      this.size++;
      at = isCompressed ? end + 1 : at + ((end - at + 8) & ~7);
    }
    return at;
  }

  #folder(path: string): IndexFolder {
    let folder = this.#folders.get(path);
    if (!folder) {
      this.#folders.set(path, (folder = { names: [], offsets: [], checksum: 0 }));
      if (path !== '') this.#folder(path.slice(0, Math.max(0, path.lastIndexOf('/'))));
    }
    return folder;
  }
}

export function readIndex(repository: Root, worktree: string): GitIndex {
  const isLong = /^\s*objectformat\s*=\s*sha256/im.test(readSmallFile(repository, 'config')?.toString() ?? '');
  return new GitIndex(repository, worktree, isLong ? 32 : 20);
}
