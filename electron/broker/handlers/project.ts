import { NO_IMAGE } from '../../contract/images.ts';
import type { projectMethods, ProjectView } from '../../contract/project.ts';
import { imageName } from '../../images/source.ts';
import { shellVariables, type Projects } from '../../setup/project-settings.ts';
import type { Places } from '../../system/places.ts';
import { findProject } from '../../system/project.ts';
import type { Handlers } from '../caller.ts';

export function projectHandlers(projects: Projects, places: Places): Handlers<typeof projectMethods> {
  const view = (project: string, env: Record<string, string>): ProjectView => {
    const settings = projects.get(project);
    return { project, ...settings, shell: shellVariables(env, settings.variables) };
  };
  return {
    'projects.settings': ({ cwd, project, clientEnv }, caller) =>
      view(findProject(places, cwd, project).repository, clientEnv ?? caller.env),
    'projects.configure': ({ cwd, project, clientEnv, ...change }, caller) => {
      const { repository } = findProject(places, cwd, project);
      const image = change.image === undefined ? undefined : imageName(change.image, cwd, places.home);
      projects.change(repository, { ...change, image: image === NO_IMAGE ? null : image });
      return view(repository, clientEnv ?? caller.env);
    },
  };
}
