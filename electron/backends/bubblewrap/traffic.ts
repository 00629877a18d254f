import type { Socket } from 'node:net';
import { messageOf } from '../../contract/errors.ts';
import type { BoxHost } from '../backend.ts';
import { openFileLimit } from './machine.ts';
import type { Helper } from './helper.ts';
import { CAPTURE_PORT, HOST_NAME, PROXY_PORT } from '../linux/inside.ts';
import { decodeText, socketOf, type Handle, type Report } from './launcher.ts';

/** Past this, new connections wait in the box's own accept queue. The broker's descriptors are shared by all boxes. */
const MOST_CONNECTIONS = Math.min(2048, Math.floor(openFileLimit() / 6));
/** How many may be on their way at once, ahead of another box's reports. */
export const CONNECTION_WINDOW = 32;
/** MAX_HOST_PORTS in native-helpers/box/network.h. */
const MOST_HOST_PORTS = 128;
const MOST_URL_BYTES = 16 * 1024;
const HOST_LOOPBACK = '127.0.0.1';

/** Hands one box's connections to the broker. */
export class Traffic {
  readonly #helper: Helper;
  readonly #host: BoxHost;
  readonly #signing: boolean;
  readonly #dial: (port: number) => Promise<Socket>;
  #open = 0;
  #owed = 0;
  #warned = false;
  #hostPorts = '';
  #hostListeners: number[] = [];

  constructor(helper: Helper, host: BoxHost, signing: boolean, dial: (port: number) => Promise<Socket>) {
    this.#helper = helper;
    this.#host = host;
    this.#signing = signing;
    this.#dial = dial;
  }

  accept({ event, text, number: port, via: rawVia }: Report, handle: Handle): void {
    const stream = socketOf(handle, { allowHalfOpen: true });
    const via = decodeText(rawVia) || undefined;
    this.#count(stream);
    if (event === 'proxied') this.#host.proxied(stream, via);
    else if (event === 'captured')
      this.#host.captured(stream, { host: text === HOST_NAME ? HOST_LOOPBACK : text, port }, via);
    else if (event === 'host-port') void this.#toLoopback(stream, port, via);
    else if (event === 'open-url') this.#openUrl(stream, via);
    else if (event === 'signing' && this.#signing) this.#host.signing(stream);
    else stream.destroy();
  }

  /** The ports of the host's loopback that have a server now. */
  noteHostListeners(ports: number[]): void {
    const next = [...new Set(ports)]
      .filter((port) => port !== PROXY_PORT && port !== CAPTURE_PORT)
      .sort((a, b) => a - b);
    if (next.join() === this.#hostListeners.join()) return;
    this.#hostListeners = next;
    this.updateHostPorts();
  }

  /**
   * A port is captured if it is granted, or if the host has a server there that could be asked for. Any other port of
   * localhost is refused at once, as programs expect.
   */
  updateHostPorts(): void {
    const effectOn = (port: number): string =>
      this.#host.authority.peek({ kind: 'connect', target: `${HOST_LOOPBACK}:${port}` }).effect;
    const granted = this.#host.hostLoopbackPorts().filter((port) => effectOn(port) === 'allow');
    const served = this.#hostListeners.filter((port) => effectOn(port) !== 'deny');
    const ports = [...new Set([...granted, ...served])].slice(0, MOST_HOST_PORTS);
    if (ports.join() === this.#hostPorts) return;
    this.#hostPorts = ports.join();
    this.#helper.send(['host-ports', ...ports]);
  }

  #count(stream: Socket): void {
    this.#open++;
    this.#owed++;
    stream.once('close', () => {
      this.#open--;
      this.#giveCredit();
    });
    this.#giveCredit();
  }

  #giveCredit(): void {
    if (this.#owed < CONNECTION_WINDOW / 2) return;
    if (this.#open + CONNECTION_WINDOW <= MOST_CONNECTIONS) {
      const credit = this.#owed;
      this.#owed = 0;
      // Not at once: Node reads a channel for as long as it has messages, and a flood would keep it there.
      setImmediate(() => this.#helper.send(['credit', credit]));
    } else if (!this.#warned) {
      this.#warned = true;
      this.#host.notice(
        `The box has reached its limit of ${MOST_CONNECTIONS} connections. New ones wait until others close.`,
      );
    }
  }

  /** The box's own server on that port comes first. */
  async #toLoopback(stream: Socket, port: number, via?: string): Promise<void> {
    const inside = await this.#dial(port).catch(() => null);
    if (stream.destroyed) {
      inside?.destroy();
    } else if (inside) {
      stream.on('close', () => inside.destroySoon()).pipe(inside);
      inside.on('close', () => stream.destroySoon()).pipe(stream);
    } else {
      this.#host.captured(stream, { host: HOST_LOOPBACK, port }, via);
    }
  }

  #openUrl(stream: Socket, via?: string): void {
    let url = Buffer.alloc(0);
    stream.on('data', (chunk: Buffer) => {
      url = Buffer.concat([url, chunk]);
      if (url.length > MOST_URL_BYTES) stream.pause().end('The address is longer than 16 KiB.', () => stream.destroy());
    });
    stream.on('end', () => {
      if (stream.writableEnded) return;
      void this.#host
        .openUrl(url.toString(), via)
        .catch(messageOf)
        .then((refusal) => stream.end(refusal ?? 'opened'));
    });
  }
}
