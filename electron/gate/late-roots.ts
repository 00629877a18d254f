// Gives a root to each path that a rule comes to name, while the box runs, outside the roots that it has.
import { isWithin } from '../system/paths.ts';
import { foldersAbove, grantedRoots } from './roots.ts';
import type { View } from './view.ts';

const MOST_ROOTS = 128;

/** `add` shows a new root in the box, and is told which roots it covers. Without it, the person is told instead. */
export function rootKeeper(
  view: View,
  roots: string[],
  notice: (text: string) => void,
  add?: (root: string, covered: string[]) => void,
): () => void {
  const told = new Set<string>();
  // The box may have such a folder covered by a blank one, in which nothing can be mounted.
  const isBlanked = (folder: string): boolean => {
    const decision = view.peek('read', folder);
    return decision.effect === 'deny' || decision.sensitive;
  };
  return () => {
    for (const path of grantedRoots(view.fileGrants(), roots)) {
      if (view.peek('read', path).effect !== 'allow') continue;
      if (!add || roots.length >= MOST_ROOTS || foldersAbove(path).some(isBlanked)) {
        if (!told.has(path)) notice(`${path} cannot be added while this box runs. A new box will have it.`);
        told.add(path);
        continue;
      }
      add(
        path,
        roots.filter((root) => isWithin(root, path)),
      );
      roots.push(path);
    }
  };
}
