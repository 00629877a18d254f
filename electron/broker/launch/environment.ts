import { userInfo } from 'node:os';
import type { Plan } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { ModelKey } from '../../gateway/box-gateway.ts';
import { hostTarget, normaliseHost } from '../../policy/host.ts';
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

/** The profile, with the model server that the client points its agent at. */
export function withBaseUrl(profile: Profile, env: Env): Profile {
  const variable = profile.baseUrlVariable;
  const value = variable && env[variable];
  if (!variable || !value) return profile;
  const url = URL.parse(value);
  const host = url && /^https?:$/.test(url.protocol) ? normaliseHost(url.hostname) : null;
  if (!url || host === null) throw new VitrineError('usage', `${variable} must be an http or https URL.`);
  const target = hostTarget(host, Number(url.port) || (url.protocol === 'https:' ? 443 : 80));
  return { ...profile, modelHosts: [...profile.modelHosts, target], passEnv: [...profile.passEnv, variable] };
}

export function modelKeysOf(profile: Profile): ModelKey[] {
  return profile.keys.map((key) => ({ ...key, hosts: profile.modelHosts }));
}

interface Ingredients {
  boxId: string;
  home: string;
  terminal: boolean;
  profile: Profile;
  clientEnv: Env;
  /** From packs, git and the gateway. */
  supplied: Env[];
  /** From `--env`. */
  named: Env;
}

export function boxEnvironment({ boxId, home, terminal, profile, clientEnv, supplied, named }: Ingredients): Env {
  const passed = Object.entries(clientEnv).filter(([name]) => HARMLESS.test(name) || profile.passEnv.includes(name));
  // The model's key stays with the gateway even when `--env` names it.
  const keyNames = profile.keys.flatMap((key) => key.from);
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
    ...Object.fromEntries(Object.entries(named).filter(([variable]) => !keyNames.includes(variable))),
  };
}
