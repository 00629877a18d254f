// What a project's remembered settings add to one launch.
import type { Backend } from '../../backends/backend.ts';
import { runsOwnSystem, type AnyBackendName } from '../../contract/backends.ts';
import type { Plan } from '../../backends/plan.ts';
import type { StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { SetupItem } from '../../contract/setup.ts';
import { shellWord } from '../../contract/text.ts';
import type { Profile } from '../../profiles/schema.ts';
import { shellVariables, variablesFor, type Projects } from '../../setup/project-settings.ts';
import { afterSetup } from '../../setup/setup-command.ts';
import { rootAbove, type Project } from '../../system/project.ts';
import { commandName, withPath } from '../../system/search-path.ts';

type Env = Record<string, string>;

export interface ProjectLaunch {
  /** The variables that the person chose for this box: the project's, then those of `--env`. */
  namedEnv: Env;
  /** The client's variables, with those. */
  clientEnv: Env;
  notices: string[];
  /** `given` are the variables that the box has by other means. */
  items(given: Env): SetupItem[];
  /** Names the shell's variables that the box lacks, each only once for the project. */
  offerVariables(given: Env): string | null;
  /** Records that a box is about to work on this folder. */
  noteFolder(folder: string): void;
  withArguments(command: string[], profile: Profile): string[];
  afterSetup(plan: Plan, backend: Backend<AnyBackendName>): Plan;
}

export function projectLaunch(
  projects: Projects,
  repository: string,
  options: StartOptions,
  shell: Env,
): ProjectLaunch {
  const settings = projects.get(repository);
  const { env, missing } = variablesFor(settings, shell);
  const namedEnv = { ...env, ...options.env };
  const unset = missing.filter((name) => !(name in namedEnv));
  const item = (names: string[], state: SetupItem['state'], name: string, advice?: string): SetupItem[] =>
    names.length > 0
      ? [{ group: 'Variables', name, state, detail: names.join(', '), remedy: advice ? { advice } : null }]
      : [];
  return {
    namedEnv,
    clientEnv: { ...shell, ...withPath(namedEnv) },
    notices: unset.length > 0 ? [`This project takes ${unset.join(', ')} from your shell, where that is not set.`] : [],
    items: (given) => [
      ...item(Object.keys(env), 'brought', 'Remembered for this project'),
      ...item(
        shellVariables(shell, { ...given, ...namedEnv }).map(({ name }) => name),
        'left-out',
        'The rest of your shell',
        'Have the project remember those that it needs, in New box or with `vitrine project env NAME`.',
      ),
    ],
    offerVariables: (given) => (options.bare ? null : projects.offer(repository, shellVariables(shell, given))),
    noteFolder: (folder) => projects.addFolder(folder),
    // The remembered words come first, so that a flag which the person types has the last word.
    withArguments: ([name = '', ...rest], profile) => {
      const words = profile.matches.includes(commandName(name)) ? settings.arguments[profile.name] : undefined;
      return [name, ...(words ?? []), ...rest];
    },
    afterSetup(plan, { name, declared }) {
      if (settings.setupCommand === null) return plan;
      if (process.platform === 'win32' && !runsOwnSystem({ name, declared })) {
        throw new VitrineError(
          'unavailable',
          `${name} has no sh to run the project's set-up command. Clear that, or choose another back end.`,
        );
      }
      return { ...plan, ...afterSetup(settings.setupCommand, plan.project.target, plan) };
    },
  };
}

export function subfolderNotice(project: Project, home: string): string[] {
  const root = rootAbove(project, home);
  if (root === null) return [];
  return [
    `This folder is part of the repository ${root}, so git will not work in the box. ` +
      `To work on the whole repository, add --project ${shellWord(root)}`,
  ];
}
