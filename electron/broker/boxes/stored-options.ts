// What is kept of a box's options, for resuming it. No key is: each is found again, wherever it was found before.
import { startSchema, type Box, type StartOptions } from '../../contract/boxes.ts';
import { NO_IMAGE } from '../../contract/images.ts';
import type { ResumeOptions } from '../../contract/resume.ts';
import type { Profile } from '../../profiles/schema.ts';
import { isPassed } from '../../setup/agent/model-keys.ts';
import { holdsSecret } from '../../policy/secret-patterns.ts';
import type { Launch } from '../../store/boxes.ts';

type Env = Record<string, string>;

/** A variable of the person's own is doubted sooner than an agent's setting: a box that lacks one says so. */
const DOUBTFUL_NAME = /KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|COOKIE|SESSION|PRIVATE/i;

/** A token is often the user's name in a URL, with no password after it. */
const couldBeSecret = (name: string, value: string): boolean => holdsSecret(name, value) || /:\/\/[^/\s]*@/.test(value);

export function optionsToStore(
  options: StartOptions,
  profile: Profile,
  clientEnv: Env,
): Pick<Launch, 'options' | 'variables' | 'settings'> {
  // `--env NAME` passes on the client's own value, which its next client will have too.
  const isKept = ([name, value]: [string, string]): boolean =>
    options.clientEnv?.[name] !== value && !DOUBTFUL_NAME.test(name) && !couldBeSecret(name, value);
  const env = Object.fromEntries(Object.entries(options.env).filter(isKept));
  // The address of another model server goes with the key for it, so both must come from the same client.
  const { baseUrlVariable: server, passEnv, setup } = profile;
  // Without those that say where the person's settings are, the box would resume with other settings.
  const places = [
    ...setup.moves.map(({ variable }) => variable),
    ...setup.settings.flatMap(({ namedBy }) => namedBy ?? []),
  ];
  const settings = Object.entries(clientEnv).filter(
    ([name, value]) =>
      isPassed([...passEnv, ...places], name) &&
      ![server, ...setup.headerVariables].includes(name) &&
      !couldBeSecret(name, value),
  );
  const needed = [...Object.keys(options.env), ...(server && clientEnv[server] ? [server] : [])];
  const kept: Partial<StartOptions> = { ...options, env };
  for (const name of ['clientEnv', 'task', 'resume', 'conversation', 'terminal', 'detach'] as const)
    kept[name] = undefined;
  return {
    options: kept,
    variables: [...new Set(needed)].filter((name) => !(name in env)),
    settings: Object.fromEntries(settings),
  };
}

/** The variables that the box had, whose values were not stored and which `clientEnv` lacks. */
export function missingVariables({ variables, settings }: Launch, clientEnv: Env): string[] {
  return variables.filter((name) => (settings[name] ?? clientEnv[name]) === undefined);
}

/** The options of another run of `box`. One that an earlier version ran has no `launch`. */
export function restoredOptions(
  box: Box,
  launch: Launch | null,
  { clientEnv, env, detach, terminal, task }: Omit<ResumeOptions, 'box' | 'fresh'> & { clientEnv: Env },
): StartOptions {
  const passed = Object.entries(clientEnv).filter(([name]) => launch?.variables.includes(name));
  const { project, profile, backend, workspace } = box;
  return startSchema.parse({
    cwd: project,
    // Only a fallback: it has the project's remembered arguments, which every launch adds again.
    command: box.command,
    // The project may have come to remember an image since.
    image: NO_IMAGE,
    ...launch?.options,
    project,
    profile,
    backend,
    workspace,
    clientEnv: { ...clientEnv, ...launch?.settings },
    env: { ...launch?.options.env, ...Object.fromEntries(passed), ...env },
    detach,
    terminal,
    task,
  });
}
