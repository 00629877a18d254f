import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, statSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { expandPath, isWithin, realPathOrNull } from './paths.ts';
import type { Places } from './places.ts';
import { shareBehind } from './shares.ts';

export interface Project {
  /** The real path of the folder that a box works on. */
  folder: string;
  /** What rules belong to: the main worktree where `folder` is a linked one, else `folder`. */
  repository: string;
  /** Null where it is no repository, or its `.git` pointer does not check out. */
  git: { gitDir: string; commonDir: string } | null;
}

/** A box may have written the file: read a bounded amount, through no link, and never wait on a FIFO. */
function readPointer(file: string): string | null {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    if (!fstatSync(descriptor).isFile()) return null;
    const buffer = Buffer.alloc(8192);
    return buffer.toString('utf8', 0, readSync(descriptor, buffer)).replace(/[\r\n]+$/, '');
  } catch {
    return null;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function isRepository(folder: string): boolean {
  const entry = (name: string): Stats | undefined => lstatSync(join(folder, name), { throwIfNoEntry: false });
  return entry('HEAD')?.isDirectory() === false && entry('objects') !== undefined && entry('refs') !== undefined;
}

/**
 * A `.git` file is the box's to write, so it proves nothing. It counts only if the folder that it names, which lies
 * outside the project, names this project back, and is part of a repository: any folder may be called `worktrees`.
 */
function followGitFile(folder: string): Project['git'] {
  const dotGit = join(folder, '.git');
  const named = /^gitdir: (.+)$/.exec(readPointer(dotGit) ?? '')?.[1];
  // A box can write all three pointers, by making its private home the repository.
  const follow = (base: string, pointer: string): string | null =>
    shareBehind(resolve(base, pointer), [folder]) === null ? realPathOrNull(resolve(base, pointer)) : null;
  const gitDir = named === undefined ? null : follow(folder, named);
  if (gitDir === null || isWithin(gitDir, folder) || isWithin(folder, gitDir)) return null;

  if (basename(dirname(gitDir)) === 'worktrees') {
    const back = readPointer(join(gitDir, 'gitdir'));
    const commonDir = dirname(dirname(gitDir));
    const agrees = back !== null && follow(gitDir, back) === dotGit;
    if (agrees && isRepository(commonDir)) return { gitDir, commonDir };
  }
  // A submodule's git folder points back through `core.worktree`.
  const worktree = /^\s*worktree = (.+)$/m.exec(readPointer(join(gitDir, 'config')) ?? '')?.[1];
  return worktree !== undefined && follow(gitDir, worktree) === folder && isRepository(gitDir)
    ? { gitDir, commonDir: gitDir }
    : null;
}

function dotGitOf(folder: string): ReturnType<typeof lstatSync> {
  try {
    return lstatSync(join(folder, '.git'), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function describeProject(folder: string): Project {
  const dotGit = dotGitOf(folder);
  if (dotGit?.isDirectory()) {
    const gitDir = join(folder, '.git');
    return { folder, repository: folder, git: { gitDir, commonDir: gitDir } };
  }
  const git = dotGit?.isFile() ? followGitFile(folder) : null;
  if (git === null || git.gitDir === git.commonDir) return { folder, repository: folder, git };
  return { folder, repository: basename(git.commonDir) === '.git' ? dirname(git.commonDir) : git.commonDir, git };
}

/** The nearest git worktree around `path`. Home does not count, though dotfiles often make it one. */
export function enclosingWorktree(path: string, home: string): string | null {
  for (let folder = path; !isWithin(home, folder) && dirname(folder) !== folder; folder = dirname(folder)) {
    if (dotGitOf(folder)) return folder;
  }
  return null;
}

function existingFolder(path: string): string {
  const real = realPathOrNull(path);
  if (real === null) throw new VitrineError('not-found', `The folder ${path} does not exist, or you cannot open it.`);
  if (!statSync(real).isDirectory()) throw new VitrineError('usage', `${path} is a file. Choose a folder.`);
  return real;
}

/** The project that was named, else the git worktree around `cwd`, else `cwd`. */
export function findProject({ home, hidden }: Pick<Places, 'home' | 'hidden'>, cwd: string, named?: string): Project {
  const start = existingFolder(named === undefined ? expandPath(cwd, home, home) : expandPath(named, cwd, home));
  const folder = (named === undefined ? enclosingWorktree(start, home) : null) ?? start;
  const project = describeProject(folder);
  // A box can build both halves of a pointer, with its private home as the repository.
  const common = project.git?.commonDir ?? folder;
  const isForged = isWithin(home, common) || hidden.some((own) => isWithin(common, own));
  return isForged ? { folder, repository: folder, git: null } : project;
}

/** The repository that a project is only a part of. Its `.git` is outside the box, so git does not work there. */
export function rootAbove({ folder, git }: Project, home: string): string | null {
  return git === null ? enclosingWorktree(dirname(folder), home) : null;
}
