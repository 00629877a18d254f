// Reads a large tree's folders in another process, ahead of their use. See native-helpers/files/stat.c.
import { spawn, type ChildProcess } from 'node:child_process';
import { constants } from 'node:fs';
import { nativeHelper } from '../installation.ts';
import type { BriefStats } from './entry.ts';
import { nameFromBytes, nameToBytes } from './names.ts';

const { S_IFMT, S_IFDIR, S_IFREG, S_IFLNK } = constants;
const HEADER_BYTES = 8;
const ROW_NUMBERS = 5;

class Row implements BriefStats {
  readonly mode: number;
  readonly size: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
  readonly ino: number;

  constructor(numbers: Float64Array, at: number) {
    this.mode = numbers[at] ?? 0;
    this.size = numbers[at + 1] ?? 0;
    this.mtimeMs = numbers[at + 2] ?? 0;
    this.ctimeMs = numbers[at + 3] ?? 0;
    this.ino = numbers[at + 4] ?? 0;
  }

  isDirectory(): boolean {
    return (this.mode & S_IFMT) === S_IFDIR;
  }

  isFile(): boolean {
    return (this.mode & S_IFMT) === S_IFREG;
  }

  isSymbolicLink(): boolean {
    return (this.mode & S_IFMT) === S_IFLNK;
  }
}

export class StatHelper {
  readonly #child: ChildProcess;
  readonly #chunks: AsyncIterator<Buffer, undefined> | undefined;
  #unread = Buffer.alloc(0);

  /** `root` is a descriptor of the tree's top. */
  constructor(root: number) {
    this.#child = spawn(nativeHelper('vitrine-stat'), [], { env: {}, stdio: ['pipe', 'pipe', 'ignore', root] });
    // If it cannot run, its output ends, and every folder is left to the caller.
    this.#child.on('error', () => {}).stdin?.on('error', () => {});
    this.#chunks = this.#child.stdout?.[Symbol.asyncIterator]();
  }

  close(): void {
    this.#child.stdin?.destroy();
    this.#child.stdout?.destroy();
  }

  ask(folders: string[]): void {
    if (folders.length > 0) this.#child.stdin?.write(nameToBytes(`${folders.join('\0')}\0`));
  }

  /** The entries of the next folder that was asked for. Null where the caller must read it itself. */
  async next(): Promise<[string[], BriefStats[]] | null> {
    const header = await this.#take(HEADER_BYTES);
    const count = header?.readInt32LE(0) ?? -1;
    if (!header || count < 0) return null;
    const [nameBytes, numbers] = [header.readUInt32LE(4), new Float64Array(count * ROW_NUMBERS)];
    const body = await this.#take(nameBytes + numbers.byteLength);
    if (!body) return null;
    body.copy(new Uint8Array(numbers.buffer), 0, nameBytes);
    const names = nameFromBytes(body.subarray(0, nameBytes)).split('/', count);
    return [names, names.map((_, at) => new Row(numbers, at * ROW_NUMBERS))];
  }

  async #take(count: number): Promise<Buffer | null> {
    const parts: Buffer[] = [this.#unread];
    for (let have = this.#unread.length; have < count;) {
      const chunk = (await this.#chunks?.next())?.value;
      if (!chunk) {
        this.#unread = Buffer.alloc(0);
        return null;
      }
      parts.push(chunk);
      have += chunk.length;
    }
    const bytes = parts.length > 1 ? Buffer.concat(parts) : this.#unread;
    this.#unread = bytes.subarray(count);
    return bytes.subarray(0, count);
  }
}
