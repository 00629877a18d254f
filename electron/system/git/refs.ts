// Refs are read here, not by git: a launch cannot wait for a box to start, and nothing in them needs a program.
import { relative, sep } from 'node:path';
import type { GitFolders } from '../../backends/plan.ts';
import { readSmallFile } from '../files/content.ts';
import { childOf } from '../files/names.ts';
import type { Root } from '../files/root.ts';
import { scan } from '../files/scan.ts';

/** Branches and tags by their full names. */
export type Refs = Record<string, string>;

export interface RepositoryState {
  /** A branch's full name, or a commit where HEAD is detached. Null where it cannot be read. */
  head: string | null;
  refs: Refs;
  /** Newest first. A draft of the first release has no list. */
  stashes?: string[];
}

/** What git keeps in a worktree's folder while an operation waits to be finished, and that operation's name. */
export const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
};

const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const MAX_PACKED_REFS = 32_000_000;

/** Git's own rules. A ref's name becomes a path in the real repository. */
export function isRefName(name: string): boolean {
  const forbidden = /[\0-\x20\x7f~^:?*[\\]|\.\.|@\{|\/[./]|\.lock(\/|$)|[./]$/;
  return /^refs\/(heads|tags)\/[^-]/.test(name) && name.length < 250 && name.isWellFormed() && !forbidden.test(name);
}

export function shortName(ref: string): string {
  return ref.replace(/^refs\/(heads|tags)\//, '');
}

/** Where this worktree's HEAD and index are, inside the common folder. */
export function worktreeFolder({ gitDir, commonDir }: GitFolders): string {
  return relative(commonDir, gitDir).replaceAll(sep, '/');
}

export function readHead(root: Root, folder: string): string | null {
  const text = readSmallFile(root, childOf(folder, 'HEAD'), 1024)?.toString().trim() ?? '';
  const name = text.replace(/^ref: /, '');
  return OBJECT_ID.test(text) || isRefName(name) ? name : null;
}

export function readPackedRefs(root: Root, folder: string): Refs {
  const refs: Refs = {};
  const text = readSmallFile(root, childOf(folder, 'packed-refs'), MAX_PACKED_REFS)?.toString() ?? '';
  for (const [, id = '', name = ''] of text.matchAll(/^([0-9a-f]+) (refs\/(?:heads|tags)\/.+)$/gm)) {
    if (OBJECT_ID.test(id) && isRefName(name)) refs[name] = id;
  }
  return refs;
}

export async function readLooseRefs(root: Root, folder: string): Promise<Refs> {
  const refs: Refs = {};
  const prefix = childOf(folder, '').length;
  for (const kind of ['refs/heads', 'refs/tags']) {
    await scan(root, childOf(folder, kind), {
      visit(path) {
        const id = readSmallFile(root, path, 128)?.toString().trim() ?? '';
        if (OBJECT_ID.test(id) && isRefName(path.slice(prefix))) refs[path.slice(prefix)] = id;
      },
    });
  }
  return refs;
}

/** Newest first. */
export function readStashes(root: Root, folder: string): string[] {
  const read = (path: string): string => readSmallFile(root, childOf(folder, path))?.toString().trim() ?? '';
  const logged = read('logs/refs/stash')
    .split('\n')
    .map((line) => line.split(' ')[1] ?? '');
  return [...new Set([read('refs/stash'), ...logged.reverse()])].filter((id) => OBJECT_ID.test(id));
}

export function operationUnderWay(common: Root, git: GitFolders): string | null {
  return Object.entries(OPERATIONS).find(([name]) => common.stat(childOf(worktreeFolder(git), name)))?.[1] ?? null;
}

export async function readRepository(common: Root, git: GitFolders): Promise<RepositoryState> {
  const refs = { ...readPackedRefs(common, ''), ...(await readLooseRefs(common, '')) };
  return { head: readHead(common, worktreeFolder(git)), refs, stashes: readStashes(common, '') };
}

/** Null on a branch that has no commit yet. */
export function headCommit({ head, refs }: RepositoryState): string | null {
  return head?.startsWith('refs/') ? (refs[head] ?? null) : head;
}
