import type { Agent, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Grant } from '../../policy/decision.ts';
import { hostHeaderOf, parseAbsoluteUrl, type Destination } from '../destination.ts';
import { dial, dialProxy, startTls } from '../dial.ts';
import { MAX_PIPELINED } from '../limits.ts';
import type { Passage } from '../passage.ts';
import { asRefusal, Refusal, unreachable } from '../refusal.ts';
import { findRoute, type Route } from '../route.ts';
import type { Bindings } from '../secrets/bindings.ts';
import { withoutLoginPlaceholder, type Attempt, type LoginOffers } from '../secrets/saved-logins.ts';
import { BAD_URL } from '../wire/proxy-opening.ts';
import { agentOver, carry, exchangeServer, refuse, type Exchange } from './exchange.ts';
import { guard } from './guard.ts';
import { endToEnd, without, type Header } from './headers.ts';

interface Upstream {
  route: Route;
  secure: boolean;
  agent: Agent;
}

export interface Inspected {
  route: Route;
  secure: boolean;
  readOnly: boolean;
}

interface Client {
  passage: Passage;
  /** It came by a tunnel, so its destination is settled. Should the grant narrow, the passage is cut. */
  inspected: { readOnly: boolean } | null;
  upstream: Upstream | null;
  turn: Promise<void>;
  waiting: number;
  /** The decision on a proxy connection's first request, which was made before the inspector saw it. */
  opening: Grant | null;
  /** The inspector has met something that is not HTTP. */
  onOpaque(): void;
}

function upstreamFor(passage: Passage, route: Route, secure: boolean): Upstream {
  const open = async (): Promise<Duplex> => {
    // Company proxies commonly refuse a tunnel to port 80.
    const socket = await (route.proxy && !secure ? dialProxy(passage, route.proxy) : dial(passage, route));
    // Or the agent would keep a connection that the origin has left.
    socket.allowHalfOpen = false;
    return secure ? startTls(passage, socket, route.destination.host) : socket;
  };
  return { route, secure, agent: agentOver(open) };
}

/**
 * Decides and forwards one box's HTTP requests, one at a time on each connection. It never reads the box's own bytes:
 * each `channel` carries the requests as the inspector wrote them out again.
 */
export class Forwarder {
  readonly #bindings: Bindings;
  readonly #logins: LoginOffers;
  readonly #clients = new WeakMap<Duplex, Client>();
  readonly #server: Server;

  constructor(bindings: Bindings, logins: LoginOffers) {
    this.#logins = logins;
    this.#bindings = bindings;
    this.#server = exchangeServer(false, (exchange) => this.#queue(exchange)).on('connect', (_request, channel) => {
      const client = this.#clients.get(channel);
      if (!client || client.waiting > 0) channel.destroy();
      else client.onOpaque();
    });
  }

  /** Each request names its own destination. */
  serveProxied(passage: Passage, channel: Duplex, opening: Grant): void {
    this.#serve(channel, { passage, inspected: null, upstream: null, opening, onOpaque: () => passage.cut() });
  }

  serveInspected(
    passage: Passage,
    channel: Duplex,
    { route, secure, readOnly }: Inspected,
    onOpaque: () => void,
  ): void {
    const upstream = upstreamFor(passage, route, secure);
    this.#serve(channel, { passage, inspected: { readOnly }, upstream, opening: null, onOpaque });
  }

  #serve(channel: Duplex, client: Omit<Client, 'turn' | 'waiting'>): void {
    this.#clients.set(channel, { ...client, turn: Promise.resolve(), waiting: 0 });
    this.#server.emit('connection', channel);
    channel.resume();
  }

  #queue(exchange: Exchange): void {
    const client = this.#clients.get(exchange.request.socket);
    if (!client || ++client.waiting > MAX_PIPELINED) return void exchange.request.socket.destroy();
    client.turn = client.turn
      .then(() => (exchange.request.socket.destroyed ? undefined : this.#forward(client, exchange)))
      .catch((error: unknown) => refuse(exchange, asRefusal(error)))
      .catch(() => client.passage.cut())
      .finally(() => client.waiting--);
  }

  async #forward(client: Client, exchange: Exchange): Promise<void> {
    const { passage } = client;
    const url = exchange.request.url ?? '';
    passage.release('send');
    const { upstream, path, readOnly } =
      client.inspected && client.upstream
        ? {
            ...client.inspected,
            upstream: client.upstream,
            path: pathWithin(passage, client.upstream.route.destination, url),
          }
        : await decide(client, url);
    const { route, secure, agent } = upstream;
    const { destination, proxy } = route;

    const send = async (attempt: Attempt): Promise<void> => {
      const { bindings, withholds } = attempt;
      const checked =
        client.inspected || readOnly || bindings.length > 0
          ? await guard({ passage, destination, secure, readOnly, bindings }, exchange, path, attempt)
          : attempt;

      const host = hostHeaderOf(destination, secure);
      const headers: Header[] = [['Host', host], ...without(checked.headers, 'host')];
      const toProxy = proxy !== null && !secure;
      if (toProxy && proxy.authorization !== null) headers.push(['Proxy-Authorization', proxy.authorization]);
      const onward = { ...checked, agent, headers, withholds, path: toProxy ? `http://${host}${path}` : path };
      await carry(exchange, onward).catch((error: unknown) => {
        throw unreachable(destination.target, error);
      });
    };
    const bindings = this.#bindings.boundTo(destination.target);
    const received = endToEnd(exchange.request);
    await (secure && bindings.length === 0 && this.#logins.mayApply(passage, destination)
      ? this.#logins.forward({ passage, destination }, exchange, path, received, send)
      : send({ headers: withoutLoginPlaceholder(received), bindings }));
  }
}

interface Decided {
  upstream: Upstream;
  path: string;
  readOnly: boolean;
}

function pathWithin(passage: Passage, { target }: Destination, url: string): string {
  if (url.startsWith('/')) return url;
  const absolute = parseAbsoluteUrl(url);
  if (absolute?.destination.target === target) return absolute.path;
  throw passage.refuse({ kind: 'connect', target }, 'the request names another host than the one that was allowed');
}

async function decide(client: Client, url: string): Promise<Decided> {
  const parsed = parseAbsoluteUrl(url);
  if (!parsed) throw new Refusal(400, BAD_URL);
  const { destination, secure, path } = parsed;
  const { passage, upstream: last, opening } = client;
  client.opening = null;
  if (last && (last.route.destination.target !== destination.target || last.secure !== secure)) {
    last.agent.destroy();
    client.upstream = null;
    passage.release();
  }
  const { target } = destination;
  const grant = opening?.target === target ? opening : await passage.require({ kind: 'connect', target });
  client.upstream ??= upstreamFor(passage, await findRoute(passage, grant, destination, !secure), secure);
  return { upstream: client.upstream, path, readOnly: grant.readOnly };
}
