import { VitrineError } from '../../contract/errors.ts';
import type { Access } from '../../contract/rules.ts';
import type { Secret } from '../../contract/secrets.ts';
import { digestOf } from '../../system/short-names.ts';
import type { BroughtSecret, GatewaySubject, ModelKey } from '../box-gateway.ts';
import { parseAbsoluteUrl } from '../destination.ts';
import { fitsInHeader } from './checks.ts';
import type { Vault } from './vault.ts';

/** A secret as one box has it: a placeholder, and where the gateway may put the value in its place. */
export interface Binding {
  name: string;
  variable: string;
  placeholder: string;
  /** In lower case. */
  header: string;
  targets: string[];
  /** Those that the person named with `http://`. The box must not be the one to choose that a key travels in clear. */
  plainTargets: string[];
  /** False for the model's key, which exists to send with. */
  asksToSend: boolean;
  value(): Promise<string | { missing: string }>;
  /** Set for a secret of the vault, which can be taken from a running box. */
  whyWithdrawn?(): string | undefined;
  /** Every value it has had in this box, which must not come back. */
  toConceal(): Promise<string[]>;
}

/** Local model servers are given keys such as `x` or `ollama`. Masking those would garble the model's words. */
const SHORTEST_REAL_KEY = 8;
/** Some tools check how a key begins. */
const PREFIXES: [RegExp, string][] = [
  [/^ANTHROPIC_API_KEY$/, 'sk-ant-api03-'],
  [/^(OPENAI|CODEX)_API_KEY$/, 'sk-'],
  [/^(GH|GITHUB)_TOKEN$/, 'ghp_'],
];

/** It owes nothing to the value. It is stable because agents remember which keys the person approved. */
function placeholderFor(salt: string, variable: string): string {
  const prefix = PREFIXES.find(([pattern]) => pattern.test(variable))?.[1] ?? '';
  return `${prefix}vitrine_placeholder_${digestOf(`${salt}\0${variable}`, 32)}`;
}

const targetOf = (host: string): string => host.replace('http://', '');

type Source = Pick<Binding, 'value' | 'toConceal' | 'whyWithdrawn'>;

/** Looks at the vault for each request, so that removing, revoking or replacing a secret reaches running boxes. */
function fromVault(vault: Vault, atLaunch: Secret, grantedTo: string | null): Source {
  const { name } = atLaunch;
  const seen = new Set<string>();
  let loaded: { updated: string; value: Promise<string | null> } | undefined;

  function whyWithdrawn(now = vault.find(name)): string | undefined {
    if (!now) return `${name} has been removed from the vault`;
    if (grantedTo !== null && !now.projects.includes(grantedTo)) return `${name} is no longer granted to this project`;
    const isSame = now.header === atLaunch.header && atLaunch.hosts.every((host) => now.hosts.includes(host));
    return isSame ? undefined : `${name} has been bound elsewhere since this box started`;
  }

  async function value(): ReturnType<Source['value']> {
    const now = vault.find(name);
    const missing = whyWithdrawn(now);
    if (!now || missing !== undefined) return { missing: missing ?? name };
    if (loaded?.updated !== now.updated) loaded = { updated: now.updated, value: vault.value(name).catch(() => null) };
    const found = await loaded.value;
    if (found !== null) seen.add(found);
    else loaded = undefined;
    return found ?? { missing: `the system keychain is locked, or no longer holds ${name}` };
  }
  return { value, whyWithdrawn, toConceal: async () => (seen.size > 0 ? [...seen] : value().then(() => [...seen])) };
}

function modelBinding(key: ModelKey, { clientEnv }: GatewaySubject, vault: Vault): Omit<Binding, 'placeholder'> | null {
  const plainTargets = Object.entries(clientEnv).flatMap(([name, text]) => {
    const url = name.endsWith('_BASE_URL') ? parseAbsoluteUrl(text.trim()) : null;
    return url && !url.secure ? [url.destination.target] : [];
  });
  const common = {
    name: key.variable,
    variable: key.variable,
    header: key.header.toLowerCase(),
    plainTargets,
    asksToSend: false,
  };

  const from = key.from.find((name) => clientEnv[name]?.trim());
  const given = from === undefined ? undefined : clientEnv[from]?.trim();
  if (given !== undefined) {
    if (!fitsInHeader(given))
      throw new VitrineError('usage', `${from ?? ''} is not a key: it must be one line of printable ASCII.`);
    const concealed = given.length < SHORTEST_REAL_KEY ? [] : [given];
    return {
      ...common,
      targets: key.hosts,
      value: () => Promise.resolve(given),
      toConceal: () => Promise.resolve(concealed),
    };
  }
  const secret = [key.variable, ...key.from].map((name) => vault.find(name)).find((found) => found !== null);
  const targets = key.hosts.filter((target) => secret?.hosts.some((host) => targetOf(host) === target));
  return secret && targets.length > 0 ? { ...common, targets, ...fromVault(vault, secret, null) } : null;
}

