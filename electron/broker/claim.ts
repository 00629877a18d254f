import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { VitrineError } from '../contract/errors.ts';
import { dialBroker, type Session } from '../control/client.ts';
import type { Hello } from '../control/handshake.ts';
import { keepOwnBuild } from '../system/installation.ts';
import type { Places } from '../system/places.ts';
import { startBroker, type Broker, type BrokerOptions } from './broker.ts';

/** A broker holds the lock without listening while it starts, which may include finishing an apply, and while it leaves. */
const PATIENCE_MS = 60_000;

/** Becomes the state folder's broker, or else reaches the one that is. */
export async function claim(
  places: Places,
  options: BrokerOptions,
  hello: Hello,
): Promise<{ own: Broker } | { other: Session }> {
  // Now, because the app may join another broker, be upgraded, and only then take that one's place.
  keepOwnBuild(join(places.state, 'running-build', options.role), options.role === 'app');
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline;) {
    const own = await startBroker(places, options, hello);
    if (own) return { own };
    const other = await dialBroker(places, hello);
    if (other) return { other };
    // Two that reach for the lock in the same instant can both miss it.
    await delay(5 + Math.random() * 20);
  }
  throw new VitrineError(
    'conflict',
    `Another Vitrine has locked ${places.state}, and does not answer in ${places.runtime}. Quit it first. ` +
      'A service that has a /tmp of its own needs a VITRINE_HOME of its own.',
  );
}
