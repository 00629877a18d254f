import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { promisify } from 'node:util';
import type { Root } from './root.ts';

/** Past this, flushing the whole file system once is quicker than flushing each. */
const MANY = 500;

export const flush = promisify(fs.fsync);

function flushFileSystem(path: string): Promise<boolean> {
  return new Promise((resolve) => execFile('/bin/sync', ['-f', path], { env: {} }, (error) => resolve(!error)));
}

/** Not every Windows file system can flush a folder. */
function flushOne(descriptor: number): Promise<void> {
  const isOptional = process.platform === 'win32' && fs.fstatSync(descriptor).isDirectory();
  return isOptional ? flush(descriptor).catch(() => undefined) : flush(descriptor);
}

/** Puts files and folders on disk. Many at once let the file system commit them together. */
export async function flushAll(root: Root, paths: string[]): Promise<void> {
  if (process.platform === 'linux' && paths.length > MANY && (await flushFileSystem(root.path))) return;
  const queue = paths.values();
  const work = async (): Promise<void> => {
    for (const path of queue) {
      const descriptor = root.openToFlush(path);
      if (descriptor !== null) await flushOne(descriptor).finally(() => fs.closeSync(descriptor));
    }
  };
  // The pool has four threads, and name lookups need one.
  const results = await Promise.allSettled([work(), work(), work()]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
