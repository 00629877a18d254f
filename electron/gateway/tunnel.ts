import type { Request } from '../contract/requests.ts';
import { isAddress, normaliseHost } from '../policy/host.ts';
import type { Destination } from './destination.ts';
import { dial } from './dial.ts';
import type { Forwarder, Inspected } from './http/forwarder.ts';
import type { Inspector } from './inspect/inspector.ts';
import { FIRST_BYTES_MS, HANDSHAKE_MS } from './limits.ts';
import type { Passage } from './passage.ts';
import { asRefusal, rawResponseOf, type Refusal } from './refusal.ts';
import { pour, relay, reset } from './relay.ts';
import { findRoute, type Route } from './route.ts';
import type { Bindings } from './secrets/bindings.ts';
import type { LoginOffers } from './secrets/saved-logins.ts';
import { parseClientHello, parseFirstBytes, TLS_ACCESS_DENIED, type FirstBytes } from './wire/first-bytes.ts';
import { readParsed } from './wire/read.ts';

/** How the client is told the outcome. A captured connection believes that it is connected already, and has none. */
export interface Handshake {
  accepted: Buffer;
  refused(refusal: Refusal): Buffer;
}

export interface TunnelParts {
  bindings: Bindings;
  logins: LoginOffers;
  inspector: Inspector;
  forwarder: Forwarder;
}

function mayBeHttps(first: FirstBytes | null): boolean {
  return (
    first?.protocol === 'tls' &&
    (first.offers.length === 0 || first.offers.some((offer) => offer.startsWith('http/1.')))
  );
}

/** A connection to one destination, from CONNECT, SOCKS or capture. */
export class Tunnel {
  readonly #parts: TunnelParts;
  readonly #passage: Passage;
  readonly #destination: Destination;
  /** Null once the client has been answered. */
  #handshake: Handshake | null;
  #first: FirstBytes | null | undefined;

  constructor(parts: TunnelParts, passage: Passage, destination: Destination, handshake: Handshake | null) {
    this.#parts = parts;
    this.#passage = passage;
    this.#destination = destination;
    this.#handshake = handshake;
  }

  async run(): Promise<void> {
    try {
      await this.#open();
    } catch (error) {
      await this.#explain(asRefusal(error));
    }
  }

  #request(kind: 'connect' | 'send'): Request {
    return { kind, target: this.#destination.target };
  }

  async #open(): Promise<void> {
    const passage = this.#passage;
    const grant = await passage.require(this.#request('connect'));
    const { target, port } = this.#destination;
    const bound = this.#parts.bindings.boundTo(target);
    const plain = port === 80 || bound.some(({ plainTargets }) => plainTargets.includes(target));
    const route = await findRoute(passage, grant, this.#destination, plain);

    const mayRelay =
      bound.length === 0 && (!grant.readOnly || passage.authority.peek(this.#request('send')).effect === 'allow');
    // Only inside TLS can it be seen that a server wants a login.
    const looksInside = !mayRelay || (!plain && this.#parts.logins.mayApply(passage, this.#destination));
    // A company proxy wants plain HTTP as requests, not through a tunnel.
    if (looksInside || (plain && route.proxy)) {
      this.#accept();
      // In HTTP the client is first, however long it takes to begin.
      const firstByteMs = bound.length > 0 ? Infinity : [80, 443].includes(port) ? HANDSHAKE_MS : FIRST_BYTES_MS;
      const first = await this.#readFirst(parseFirstBytes, firstByteMs);
      if (first === null && (passage.stream.readableEnded || passage.stream.destroyed))
        return void passage.stream.end();
      if (first?.protocol === 'http') return this.#inspect({ route, secure: false, readOnly: grant.readOnly });
      if (mayBeHttps(first) && looksInside) return this.#inspect({ route, secure: true, readOnly: grant.readOnly });
    }
    if (bound.length > 0) throw this.#refuseOpaque();
    if (grant.readOnly) await passage.require(this.#opaqueSend());
    await this.#relay(route);
  }

  #opaqueSend(): Request {
    return { ...this.#request('send'), detail: 'This is not HTTP/1, so Vitrine cannot tell reading from sending' };
  }

  #refuseOpaque(): Refusal {
    return this.#passage.refuse(
      this.#request('send'),
      'a host that is given a secret can be reached by HTTP/1 and WebSocket only',
    );
  }

  #accept(): void {
    if (this.#handshake) this.#passage.stream.write(this.#handshake.accepted);
    this.#handshake = null;
  }

  /** One address often serves many sites, and the name in the hello chooses among them. A granted address covers all. */
  async #readFirst(parse: typeof parseFirstBytes, firstByteMs: number): Promise<FirstBytes | null> {
    const { host } = this.#destination;
    this.#first = await readParsed(this.#passage.stream, parse, { firstByteMs }).catch((error: unknown) => {
      this.#first = null;
      throw this.#passage.refuse(this.#request('connect'), asRefusal(error).message);
    });
    const named = this.#first?.protocol === 'tls' ? this.#first.serverName : null;
    if (named === null || isAddress(host) || normaliseHost(named) === host) return this.#first;
    const reason = `the TLS server name is ${named.slice(0, 260)}, which is not the name that was allowed`;
    throw this.#passage.refuse(this.#request('connect'), reason);
  }

