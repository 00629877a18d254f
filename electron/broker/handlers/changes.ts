import type { changeMethods } from '../../contract/changes.ts';
import { BoxChanges } from '../boxes/box-changes.ts';
import { Forks } from '../boxes/forks.ts';
import type { Handlers, Parts } from '../parts.ts';

export function changeHandlers(parts: Parts): Handlers<typeof changeMethods> {
  const changes = new BoxChanges(parts);
  const forks = new Forks(parts, changes);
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
