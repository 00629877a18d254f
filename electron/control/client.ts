import { connect, type Socket } from 'node:net';
import { dirname } from 'node:path';
import type { Client, MethodName, Params, Result } from '../contract/api.ts';
import { errnoOf, messageOf, VitrineError } from '../contract/errors.ts';
import type { BrokerEvent } from '../contract/events.ts';
import { assertPrivate, socketAddress, type Places } from '../system/places.ts';
import { mismatch, type Hello, type Welcome } from './handshake.ts';
import { receive, send } from './wire.ts';

const GREETING_MS = 20_000;

const brokerGone = (): VitrineError => new VitrineError('failed', 'The broker has gone, and its boxes with it.');

/** The broker left in good order before it began this call, which may be made again with the next one. */
export class BrokerLeft extends VitrineError {
  constructor() {
    super('cancelled', 'The broker has made way for another. Try again.');
  }
}

export interface SocketClient extends Client {
  /** From now on the session keeps its process running only while it has a call under way or a listener. */
  unref(): void;
  /** Hangs up without waiting for the broker. Calls under way reject with `error`. */
  abandon(error: VitrineError): void;
}

export function clientOn(socket: Socket): SocketClient {
  const calls = new Map<number, { resolve(body: unknown): void; reject(error: Error): void }>();
  const listeners = new Set<(event: BrokerEvent) => void>();
  let nextId = 0;
  let isClosing = false;
  let isUnreferenced = false;
  let loss = brokerGone;
  const holdProcess = (): void => {
    if (isUnreferenced) socket[isClosing || calls.size + listeners.size > 0 ? 'ref' : 'unref']();
  };

  receive(socket, (message) => {
    if (message.type === 'close') {
      loss = () => new BrokerLeft();
      return;
    }
    if (message.type === 'event') {
      for (const listener of listeners) listener(message.body);
      return;
    }
    const call = calls.get(message.id);
    calls.delete(message.id);
    holdProcess();
    if (message.type === 'error') call?.reject(new VitrineError(message.body.code, message.body.message));
    else call?.resolve(message.body);
  });
  const closed = new Promise<void>((resolve) => {
    socket.once('close', () => {
      for (const call of calls.values()) call.reject(loss());
      resolve();
    });
  });

  return {
    closed,
    async call<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name>> {
      if (isClosing || !socket.writable) throw loss();
      const id = nextId++;
      send(socket, { type: 'call', id, method, body: params });
      return new Promise((resolve, reject) => {
        calls.set(id, { resolve, reject });
        holdProcess();
      });
    },
    onEvent(listener) {
      listeners.add(listener);
      holdProcess();
      return () => {
        listeners.delete(listener);
        holdProcess();
      };
    },
    unref() {
      isUnreferenced = true;
      holdProcess();
    },
    abandon(error) {
      loss = () => error;
      socket.destroy();
    },
    close() {
      // The broker hangs up once this session's boxes have ended. A named pipe cannot be half closed to ask for that.
      if (!isClosing) send(socket, { type: 'close', body: null });
      isClosing = true;
      holdProcess();
      return closed;
    },
  };
}

/** A connection on which nothing has been said yet. */
export async function dial(places: Places): Promise<SocketClient | null> {
  try {
    if (process.platform === 'win32') {
      const proven = await (await import('./guarded-pipe.ts')).dialGuarded(places, 'control');
      return proven && clientOn(proven);
    }
    assertPrivate(dirname(places.runtime));
    const socket = connect(socketAddress(places, 'control'));
    await new Promise((resolve, reject) => socket.once('connect', resolve).once('error', reject));
    return clientOn(socket);
  } catch (error) {
    if (error instanceof VitrineError) throw error;
    if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET'].includes(errnoOf(error) ?? '')) return null;
    throw new VitrineError('failed', `Cannot reach the broker (${messageOf(error)}).`);
  }
}

export interface Session {
  client: SocketClient;
  broker: Welcome;
}

/** A session with the state folder's broker. Null where there is none, or it has made way for this client's. */
export async function dialBroker(places: Places, hello: Hello): Promise<Session | null> {
  const client = await dial(places);
  if (!client) return null;
  let isAnswered = false;
  const giveUp = (): void => {
    const why = `The broker of ${places.state} does not answer. If you suspended it with Ctrl-Z, continue it with fg or bg.`;
    if (!isAnswered) client.abandon(new VitrineError('unavailable', why));
  };
  // If it was this process that was suspended, a timer runs before the waiting answer is read, and an immediate after it.
  const timer = setTimeout(() => setImmediate(giveUp), GREETING_MS);
  try {
    const broker = (await client.call('hello' as MethodName, hello as never)) as unknown as Welcome;
    if (broker.protocol === hello.protocol) return { client, broker };
    throw mismatch(broker, broker.protocol > hello.protocol);
  } catch (error) {
    const code = error instanceof VitrineError ? error.code : null;
    // The first release has no handshake, but can say who it is.
    const older = code === 'usage' ? await client.call('broker.info', {}) : null;
    await client.close();
    if (code === 'failed' || code === 'cancelled') return null;
    throw older ? mismatch(older, false) : error;
  } finally {
    isAnswered = true;
    clearTimeout(timer);
  }
}
