import { join } from 'node:path';
import { readSmallFile } from '../../system/files/content.ts';
import { Root } from '../../system/files/root.ts';
import { isWithin } from '../../system/paths.ts';
import type { Project } from '../../system/project.ts';

const MOST_CHARACTERS = 200;

function readHead(base: string, path: string): string | undefined {
  try {
    using root = new Root(base);
    return readSmallFile(root, path, 4096)?.toString();
  } catch {
    return undefined;
  }
}

/**
 * The branch that a box has checked out, or null for none. `draft` is the folder of its draft, whose own `HEAD` counts
 * once it has one. The box writes that file, so the name is only for display.
 */
export function branchOf({ folder, git }: Project, draft: string | null): string | null {
  if (git === null) return null;
  const isInside = isWithin(git.gitDir, folder);
  const drafted = isInside ? 'tree/.git/HEAD' : join('git', git.gitDir.slice(git.commonDir.length), 'HEAD');
  const head =
    (draft === null ? undefined : readHead(draft, drafted.replaceAll('\\', '/'))) ??
    (isInside ? readHead(folder, '.git/HEAD') : readHead(git.gitDir, 'HEAD'));
  const name = /^ref: refs\/heads\/(\S+)/.exec(head ?? '')?.[1];
  // A repository that keeps its references in a reftable has only this stand-in there.
  return name === undefined || name === '.invalid' ? null : name.slice(0, MOST_CHARACTERS);
}
