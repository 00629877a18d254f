// Where a virtual machine's file changes may land on the host.
import { dirname, join } from 'node:path';
import type { Authority } from '../../policy/decision.ts';
import { isWithin } from '../../system/paths.ts';
import { Root } from '../../system/files/root.ts';
import type { WritableTree } from '../guest/tree-writer.ts';
import { atRealPath } from '../linux/confine.ts';
import { inside, leafOf, type Item } from './layout.ts';

/** `items` is everything that the guest is shown. The caller closes the root. */
export function writableTree(item: Item, items: readonly Item[], authority: Authority): WritableTree {
  const root = atRealPath(item.isFolder ? item.path : dirname(item.path), (pinned) => new Root(pinned.toString()));
  // A mask covers only what exists. A real folder must not be given a key or a hook that it did not have, either.
  const unmade = item.isGrant && item.isFolder ? authority.exceptionsBeneath('write', item.target) : [];
  // The policy lets a box write its project and that project's repository. A grant on a folder above either must not
  // become a way round its draft.
  const drafted = items
    .filter((other) => other !== item && other.isFolder && other.access === 'write' && !other.isGrant)
    .map(({ target }) => target)
    .filter((target) => isWithin(target, item.target));
  const targetOf = (path: string): string => (item.isFolder ? join(item.target, path) : item.target);
  return {
    root,
    onlyFile: item.isFolder ? null : leafOf(item),
    guarded: [...item.masks.map(({ path }) => path), ...unmade, ...drafted].map((path) => inside(item, path)),
    mayWrite: (path) => !item.isGrant || authority.peek({ kind: 'write', target: targetOf(path) }).effect === 'allow',
  };
}
