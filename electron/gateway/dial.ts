import { connect, isIP, Socket, type LookupFunction } from 'node:net';
import type { CompanyProxy } from './company-proxy.ts';
import { OriginSocket } from './http/origin-socket.ts';
import { DIAL_MS } from './limits.ts';
import type { Passage } from './passage.ts';
import { Refusal, unreachable } from './refusal.ts';
import { readStraightInto } from './relay.ts';
import type { Route } from './route.ts';
import type { Parsed } from './wire/parsed.ts';
import { headLength } from './wire/proxy-opening.ts';
import { readParsed } from './wire/read.ts';

function ready<Stream extends Socket>(socket: Stream, event: 'connect' | 'secureConnect'): Promise<Stream> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => socket.destroy(new Error('it did not answer in time')), DIAL_MS);
    const failed = (): void => {
      clearTimeout(timer);
      reject(socket.errored ?? new Error('the connection ended'));
    };
    socket.once('close', failed).once(event, () => {
      clearTimeout(timer);
      resolve(socket.off('close', failed));
    });
  });
}

/** Verifies the certificate for `host`, whatever `NODE_TLS_REJECT_UNAUTHORIZED` says. */
export async function startTls(passage: Passage, socket: Socket, host: string): Promise<Socket> {
  const tls = await import('node:tls');
  const secureContext = await passage.uplink.secureContext();
  const servername = isIP(host) ? undefined : host;
  const options = { socket, host, servername, secureContext, rejectUnauthorized: true, ALPNProtocols: ['http/1.1'] };
  return ready(passage.own(tls.connect(options)), 'secureConnect');
}

export async function dialProxy(passage: Passage, { host, port, secure }: CompanyProxy): Promise<Socket> {
  try {
    const socket = await ready(passage.own(connect({ host, port, allowHalfOpen: true, noDelay: true })), 'connect');
    return secure ? await startTls(passage, socket, host) : socket;
  } catch (error) {
    throw unreachable('this through the company proxy', error);
  }
}

function parseStatus(bytes: Buffer): Parsed<string> {
  const consumed = headLength(bytes);
  return consumed === null
    ? null
    : { value: /^HTTP\/1\.\d (\d{3})/.exec(bytes.toString('latin1', 0, 12))?.[1] ?? '', consumed };
}

async function throughProxy(passage: Passage, proxy: CompanyProxy, target: string): Promise<Socket> {
  const socket = await dialProxy(passage, proxy);
  const authorization = proxy.authorization === null ? '' : `Proxy-Authorization: ${proxy.authorization}\r\n`;
  socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n${authorization}\r\n`);
  const status = await readParsed(socket, parseStatus, { firstByteMs: DIAL_MS });
  if (status?.startsWith('2')) return socket;
  socket.destroy();
  const hint = status === '407' ? ' It wants a user name and password in the proxy’s URL.' : '';
  throw new Refusal(502, `Vitrine allowed ${target} but the company proxy answered ${status || 'nothing'}.${hint}`);
}

/** A byte stream to the destination. With `relayed`, it starts paused and is only good for pouring into the box. */
export async function dial(
  passage: Passage,
  { destination, addresses, proxy }: Route,
  relayed = false,
): Promise<Socket> {
  if (proxy) return throughProxy(passage, proxy, destination.target);
  // Node races the families and falls back from one address to the next, but only ever sees the vetted ones.
  const lookup: LookupFunction = (_name, _options, done) => {
    process.nextTick(
      done,
      null,
      addresses.map((address) => ({ address, family: isIP(address) })),
    );
  };
  const where =
    addresses.length === 1 ? { host: addresses[0] } : { host: destination.host, lookup, autoSelectFamily: true };
  try {
    const { stream } = passage;
    const straight = relayed && stream instanceof Socket;
    const options = {
      ...where,
      ...(straight && { onread: readStraightInto(stream, () => socket) }),
      port: destination.port,
      allowHalfOpen: true,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: 60_000,
    };
    const socket: Socket = relayed ? connect(options) : new OriginSocket(options).connect(options);
    if (relayed) socket.pause();
    return await ready(passage.own(socket), 'connect');
  } catch (error) {
    throw unreachable(destination.target, error);
  }
}
