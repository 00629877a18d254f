// Settles which service the agent's prompts go to. Whatever is chosen, no other is left for the agent to fall back on.
import { VitrineError } from '../../contract/errors.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { Provider } from '../../profiles/setup-schema.ts';
import type { Launch } from '../contribution.ts';
import type { Findings } from '../findings.ts';
import { valueFromCommand } from './outside-command.ts';
import { addressOf, hostsOf, type Address } from './servers.ts';
import { find, findText, type Table } from './tree.ts';

type Env = Record<string, string>;

const isTrue = (value = ''): boolean => /^(1|true|yes|on)$/i.test(value.trim());

function baseAddress(variable: string | undefined, env: Env): Address | null {
  const value = variable && env[variable];
  if (!variable || !value) return null;
  const address = addressOf(value);
  if (address === null) throw new VitrineError('usage', `${variable} must be an http or https URL.`);
  if (URL.parse(value)?.password) {
    throw new VitrineError('usage', `${variable} holds a password. Give the key in a variable of its own.`);
  }
  return address;
}

function regionalHosts({ hosts, regionHosts, regionVariables, defaultRegion }: Provider, env: Env): string[] {
  const variable = regionVariables.find((name) => env[name]);
  const region = (variable && env[variable]) ?? defaultRegion;
  if (!/^[a-z0-9-]*$/.test(region)) throw new VitrineError('usage', `${variable ?? ''} is not the name of a region.`);
  return Object.hasOwn(regionHosts, region)
    ? (regionHosts[region] ?? [])
    : hosts.map((host) => host.replace('{region}', region));
}

export interface Choice {
  /** With the hosts, keys and variables of the chosen service. */
  profile: Profile;
  /** Where the model's credentials may go. */
  address: Address;
  provider: Provider | undefined;
}

/** `env` is what the agent would see outside a box, and `settings` its files. */
export function chooseProvider(profile: Profile, env: Env, settings: Table[]): Choice {
  const isInEnv = ({ variable, baseUrlVariable }: Provider): boolean =>
    variable === baseUrlVariable ? Boolean(env[variable]) : isTrue(env[variable]);
  const isInSettings = ({ setting }: Provider): boolean =>
    settings.some((each) => setting && find(each, setting.key).some(({ value }) => value === setting.value));
  const provider = profile.setup.providers.find(isInSettings) ?? profile.setup.providers.find(isInEnv);
  const { baseUrlVariable, keys } = provider ?? profile;
  const base = baseAddress(baseUrlVariable, env);
  const own = base?.targets ?? [];
  const passEnv = [...profile.passEnv, ...(base && baseUrlVariable ? [baseUrlVariable] : [])];
  if (provider === undefined) {
    const usable = keys.map((key) => {
      const moved = baseAddress(key.baseUrlVariable, env);
      if (moved) passEnv.push(key.baseUrlVariable ?? '');
      if (moved) return { ...key, hosts: [...(key.hosts ?? []), ...moved.targets] };
      // The key for a company's gateway is of no use to the usual provider, and none of its business.
      return base && !key.hosts ? { ...key, hosts: own } : key;
    });
    const keyHosts = usable
      .flatMap(({ hosts = [], from }) => (from.some((name) => env[name]) ? hosts : []))
      .filter((host) => !profile.hosts.includes(host));
    const modelHosts = [...new Set([...profile.modelHosts, ...keyHosts, ...own])];
    const address = base ?? { targets: modelHosts, plainTargets: [] };
    return { profile: { ...profile, keys: usable, modelHosts, passEnv }, address, provider };
  }
  const address = base ?? { targets: regionalHosts(provider, env), plainTargets: [] };
  const usual = [...profile.modelHosts, ...profile.hosts].filter((host) => !address.targets.includes(host));
  const chosen: Profile = {
    ...profile,
    keys: [...keys, ...(isTrue(env[provider.skipsSignIn ?? '']) ? provider.gatewayKeys : [])],
    seeds: profile.seeds.filter(({ needsKey }) => !needsKey),
    baseUrlVariable,
    modelHosts: address.targets,
    hosts: [],
    quietHosts: [...profile.quietHosts, ...usual],
    passEnv: [...passEnv, provider.variable, ...provider.regionVariables, ...provider.passEnv].concat(
      provider.skipsSignIn ?? [],
    ),
  };
  return { profile: chosen, address, provider };
}

