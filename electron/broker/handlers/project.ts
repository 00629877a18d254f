import type { projectMethods, ProjectView } from '../../contract/project.ts';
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
      projects.change(repository, change);
      return view(repository, clientEnv ?? caller.env);
    },
  };
}
