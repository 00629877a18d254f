import type { changeMethods } from '../../contract/changes.ts';
import type { BoxChanges } from '../boxes/box-changes.ts';
import type { Forks } from '../boxes/forks.ts';
import type { Handlers } from '../caller.ts';

export function changeHandlers(changes: BoxChanges, forks: Forks): Handlers<typeof changeMethods> {
  return {
    'changes.list': ({ box, ...query }) => changes.list(box, query),
    'changes.file': ({ box, path }) => changes.file(box, path),
    'changes.patch': ({ box, paths, offset }) => changes.patch(box, paths, offset),
    'changes.apply': ({ box, paths, branch }) => changes.apply(box, paths, branch),
    'changes.discard': ({ box }) => changes.discard(box).then(() => null),
    'changes.undo': ({ box, paths }) => changes.undo(box, paths),
    'disk.list': () => changes.diskUse(),
    'disk.prune': () => changes.prune(),
    'forks.start': ({ count, tasks, ...options }, caller) => forks.start(options, count, tasks, caller),
    'forks.compare': ({ group }) => forks.compare(group),
    'forks.check': ({ group, ...check }, caller) => forks.check(group, check, caller),
    'forks.keep': ({ box, paths, branch }) => forks.keep(box, paths, branch),
  };
}
