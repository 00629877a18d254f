// The proxy that the person's variables name. A box never learns its address or its password.
import ipaddr from 'ipaddr.js';
import type { Destination } from './destination.ts';
import { Refusal } from './refusal.ts';

type Env = Record<string, string | undefined>;

export interface CompanyProxy {
  host: string;
  port: number;
  secure: boolean;
  authorization: string | null;
}

function setting(env: Env, name: string): string | undefined {
  return env[name.toLowerCase()] || env[name] || undefined;
}

function matchesEntry(entry: string, { host, port }: Destination): boolean {
  if (entry === '*') return true;
  if (ipaddr.isValidCIDR(entry)) {
    const [base, bits] = ipaddr.parseCIDR(entry);
    const address = ipaddr.isValid(host) ? ipaddr.parse(host) : null;
    return address?.kind() === base.kind() && address.match(base, bits);
  }
  const [, name = entry, only] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
  if (only !== undefined && Number(only) !== port) return false;
  const domain = name.replace(/^\*?\.|\.$/g, '');
  return host === domain || (!ipaddr.isValid(host) && host.endsWith(`.${domain}`));
}

/** `NO_PROXY` as curl reads it: names with their subdomains, addresses, ranges, an optional port, or `*`. */
export function bypassesProxy(list: string, destination: Destination): boolean {
  return (list.toLowerCase().match(/[^\s,]+/g) ?? []).some((entry) => matchesEntry(entry, destination));
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A proxy that cannot be used refuses: going round it could break the company's rules. */
export function companyProxyFor(env: Env, destination: Destination, plainHttp: boolean): CompanyProxy | null {
  const name = [plainHttp ? 'HTTP_PROXY' : 'HTTPS_PROXY', 'ALL_PROXY'].find((each) => setting(env, each));
  if (name === undefined || bypassesProxy(setting(env, 'NO_PROXY') ?? '', destination)) return null;
  const text = setting(env, name) ?? '';
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new Refusal(502, `Vitrine cannot use the proxy in ${name}: it must be an http:// or https:// URL.`);
  }
  const secure = url.protocol === 'https:';
  const credentials = Buffer.from(`${decoded(url.username)}:${decoded(url.password)}`).toString('base64');
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (secure ? 443 : 80),
    secure,
    authorization: url.username || url.password ? `Basic ${credentials}` : null,
  };
}