function broughtBindings(secret: BroughtSecret): Binding[] {
  const { name, placeholder, targets, plainTargets } = secret;
  const seen = new Set<string>();
  async function value(): ReturnType<Source['value']> {
    const found = await secret.value();
    if (typeof found !== 'string') return found;
    if (!fitsInHeader(found)) return { missing: `${name} is not one line of printable ASCII` };
    if (found.length >= SHORTEST_REAL_KEY) seen.add(found);
    return found;
  }
  const toConceal = async (): Promise<string[]> => (seen.size > 0 ? [...seen] : value().then(() => [...seen]));
  const common = { name, variable: name, placeholder, targets, plainTargets, asksToSend: false, value, toConceal };
  return secret.headers.map((header) => ({ ...common, header }));
}

/** git sends a credential only after a 401, and only one that a helper gives it. */
function gitSettings(bindings: Binding[]): Record<string, string> {
  const settings = bindings.flatMap(({ asksToSend, header, targets, plainTargets, placeholder }) =>
    (asksToSend && header === 'authorization' ? targets : []).flatMap((target) => {
      const key = `credential.${plainTargets.includes(target) ? 'http' : 'https'}://${target}.helper`;
      const helper = `!f() { echo username=x-access-token; echo password=${placeholder}; }; f`;
      return [
        [key, ''],
        [key, helper],
      ] as const;
    }),
  );
  const env: Record<string, string> = settings.length > 0 ? { GIT_CONFIG_COUNT: settings.length.toString() } : {};
  for (const [index, [key, value]] of settings.entries()) {
    env[`GIT_CONFIG_KEY_${index.toString()}`] = key;
    env[`GIT_CONFIG_VALUE_${index.toString()}`] = value;
  }
  return env;
}

/** Those of the vault that a box on this project would be given, with the ones that its launch names. */
export function secretsFor(vault: Vault, repository: string, named: string[] = []): Access['secrets'] {
  return vault
    .list()
    .filter(({ name, projects }) => named.includes(name) || projects.includes(repository))
    .map(({ name, hosts }) => ({ name, hosts: hosts.map(targetOf), asksToSend: true }));
}

/** The secrets of one box: its model's key, those granted to its project, and those named at launch. */
export class Bindings {
  readonly env: Record<string, string>;
  readonly #all: Binding[];

  constructor(subject: GatewaySubject, vault: Vault, salt: string) {
    const model = subject.modelKeys.flatMap((key) => modelBinding(key, subject, vault) ?? []);
    const named = subject.secrets.map((name) => vault.get(name));
    const granted = vault.list().filter(({ projects }) => projects.some((each) => each === subject.repository));
    const others = [...named, ...granted].map((secret) => ({
      name: secret.name,
      variable: secret.variable,
      header: secret.header,
      targets: secret.hosts.map(targetOf),
      plainTargets: secret.hosts.filter((host) => host.startsWith('http://')).map(targetOf),
      asksToSend: true,
      ...fromVault(vault, secret, named.includes(secret) ? null : subject.repository),
    }));
    this.#all = [...model, ...others]
      .filter(({ variable }, index, all) => all.findIndex((other) => other.variable === variable) === index)
      .map((binding) => ({ ...binding, placeholder: placeholderFor(salt, binding.variable) }));
    const placeholders = this.#all.map(({ variable, placeholder }) => [variable, placeholder] as const);
    this.env = { ...Object.fromEntries(placeholders), ...gitSettings(this.#all) };
    this.#all.push(...(subject.brought ?? []).flatMap(broughtBindings));
  }

  usable(): Access['secrets'] {
    const standing = this.#all.filter((binding) => binding.whyWithdrawn?.() === undefined);
    return [
      ...new Map(
        standing.map(({ name, targets, asksToSend }) => [name, { name, hosts: targets, asksToSend }]),
      ).values(),
    ];
  }

  /** Port 80 goes with 443. It is given no secret in clear, but it must not be a way round the checks. */
  boundTo(target: string): Binding[] {
    const secure = target.replace(/:80$/, ':443');
    return this.#all.filter(({ targets }) => targets.includes(target) || targets.includes(secure));
  }
}
