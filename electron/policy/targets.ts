import { VitrineError } from '../contract/errors.ts';
import type { Kind, Request } from '../contract/requests.ts';
import { PUBLIC_WEB } from '../contract/text.ts';
import { isAddress, normaliseHost, splitTarget } from './host.ts';
import { pathKey, type Platform } from './path-key.ts';

/**
 * A rule's target has one key, and a request has the few keys that a rule covering it could have. Matching is then a
 * look-up, whose cost does not depend on how many rules there are. Keys are stored, so changing one takes a migration.
 */

export const PACK_PREFIX = 'pack:';
/** `list:FOLDER` covers the names in that folder and nothing beneath it. */
export const LIST_PREFIX = 'list:';
/** `site:DOMAIN` covers that domain and every host under it, on the web's two ports, for reading. */
export const SITE_PREFIX = 'site:';
export const PACK_KEY = 'pack';

const DEFAULT_PORTS: Record<string, string> = {
  http: '80',
  https: '443',
  ws: '80',
  wss: '443',
  ssh: '22',
  git: '9418',
};
const HOST_AND_PORT = /^(\*\.)?(\[[^\]]*\]|[^:]*)(?::(\d{1,5}|\*))?$/;

export const isFileKind = (kind: Kind): kind is 'read' | 'write' => kind === 'read' || kind === 'write';
export const isHostKind = (kind: Kind): kind is 'connect' | 'send' => kind === 'connect' || kind === 'send';
export const fileKey = (path: string, platform: Platform): string => `f:${pathKey(path, platform)}`;
export const packNamed = (target: string): string | null =>
  target.startsWith(PACK_PREFIX) ? target.slice(PACK_PREFIX.length) : null;

/** A host that happens to be named `site` is followed by a port. */
export const isSite = (target: string): boolean => /^site:(?!\d+$|\*$)/.test(target);
/** Whether a rule covers hosts that it does not name. */
export const isWildcard = (target: string): boolean =>
  target.startsWith('*.') || isSite(target) || target === PUBLIC_WEB;

function notAHost(text: string, why: string): VitrineError {
  return new VitrineError('usage', `"${text}" ${why}. Write a host as example.com, example.com:8443 or *.example.com.`);
}

