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
      new Consents(settings, findProject(places, cwd, project).repository).set(consent, allow);
      return null;
    },
    'profiles.make': (wanted) => makeProfile(places.state, wanted),
  };
}
