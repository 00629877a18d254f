import type { DialOwnServer } from '../backends/backend.ts';
import type { Places } from '../system/places.ts';
import type { SavedLogins } from './box-gateway.ts';
import { destinationOf, type Destination } from './destination.ts';
import { Forwarder } from './http/forwarder.ts';
import { Inspector } from './inspect/inspector.ts';
import { ownServerAt, parseHeadForServer } from './own-server.ts';
import type { Passage } from './passage.ts';
import { asRefusal, rawResponseOf, Refusal } from './refusal.ts';
import { relay } from './relay.ts';
import type { Bindings } from './secrets/bindings.ts';
import { LoginOffers } from './secrets/saved-logins.ts';
import { serveSigning, type Signers } from './signing.ts';
import type { Identity } from './trust/identity.ts';
import { Tunnel, type Handshake, type TunnelParts } from './tunnel.ts';
import { parseProxyOpening } from './wire/proxy-opening.ts';
import { readParsed } from './wire/read.ts';
import { parseSocksGreeting, parseSocksRequest, SOCKS, socksGreetingReply, socksReply } from './wire/socks.ts';

const CONNECT: Handshake = {
  accepted: Buffer.from('HTTP/1.1 200 Connection established\r\n\r\n'),
  refused: rawResponseOf,
};
const SOCKS5: Handshake = {
  accepted: socksReply(SOCKS.ok),
  refused: ({ status }) =>
    socksReply(status === 403 ? SOCKS.notAllowed : status === 502 ? SOCKS.unreachable : SOCKS.failure),
};

/** The ways into the gateway, for one box. This and all behind it is loaded when a box first connects. */
export class Entrances {
  readonly #parts: TunnelParts;

  constructor(places: Places, bindings: Bindings, ca: Identity, saved: SavedLogins[]) {
    const logins = new LoginOffers(saved);
    this.#parts = {
      bindings,
      logins,
      inspector: new Inspector(places, ca),
      forwarder: new Forwarder(bindings, logins),
    };
  }

  async proxied(passage: Passage, own?: DialOwnServer): Promise<void> {
    const opening = await readParsed(passage.stream, parseProxyOpening).catch(asRefusal);
    if (opening === null) return passage.cut();
    if (opening instanceof Refusal) return passage.endWith(rawResponseOf(opening));
    if (opening.kind === 'socks') return this.#socks(passage, own);
    if (opening.kind === 'connect') return this.#tunnel(passage, opening.destination, CONNECT, own);
    const server = own && (await ownServerAt(passage, opening.destination, own));
    if (server) {
      server.write((await readParsed(passage.stream, parseHeadForServer)) ?? '');
      return relay(passage.stream, server);
    }
    await this.#plainHttp(passage, opening.destination).catch((error: unknown) =>
      passage.endWith(rawResponseOf(asRefusal(error))),
    );
  }

  async captured(passage: Passage, { host, port }: { host: string; port: number }): Promise<void> {
    const destination = destinationOf(host, port);
    return destination ? this.#tunnel(passage, destination, null) : passage.cut();
  }

  signing(passage: Passage, signers: Signers): Promise<void> {
    return serveSigning(passage, signers);
  }

  close(): void {
    this.#parts.inspector.close();
  }

  /** The first request is decided by its first line, so that one which is held or denied costs no inspector. */
  async #plainHttp(passage: Passage, { target }: Destination): Promise<void> {
    const grant = await passage.require({ kind: 'connect', target });
    const { raw, requests } = await this.#parts.inspector.open(null);
    this.#parts.forwarder.serveProxied(passage, passage.own(requests), grant);
    relay(passage.stream, passage.own(raw));
  }

  async #socks(passage: Passage, own?: DialOwnServer): Promise<void> {
    if (!(await readParsed(passage.stream, parseSocksGreeting))) return passage.endWith(socksGreetingReply(false));
    passage.stream.write(socksGreetingReply(true));
    const asked = (await readParsed(passage.stream, parseSocksRequest)) ?? SOCKS.failure;
    return typeof asked === 'number' ? passage.endWith(socksReply(asked)) : this.#tunnel(passage, asked, SOCKS5, own);
  }

  async #tunnel(
    passage: Passage,
    destination: Destination,
    handshake: Handshake | null,
    own?: DialOwnServer,
  ): Promise<void> {
    const server = own && (await ownServerAt(passage, destination, own));
    if (!server) return new Tunnel(this.#parts, passage, destination, handshake).run();
    if (handshake) passage.stream.write(handshake.accepted);
    relay(passage.stream, server);
  }
}
