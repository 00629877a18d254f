import * as fs from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { ancestorsOf, childOf, isUnder, parentOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { Root } from '../../system/files/root.ts';

const { O_WRONLY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = fs.constants;
const MIB = 1024 * 1024;
const MAX_ENTRIES = 2_000_000;
/** What a name costs on disk, even if it is empty. */
const ENTRY_BYTES = 4096;
const KEEP_FREE_BYTES = 256 * MIB;
const CHECK_DISK_EVERY_BYTES = 32 * MIB;

/** A folder on the host that takes a guest's changes. */
export interface WritableTree {
  /** Opened before the guest starts, following no link. The writer does not close it. */
  root: Root;
  /** Set where only this one file of the folder was granted. */
  onlyFile: string | null;
  /** Relative paths that the guest may not change, nor anything beneath them. */
  guarded: string[];
  /** Asked at each change, so that a grant that is withdrawn stops at once. */
  mayWrite(path: string): boolean;
}

export interface IncomingFile {
  write(bytes: Buffer): void;
  commit(): Promise<void>;
  discard(): void;
}

/** Counts what a guest has on the host's disk, by inode. A guest's own disk bounds only an honest guest. */
export class Allowance {
  readonly #folder: string;
  readonly #maxBytes: number;
  readonly #sizes = new Map<string, number>();
  #bytes = 0;
  #sinceCheck = 0;

  constructor(folder: string, maxBytes: number) {
    this.#folder = folder;
    this.#maxBytes = maxBytes;
  }

  /** `pending` bytes of an unfinished file, `added` of them just now. */
  check(pending: number, added: number): void {
    if (this.#bytes + pending > this.#maxBytes || this.#sizes.size > MAX_ENTRIES)
      throw new VitrineError('limit', 'The box sent more files than its disk can hold, and was ended.');
    this.#sinceCheck += added;
    if (this.#sinceCheck < CHECK_DISK_EVERY_BYTES) return;
    this.#sinceCheck = 0;
    const { bavail, bsize } = fs.statfsSync(this.#folder);
    if (bavail * bsize < KEEP_FREE_BYTES)
      throw new VitrineError('limit', 'The disk is nearly full, so the box was ended. Its earlier changes are kept.');
  }

  add(stats: fs.Stats | null): void {
    if (!stats) return;
    this.release(stats);
    this.#sizes.set(keyOf(stats), stats.size + ENTRY_BYTES);
    this.#bytes += stats.size + ENTRY_BYTES;
    this.check(0, ENTRY_BYTES);
  }

  has(stats: fs.Stats): boolean {
    return this.#sizes.has(keyOf(stats));
  }

  release(stats: fs.Stats): void {
    this.#bytes -= this.#sizes.get(keyOf(stats)) ?? 0;
    this.#sizes.delete(keyOf(stats));
  }
}

const keyOf = (stats: fs.Stats): string => `${stats.dev}:${stats.ino}`;

/** Applies checked changes beneath one root. No operation follows a link, whoever made it. */
export class TreeWriter {
  readonly #tree: WritableTree;
  readonly #root: Root;
  readonly #stagedFile: string;
  readonly #packedAt: number;
  readonly #allowance: Allowance;

  constructor(tree: WritableTree, { staging, packedAt }: { staging: string; packedAt: number }, allowance: Allowance) {
    this.#tree = tree;
    this.#root = tree.root;
    this.#stagedFile = join(staging, 'incoming');
    this.#packedAt = packedAt;
    this.#allowance = allowance;
  }

  putFolder(path: string, mode: number): void {
    // The way to a guarded path is copied up with it, and is already here.
    if (this.#leadsToGuarded(path) && this.#root.stat(path)?.isDirectory()) return;
    this.#assertAllowed(path, 'folder');
    this.#makeParents(path);
    const found = this.#root.stat(path);
    if (!found?.isDirectory()) {
      if (found) this.#unlink(path, found);
      this.#root.makeFolder(path);
      this.#allowance.add(this.#root.stat(path));
    }
    this.#root.setMode(path, mode | 0o700);
  }

  async putLink(path: string, target: string): Promise<void> {
    this.#assertAllowed(path, 'link');
    await this.#makeRoom(path);
    this.#root.makeLink(path, target);
    this.#allowance.add(this.#root.stat(path));
  }

  beginFile(path: string, { mode, modifiedMs }: { mode: number; modifiedMs: number }): IncomingFile {
    this.#assertAllowed(path, 'file');
    const descriptor = fs.openSync(this.#stagedFile, 'wx+', 0o600);
    let size = 0;
    return {
      write: (bytes) => {
        this.#allowance.check((size += bytes.length), bytes.length);
        fs.writeFileSync(descriptor, bytes);
      },
      commit: async () => {
        this.#assertAllowed(path, 'file');
        if (this.#tree.onlyFile !== null) return this.#overwrite(path);
        fs.fchmodSync(descriptor, mode | 0o400);
        fs.futimesSync(descriptor, modifiedMs / 1000, modifiedMs / 1000);
        await this.#install(path, mode | 0o400);
        this.#allowance.add(this.#root.stat(path));
      },
      discard: () => {
        fs.closeSync(descriptor);
        fs.rmSync(this.#stagedFile, { force: true });
      },
    };
  }

  async remove(path: string): Promise<void> {
    if (!this.#root.stat(path)) return;
    this.#assertAllowed(path, 'removal');
    await this.#removeKnown(path);
  }

  #assertAllowed(path: string, change: 'file' | 'folder' | 'link' | 'removal'): void {
    const { onlyFile, guarded, mayWrite } = this.#tree;
    const isOtherThanGranted = onlyFile !== null && (path !== onlyFile || change !== 'file');
    // A link in place of a guarded path's folder would give that path the guest's content.
    const displaces = (change === 'file' || change === 'link') && this.#leadsToGuarded(path);
    if (isOtherThanGranted || displaces || guarded.some((each) => isUnder(path, each)) || !mayWrite(path))
      throw new VitrineError('refused', 'the box may not write there');
  }

  #leadsToGuarded(path: string): boolean {
    return this.#tree.guarded.some((each) => each !== path && isUnder(each, path));
  }

  /** The guest's mount points are not sent, so a folder can be missing here. */
  #makeParents(path: string): void {
    const parent = parentOf(path);
    if (parent === '' || this.#root.stat(parent)) return;
    for (const folder of ancestorsOf(path).reverse()) {
      if (this.#root.stat(folder)) continue;
      this.#root.makeFolder(folder);
      this.#allowance.add(this.#root.stat(folder));
    }
  }

  async #makeRoom(path: string): Promise<void> {
    this.#makeParents(path);
    const found = this.#root.stat(path);
    if (found?.isDirectory()) await this.#removeKnown(path);
    else if (found) this.#unlink(path, found);
  }

  async #install(path: string, mode: number): Promise<void> {
    this.#makeParents(path);
    const found = this.#root.stat(path);
    if (found?.isDirectory()) await this.#removeKnown(path);
    else if (found) this.#allowance.release(found);
    try {
      this.#root.at(path, (pinned) => fs.renameSync(this.#stagedFile, pinned));
    } catch (error) {
      if (errnoOf(error) !== 'EXDEV') throw error;
      // Another disk. A copy beside it keeps the old file until the new one is whole.
      const beside = childOf(parentOf(path), `.vitrine-${crypto.randomUUID()}`);
      try {
        await this.#copyInto(this.#root.createFile(beside, mode));
        this.#root.rename(beside, path);
      } finally {
        this.#root.remove(beside);
      }
    }
  }

  /** A single granted file keeps its inode, which other boxes may have mounted. */
  async #overwrite(path: string): Promise<void> {
    const descriptor = this.#root.at(path, (pinned) =>
      fs.openSync(pinned, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY),
    );
    try {
      fs.ftruncateSync(descriptor);
    } catch (error) {
      fs.closeSync(descriptor);
      throw error;
    }
    await this.#copyInto(descriptor);
    this.#allowance.add(this.#root.stat(path));
  }

  #copyInto(fd: number): Promise<void> {
    return pipeline(fs.createReadStream(this.#stagedFile), fs.createWriteStream('', { fd }));
  }

  #unlink(path: string, stats: fs.Stats): void {
    this.#root.remove(path);
    this.#allowance.release(stats);
  }

  /** Removes only what the guest could have seen: what someone else has put here since it started is theirs. */
  async #removeKnown(path: string): Promise<void> {
    await pace();
    const stats = this.#root.stat(path);
    if (!stats || this.#tree.guarded.includes(path) || !this.#tree.mayWrite(path)) return;
    if (stats.isDirectory()) {
      for (const name of this.#root.names(path)) await this.#removeKnown(childOf(path, name));
      if (this.#root.names(path).length === 0) this.#unlink(path, stats);
      return;
    }
    const isNewer = stats.birthtimeMs > this.#packedAt || Math.min(stats.mtimeMs, stats.ctimeMs) > this.#packedAt;
    if (!isNewer || this.#allowance.has(stats)) this.#unlink(path, stats);
  }
}
