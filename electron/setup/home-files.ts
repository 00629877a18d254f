// A private home is its boxes' to write, even now, so no link in it is followed.
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, readSync, writeFileSync } from 'node:fs';
import { errnoOf } from '../contract/errors.ts';
import { Root } from '../system/files/root.ts';

const MOST_BYTES = 16 * 1024 * 1024;

/** Null where there is no such file. Throws for a link, or a file of no sane size. */
export function readHomeFile(home: string, relative: string): Buffer | null {
  let descriptor: number | undefined;
  try {
    using root = new Root(home);
    descriptor = root.openFile(relative);
    const { size } = fstatSync(descriptor);
    if (size > MOST_BYTES) throw new Error('it is larger than 16 MiB');
    const content = Buffer.alloc(size);
    return content.subarray(0, readSync(descriptor, content));
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return null;
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function writeHomeFile(home: string, relative: string, content: string | Buffer): void {
  using root = new Root(home);
  const names = relative.split('/');
  for (let depth = 1; depth < names.length; depth++) {
    const folder = names.slice(0, depth).join('/');
    if (!root.stat(folder)) root.makeFolder(folder, 0o700);
  }
  const staging = `${relative}.${randomUUID()}`;
  const descriptor = root.createFile(staging, 0o600);
  try {
    writeFileSync(descriptor, content);
    root.rename(staging, relative);
  } finally {
    closeSync(descriptor);
    root.remove(staging);
  }
}