/** The one spelling of a host as a person gives it: `host`, `host:port`, `host:*`, each after `*.` or not, or a URL. */
export function hostPattern(text: string): string {
  const [, scheme, rest = ''] = /^(?:([a-z][a-z0-9+.-]*):\/\/)?(.*)$/is.exec(text.trim()) ?? [];
  // A backslash ends the host for a browser and not for curl, so it is left in, to be refused.
  const authority = scheme ? rest.replace(/[/?#].*/s, '').replace(/^[^\\]*@/, '') : rest.replace(/\/(?!\d+$).*/s, '');
  const isBareIPv6 = /^[^[]*:.*:/.test(authority);
  const [, wildcard = '', name = '', given] = HOST_AND_PORT.exec(isBareIPv6 ? `[${authority}]` : authority) ?? [];
  const host = normaliseHost(name);
  if (host === null) throw notAHost(text, 'is not a host');
  if (wildcard && isAddress(host)) throw notAHost(text, 'puts a wildcard before an address');

  // A pasted web address stands for its host, on both web ports.
  const port = given ?? (scheme && !/^(http|ws)s?$/i.test(scheme) ? DEFAULT_PORTS[scheme.toLowerCase()] : '');
  if (port === undefined) throw notAHost(text, 'needs a port');
  const isNumber = port !== '' && port !== '*';
  if (isNumber && (Number(port) < 1 || Number(port) > 65_535)) throw notAHost(text, 'has a port outside 1 to 65535');
  const suffix = port === '' ? '' : `:${isNumber ? Number(port).toString() : port}`;
  return `${wildcard}${host.includes(':') ? `[${host}]` : host}${suffix}`;
}

function webUrl(text: string): URL | null {
  const url = URL.parse(text);
  if (url === null || !/^https?:$/.test(url.protocol)) return null;
  url.hostname = url.hostname.replace(/\.$/, '');
  return url;
}

/** A site (`https://example.com`), a page with any query (`https://example.com/login`), or one whole URL. */
export function urlPattern(text: string): string {
  const trimmed = text.trim();
  const url = webUrl(trimmed.includes('://') ? trimmed : `https://${trimmed}`);
  if (url === null) throw new VitrineError('usage', `"${text}" is not an http or https URL.`);
  return /^([a-z]+:\/\/)?[^/?#]*$/i.test(trimmed) ? url.origin : url.origin + url.pathname + url.search;
}

/** `host:port` that a URL leads to. */
export function targetOfUrl(text: string): string | null {
  const url = webUrl(text);
  return url && `${url.hostname}:${url.port || (url.protocol === 'http:' ? '80' : '443')}`;
}

/** Every name of the host's loopback is one host. */
const keyHost = (host: string): string => (host === 'localhost' || host === '::1' ? '127.0.0.1' : host);

/** `target` is in its one spelling already. */
export function ruleKey(kind: Kind, target: string, platform: Platform): string {
  if (target.startsWith(PACK_PREFIX)) return PACK_KEY;
  if (isFileKind(kind)) {
    const isList = target.startsWith(LIST_PREFIX);
    return isList ? `l:${pathKey(target.slice(LIST_PREFIX.length), platform)}` : fileKey(target, platform);
  }
  if (kind === 'sign') return `s:${target}`;
  if (kind === 'publish') return `p:${target}`;
  if (kind === 'open-url') return `u:${urlPattern(target)}`;
  if (isSite(target) || target === PUBLIC_WEB) return `h:${target}`;
  const [, wildcard = '', name = '', port = 'web'] = HOST_AND_PORT.exec(target) ?? [];
  const host = normaliseHost(name) ?? name;
  return `h:${wildcard}${wildcard ? host : keyHost(host)}:${port}`;
}

/** The ports of the host's loopback that a rule's target names. */
export function loopbackPorts(target: string): number[] {
  const port = /^h:127\.0\.0\.1:(\d+|web)$/.exec(ruleKey('connect', target, 'linux'))?.[1];
  if (port === undefined) return [];
  return port === 'web' ? [80, 443] : [Number(port)];
}

/** The one `host:port` to try a host pattern with. */
export const sampleTarget = (pattern: string): string => (/:\d+$/.test(pattern) ? pattern : `${pattern}:443`);

/** One request that a rule is about, for trying the rule out. */
export function sampleRequest({ kind, target }: Pick<Request, 'kind' | 'target'>): Request {
  if (!isHostKind(kind)) return { kind, target: target.replace(/^list:/, '') };
  const pattern = target === PUBLIC_WEB ? '*.example' : isSite(target) ? target.slice(SITE_PREFIX.length) : target;
  return { kind, target: sampleTarget(pattern.replace(/^\*/, 'any').replace(/:\*$/, '')) };
}

function hostKeys(target: string): string[] {
  const { host: spelt, port } = splitTarget(target);
  const normal = normaliseHost(spelt);
  if (normal === null || !Number.isInteger(port)) return [];
  const host = keyHost(normal);
  const names = [host];
  // A rule that names an address is what lets the gateway dial the host itself, so no wildcard may match one.
  if (!isAddress(host)) {
    for (let dot = host.indexOf('.'); dot !== -1; dot = host.indexOf('.', dot + 1)) names.push(`*${host.slice(dot)}`);
  }
  const isWeb = port === 80 || port === 443;
  const ports = isWeb ? [port.toString(), 'web', '*'] : [port.toString(), '*'];
  const keys = names.flatMap((name) => ports.map((each) => `h:${name}:${each}`));
  if (!isWeb || names.length === 1) return keys;
  return [...keys, ...names.slice(0, -1).map((name) => `h:${SITE_PREFIX}${name.replace('*.', '')}`), `h:${PUBLIC_WEB}`];
}

/** The keys of the rules that would cover a request, narrowest first. None where its target is malformed. */
export function requestKeys({ kind, target, isFolder }: Request, platform: Platform): string[] {
  if (isHostKind(kind)) return hostKeys(target);
  if (kind === 'sign') return [`s:${target}`];
  if (kind === 'publish') return [`p:${target}`];
  if (kind === 'open-url') {
    const url = webUrl(target);
    if (url === null) return [];
    const page = url.origin + url.pathname;
    return [...new Set([page + url.search, page, url.origin])].map((text) => `u:${text}`);
  }
  if (!(platform === 'win32' ? /^([a-z]:[\\/]|[\\/]{2})/i : /^\//).test(target)) return [];
  const key = fileKey(target, platform);
  const keys = kind === 'read' && isFolder ? [`l${key.slice(1)}`, key] : [key];
  for (let end = key.lastIndexOf('/'); end > 0; end = key.lastIndexOf('/', end - 1)) keys.push(key.slice(0, end));
  return keys;
}

/** Whether a rule of this kind and target is about the request's target. Packs aside. */
export function covers(rule: { kind: Kind; target: string }, request: Request, platform: Platform): boolean {
  return requestKeys(request, platform).includes(ruleKey(rule.kind, rule.target, platform));
}
