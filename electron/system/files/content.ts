import { createHash, hash as hashOnce } from 'node:crypto';
import * as fs from 'node:fs';
import { promisify } from 'node:util';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import type { Entry } from './entry.ts';
import { isAbsent, type Root } from './root.ts';

/** Bytes in pieces. Reading throws `Changed` if they are no longer the ones that were asked for. */
export type Content = AsyncIterable<Buffer> | Iterable<Buffer>;

/** Larger files are never held in memory, so they are neither shown nor merged. */
export const TEXT_LIMIT = 2_000_000;
export const CHUNK = 1 << 20;
/** Below this a call is cheaper than a trip through the thread pool. */
export const SMALL = 1 << 17;

const read = promisify(fs.read);
const write = promisify(fs.write);

export class Changed extends VitrineError {
  constructor(path: string) {
    super('conflict', `${reveal(path)} changed while Vitrine was working on it. Nothing was overwritten; try again.`);
  }
}

/** With `reused`, every piece is read into that buffer, and is good only until the next is asked for. */
export async function* readRange(
  descriptor: number,
  start: number,
  size: number,
  reused?: Buffer,
): AsyncGenerator<Buffer> {
  for (let done = 0; done < size;) {
    const chunk = reused?.subarray(0, size - done) ?? Buffer.allocUnsafe(Math.min(CHUNK, size - done));
    const count =
      size <= SMALL
        ? fs.readSync(descriptor, chunk, 0, chunk.length, start + done)
        : (await read(descriptor, chunk, 0, chunk.length, start + done)).bytesRead;
    if (count === 0) return;
    done += count;
    yield chunk.subarray(0, count);
  }
}

export async function writeAt(descriptor: number, chunk: Buffer, position: number): Promise<void> {
  for (let done = 0; done < chunk.length;) {
    const rest = chunk.length - done;
    done +=
      rest <= SMALL
        ? fs.writeSync(descriptor, chunk, done, rest, position + done)
        : (await write(descriptor, chunk, done, rest, position + done)).bytesWritten;
  }
}

/** The file that `entry` describes, and never more bytes than it says. Reading it to the end sets `entry.hash`. */
export async function* fileContent(root: Root, path: string, entry: Entry, reused?: Buffer): AsyncGenerator<Buffer> {
  let descriptor: number;
  try {
    descriptor = root.openFile(path);
  } catch (error) {
    throw isAbsent(error) ? new Changed(path) : error;
  }
  try {
    const assertUnchanged = (): void => {
      const { size, mtimeMs } = fs.fstatSync(descriptor);
      if (size !== entry.size || (entry.hash === undefined && mtimeMs !== entry.mtime)) throw new Changed(path);
    };
    assertUnchanged();
    const hash = createHash('sha256');
    for await (const chunk of readRange(descriptor, 0, entry.size, reused)) {
      hash.update(chunk);
      yield chunk;
    }
    assertUnchanged();
    const digest = hash.digest('base64url');
    if ((entry.hash ??= digest) !== digest) throw new Changed(path);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Null where the content has changed or cannot be read. */
export async function ifReadable<T>(reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof Changed || (error as NodeJS.ErrnoException).code === 'EACCES') return null;
    throw error;
  }
}

/** Sets `entry.hash`, if the file is still there to be read. */
export async function learnHash(root: Root, path: string, entry: Entry): Promise<void> {
  if (entry.type !== 'file' || entry.hash !== undefined) return;
  await ifReadable(drain(fileContent(root, path, entry)));
}

export async function drain(content: Content): Promise<void> {
  for await (const chunk of content) void chunk;
}

export async function collect(content: Content): Promise<Buffer> {
  return Buffer.concat(await Array.fromAsync(content));
}

export function hashOf(bytes: Buffer): string {
  return hashOnce('sha256', bytes, 'base64url');
}

/** Null where it is absent, not a regular file, or larger than `limit`. */
export function readSmallFile(root: Root, path: string, limit = TEXT_LIMIT): Buffer | null {
  if (!root.stat(path)?.isFile()) return null;
  let descriptor: number | undefined;
  try {
    descriptor = root.openFile(path);
    const { size } = fs.fstatSync(descriptor);
    if (size > limit) return null;
    const bytes = Buffer.allocUnsafe(size);
    return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, size, 0));
  } catch (error) {
    if (isAbsent(error)) return null;
    throw error;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Makes a new file, leaving holes where whole chunks are zero. Returns the content's hash. */
export async function writeContent(root: Root, path: string, mode: number, content: Content): Promise<string> {
  const descriptor = root.createFile(path, 0o600);
  try {
    const hash = createHash('sha256');
    let size = 0;
    for await (const chunk of content) {
      hash.update(chunk);
      const hole = chunk.length === CHUNK && chunk[0] === 0 && chunk.subarray(1).equals(chunk.subarray(0, -1));
      size += chunk.length;
      if (hole) fs.ftruncateSync(descriptor, size);
      else await writeAt(descriptor, chunk, size - chunk.length);
    }
    fs.fchmodSync(descriptor, mode);
    return hash.digest('base64url');
  } finally {
    fs.closeSync(descriptor);
  }
}