  async #relay(route: Route): Promise<void> {
    const { stream } = this.#passage;
    const origin = await dial(this.#passage, route, true);
    this.#accept();
    // The server's bytes flow at once, so a protocol in which it speaks first never waits for the check.
    pour(origin, stream);
    try {
      if (!this.#first) await this.#readFirst(parseClientHello, Infinity);
    } catch (error) {
      origin.unpipe();
      throw error;
    }
    pour(stream, origin);
  }

  async #inspect(inspected: Inspected): Promise<void> {
    const passage = this.#passage;
    const { inspector, forwarder, bindings } = this.#parts;
    const { raw, requests } = await inspector.open(inspected.secure ? this.#destination.host : null);
    // The handshake has been used up, so this connection is lost whatever the answer. The next one is relayed.
    const onOpaque = (): void => {
      const bound = bindings.boundTo(this.#destination.target).length > 0;
      const asked = bound ? Promise.resolve(this.#refuseOpaque()) : passage.require(this.#opaqueSend());
      void asked.catch(() => undefined).then(() => passage.cut());
    };
    forwarder.serveInspected(passage, passage.own(requests), inspected, onOpaque);
    pour(passage.stream, passage.own(raw));
    pour(raw, passage.stream, true);
  }

  /** In the client's own protocol, as far as that has a way to say it. */
  async #explain(refusal: Refusal): Promise<void> {
    const passage = this.#passage;
    const insideTls = refusal.unattended && this.#destination.port === 443;
    if (insideTls) this.#accept();
    if (this.#handshake) return passage.endWith(this.#handshake.refused(refusal));
    if (this.#first === undefined) {
      const firstByteMs = insideTls ? HANDSHAKE_MS : FIRST_BYTES_MS;
      this.#first = await readParsed(passage.stream, parseFirstBytes, { firstByteMs }).catch(() => null);
    }
    if (this.#first?.protocol === 'http') passage.endWith(rawResponseOf(refusal));
    else if (insideTls && mayBeHttps(this.#first)) await this.#answerInsideTls(refusal);
    else if (this.#first?.protocol === 'tls' && refusal.status === 403) passage.endWith(TLS_ACCESS_DENIED);
    else reset(passage.stream);
  }

  /** Nothing is looked up or dialled. Other denials fail the handshake, so that a script does not take them for a page. */
  async #answerInsideTls(refusal: Refusal): Promise<void> {
    const passage = this.#passage;
    const { raw, requests } = await this.#parts.inspector.open(this.#destination.host);
    const timer = setTimeout(() => passage.cut(), HANDSHAKE_MS).unref();
    raw.once('close', () => clearTimeout(timer));
    requests.once('data', () => requests.end(rawResponseOf(refusal)));
    passage.own(requests).resume();
    relay(passage.stream, passage.own(raw));
  }
}
