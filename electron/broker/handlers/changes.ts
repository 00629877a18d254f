import type { changeMethods } from '../../contract/changes.ts';
import type { refMethods } from '../../contract/refs.ts';
import type { BoxChanges } from '../boxes/box-changes.ts';
import type { BoxRefs } from '../boxes/box-refs.ts';
import type { Forks } from '../boxes/forks.ts';
import type { Handlers } from '../caller.ts';

export function changeHandlers(
  changes: BoxChanges,
  forks: Forks,
  refs: BoxRefs,
): Handlers<typeof changeMethods & typeof refMethods> {
  return {
    'changes.list': ({ box, ...query }) => changes.list(box, query),
    'changes.file': ({ box, path, turn }) => changes.file(box, path, turn),
    'changes.commit': ({ box, commit }) => changes.commit(box, commit),
    'changes.patch': ({ box, paths, offset, turn }) => changes.patch(box, paths, offset, turn),
    'changes.apply': ({ box, ...options }) =>
      refs.withFiles('redo', box, options, (paths) => changes.apply(box, { ...options, paths })),
    'changes.system': ({ box }) => changes.system(box),
    'changes.applySystem': ({ box }) => changes.applySystem(box),
    'changes.update': ({ box, ...options }) => changes.update(box, options),
    'changes.discard': ({ box }) => changes.discard(box).then(() => null),
    'changes.undo': ({ box, ...options }) =>
      refs.withFiles('undo', box, options, (paths) => changes.undo(box, { ...options, paths })),
    'changes.restore': ({ box, ...options }) =>
      refs.withFiles('redo', box, options, (paths) => changes.restore(box, { ...options, paths })),
    'refs.list': ({ box }) => refs.list(box),
    'refs.undo': ({ box, paths }) => refs.put('undo', box, paths),
    'refs.redo': ({ box, paths }) => refs.put('redo', box, paths),
    'disk.list': () => changes.diskUse(),
    'disk.prune': () => changes.prune(),
    'forks.start': ({ count, tasks, ...options }, caller) => forks.start(options, count, tasks, caller),
    'forks.compare': ({ group }) => forks.compare(group),
    'forks.check': ({ group, ...check }, caller) => forks.check(group, check, caller),
    'forks.cancelCheck': ({ group }) => (forks.cancelCheck(group), null),
    'forks.undoOthers': async ({ box, paths }) => ({ notes: await forks.undoOthers(box, paths) }),
    'forks.keep': ({ box, ...options }) => forks.keep(box, options),
  };
}