/** Blocks the launch where a variable chooses a provider or settings outside, and the box would go without it. */
export function checkChoosingVariables(env: Env, boxEnv: Env, launch: Launch, findings: Findings): void {
  for (const name of launch.profile.setup.choosingVariables) {
    if (/^(|0|false)$/i.test(env[name] ?? '') || name in boxEnv || name in launch.namedEnv) continue;
    const consent = `without:${name}`;
    const detail =
      'It chooses a provider or settings, and cannot come along, so prompts could go elsewhere without it.';
    if (launch.allowed.has(consent)) findings.list('left-out', name, detail, null, consent);
    else findings.list('blocked', name, detail, { consent, label: 'Start without it' });
  }
}

/**
 * An agent for many providers takes any that it has a key for when the chosen one has none. The others are then closed.
 * `described` are the providers that the settings give a key or an address.
 */
export function closeOtherProviders(
  profile: Profile,
  { env, settings, described }: { env: Env; settings: Table[]; described: ReadonlySet<string> },
  { allowed }: Launch,
  findings: Findings,
): Profile {
  const [named] = profile.setup.providerSettings.flatMap((key) =>
    settings.toReversed().flatMap((each) => findText(each, [key])),
  );
  const chosen = named?.value.split('/')[0];
  const hasKey = ({ from }: Profile['keys'][number]): boolean => from.some((name) => env[name]);
  const own = profile.keys.filter(({ provider }) => provider === chosen);
  if (!chosen || described.has(chosen) || own.some(hasKey) || profile.modelHosts.length === 0) return profile;
  const [name, consent] = ['Your other providers', `providers:besides-${chosen}`];
  if (allowed.has(consent)) {
    findings.list('brought', name, `The agent may use one in place of ${chosen}, as you allowed.`, null, consent);
    return profile;
  }
  const others = profile.keys.flatMap(({ from }) => from);
  const { contribution } = findings;
  contribution.items = contribution.items.filter((item) => !others.includes(item.name));
  const detail = `Your settings choose ${chosen}, whose key or sign-in cannot come along, and the agent would turn to another without a word. Sign in to it inside the box.`;
  findings.list('left-out', name, detail, { consent, label: 'Let it use them' });
  return { ...profile, keys: own, modelHosts: [] };
}

/** Gives the chosen provider a way to sign in, or blocks the launch. `hasKey`: a placeholder already stands for one. */
export function signInTo(
  { provider, address }: Choice,
  hasKey: boolean,
  launch: Launch & { env: Env },
  findings: Findings,
): void {
  if (provider === undefined) return;
  const { title, token, credentials, advice } = provider;
  const { env, namedEnv, allowed } = launch;
  const goesTo = `Prompts go to ${hostsOf(address)} and nowhere else.`;
  const isNamed = credentials.some((name) => name in namedEnv);
  const needsNone = !token && credentials.length === 0;
  if (hasKey || isNamed || needsNone || isTrue(env[provider.skipsSignIn ?? '']))
    return findings.list('brought', title, goesTo);

  const consent = `provider:${provider.variable}`;
  if (!allowed.has(consent)) {
    const [detail, label] = token
      ? [`It needs a token. Vitrine can get one with \`${token.command}\` and keep it outside.`, 'Use that login']
      : ['It would use credentials that work only from inside the box.', 'Put them in the box'];
    return findings.list('blocked', title, `${detail} ${advice}`, { consent, label });
  }
  const boxEnv = findings.contribution.env;
  if (!token) {
    for (const name of credentials) if (env[name] !== undefined) boxEnv[name] = env[name];
    const detail = `${goesTo} Its variables are in the box, as you allowed, and its files are asked for.`;
    return findings.list('brought', title, detail, null, consent);
  }
  const value = valueFromCommand(title, token.command, launch, findings);
  const placeholder = findings.keepOutside({ name: title, headers: ['authorization'], ...address, value });
  for (const [name, text] of Object.entries(token.env)) {
    boxEnv[name] = [boxEnv[name] ?? [], text.replace('{placeholder}', placeholder)].flat().join('\n');
  }
  findings.list('placeholder', title, `${goesTo} Its token stays outside.`, null, consent);
}
