import { join } from 'node:path';
import { readFileSync } from 'node:fs';
import ignore, { type Ignore } from 'ignore';
import { readSmallFile } from '../../system/files/content.ts';
import { childOf, leafOf, parentOf } from '../../system/files/names.ts';
import type { Root } from '../../system/files/root.ts';

// Patterns become regular expressions, and a box could write ones that take years to match. What is past these bounds
// is not ignored, which only shows and keeps more.
const MAX_PATTERNS = 2000;
const MAX_PATTERN_LENGTH = 200;
const MAX_STARS = 3;
/** In the whole tree, of the patterns with more than one star. */
const MAX_COSTLY_PATTERNS = 500;
const MAX_PATH_LENGTH = 600;
const MAX_PATH_DEPTH = 24;

function starsIn(pattern: string): number {
  return pattern.replace(/^!?\*\*\/|\/\*\*$/g, '').match(/\*+/g)?.length ?? 0;
}

/** The person's own ignore file, at git's default place. */
export function personalIgnores(home: string): string {
  try {
    return readFileSync(join(home, '.config', 'git', 'ignore'), 'utf8');
  } catch {
    return '';
  }
}

/** The repository's own list, which is in no commit and no review. */
export function repositoryExcludes(project: Root): string {
  return readSmallFile(project, '.git/info/exclude')?.toString() ?? '';
}

/** Git's ignore rules over a tree whose files `read` supplies. */
export class IgnoreRules {
  readonly #read: (path: string) => Buffer | null;
  readonly #general: string;
  readonly #rules = new Map<string, Ignore | null>();
  readonly #folders = new Map<string, boolean>();
  #costly = 0;

  constructor(read: (path: string) => Buffer | null, general: string) {
    this.#read = read;
    this.#general = general;
  }

  ignores(path: string, isFolder: boolean): boolean {
    if (path === '') return false;
    const known = isFolder ? this.#folders.get(path) : undefined;
    if (known !== undefined) return known;
    // An ignore file that ignores itself would hide the very change that hides the others.
    const ignored =
      this.ignores(parentOf(path), true) || (leafOf(path) !== '.gitignore' && this.#matches(path, isFolder));
    if (isFolder) this.#folders.set(path, ignored);
    return ignored;
  }

  #matches(path: string, isFolder: boolean): boolean {
    if (path.length > MAX_PATH_LENGTH || path.split('/').length > MAX_PATH_DEPTH) return false;
    for (let folder = parentOf(path); ; folder = parentOf(folder)) {
      const verdict = this.#rulesIn(folder)?.test(path.slice(childOf(folder, '').length) + (isFolder ? '/' : ''));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
      if (folder === '') return false;
    }
  }

  #admits(pattern: string): boolean {
    const stars = starsIn(pattern);
    if (pattern.length > MAX_PATTERN_LENGTH || stars > MAX_STARS) return false;
    return stars <= 1 || ++this.#costly <= MAX_COSTLY_PATTERNS;
  }

  #rulesIn(folder: string): Ignore | null {
    let rules = this.#rules.get(folder);
    if (rules === undefined) {
      const text = `${folder === '' ? this.#general : ''}\n${this.#read(childOf(folder, '.gitignore'))?.toString() ?? ''}`;
      const patterns = text.split(/\r?\n/).filter((line) => line !== '' && this.#admits(line));
      const options = { ignoreCase: false, allowRelativePaths: true };
      rules = patterns.length > 0 ? ignore(options).add(patterns.slice(0, MAX_PATTERNS)) : null;
      this.#rules.set(folder, rules);
    }
    return rules;
  }
}
