// The model's credentials, wherever the person keeps them: in a variable, in a setting, or behind a command.
import type { Profile } from '../../profiles/schema.ts';
import type { Launch } from '../contribution.ts';
import type { Loaded } from './loaded.ts';
import type { Findings } from '../findings.ts';
import { valueFromCommand } from './outside-command.ts';
import type { Choice } from './provider.ts';
import { holdsSecret } from '../../policy/secret-patterns.ts';
import { hostsOf, KEY_HEADERS, type Servers } from './servers.ts';
import { find, findText, remove, type Found, type FoundText } from './tree.ts';

/** They describe the way out of this machine, which is the gateway's to take. In the box they would lead past it. */
const NETWORK_VARIABLE = /^((https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** People write `"CLAUDE_CODE_USE_BEDROCK": 1` without quotes too, and the agent takes it as text. */
const variablesOf = ({ contents: { variables }, settings }: Loaded): FoundText[] =>
  variables === undefined
    ? []
    : find(settings, variables === '' ? '*' : `${variables}.*`)
        .filter(({ value }) => typeof value !== 'object')
        .map((found) => ({ ...found, value: String(found.value) }));

/** Every variable that holds a key of the agent's, for whichever provider. */
export const keyVariables = ({ keys, setup }: Profile): string[] =>
  [...keys, ...setup.providers.flatMap((provider) => provider.keys)]
    .flatMap(({ from }) => from)
    .concat([setup, ...setup.providers].flatMap((each) => each.keyVariables));

/** The variables that decide where prompts and keys go. */
export const routingVariables = ({ baseUrlVariable, keys, setup }: Profile): string[] =>
  [
    baseUrlVariable,
    ...keys.map((key) => key.baseUrlVariable),
    ...setup.providers.flatMap((each) => [each.variable, each.baseUrlVariable, ...each.regionVariables]),
  ].flatMap((name) => name ?? []);

export const setsAnyOf = (file: Loaded, names: string[]): boolean =>
  variablesOf(file).some(({ key }) => names.includes(key)) ||
  Object.entries(file.contents.keys).some(
    ([key, name]) => names.includes(name) && findText(file.settings, [key]).length > 0,
  );

/**
 * The variables that the agent would see outside a box. Those that the launch takes care of are removed from the
 * settings, where they would outrank the box's own.
 */
export function takeVariables(files: Loaded[], { clientEnv, namedEnv, profile }: Launch): Record<string, string> {
  const { providers, headerVariables, choosingVariables } = profile.setup;
  const taken = [
    ...keyVariables(profile),
    ...headerVariables,
    ...choosingVariables,
    ...providers.flatMap((each) => each.credentials),
  ];
  const env = { ...clientEnv };
  for (const file of files) {
    // An `.env` file fills in what the shell has not set, whereas a table in the settings overrides the shell.
    const isFallback = file.name.endsWith('.env');
    for (const found of variablesOf(file)) {
      const isNetwork = NETWORK_VARIABLE.test(found.key);
      // Any other variable could be part of a server's address, which a file that a box wrote may not choose.
      const counts = file.isTrusted || taken.includes(found.key);
      if (counts && !(isFallback && found.key in clientEnv)) env[found.key] = found.value;
      if (isNetwork || taken.includes(found.key)) remove(found);
    }
    for (const [key, variable] of Object.entries(file.contents.keys)) {
      for (const found of findText(file.settings, [key])) {
        env[variable] ??= found.value;
        if (taken.includes(variable)) remove(found);
      }
    }
  }
  return { ...env, ...namedEnv };
}

/** What the gateway takes from `env` in place of the client's own. */
export function forTheGateway(env: Record<string, string>, profile: Profile): Record<string, string> {
  const wanted = [...profile.keys.flatMap(({ from }) => from), ...routingVariables(profile)];
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => wanted.includes(name) || NETWORK_VARIABLE.test(name)),
  );
}

export const isPassed = (passEnv: string[], name: string): boolean =>
  passEnv.some((pattern) => (pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern));

/** The variables that the profile lets through. Those that hold a key have been dealt with. */
export function passVariables(
  env: Record<string, string>,
  usual: Profile,
  { passEnv }: Profile,
  findings: Findings,
): void {
  const { setup } = usual;
  const special = [...keyVariables(usual), ...setup.headerVariables, ...setup.subscriptionVariables];
  const others = setup.providers.flatMap(({ variable }) => (passEnv.includes(variable) ? [] : [variable]));
  for (const [name, value] of Object.entries(env)) {
    if (!isPassed(passEnv, name) || special.includes(name) || others.includes(name) || name in usual.env) continue;
    // An address that the person chose is needed whole, however random a part of it looks.
    const isSafe = routingVariables(usual).includes(name) || !holdsSecret(name, value);
    if (isSafe || findings.admits(name, 'among your variables')) findings.contribution.env[name] = value;
  }
}

/** Replaces a command that prints the key with one that prints a placeholder. Returns the values that it changed. */
export function protectKeyCommand(file: Loaded, { address }: Choice, launch: Launch, findings: Findings): Found[] {
  const commands = findText(file.settings, [file.contents.keyCommand ?? []].flat());
  for (const { holder, key, value } of commands) {
    findings.list('placeholder', key, `It runs outside the box, and its key is sent only to ${hostsOf(address)}.`);
    const secret = {
      name: key,
      headers: KEY_HEADERS,
      ...address,
      value: valueFromCommand(key, value, launch, findings),
    };
    holder[key] = `echo ${findings.keepOutside(secret)}`;
  }
  return commands;
}

/** Lists the keys and tokens among the variables, and returns whether the agent has one. */
export function bringKeyVariables(
  { profile, address, provider }: Choice,
  { env, clientEnv }: { env: Record<string, string>; clientEnv: Record<string, string> },
  servers: Servers,
  findings: Findings,
): boolean {
  const boxEnv = findings.contribution.env;
  const held = profile.keys.flatMap(({ from, hosts = address.targets }) => {
    const name = from.find((each) => env[each]);
    return name === undefined ? [] : [{ name, hosts: hostsOf({ targets: hosts, plainTargets: [] }) }];
  });
  for (const { name, hosts } of held)
    findings.list('placeholder', name, `It stays outside, and is sent only to ${hosts}.`);
  const loose = (provider ?? profile.setup).keyVariables;
  for (const variable of loose) servers.keepVariable(variable, KEY_HEADERS, address);
  for (const variable of profile.setup.headerVariables) {
    const lines = env[variable]?.split(/\r?\n|\\n/).flatMap((line) => {
      const [, header, text = ''] = /^\s*([\w-]+)\s*:\s*(.*?)\s*$/.exec(line) ?? [];
      return header === undefined ? [] : [`${header}: ${servers.protectHeader(variable, header, text, address, '')}`];
    });
    if (lines) boxEnv[variable] = lines.join('\n');
  }
  for (const variable of provider ? [] : profile.setup.subscriptionVariables) {
    const token = clientEnv[variable];
    if (!token) continue;
    boxEnv[variable] = token;
    findings.list(
      'brought',
      variable,
      'This token lives in the box: Vitrine never stores or swaps a subscription token.',
    );
  }
  return held.length > 0 || loose.some((name) => name in boxEnv);
}
