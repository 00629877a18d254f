// The git repositories among the folders that a remote is sent: the project's own, submodules and nested clones.
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import type { GitFolders, Mount } from '../../backends/plan.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { childOf } from '../../system/files/names.ts';
import { Root } from '../../system/files/root.ts';
import { scanFolders } from '../../system/files/scan.ts';
import { isWithin } from '../../system/paths.ts';

const MOST_POINTER_BYTES = 8192;

/** Paths are as the box sees them. */
export interface SentRepository extends GitFolders {
  /** The folder that its history describes, which may no longer exist. */
  top: string;
  /** Holds `commonDir`. */
  mount: Mount;
}

/** Where a path of a mount is on this machine. */
export const sourceOf = ({ source, target }: Mount, path: string): string =>
  source.kind === 'bind' ? source.path + path.slice(target.length) : path;

/** The git folder that a `.git` names, where it is a file or a link. */
function pointedTo(root: Root, path: string): string | undefined {
  if (root.stat(path)?.isSymbolicLink()) return root.readLink(path);
  return /^gitdir: (.+)/.exec(readSmallFile(root, path, MOST_POINTER_BYTES)?.toString() ?? '')?.[1];
}

/** A submodule that is not checked out has only its name, which git takes from its path. */
function usualTop(commonDir: string, outer: SentRepository[]): string {
  if (basename(commonDir) === '.git') return dirname(commonDir);
  const parent = outer.findLast(({ gitDir }) => isWithin(commonDir, join(gitDir, 'modules')));
  return parent ? join(parent.top, relative(join(parent.gitDir, 'modules'), commonDir)) : commonDir;
}

/** `own` is the project and its git folder. `hidden` are the paths that stay on this machine. */
export async function sentRepositories(
  mounts: Mount[],
  own: { top: string; gitDir: string } | null,
  hidden: Set<string>,
  signal: AbortSignal,
): Promise<SentRepository[]> {
  const holders = new Map<string, Mount>();
  /** The work tree of each git folder that a `.git` file names. */
  const tops = new Map<string, string>();
  for (const mount of mounts) {
    using root = new Root(sourceOf(mount, mount.target));
    await scanFolders(root, {
      visit(folder, names) {
        signal.throwIfAborted();
        const path = join(mount.target, folder);
        if (['HEAD', 'objects', 'refs'].every((name) => names.includes(name)) && !hidden.has(join(path, 'objects')))
          holders.set(path, mount);
        const named = names.includes('.git') ? pointedTo(root, childOf(folder, '.git')) : undefined;
        if (named !== undefined) tops.set(resolve(path, named), path);
      },
      enters(folder) {
        const path = join(mount.target, folder);
        const isObjects = basename(path) === 'objects' && holders.has(dirname(path));
        return !isObjects && !hidden.has(path) && !mounts.some(({ target }) => target === path);
      },
      // It is not sent either.
      unreadable: () => undefined,
    });
  }
  if (own) tops.set(own.gitDir, own.top);
  const found: SentRepository[] = [];
  for (const [commonDir, mount] of [...holders].sort(([a], [b]) => a.split(sep).length - b.split(sep).length)) {
    found.push({ gitDir: commonDir, commonDir, mount, top: tops.get(commonDir) ?? usualTop(commonDir, found) });
    for (const [gitDir, top] of tops)
      if (dirname(gitDir) === join(commonDir, 'worktrees')) found.push({ gitDir, commonDir, mount, top });
  }
  return found;
}
