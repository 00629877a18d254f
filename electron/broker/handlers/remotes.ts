import { VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import type { Remote, remoteMethods } from '../../contract/remotes.ts';
import type { Rulebook } from '../../rules/rulebook.ts';
import type { Store } from '../../store/store.ts';
import type { Places } from '../../system/places.ts';
import type { Handlers } from '../caller.ts';
import { chooseRemote, remoteNamed, settleRemote } from '../launch/remote.ts';

interface Needs {
  places: Places;
  store: Store;
  rulebook: Rulebook;
  emit: Emit;
}

export function remoteHandlers({ places, store, rulebook, emit }: Needs): Handlers<typeof remoteMethods> {
  const all = (): [string, Remote][] => Object.entries(store.settings.get().remotes);
  const save = (remotes: [string, Remote][]): null => {
    emit({ type: 'settings', settings: store.settings.set({ remotes: Object.fromEntries(remotes) }) });
    return null;
  };
  return {
    'remotes.add': async ({ name, remote: asked, clientEnv }, caller) => {
      const remote = await settleRemote(store, asked, clientEnv ?? caller.env);
      if (all().some(([each]) => each === name))
        throw new VitrineError('conflict', `There is a remote named ${name} already. Remove it first.`);
      save([...all(), [name, remote]]);
      return remote;
    },
    'remotes.remove': ({ name }) => {
      remoteNamed(store, name);
      return save(all().filter(([each]) => each !== name));
    },
    'remotes.check': async ({ name, clientEnv }, caller) => {
      rulebook.refresh();
      rulebook.administrator.assertLaunchable(remoteNamed(store, name).kind, false);
      const chosen = await chooseRemote({ places, store }, { remote: name }, clientEnv ?? caller.env);
      if (!chosen) throw new VitrineError('usage', 'Name a remote.');
      return chosen.backend.probe();
    },
  };
}
