import { userInfo } from 'node:os';
import type { Plan } from '../../backends/plan.ts';
import type { ModelKey } from '../../gateway/box-gateway.ts';
import type { Profile } from '../../profiles/schema.ts';
import { DEFAULT_PATH } from '../../system/search-path.ts';

type Env = Record<string, string>;

/** Language and display settings: the only variables that every box takes from its client. */
const HARMLESS = /^(LANG|LANGUAGE|LC_[A-Z]+|TZ|NO_COLOR|SHELL|TERM|COLORTERM|COLORFGBG)$/;

let user: Plan['user'] | undefined;

export function currentUser(): Plan['user'] {
  if (user) return user;
  let name = 'user';
  try {
    name = userInfo().username;
  } catch {
    // A container may run under an id that has no name.
  }
  return (user = { name, uid: process.getuid?.() ?? 1000, gid: process.getgid?.() ?? 1000 });
}

export function modelKeysOf(profile: Profile): ModelKey[] {
  return profile.keys.map((key) => ({ ...key, hosts: key.hosts ?? profile.modelHosts }));
}

interface Ingredients {
  boxId: string;
  home: string;
  terminal: boolean;
  profile: Profile;
  clientEnv: Env;
  /** From packs, the set-up and the gateway. */
  supplied: Env[];
  /** From `--env`. */
  named: Env;
  /** The model's key stays with the gateway even when `--env` names it. */
  keyVariables: string[];
}

export function boxEnvironment({
  boxId,
  home,
  terminal,
  profile,
  clientEnv,
  supplied,
  named,
  keyVariables,
}: Ingredients): Env {
  const passed = Object.entries(clientEnv).filter(([name]) => HARMLESS.test(name));
  const { name } = currentUser();
  return {
    PATH: clientEnv.PATH ?? DEFAULT_PATH,
    HOME: home,
    USER: name,
    LOGNAME: name,
    LANG: 'C.UTF-8',
    VITRINE_BOX: boxId,
    ...Object.fromEntries(passed),
    // The broker's own emulator is the terminal that every viewer sees.
    ...(terminal ? { TERM: 'xterm-256color', COLORTERM: 'truecolor' } : {}),
    ...profile.env,
    ...Object.fromEntries(supplied.flatMap((env) => Object.entries(env))),
    ...Object.fromEntries(Object.entries(named).filter(([variable]) => !keyVariables.includes(variable))),
  };
}
