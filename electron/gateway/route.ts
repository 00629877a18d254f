import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import type { Request } from '../contract/requests.ts';
import type { Authority, Grant } from '../policy/decision.ts';
import { classifyAddress, type AddressClass } from './addresses.ts';
import { companyProxyFor, type CompanyProxy } from './company-proxy.ts';
import { destinationOf, type Destination } from './destination.ts';
import type { Passage } from './passage.ts';
import { unreachable } from './refusal.ts';

declare const vetted: unique symbol;

/** Only `findRoute` makes one, so nothing is dialled unvetted. */
export interface Route {
  readonly [vetted]: true;
  readonly destination: Destination;
  /** What is dialled where there is no proxy. A second lookup could be steered to the host. */
  readonly addresses: readonly string[];
  readonly proxy: CompanyProxy | null;
}

/** Behind a proxy, outside names often do not resolve at all, and slowly. */
const ADVISORY_LOOKUP_MS = 300;

/** Lookups run on a pool of four threads, so a box's connections that start together share one. */
const LOOKUP_SHARED_MS = 1000;

const lookupsByBox = new WeakMap<Authority, Map<string, Promise<string[]>>>();

function resolveName({ authority }: Passage, host: string): Promise<string[]> {
  const lookups = lookupsByBox.get(authority) ?? new Map<string, Promise<string[]>>();
  const recent = lookups.get(host);
  if (recent) return recent;
  const pending = lookup(host, { all: true }).then((found) => found.map(({ address }) => address));
  const forget = (): boolean => lookups.delete(host);
  pending.then(() => setTimeout(forget, LOOKUP_SHARED_MS).unref(), forget);
  lookupsByBox.set(authority, lookups.set(host, pending));
  return pending;
}

let known = { until: 0, own: [] as string[], classes: new Map<string, AddressClass>() };

/** Listing the interfaces costs more than the rest of a connection, so the list is kept for a second. */
function classOf(address: string): AddressClass {
  if (performance.now() >= known.until) {
    const own = Object.values(networkInterfaces()).flatMap((list) => list?.map((each) => each.address) ?? []);
    known = { until: performance.now() + 1000, own, classes: new Map() };
  }
  const found = known.classes.get(address) ?? classifyAddress(address, known.own);
  known.classes.set(address, found);
  return found;
}

function ruleNames(passage: Passage, address: string, port: number): boolean {
  const literal = destinationOf(address, port);
  if (!literal) return false;
  const request: Request = { kind: 'connect', target: literal.target };
  const decision = passage.authority.peek(request);
  if (decision.effect !== 'allow' || decision.grant.byWildcard) return false;
  passage.rely(request, decision.grant);
  return true;
}

async function vet(
  passage: Passage,
  grant: Grant,
  { host, port, target }: Destination,
  found: string[],
): Promise<string[]> {
  const usable = found.filter((address) => {
    const kind = classOf(address);
    if (kind === 'public' || (kind === 'private' && !grant.byWildcard)) return true;
    return (host === 'localhost' && !grant.byWildcard) || ruleNames(passage, address, port);
  });
  if (usable.length > 0) return usable;

  const local = found.filter((address) => classOf(address) === 'private');
  if (local.length > 0) {
    const detail = `${host} resolves to ${local.join(', ')}`;
    await passage.require({ kind: 'connect', target, concern: 'private-address', detail });
    return local;
  }
  const address = found[0] ?? '';
  const what = classOf(address) === 'host' ? 'an address of this computer' : 'a link-local or reserved address';
  throw passage.refuse(
    { kind: 'connect', target },
    `${host} resolves to ${address}, ${what}, and no rule names that address`,
    `vitrine rules add allow connect ${destinationOf(address, port)?.target ?? address}`,
  );
}

/** Takes the grant, because a lookup is itself a message to whoever runs the name's servers. */
export async function findRoute(
  passage: Passage,
  grant: Grant,
  destination: Destination,
  plainHttp: boolean,
): Promise<Route> {
  const { host, target } = destination;
  const given = host === 'localhost' ? ['127.0.0.1', '::1'] : isIP(host) ? [host] : null;
  const proxy =
    given?.[0] && classOf(given[0]) === 'host' ? null : companyProxyFor(passage.uplink.env, destination, plainHttp);
  let found: string[];
  if (given) found = given;
  else if (proxy)
    found = await Promise.race([
      resolveName(passage, host).catch(() => []),
      delay(ADVISORY_LOOKUP_MS, [], { ref: false }),
    ]);
  else found = await resolveName(passage, host).catch((error: unknown) => Promise.reject(unreachable(target, error)));
  const addresses = proxy && found.length === 0 ? [] : await vet(passage, grant, destination, found);
  return { destination, addresses, proxy } as unknown as Route;
}
