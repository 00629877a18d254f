// MCP servers and model servers in the person's settings. A remote one's credentials stay with the gateway.
import { basename, dirname } from 'node:path';
import type { BroughtSecret } from '../../gateway/box-gateway.ts';
import { hostTarget, normaliseHost } from '../../policy/host.ts';
import { expandPath, realPathOrNull } from '../../system/paths.ts';
import { commandName } from '../../system/search-path.ts';
import type { Launch } from '../contribution.ts';
import type { Findings } from '../findings.ts';
import { valueFromCommand } from './outside-command.ts';
import { readText } from './references.ts';
import { expand, holdsSecret, isPlainValue, variablesIn } from '../../policy/secret-patterns.ts';
import { find, findText, isTable, type Found, type FoundText, type Table } from './tree.ts';

/** A model server's description seldom says which of these its key travels in. */
export const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];
/** The gateway replaces a placeholder that ends a header, after at most a scheme such as `Bearer`. */
const CREDENTIAL = /^((?:[A-Za-z-]{1,24} +)?)(.+)$/s;
const HARMLESS_HEADER = /^(accept|content-type|user-agent|http-referer|x-title|anthropic-beta|.*-version)$/i;
const DOWNLOADS = /^(npx|pnpx|bunx|uvx|(pnpm|yarn) dlx|npm exec|bun x|pipx run|uv tool run) /;
const NEEDS_DAEMON = /^(docker|podman) /;

export type Address = Pick<BroughtSecret, 'targets' | 'plainTargets'>;

export function addressOf(text: string): Address | null {
  const url = URL.parse(text.trim());
  const host = url && /^(http|ws)s?:$/.test(url.protocol) ? normaliseHost(url.hostname) : null;
  if (!url || host === null) return null;
  const isSecure = url.protocol.endsWith('s:');
  const target = hostTarget(host, Number(url.port) || (isSecure ? 443 : 80));
  return { targets: [target], plainTargets: isSecure ? [] : [target] };
}

export const hostsOf = ({ targets }: Address): string => targets.map((each) => each.replace(/:443$/, '')).join(', ');

const inside = (patterns: string[]): string[] => patterns.map((pattern) => `${pattern}.*`);

export class Servers {
  readonly #launch: Launch;
  readonly #findings: Findings;
  readonly #env: Record<string, string>;
  /** One file may give a provider's address, and a later one its key. */
  readonly #providers = new Map<string, Address>();

  /** The model servers that the settings give a key or an address of their own. */
  readonly described = new Set<string>();

  /** `env` is what the agent would see outside a box. */
  constructor(launch: Launch, env: Record<string, string>, findings: Findings) {
    this.#launch = launch;
    this.#env = env;
    this.#findings = findings;
  }

  addressOf({ key, value }: Found): Address | null {
    const { setup, keys } = this.#launch.profile;
    const [url] = findText(value, setup.serverFields.url);
    if (url) return addressOf(expand(url.value, this.#env));
    const targets = keys.find(({ provider }) => provider === key)?.hosts;
    return this.#providers.get(key) ?? (targets ? { targets, plainTargets: [] } : null);
  }

  #keep(name: string, headers: string[], address: Address, value: BroughtSecret['value'], kind?: 'variable'): string {
    this.#findings.list('placeholder', name, `It stays outside, and is sent only to ${hostsOf(address)}.`);
    return this.#findings.keepOutside(
      { name, headers: headers.map((each) => each.toLowerCase()), ...address, value },
      kind,
    );
  }

  keepVariable(variable: string, headers: string[], address: Address): void {
    const value = this.#env[variable]?.trim();
    const { env } = this.#findings.contribution;
    if (!value) return;
    const [, scheme = '', secret = value] = CREDENTIAL.exec(value) ?? [];
    env[variable] = scheme + this.#keep(variable, headers, address, () => Promise.resolve(secret), 'variable');
  }

