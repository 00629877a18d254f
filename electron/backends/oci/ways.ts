// An OCI runtime follows a link on the way to a mount, anew for each. One left by an image or a box could lead the project
// to one place and its masks to another. A box that is running could also make one, or swap two folders, at any moment.
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { Root } from '../../system/files/root.ts';
import { isWithin } from '../../system/paths.ts';
import type { Step } from '../linux/steps.ts';
import type { Layers } from '../plan.ts';

const TRIES = 5;
const DISTURBED =
  'Another box of this project keeps changing the folders of their private home that lead to the project or a granted folder, so this one cannot start safely. Stop that box, or use a draft.';

/** The places in one tree where something is to be mounted. */
export interface MountPoints {
  /** Where the box has the tree, and what a message calls it. */
  at: string;
  what: string;
  targets: { target: string; isFolder: boolean }[];
}

export function mountPointOf(step: Step): MountPoints['targets'][number] {
  const isFolder = 'source' in step ? statSync(step.source).isDirectory() : step.kind !== 'hide' || step.isFolder;
  return { target: step.target, isFolder };
}

/** Every path that leads to a mount point, relative to the tree and parents first, with whether it is a folder. */
function waysTo({ at, targets }: MountPoints): Map<string, boolean> {
  const above = (path: string): string[] => (path === '.' ? [] : [...above(dirname(path)), path]);
  const ways = new Map<string, boolean>();
  for (const { target, isFolder } of targets) {
    if (target === at || targets.some((other) => other.target !== target && isWithin(target, other.target))) continue;
    const path = relative(at, target);
    for (const folder of above(dirname(path))) ways.set(folder, true);
    ways.set(path, isFolder);
  }
  return ways;
}

function refusal({ at, what }: MountPoints, path: string, kind: string): VitrineError {
  const remedy = 'If a box made it, `vitrine reset` or a new draft clears it.';
  const where = reveal(join(at, path));
  return new VitrineError('refused', `${where} is ${kind} in ${what}, where the box needs a folder. ${remedy}`);
}

/**
 * Only the starting box writes to an overlay's upper layer, but a live one may be writing to a lower. So the ways are laid
 * in `own`, an empty folder that is the topmost of `layers.lower`, and hide whatever appears beneath them later.
 */
export function layWays(points: MountPoints, { upper, lower }: Layers, own: string): void {
  const ways = waysTo(points);
  const unseen = new Set(ways.keys());
  for (const layer of [upper, ...lower.filter((each) => each !== own)]) {
    using root = new Root(layer);
    for (const path of unseen) {
      const stats = root.stat(path);
      if (stats) unseen.delete(path);
      if (stats?.isSymbolicLink()) throw refusal(points, path, 'a link');
    }
  }
  mkdirSync(own, { recursive: true });
  for (const [path, isFolder] of ways) {
    if (isFolder) mkdirSync(join(own, path), { recursive: true });
    else writeFileSync(join(own, path), '');
  }
}

/**
 * Live boxes share one folder as their home, so there a change can only be noticed. Moving a folder changes its ctime, which
 * nobody can set back. Returns the check, to be made when the runtime has mounted all and before any command runs.
 */
export function watchWays(points: MountPoints, home: string): () => void {
  const ways = [...waysTo(points).keys()];
  using root = new Root(home);
  for (const path of ways) {
    const stats = root.stat(path);
    if (!stats) root.makeFolder(path, 0o755);
    else if (!stats.isDirectory()) break;
  }
  const stampIn = (tree: Root): string =>
    ways
      .map((path) => {
        const stats = tree.stat(path);
        if (!stats) throw new VitrineError('conflict', DISTURBED);
        if (!stats.isDirectory()) throw refusal(points, path, stats.isSymbolicLink() ? 'a link' : 'a file');
        return [stats.ino, stats.ctimeMs].join();
      })
      .join();
  const before = stampIn(root);
  return () => {
    using again = new Root(home);
    if (stampIn(again) !== before) throw new VitrineError('conflict', DISTURBED);
  };
}

/** A new entry in one of those folders changes its ctime too, and the runtime may itself make one the first time. */
export async function untilUndisturbed<Box>(launch: () => Promise<Box>): Promise<Box> {
  for (let tried = 1; ; tried++) {
    try {
      return await launch();
    } catch (error) {
      // Only the message survives the guest's failed start.
      if (tried === TRIES || messageOf(error) !== DISTURBED) throw error;
    }
  }
}
