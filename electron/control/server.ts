import { existsSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import type { Client, MethodName } from '../contract/api.ts';
import { toWireError } from '../contract/errors.ts';
import { createPlaces, socketAddress, type Places } from '../system/places.ts';
import { mismatch, PROTOCOL, type Hello, type Welcome } from './handshake.ts';
import { receive, send } from './wire.ts';

/** A client that has stopped reading is dropped before its events fill the broker's memory. */
const MOST_UNSENT_BYTES = 256 * 1024 * 1024;
const LOOK_MS = 1000;

/** What a socket needs of its broker. */
export interface Reception {
  welcome: Welcome;
  /** Null where the broker is leaving, perhaps to make way for this very client. */
  admit(hello: Hello): Client | null;
  /** Whether the broker is leaving with nothing under way. */
  readonly isLeaving: boolean;
}

function forwardEvents(socket: Socket, session: Client): void {
  session.onEvent((event) => {
    try {
      if (socket.writableLength > MOST_UNSENT_BYTES) socket.destroy();
      else send(socket, { type: 'event', body: event });
    } catch {
      // An event that no frame can hold ends its session, not the broker.
      socket.destroy();
    }
  });
}

export function serve(socket: Socket, reception: Reception): void {
  const { welcome } = reception;
  let session: Client | null = null;
  const hangUp = (): void => {
    if (reception.isLeaving) send(socket, { type: 'close', body: null });
    socket.destroySoon();
  };
  const end = (): void => void (session ? session.close() : hangUp());

  function greet(id: number, hello: Hello): void {
    const admitted = reception.admit(hello);
    if (!admitted) return hangUp();
    send(socket, { type: 'result', id, body: welcome });
    session = admitted;
    forwardEvents(socket, session);
    void session.closed.then(hangUp);
    if (hello.protocol !== PROTOCOL) end();
  }

  receive(socket, (message) => {
    if (message.type === 'close') return end();
    if (message.type !== 'call') throw new Error('a client may only call');
    const { id, method, body } = message;
    if (reception.isLeaving) return hangUp();
    if (!session && method === 'hello') return greet(id, body as Hello);
    // The session checks both the name and the parameters. A client of the first release calls without a greeting.
    (session?.call(method as MethodName, body as never) ?? Promise.reject(mismatch(welcome, true)))
      .then((result) => {
        send(socket, { type: 'result', id, body: result });
      })
      .catch((error: unknown) => {
        send(socket, { type: 'error', id, body: toWireError(error) });
      });
  });
  socket.once('end', end).once('close', end);
}

/**
 * Gives each connection a session, and returns the function that stops listening. The caller holds the state folder's
 * lock, so a socket that is already there is a dead broker's.
 */
export async function listen(places: Places, reception: Reception): Promise<() => void> {
  const accept = (socket: Socket): void => serve(socket, reception);
  if (process.platform === 'win32') return (await import('./guarded-pipe.ts')).listenGuarded(places, 'control', accept);
  const address = socketAddress(places, 'control');
  rmSync(address, { force: true });
  let server: Server | undefined;
  const open = (): Promise<void> =>
    new Promise((resolve, reject) => {
      // Closing removes whatever is at the address, so it comes first. Connections that are open stay so.
      server?.close();
      server = createServer({ allowHalfOpen: true }, accept).on('error', reject).listen(address, resolve);
    });
  await open();
  // Cleaning /tmp must not leave boxes running that no command can reach, not even `vitrine panic`.
  const mend = async (): Promise<void> => {
    if (existsSync(address) || !existsSync(places.state)) return;
    createPlaces(places);
    await open();
  };
  const timer = setInterval(() => void mend().catch(() => undefined), LOOK_MS).unref();
  return () => {
    clearInterval(timer);
    server?.close();
  };
}