  /** The text of a key or a header as the box gets it. `file` is the real path of the settings. */
  protect(name: string, text: string, headers: string[], address: Address, file: string): string {
    const { home, profile } = this.#launch;
    const prefix = profile.setup.serverFields.commandPrefix;
    if (prefix !== undefined && text.startsWith(prefix)) {
      return this.#keep(
        name,
        headers,
        address,
        valueFromCommand(name, text.slice(prefix.length), this.#launch, this.#findings),
      );
    }
    const [, scheme = '', rest = text] = CREDENTIAL.exec(text) ?? [];
    const [variable] = variablesIn(rest);
    if (variable !== undefined && isPlainValue(rest)) {
      this.keepVariable(variable, headers, address);
      return text;
    }
    const named = /^\{file:(.+)\}$/.exec(rest)?.[1];
    const value: BroughtSecret['value'] = () =>
      Promise.resolve(
        named === undefined
          ? expand(rest, this.#env)
          : (this.#read(expandPath(named, dirname(file), home))?.trim() ?? { missing: `${named} cannot be read` }),
      );
    return scheme + this.#keep(name, headers, address, value);
  }

  #read(path: string): string | null {
    const real = this.#launch.isPlanted(path) ? null : realPathOrNull(path);
    return real === null ? null : readText(real);
  }

  protectHeader(owner: string, header: string, text: string, address: Address, file: string): string {
    const isHarmless = text === '' || (HARMLESS_HEADER.test(header) && !holdsSecret(header, text));
    return isHarmless ? text : this.protect(`${header} of ${owner}`, text, [header], address, file);
  }

  /** Lists a server that the agent starts itself, with what its command will need that a box does not have at first. */
  listLocal(title: string, server: Table): void {
    const [program = '', ...rest] = findText(server, ['command', 'command.*', 'args.*']).map(({ value }) => value);
    const name = commandName(basename(program));
    const line = [name, ...rest].join(' ');
    if (NEEDS_DAEMON.test(line)) {
      const advice = 'Run the server outside, and name it by its address in your settings.';
      const detail = `It is started with ${name}, which does not work in a box unless you give it the daemon's socket.`;
      return this.#findings.list('left-out', title, detail, { advice });
    }
    const asks = DOWNLOADS.test(line)
      ? ` ${name} downloads it there, so the box asks for the registry unless a rule allows it.`
      : '';
    this.#findings.list('brought', title, `It runs inside the box.${asks}`);
  }

  /** Puts placeholders in one server's description, and returns the values that it has dealt with. */
  bring(server: Found, role: 'mcp' | 'model', file: string): FoundText[] {
    const fields = this.#launch.profile.setup.serverFields;
    const { key: name, value } = server;
    if (!isTable(value)) return [];
    const address = this.addressOf(server);
    const isOff = value.enabled === false || value.disabled === true;
    if (role === 'mcp' && !isOff) {
      const title = `MCP server ${name}`;
      if (address) this.#findings.list('brought', title, `It is reached through the gateway, at ${hostsOf(address)}.`);
      else this.listLocal(title, value);
    }
    if (address === null) return [];
    if (!isOff) this.#findings[role === 'mcp' ? 'mcpHosts' : 'modelHosts'].push(...address.targets);

    const keyHeaders = role === 'mcp' ? ['authorization'] : KEY_HEADERS;
    const keys = findText(value, fields.key).filter((key) => key.value !== '');
    const headers = findText(value, inside(fields.headers));
    for (const key of keys)
      key.holder[key.key] = this.protect(`The key of ${name}`, key.value, keyHeaders, address, file);
    for (const each of headers) each.holder[each.key] = this.protectHeader(name, each.key, each.value, address, file);
    const keyVariables = findText(value, fields.keyVariable);
    const headerVariables = findText(value, inside(fields.headerVariables));
    if (role === 'model') this.#providers.set(name, address);
    const usual = this.#launch.profile.keys.find(({ provider }) => provider === name);
    const isMoved = role === 'model' && findText(value, fields.url).length > 0;
    if (isMoved || (role === 'model' && keys.length + keyVariables.length > 0)) this.described.add(name);
    if (usual && isMoved) this.keepVariable(usual.variable, keyHeaders, address);
    for (const each of keyVariables) this.keepVariable(each.value, keyHeaders, address);
    for (const each of headerVariables) this.keepVariable(each.value, [each.key], address);
    return [...keys, ...headers, ...keyVariables, ...headerVariables];
  }

  /** The variables that a remote server would be sent, each with its header. */
  variablesSentTo(server: Table): { variable: string; header: string }[] {
    const fields = this.#launch.profile.setup.serverFields;
    const inHeaders = findText(server, inside(fields.headers)).flatMap(({ key, value }) =>
      variablesIn(value).map((variable) => ({ variable, header: key.toLowerCase() })),
    );
    return [
      ...inHeaders,
      ...findText(server, fields.keyVariable).map(({ value }) => ({ variable: value, header: 'authorization' })),
      ...findText(server, inside(fields.headerVariables)).map(({ key, value }) => ({
        variable: value,
        header: key.toLowerCase(),
      })),
    ];
  }

  /** The variables that a server's description names, other than in its headers. */
  variablesNamedBy(server: Table): string[] {
    const { env, url, passVariables } = this.#launch.profile.setup.serverFields;
    const texts = findText(server, [...inside(env), ...url, 'command', 'command.*', 'args.*']);
    const listed = inside(passVariables).flatMap((pattern) => find(server, pattern));
    return [...texts.flatMap(({ value }) => variablesIn(value)), ...listed.map(({ value }) => String(value))];
  }
}
