import { join } from 'node:path';
import type { BrokerRole, Client } from '../contract/api.ts';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { Identity } from '../control/handshake.ts';
import { listen } from '../control/server.ts';
import { DamagedStore, setAside } from '../store/damage.ts';
import { tryLock, type Lock } from '../system/lock.ts';
import { Store } from '../store/store.ts';
import { createPlaces, type Places } from '../system/places.ts';
import type { OpenUrl } from './asking/browser.ts';
import { assemble } from './assemble.ts';
import { Sessions } from './sessions.ts';

export interface Broker {
  /** `env` stands in for a client's variables in calls that bring none. */
  openSession(env: Record<string, string>): Client;
  /** Resolves when a broker that was started on demand should be closed. It begins nothing new from then on. */
  readonly unwanted: Promise<void>;
  /** Stops every box. */
  close(): Promise<void>;
}

export interface BrokerOptions {
  role: BrokerRole;
  openUrl?: OpenUrl;
  /**
   * Whether a damaged store is set aside. The start that does so is the last to be refused, so it must be one whose
   * refusal a person sees: not a completion's, or that of a script that polls.
   */
  setsAside: boolean;
}

const openInBrowser: OpenUrl = async (url) => (await import('../system/open-url.ts')).openInBrowser(url);

function lockStateFolder(places: Places): Lock | null {
  createPlaces(places);
  try {
    return tryLock(join(places.state, 'control.lock'));
  } catch (error) {
    throw new VitrineError(
      'store',
      `Cannot write to ${places.state} (${messageOf(error)}). Check its permissions and the free space on its disk.`,
    );
  }
}

/** Makes this process the state folder's broker. Null where another process is, or is about to be, or has just been. */
export async function startBroker(places: Places, options: BrokerOptions, identity: Identity): Promise<Broker | null> {
  const { role, openUrl = openInBrowser, setsAside } = options;
  const lock = lockStateFolder(places);
  if (!lock) return null;
  const closing = new AsyncDisposableStack();
  try {
    const welcome = { ...identity, role, pid: process.pid };
    const store = closing.adopt(new Store(places.state), (opened) => opened.close());
    const { handlers, boxes } = await assemble({ role, places, store, openUrl, closing });
    const sessions = new Sessions({ welcome, handlers, boxes, store });
    closing.defer(() => sessions.close());
    closing.defer(() => boxes.close());
    // With the app or `vitrine serve` there, somebody can be asked from the first connection on.
    if (role !== 'on-demand') await sessions.open({}).call('prompts.attend', {});
    closing.defer(await listen(places, sessions));

    let closed: Promise<void> | undefined;
    return {
      openSession: (env) => sessions.open(env),
      unwanted: sessions.unwanted,
      close: () => (closed ??= closing.disposeAsync().finally(() => lock.release())),
    };
  } catch (error) {
    await closing.disposeAsync().catch(() => undefined);
    // A damaged store is moved while the lock still keeps other brokers from opening it.
    const reported = setsAside && error instanceof DamagedStore ? setAside(error) : error;
    lock.release();
    throw reported;
  }
}
