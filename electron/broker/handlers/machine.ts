import type { Backends } from '../../backends/registry.ts';
import type { backendMethods } from '../../contract/backends.ts';
import type { Emit } from '../../contract/events.ts';
import type { logMethods } from '../../contract/log.ts';
import { REMOTES_VERIFIED } from '../../contract/remotes.ts';
import type { settingsMethods } from '../../contract/settings.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import { setAsideNotes } from '../../store/damage.ts';
import type { Store } from '../../store/store.ts';
import type { Handlers } from '../caller.ts';

/** A box on a remote may cost money, so none is started unasked. */
const remoteNotes = ({ settings }: Store): string[] =>
  Object.entries(settings.get().remotes).map(
    ([name, { kind }]) =>
      `The remote ${name} (${kind}): ${REMOTES_VERIFIED[kind]} Try it with: vitrine remote check ${name}`,
  );

export function doctorHandlers(backends: Backends, gateway: Gateway, store: Store): Handlers<typeof backendMethods> {
  return {
    'doctor.report': async ({ clientEnv }, caller) => ({
      backends: await backends.probeAll(),
      defaultBackend: backends.defaultName,
      notes: [...setAsideNotes(store.file), ...remoteNotes(store), ...(await gateway.notes(clientEnv ?? caller.env))],
    }),
    'doctor.selfTest': ({ backend }) => backends.selfTest(backend),
  };
}

export function storeHandlers(store: Store, emit: Emit): Handlers<typeof logMethods & typeof settingsMethods> {
  return {
    // The log outlives its boxes, so a removed one is still found by id.
    'log.query': ({ box, ...query }) =>
      store.log.query({ ...query, box: box === undefined || store.log.has(box) ? box : store.boxes.get(box).box.id }),
    'settings.get': () => store.settings.get(),
    'settings.set': (changes) => {
      const settings = store.settings.set(changes);
      emit({ type: 'settings', settings });
      return settings;
    },
  };
}
