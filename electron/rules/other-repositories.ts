import { lstatSync } from 'node:fs';
import { errnoOf } from '../contract/errors.ts';
import type { Clause, ClauseSource } from '../policy/clauses.ts';
import { GIT_CONTROL_NAMES, NESTED_GIT_FOLDERS } from '../policy/git-files.ts';
import { keyIsWithin } from '../policy/path-key.ts';
import { fileKey } from '../policy/targets.ts';
import { PLATFORM, textOrEmpty } from './files.ts';

const IN_GIT_FOLDER = /^(.*?\/\.git)(?:\/(.*))?$/s;
const MOST_MADE = 1024;

const pathOf = (key: string): string => key.slice(PLATFORM === 'win32' ? 'f:/'.length : 'f:'.length);

/** `shut`: a folder above it cannot be entered. A box can arrange that with `chmod`, so it must not pass for absence. */
function typeAt(key: string): 'folder' | 'other' | 'shut' | null {
  try {
    const stats = lstatSync(pathOf(key), { throwIfNoEntry: false });
    return stats ? (stats.isDirectory() ? 'folder' : 'other') : null;
  } catch (error) {
    return errnoOf(error) === 'EACCES' ? 'shut' : null;
  }
}

const mayBeFolder = (type: string | null): boolean => type === 'folder' || type === 'shut';

function guard(key: string): Clause {
  const why = 'It is outside the box, and your git runs what it names';
  return { effect: 'deny', kind: 'write', target: pathOf(key), rule: 'sensitive', why };
}

/**
 * The hooks and settings of repositories outside the project. A card suggests a whole repository, and a hook written
 * under that grant would run on the host, out of sight of `git diff`, long after the rule was revoked.
 */
export class OtherRepositories implements ClauseSource {
  /** The project and its git folder, which the gate judges change by change. */
  readonly #own: string[];
  /** Git folders that did not exist when the box first named them, so that it can `git init` and `git clone`. */
  readonly #made = new Set<string>();

  constructor(own: string[]) {
    this.#own = own.map((path) => fileKey(path, PLATFORM));
  }

  #isOwn(key: string): boolean {
    return this.#own.some((own) => keyIsWithin(key, own));
  }

  /** What the `.git` with this key is, where it needs guarding. */
  #kindOf(git: string): 'folder' | 'pointer' | 'shut' | null {
    if (this.#isOwn(git) || this.#made.has(git)) return null;
    const type = typeAt(git);
    if (type !== 'other') return type;
    const named = /^gitdir: (.*)/.exec(textOrEmpty(pathOf(git), false))?.[1];
    return named !== undefined && this.#isOwn(fileKey(named, PLATFORM)) ? null : 'pointer';
  }

  at(key: string): Clause[] {
    const [, git, rest] = (key.startsWith('f:') && IN_GIT_FOLDER.exec(key)) || [];
    if (git === undefined || this.#isOwn(key)) return [];
    if (rest === undefined) {
      if (this.#made.size < MOST_MADE && typeAt(git) === null) this.#made.add(git);
      const kind = this.#kindOf(git);
      return kind === 'pointer' || kind === 'shut' ? [guard(key)] : [];
    }
    const names = rest.split('/');
    const isRun =
      GIT_CONTROL_NAMES.includes(names.at(-1) ?? '') &&
      (names.length === 1 || NESTED_GIT_FOLDERS.includes(names[0] ?? ''));
    return isRun && mayBeFolder(this.#kindOf(git)) ? [guard(key)] : [];
  }

  /** Searches no tree: only a repository at or above the folder is found. */
  denialsBeneath(key: string): Clause[] {
    if (this.#isOwn(key)) return [];
    const [, git = `${key}/.git`, rest] = IN_GIT_FOLDER.exec(key) ?? [];
    const kind = this.#kindOf(git);
    if (!mayBeFolder(kind)) return kind === 'pointer' && git !== key ? [guard(git)] : [];
    if (rest === undefined) return GIT_CONTROL_NAMES.map((name) => guard(`${git}/${name}`));
    const isNested = NESTED_GIT_FOLDERS.includes(rest.split('/')[0] ?? '') && mayBeFolder(typeAt(key));
    return isNested ? GIT_CONTROL_NAMES.map((name) => guard(`${key}/${name}`)) : [];
  }
}
