import { isWithin } from '../system/paths.ts';
import type { Mask } from './plan.ts';

/**
 * One mask for each path, parents first, and none inside a hidden folder. A back end may lay a read-only mask by
 * mounting the real file again, which would uncover it where another mask hides it.
 */
export function strictestMasks(masks: readonly Mask[]): Mask[] {
  const byPath = new Map<string, Mask>();
  for (const mask of masks) if (byPath.get(mask.path)?.access !== 'none') byPath.set(mask.path, mask);
  const kept = [...byPath.values()].sort((a, b) => a.path.length - b.path.length);
  const hiddenFolders = kept.filter(({ isFolder, access }) => isFolder && access === 'none');
  return kept.filter((mask) => !hiddenFolders.some((outer) => outer !== mask && isWithin(mask.path, outer.path)));
}
