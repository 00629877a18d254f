import type { Effect } from '../contract/requests.ts';
import { isPattern } from './path-pattern.ts';

/** A rule on a folder covers all that is in it, so `x/**` is `x`. A name that starts with `**` may lie at any depth. */
export function tidyPattern(written: string): string {
  return written
    .replace(/^\*\*\/?$/, '.')
    .replace(/(?<=.)(\/\*\*)+\/?$/, '')
    .replace(/(?<=^|[\\/])\*{2,}(?=[^*\\/])/g, '**/*')
    .replace(/(?<=[^*\\/])\*{2,}$/, '*');
}

/** Why a path that a person wrote would never match what they mean by it. Null where nothing is wrong with it. */
export function pathProblem(effect: Effect, written: string): string | null {
  if (written !== written.trim()) return 'begins or ends with a space, so it would match nothing. Remove the space';
  if (/^(\$[{A-Za-z_]|%\w+%|~[^\\/$])/.test(written)) {
    return 'would match nothing, because variables and user names are not expanded. Write ~/ for your home folder, or give the whole path';
  }
  if (/^(["']).*\1$/.test(written)) return 'would match nothing, because the quotes are part of it. Remove them';
  if (written.startsWith('!')) return 'would match nothing, because a rule cannot make an exception with !';
  const path = tidyPattern(written);
  if (!isPattern(path) || effect === 'allow') return null;
  const names = path.split(/[\\/]/);
  if (names.slice(names.findIndex(isPattern)).includes('..')) return 'has .. after a *, so it would match nothing';
  if (names.some((name) => name !== '**' && name.includes('**'))) {
    return 'has ** inside a name. Write * within one name, and /**/ for any depth';
  }
  if (/^\/[^/]*\*/.test(path)) {
    return 'would have the whole disk searched. Start it with **/ for the project, with ~/ for your home, or with a folder';
  }
  return null;
}
