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

interface IgnoreFile {
  rules: Ignore;
  /** How much of a path names the file's folder. */
  prefix: number;
}

/** Git's ignore rules over a tree whose files `read` supplies. */
export class IgnoreRules {
  readonly #read: (path: string) => Buffer | null;
  readonly #general: string;
  readonly #rules = new Map<string, IgnoreFile[]>();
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
    if (path.length > MAX_PATH_LENGTH) return false;
    for (const { rules, prefix } of this.#rulesFor(parentOf(path))) {
      const verdict = rules.test(path.slice(prefix) + (isFolder ? '/' : ''));
      if (verdict.ignored || verdict.unignored) return verdict.ignored;
    }
    return false;
  }

  /** The ignore files that apply in a folder, nearest first. */
  #rulesFor(folder: string): IgnoreFile[] {
    let files = this.#rules.get(folder);
    if (files) return files;
    files = [];
    if (folder.split('/').length < MAX_PATH_DEPTH) {
      const rules = this.#rulesIn(folder);
      if (rules) files.push({ rules, prefix: childOf(folder, '').length });
      if (folder !== '') files.push(...this.#rulesFor(parentOf(folder)));
    }
    this.#rules.set(folder, files);
    return files;
  }

  #admits(pattern: string): boolean {
    const stars = starsIn(pattern);
    if (pattern.length > MAX_PATTERN_LENGTH || stars > MAX_STARS) return false;
    return stars <= 1 || ++this.#costly <= MAX_COSTLY_PATTERNS;
  }

  #rulesIn(folder: string): Ignore | null {
    const text = `${folder === '' ? this.#general : ''}\n${this.#read(childOf(folder, '.gitignore'))?.toString() ?? ''}`;
    const patterns = text.split(/\r?\n/).filter((line) => line !== '' && this.#admits(line));
    const options = { ignoreCase: false, allowRelativePaths: true };
    return patterns.length > 0 ? ignore(options).add(patterns.slice(0, MAX_PATTERNS)) : null;
  }
}
