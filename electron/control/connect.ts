import type { Client } from '../contract/api.ts';
import { VitrineError } from '../contract/errors.ts';
import { findPlaces } from '../system/places.ts';
import { dialBroker } from './client.ts';
import { ownIdentity } from './handshake.ts';

/** A broker that has just been started can lose its place to the app, or to a newer one, before it is reached. */
const MOST_STARTS = 5;

/**
 * A session with the state folder's broker, which is started if there is none. The SDK's side of a session runs on
 * Node 20 too, so it uses nothing newer. `setsAside` lets a broker that this starts set a damaged store aside.
 */
export async function connectToBroker({ setsAside = false } = {}): Promise<Client> {
  const places = findPlaces();
  const hello = ownIdentity();
  for (let starts = 0; ; starts++) {
    const session = await dialBroker(places, hello);
    if (session) return session.client;
    if (starts === MOST_STARTS) throw new VitrineError('failed', 'The broker keeps leaving as soon as it has started.');
    await (await import('./start-broker.ts')).startBrokerProcess(places, setsAside);
  }
}

/** This process's variables, as a client passes them. The broker takes only the few that a box needs. */
export function clientEnvironment(): Record<string, string> {
  const usable = Object.entries(process.env).filter(
    (entry): entry is [string, string] => entry[1] !== undefined && /^[^=]+$/.test(entry[0]),
  );
  return Object.fromEntries(usable);
}
