import { VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import type { secretMethods } from '../../contract/secrets.ts';
import type { Vault } from '../../gateway/secrets/vault.ts';
import { holdsOnlyProjects } from '../../rules/surroundings.ts';
import { expandPath, isWithin } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { findProject } from '../../system/project.ts';
import type { Boxes } from '../boxes/boxes.ts';
import type { Handlers } from '../caller.ts';

export function secretHandlers(vault: Vault, places: Places, emit: Emit, boxes: Boxes): Handlers<typeof secretMethods> {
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
      const inside = boxes.list().find((box) => box.repository !== repository && isWithin(box.repository, repository));
      if (isWithin(places.home, repository) || holdsOnlyProjects(repository)) {
        const example = inside ? `, such as ${inside.repository}` : '';
        throw new VitrineError(
          'usage',
          `${repository} is not a project, and a secret does not pass to the projects inside it. Grant it to each one${example}.`,
        );
      }
      vault.setGranted(name, repository, true);
      const running = boxes.running.filter(({ record }) => record.box.repository === repository);
      // A program's variables cannot be changed once it runs, and the placeholder is one.
      for (const { record } of running)
        record.notice(`${name} was granted to this project. This box has it from its next start.`);
      return changed({ project: repository, running: running.map(({ record }) => record.box.name) });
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
