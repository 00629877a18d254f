// What is kept of a box's options, for resuming it. No key is: each is found again, wherever it was found before.
import { startSchema, type Box, type StartOptions } from '../../contract/boxes.ts';
import type { ResumeOptions } from '../../contract/resume.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { Launch } from '../../store/boxes.ts';

type Env = Record<string, string>;

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|COOKIE|SESSION|PRIVATE|SIGNATURE|DSN|WEBHOOK|(^|_)PAT$/i;
/** A password in a URL, a private key, or a long run of letters and digits such as no setting has. */
const SECRET_VALUE = /:\/\/[^/\s]*@|PRIVATE KEY|(?=[\w+-]{0,19}\d)[\w+-]{20}/;

const couldBeSecret = (name: string, value: string): boolean => SECRET_NAME.test(name) || SECRET_VALUE.test(value);

export function optionsToStore(
  options: StartOptions,
  profile: Profile,
  clientEnv: Env,
): Pick<Launch, 'options' | 'variables' | 'settings'> {
  // `--env NAME` passes on the client's own value, which its next client will have too.
  const isKept = ([name, value]: [string, string]): boolean =>
    options.clientEnv?.[name] !== value && !couldBeSecret(name, value);
  const env = Object.fromEntries(Object.entries(options.env).filter(isKept));
  // The address of another model server goes with the key for it, so both must come from the same client.
  const { baseUrlVariable: server } = profile;
  const settings = Object.entries(clientEnv).filter(
    ([name, value]) =>
      profile.passEnv.includes(name) && name !== server && !SECRET_NAME.test(name) && !value.includes('@'),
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
export function missingVariables({ variables }: Launch, clientEnv: Env): string[] {
  return variables.filter((name) => clientEnv[name] === undefined);
}

/** The options of another run of `box`. One that an earlier version ran has no `launch`. */
export function restoredOptions(
  box: Box,
  launch: Launch | null,
  { clientEnv, env, detach, terminal, task }: Omit<ResumeOptions, 'box' | 'fresh'> & { clientEnv: Env },
): StartOptions {
  const passed = Object.entries(clientEnv).filter(([name]) => launch?.variables.includes(name));
  const { project, profile, backend, workspace, command } = box;
  return startSchema.parse({
    cwd: project,
    ...launch?.options,
    project,
    profile,
    backend,
    workspace,
    command,
    clientEnv: { ...clientEnv, ...launch?.settings },
    env: { ...launch?.options.env, ...Object.fromEntries(passed), ...env },
    detach,
    terminal,
    task,
  });
}
