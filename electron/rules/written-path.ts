import { join } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import type { Effect } from '../contract/requests.ts';
import { isPattern, splitPattern } from '../policy/path-pattern.ts';
import { pathProblem, tidyPattern } from '../policy/written-path.ts';
import { expandPath, realPathSoFar } from '../system/paths.ts';
import { PLATFORM, statOrNull } from './files.ts';

const BACKSLASH = 'would match nothing, because \\ does not separate folders on this system. Write / between them';

/** Whether a path, however odd it looks, is the very name of something on the disk. */
export const existsFrom =
  (base: string, home: string) =>
  (written: string): boolean =>
    statOrNull(expandPath(written, base, home)) !== null;

/** A path as a person wrote it, tidied. Throws where it could never match what they mean. */
export function checkedPath(effect: Effect, written: string, base: string, home: string): string {
  const isForWindows = effect === 'deny' && PLATFORM !== 'win32' && written.includes('\\');
  const problem = pathProblem(effect, written) ?? (isForWindows ? BACKSLASH : null);
  if (problem === null) return tidyPattern(written);
  if (existsFrom(base, home)(written)) return written;
  throw new VitrineError('usage', `"${written}" ${problem}.`);
}

/** In a grant a `*` is a character like any other, which is seldom what its author meant. */
export function whyGrantIsVoid(path: string): string | null {
  if (!isPattern(path) || statOrNull(path) !== null) return null;
  return `${path} allows nothing, because only a denial takes a pattern. Name the file or folder to allow.`;
}

/** Only the folder in which a pattern starts is on the disk, so only that has links to follow. */
export function realPathOrPattern(path: string, realOf = realPathSoFar): string {
  if (!isPattern(path)) return realOf(path);
  const { folder, names } = splitPattern(path, PLATFORM);
  return join(realOf(join(folder, '.').replace(/(?<=[^:])[\\/]$/, '')), ...names);
}
