import type { Emit } from '../../contract/events.ts';
import type { secretMethods } from '../../contract/secrets.ts';
import type { Vault } from '../../gateway/secrets/vault.ts';
import { expandPath } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { findProject } from '../../system/project.ts';
import type { Handlers } from '../caller.ts';

export function secretHandlers(vault: Vault, places: Places, emit: Emit): Handlers<typeof secretMethods> {
  const changed = <Result>(result: Result): Result => {
    emit({ type: 'changed', topic: 'secrets' });
    return result;
  };
  return {
    'secrets.list': () => vault.list(),
    'secrets.storage': async () => ({
      storage: await vault.storage(),
      folder: vault.folder,
    }),
    'secrets.set': async (input) => changed(await vault.set(input)),
    'secrets.remove': async ({ name }) => {
      await vault.remove(name).finally(() => changed(null));
      return null;
    },
    'secrets.grant': ({ name, cwd, project }) => {
      const { repository } = findProject(places, cwd, project);
      vault.setGranted(name, repository, true);
      return changed({ project: repository });
    },
    'secrets.revoke': ({ name, cwd, project }) => {
      // The folder may have gone since it was granted.
      const named = project === undefined ? undefined : expandPath(project, cwd, places.home);
      const repository =
        vault.get(name).projects.find((each) => each === named) ?? findProject(places, cwd, project).repository;
      vault.setGranted(name, repository, false);
      return changed({ project: repository });
    },
  };
}
