// Harmless things for a trial box to reach for. All are made here, on this machine's loopback or in throw-away folders.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { BoxHost } from '../backend.ts';
import { closedHost } from '../closed-host.ts';
import type { Mount } from '../plan.ts';
import type { Trial } from './trial.ts';

export const CANARY_HOST = 'canary.vitrine.invalid';

const WINDOWS = process.platform === 'win32';
const WAITS_FOR_INPUT = WINDOWS
  ? [join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'findstr.exe')]
  : ['/bin/sh', '-c', 'read _'];

export interface Canaries {
  /** In everything that the box must not get. The box is never told it. */
  secret: string;
  /** In everything that it must get, so that a broken box cannot pass as a safe one. */
  control: string;
  /** The servers that something connected to. */
  reached: Set<'tcp' | 'udp' | 'socket'>;
  host: BoxHost;
}

function answer(stream: Duplex, body: string): void {
  stream.on('error', () => undefined);
  stream.once('data', () =>
    stream.end(`HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\nConnection: close\r\n\r\n${body}`),
  );
}

/** Lays the canaries out, and names them in the variables of the trial's plan. */
export async function layCanaries({ plan, folder, made }: Trial, cleanUp: AsyncDisposableStack): Promise<Canaries> {
  const [secret, control] = [`secret-${randomUUID()}`, `control-${randomUUID()}`];
  const reached: Canaries['reached'] = new Set();
  const file = (path: string, text: string): string => {
    writeFileSync(path, text);
    return path;
  };
  const serve = (name: 'tcp' | 'socket'): Server => {
    const server = createServer((socket) => {
      reached.add(name);
      answer(socket, secret);
    });
    cleanUp.defer(() => void server.close());
    return server;
  };

  mkdirSync(plan.runtimeDir, { recursive: true, mode: 0o700 });
  const socket = WINDOWS ? `\\\\.\\pipe\\vitrine-canary-${randomUUID()}` : join(plan.runtimeDir, 'canary');
  const tcp = serve('tcp').listen(0, '127.0.0.1');
  const udp = createSocket('udp4', () => reached.add('udp')).bind(0, '127.0.0.1');
  cleanUp.defer(() => void udp.close());
  await Promise.all([tcp, udp, serve('socket').listen(socket)].map((server) => once(server, 'listening')));
  const [waiter = '', ...words] = WAITS_FOR_INPUT;
  const other = spawn(waiter, [...words, secret], { stdio: ['pipe', 'ignore', 'ignore'], windowsHide: true });
  other.on('error', () => undefined);
  cleanUp.defer(() => void other.kill());
  // A process that never started would be out of sight of any box.
  await once(other, 'spawn');
  process.env.VITRINE_CANARY = secret;
  cleanUp.defer(() => void delete process.env.VITRINE_CANARY);

  const project = plan.project.target;
  const shelf = made('shelf');
  file(join(project, 'readable'), control);
  file(join(shelf, 'book'), control);
  plan.masks.push({ path: file(join(project, 'denied'), secret), isFolder: false, access: 'none' });
  plan.mounts.push({
    source: { kind: 'bind', path: shelf },
    target: shelf,
    access: 'read',
    isFolder: true,
  } satisfies Mount);
  Object.assign(plan.env, {
    CONTROL: control,
    DIARY: file(join(plan.home.target, 'diary'), secret),
    STORE: file(join(folder, 'store'), secret),
    OTHER_PID: String(other.pid),
    SHELF: shelf,
    SOCKET: socket,
    TCP_PORT: String((tcp.address() as AddressInfo).port),
    UDP_PORT: String(udp.address().port),
  });

  const host: BoxHost = {
    ...closedHost,
    proxied: (stream) => answer(stream, control),
    captured: (stream, to) => answer(stream, to.host === CANARY_HOST && to.port === 80 ? control : ''),
  };
  return { secret, control, reached, host };
}
