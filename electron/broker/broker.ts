import { join } from 'node:path';
import { Backends } from '../backends/registry.ts';
import type { BrokerRole, Client } from '../contract/api.ts';
import { VitrineError } from '../contract/errors.ts';
import type { StateEvent } from '../contract/events.ts';
import { dialBroker } from '../control/client.ts';
import { listen } from '../control/server.ts';
import { Gateway } from '../gateway/gateway.ts';
import { DamagedStore, setAside } from '../store/damage.ts';
import { tryLock, type Lock } from '../store/lock.ts';
import { Store } from '../store/store.ts';
import { createPlaces, findPlaces, type Places } from '../system/places.ts';
import { Workspaces } from '../workspace/workspaces.ts';
import { Boxes } from './boxes/boxes.ts';
import { allHandlers } from './handlers/index.ts';
import { startHousekeeping, tidy } from './housekeeping.ts';
import { Marks } from './asking/marks.ts';
import type { Caller, Parts, Platform } from './parts.ts';
import { Peers } from './peers.ts';
import { Rulebook } from '../rules/rulebook.ts';
import { Prompts } from './asking/prompts.ts';
import { openSession } from './session.ts';
import { toolRunner } from './launch/tool-box.ts';

export interface Broker {
  /** `env` stands in for a client's variables in calls that bring none. */
  openSession(env: Record<string, string>): Client;
  /** Stops every box. */
  close(): Promise<void>;
}

const NODE_PLATFORM: Platform = {
  openUrl: async (url) => (await import('../system/open-url.ts')).openInBrowser(url),
};

async function takeControl(places: Places): Promise<Lock> {
  const lock = tryLock(join(places.state, 'control.lock'));
  if (lock) return lock;
  const client = await dialBroker(places);
  const holder = await client?.call('broker.info', {}).finally(() => void client.close());
  const name = holder
    ? { app: 'The Vitrine app', serve: '`vitrine serve`', embedded: 'A broker' }[holder.role]
    : 'A broker';
  const pid = holder ? ` (process ${String(holder.pid)})` : '';
  throw new VitrineError('conflict', `${name}${pid} is already running for ${places.state}. Quit it first.`);
}

function assemble(base: Pick<Parts, 'role' | 'places' | 'platform' | 'store' | 'emit'>): Parts {
  const { places, store, emit } = base;
  const backends = new Backends(places);
  const runTool = toolRunner({ places, backends, store });
  const parts = {
    ...base,
    backends,
    runTool,
    rulebook: new Rulebook({ places, store, emit }),
    gateway: new Gateway({ places, emit }),
    workspaces: new Workspaces({ places, runTool, emit }),
    marks: new Marks(store),
  } as Parts;
  // These three use each other, though none does while it is being made.
  Object.assign(parts, { prompts: new Prompts(parts), boxes: new Boxes(parts), peers: new Peers(parts) });

  const policyChanged = (): void => {
    for (const box of parts.boxes.running) box.policyChanged();
    parts.prompts.reconsider();
  };
  parts.rulebook.onChange(policyChanged);
  parts.marks.onChange(policyChanged);
  store.log.onWritten = () => {
    emit({ type: 'changed', topic: 'log' });
  };
  return parts;
}

interface BrokerOptions {
  role: BrokerRole;
  platform?: Platform;
  /**
   * Whether a damaged store is set aside. The start that does so is the last to be refused, so it must be one whose
   * refusal a person sees: not a completion's, or that of a script that polls.
   */
  setsAside?: boolean;
}

export async function startBroker(options: BrokerOptions): Promise<Broker> {
  const { role, platform = NODE_PLATFORM, setsAside = role !== 'embedded' } = options;
  const places = findPlaces();
  createPlaces(places);
  const watchers = new Set<Caller>();
  const emit = (event: StateEvent): void => {
    for (const watcher of watchers) watcher.send(event);
  };

  const undo = new AsyncDisposableStack();
  try {
    if (role !== 'embedded') undo.adopt(await takeControl(places), (lock) => lock.release());
    const store = undo.adopt(new Store(places.state), (opened) => opened.close());
    const parts = assemble({ role, places, platform, store, emit });
    undo.defer(() => parts.rulebook.close());
    undo.defer(() => parts.backends.close());
    undo.defer(() => parts.gateway.close());
    await parts.peers.sweep();
    await parts.workspaces.recover();
    await tidy(parts).catch((error: unknown) => {
      if (error instanceof DamagedStore) throw error;
    });
    undo.defer(startHousekeeping(parts));

    const handlers = allHandlers(parts, watchers);
    const sessions = new Set<Client>();
    const open = (env: Record<string, string>): Client => {
      const session = openSession(parts, handlers, env);
      sessions.add(session);
      void session.closed.then(() => sessions.delete(session));
      return session;
    };
    undo.defer(async () => void (await Promise.all([...sessions].map((session) => session.close()))));
    undo.defer(() => parts.boxes.close());
    // Its own socket is how other brokers reach its boxes.
    for (const name of [store.owners.self, ...(role === 'embedded' ? [] : ['control'])]) {
      undo.defer(await listen(places, name, () => open({})));
    }

    let closing: Promise<void> | undefined;
    return { openSession: open, close: () => (closing ??= undo.disposeAsync()) };
  } catch (error) {
    await undo.disposeAsync().catch(() => undefined);
    throw setsAside && error instanceof DamagedStore ? setAside(error) : error;
  }
}
