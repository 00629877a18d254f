// A sparse file that a guest uses as a disk. The host copies it whole, and never looks inside. Apple container can share
// only folders, so the disk has one to itself, and whatever stands at its name may be of a guest's making.
import { execFile } from 'node:child_process';
import { lstatSync, mkdirSync, renameSync } from 'node:fs';
import { type } from 'node:os';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { VitrineError } from '../../contract/errors.ts';
import { removeTree } from './remove-tree.ts';

/** Beside a layer of an image: what boxes with a kernel of their own have written on that layer. */
export const LAYER_DISK = 'machine/disk';
export const LAYER_BYTES = 16 * 1024 ** 3;

export const hasDisk = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/** The disk that a box will write to. Ask before that is made or inherited. */
export const lastingDiskOf = ([path]: readonly [string, ...string[]]): { path: string; isNew: boolean } => ({
  path,
  isNew: !hasDisk(path),
});

/** The room that a sparse file takes, or 0 if there is none. */
export const bytesTaken = (path: string): number => (lstatSync(path, { throwIfNoEntry: false })?.blocks ?? 0) * 512;

/** Node's own copy would fill in the holes. A link or a pipe is copied as what it is, and then refused. */
export async function copyDisk(from: string, to: string): Promise<void> {
  const how = type() === 'Darwin' ? ['-c'] : ['--reflink=auto', '--sparse=always'];
  const partial = `${dirname(to)}.partial`;
  mkdirSync(dirname(to), { recursive: true });
  await removeTree(partial);
  try {
    await promisify(execFile)('/bin/cp', ['-RP', ...how, from, partial], { env: {} });
    if (!lstatSync(partial).isFile())
      throw new VitrineError('refused', `${from} should be a disk, and is not a file. \`vitrine reset\` clears it.`);
    renameSync(partial, to);
  } finally {
    await removeTree(partial);
  }
}

/** A new layer's disk starts as a copy of the nearest one beneath it. Returns whether the first now exists. */
export async function inheritDisk(disks: readonly [string, ...string[]]): Promise<boolean> {
  const nearest = disks.find(hasDisk);
  mkdirSync(dirname(disks[0]), { recursive: true });
  if (nearest !== undefined && nearest !== disks[0]) await copyDisk(nearest, disks[0]);
  return nearest !== undefined;
}
