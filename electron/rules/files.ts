import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, statSync, type Stats } from 'node:fs';
import { errnoOf, messageOf, VitrineError } from '../contract/errors.ts';
import { formatBytes } from '../contract/text.ts';
import { pathKey, type Platform } from '../policy/path-key.ts';
import { decodeText } from '../policy/settings-text.ts';
import { realPathSoFar } from '../system/paths.ts';

export const PLATFORM: Platform =
  process.platform === 'darwin' || process.platform === 'win32' ? process.platform : 'linux';

/**
 * The disk's own spelling of a path that the policy takes for the same. A back end shuts a path by that name alone, so
 * a denial that was written in another case, or through macOS's data volume, would otherwise shut nothing.
 */
export function asOnDisk(path: string): string {
  if (PLATFORM === 'linux') return path;
  const real = realPathSoFar(path);
  return pathKey(real, PLATFORM) === pathKey(path, PLATFORM) ? real : path;
}

export const MOST_POLICY_BYTES = 8_000_000;

interface ReadOptions {
  most: number;
  /** False where a box could have put a link there. */
  follow: boolean;
}

/** A regular file's text, or null where there is none. Never waits on a FIFO, and reads no more than `most` bytes. */
export function readSettings(file: string, { most, follow }: ReadOptions): { text: string; stats: Stats } | null {
  const refuse = (why: string): VitrineError => new VitrineError('usage', `Cannot use ${file}: ${why}.`);
  let descriptor: number | undefined;
  try {
    const seen = (follow ? statSync : lstatSync)(file, { throwIfNoEntry: false });
    if (!seen) return null;
    if (seen.isSymbolicLink()) throw refuse('it is a link. Replace it with the file itself');
    if (!seen.isFile()) throw refuse('it is not a regular file');
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK | (follow ? 0 : constants.O_NOFOLLOW));
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw refuse('it is not a regular file');
    if (stats.size > most) throw refuse(`it is larger than ${formatBytes(most)}`);
    const buffer = Buffer.alloc(stats.size);
    return { text: decodeText(buffer.subarray(0, readSync(descriptor, buffer)), file), stats };
  } catch (error) {
    if (error instanceof VitrineError) throw error;
    if (errnoOf(error) === 'ENOENT' || errnoOf(error) === 'ENOTDIR') return null;
    throw refuse(messageOf(error));
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** A file that the person named. */
export function readNamedFile(file: string): string {
  const read = readSettings(file, { most: MOST_POLICY_BYTES, follow: true });
  if (read === null) throw new VitrineError('not-found', `The file ${file} does not exist.`);
  return read.text;
}

/** Another program's file, whose faults are not ours to report. */
export function textOrEmpty(file: string, follow = true): string {
  try {
    return readSettings(file, { most: 1_000_000, follow })?.text ?? '';
  } catch {
    return '';
  }
}

export function statOrNull(path: string): Stats | null {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) ?? null;
  } catch {
    return null;
  }
}

/** Changes whenever the file does. A box can set the time of modification back, but not the time of change. */
export function signatureOf(file: string, follow: boolean): string {
  try {
    const stats = (follow ? statSync : lstatSync)(file, { throwIfNoEntry: false, bigint: true });
    return stats ? [stats.ino, stats.size, stats.ctimeNs].join(' ') : 'absent';
  } catch (error) {
    return messageOf(error);
  }
}
