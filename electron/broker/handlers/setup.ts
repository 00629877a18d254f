import { VitrineError } from '../../contract/errors.ts';
import type { setupMethods } from '../../contract/setup.ts';
import { makeProfile } from '../../profiles/from-command.ts';
import { Projects } from '../../setup/project-settings.ts';
import type { SettingTable } from '../../store/settings.ts';
import type { Places } from '../../system/places.ts';
import { findProject } from '../../system/project.ts';
import type { Handlers } from '../caller.ts';
import { Consents } from '../launch/consents.ts';
import { projectHandlers } from './project.ts';

export function setupHandlers(places: Places, settings: SettingTable): Handlers<typeof setupMethods> {
  return {
    ...projectHandlers(new Projects(settings), places),
    'setup.allow': ({ cwd, project, consent, allow }) => {
      if (!/^[a-z]+:./.test(consent))
        throw new VitrineError('usage', 'Give the whole name that the list shows for it, such as secret:DEPLOY_TOKEN.');
      new Consents(settings, findProject(places, cwd, project).repository).set(consent, allow);
      return null;
    },
    'profiles.make': (wanted) => makeProfile(places.state, wanted),
  };
}
