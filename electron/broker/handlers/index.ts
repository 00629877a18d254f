import type { methods } from '../../contract/api.ts';
import { setAsideNotes } from '../../store/damage.ts';
import { version } from '../../system/installation.ts';
import type { Caller, Handlers, Parts } from '../parts.ts';
import { ruleHandlers } from './rules.ts';
import { boxHandlers } from './boxes.ts';
import { changeHandlers } from './changes.ts';
import { ladderHandlers } from './ladder.ts';
import { promptHandlers } from './prompts.ts';
import { secretHandlers } from './secrets.ts';
import { terminalHandlers } from './terminal.ts';

/** One handler for every method of the contract. `watchers` are the sessions that get state events. */
export function allHandlers(parts: Parts, watchers: Set<Caller>): Handlers<typeof methods> {
  const { role, places, store, boxes, backends, gateway, emit } = parts;
  return {
    'broker.info': () => ({ role, pid: process.pid, version: version(), home: places.home, state: places.state }),
    'events.watch': (_, caller) => {
      if (!watchers.has(caller)) caller.onClose(() => void watchers.delete(caller));
      watchers.add(caller);
      return null;
    },
    'doctor.report': async () => ({
      backends: await backends.probeAll(),
      defaultBackend: backends.defaultName,
      notes: [...setAsideNotes(store.file), ...(await gateway.notes())],
    }),
    'doctor.selfTest': ({ backend }) => backends.selfTest(backend),
    // The log outlives its boxes, so a removed one is still found by id.
    'log.query': ({ box, ...query }) =>
      store.log.query({ ...query, box: box === undefined || store.log.has(box) ? box : boxes.get(box).id }),
    'settings.get': () => store.settings.get(),
    'settings.set': (changes) => {
      const settings = store.settings.set(changes);
      emit({ type: 'settings', settings });
      return settings;
    },
    ...boxHandlers(parts),
    ...changeHandlers(parts),
    ...ladderHandlers(parts),
    ...promptHandlers(parts),
    ...ruleHandlers(parts),
    ...secretHandlers(parts),
    ...terminalHandlers(parts),
  };
}
