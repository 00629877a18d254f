import { resolve } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { findPlaces } from '../system/places.ts';
import { dialBroker, type SocketClient } from './client.ts';
import { ownIdentity, substitution } from './handshake.ts';

/** A broker that has just been started can lose its place to the app, or to a newer one, before it is reached. */
const MOST_STARTS = 5;

interface Options {
  /** Lets a broker that this starts set a damaged store aside. */
  setsAside?: boolean;
  /** For a client that starts boxes: hears what they will get of the broker's in place of its own. */
  warn?: (text: string) => void;
}

/**
 * A session with the state folder's broker, which is started if there is none. The SDK's side of a session runs on
 * Node 20 too, so it uses nothing newer.
 */
export async function connectToBroker({ setsAside = false, warn }: Options = {}): Promise<SocketClient> {
  const places = findPlaces();
  const identity = ownIdentity();
  for (let starts = 0; ; starts++) {
    const session = await dialBroker(places, { ...identity, settles: starts > 0 });
    const warning = session && substitution(identity, session.broker);
    if (warning) warn?.(warning);
    if (session) return session.client;
    if (starts === MOST_STARTS) throw new VitrineError('failed', 'The broker keeps leaving as soon as it has started.');
    await (await import('./start-broker.ts')).startBrokerProcess(places, setsAside);
  }
}

/** The broker reads these files, and works in another folder. */
const NAMES_A_FILE = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(REQUESTS|CURL)_CA_BUNDLE)$/;

/** This process's variables, as a client passes them. The broker takes only the few that a box needs. */
export function clientEnvironment(): Record<string, string> {
  const usable = Object.entries(process.env).filter(
    (entry): entry is [string, string] => entry[1] !== undefined && /^[^=]+$/.test(entry[0]),
  );
  return Object.fromEntries(
    usable.map(([name, value]) => [name, value && NAMES_A_FILE.test(name) ? resolve(value) : value]),
  );
}
