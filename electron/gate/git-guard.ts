// Which changes inside a live project's repository would make the person's own git run something.
import { constants, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path/posix';
import { gitRoleOf, NESTED_GIT_FOLDERS, type GitRole } from '../policy/git-files.ts';
import { isWithin } from '../system/paths.ts';
import { riskyChange } from './git-settings.ts';
import type { Operation } from './protocol.ts';
import type { Entry } from './view.ts';

type Role = GitRole | 'plain' | 'hook' | 'head' | 'store';

/** Without these and a sound `HEAD`, git looks past `.git`, and may find a repository that the box has laid out. */
export const REQUIRED_STORES = ['objects', 'refs'];
const SOUND_HEAD = /^(ref: refs\/|[0-9a-f]{40})/;
/** `git init` makes a link of this name, to see whether it can. */
const LINK_PROBE = /^t[A-Za-z0-9]{6}$/;

const HIDES = 'could make git overlook this repository, and obey one that the box has made';
const CONCERNS: Record<Role, string | null> = {
  plain: null,
  hooks: 'replaces the folder of hooks that git runs',
  hook: 'changes a hook that git runs',
  settings: "edits git's settings directly, so it could set any of them",
  pointer: 'points git at another folder, whose hooks and settings it would then obey',
  head: HIDES,
  store: HIDES,
};
const LINKS = 'puts a link among the files that git writes to';
const MOVES = 'moves a folder inside the repository, which could bring hooks or settings with it';

export class GitGuard {
  readonly #folder: string;
  readonly #project: string;
  readonly #mayWrite: (path: string) => boolean;
  /** By lock file: the file as it was when the box took the lock. */
  readonly #locked = new Map<string, string>();

  constructor(commonDir: string, project: string, mayWrite: (path: string) => boolean) {
    this.#folder = commonDir;
    this.#project = project;
    this.#mayWrite = mayWrite;
  }

  /** In lower case, since the disk may ignore case. */
  #names(path: string): string[] {
    return isWithin(path, this.#folder) ? relative(this.#folder, path).normalize('NFKC').toLowerCase().split('/') : [];
  }

  #role(path: string): Role {
    const names = this.#names(path);
    if (names.length === 1 && names[0] === 'head') return 'head';
    if (names.length === 1 && REQUIRED_STORES.includes(names[0] ?? '')) return 'store';
    const own = names[0] === 'worktrees' ? names.slice(2) : names;
    // A submodule's name may hold slashes, so any folder under `modules` could be a repository.
    const starts = own[0] === 'modules' ? own.slice(1) : own.slice(0, 1);
    const last = own.at(-1) ?? '';
    if (starts.some((name) => gitRoleOf(name) === 'hooks')) {
      if (last === 'hooks') return 'hooks';
      return last.endsWith('.sample') ? 'plain' : 'hook';
    }
    const name = starts.at(-1) ?? '';
    // A settings file's lock, too, since it is renamed into place.
    return gitRoleOf(name) ?? (gitRoleOf(name.split('.')[0] ?? '') === 'settings' ? 'settings' : 'plain');
  }

  isSettings(path: string): boolean {
    return this.#role(path) === 'settings' && gitRoleOf(basename(path)) === 'settings';
  }

  /** Whether a file that is renamed to `path` is judged by its content. */
  isJudged(path: string): boolean {
    return this.isSettings(path) || this.#role(path) === 'head';
  }

  /** A linked worktree's pointers, which are judged as they are written. */
  isPointer(path: string): boolean {
    return this.#role(path) === 'pointer' && dirname(dirname(path)) === join(this.#folder, 'worktrees');
  }

  #version(path: string): string {
    const stats = statSync(path, { throwIfNoEntry: false, bigint: true });
    return [stats?.ino, stats?.mtimeNs, stats?.size].join();
  }

  /** Whether `path` is a judged file's lock. It is kept in memory, so that a killed box leaves none behind. */
  takeLock(path: string): boolean {
    const file = path.replace(/\.lock$/, '');
    if (file === path || !this.isJudged(file)) return false;
    if (this.#locked.size > 256) this.#locked.clear();
    this.#locked.set(path, this.#version(file));
    return true;
  }

  /** A lock in memory does not keep the host's git out, so its change must not be overwritten. */
  changedSinceLocked({ layer, path }: Entry): boolean {
    return layer === 'staged' && this.#locked.get(path) !== this.#version(path.replace(/\.lock$/, ''));
  }

  concern(operation: Operation, path: string): string | null {
    const role = this.#role(path);
    const [top] = this.#names(path);
    if (operation === 'symlink') return CONCERNS[role] ?? (LINK_PROBE.test(basename(path)) ? null : LINKS);
    if (role === 'store') return operation === 'mkdir' ? null : HIDES;
    if (operation === 'rmdir' || (role === 'hooks' && operation === 'mkdir')) return null;
    const isNested = NESTED_GIT_FOLDERS.includes(top ?? '');
    if (operation === 'unlink' && (isNested || (role === 'settings' && path.endsWith('.lock')))) return null;
    return CONCERNS[role];
  }

  /** For a change of times, or of mode where `mode` is given. */
  attributesConcern({ path, type }: Entry, mode: number | null): string | null {
    const role = this.#role(path);
    const needed = type === 'd' ? constants.S_IXUSR : constants.S_IRUSR;
    if (role === 'head' || role === 'store' || path === this.#folder)
      return mode === null || mode & needed ? null : HIDES;
    // `git init` tries a mode on the settings file.
    return this.isSettings(path) ? null : CONCERNS[role];
  }

  /** For the old name of a rename or a hard link. */
  departureConcern({ path }: Entry): string | null {
    return CONCERNS[this.#role(path)];
  }

  arrivalConcern(from: Entry, to: Entry): string | null {
    if (!isWithin(to.path, this.#folder)) return null;
    return CONCERNS[this.#role(to.path)] ?? (from.type === 'd' ? MOVES : from.type === 'l' ? LINKS : null);
  }

  contentConcern(path: string, before: Buffer, after: Buffer): string | null {
    if (this.#role(path) === 'head') return SOUND_HEAD.test(after.toString('latin1', 0, 40)) ? null : HIDES;
    const isOwnWorktree = (worktree: string): boolean => {
      const folder = resolve(dirname(path), worktree);
      return (
        this.#names(path).includes('modules') && isWithin(folder, this.#project) && !isWithin(folder, this.#folder)
      );
    };
    return riskyChange(before, after, isOwnWorktree);
  }

  /** `text` is the file's whole new content, or null where only part of it is being written. */
  pointerConcern(path: string, text: string | null): string | null {
    if (basename(path) === 'commondir' && text === '../..\n') return null;
    const named = basename(path) === 'gitdir' ? /^([^\0\n]+)\/\.git\n$/.exec(text ?? '')?.[1] : undefined;
    return named !== undefined && this.#mayWrite(resolve(dirname(path), named)) ? null : CONCERNS.pointer;
  }
}
