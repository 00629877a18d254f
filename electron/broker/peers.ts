import type { Client, MethodName } from '../contract/api.ts';
import { dialBroker } from '../control/client.ts';
import { removeSocket } from '../control/server.ts';
import type { BoxRow } from '../store/boxes.ts';
import { REFUSED } from './boxes/live-box.ts';
import type { Parts } from './parts.ts';
import { removeBoxFolders } from './launch/prepare.ts';

/** Calls that only the broker that runs the box can serve. */
const FOR_THE_OWNER = /^(terminal\.|ports\.|boxes\.(signal|usage|holdings|panic)$|away\.set$)/;

/** The other brokers of this state folder: each `vitrine run` or SDK that found no broker running is one. */
export class Peers {
  readonly #parts: Parts;
  /** Their running boxes, as last announced. */
  #announced = new Map<string, string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  dial(owner: string): Promise<Client | null> {
    return dialBroker(this.#parts.places, owner);
  }

  /** The broker that must serve this call, where it is not this one. */
  ownerFor(method: MethodName, params: object): string | null {
    if (!FOR_THE_OWNER.test(method) || !('box' in params) || typeof params.box !== 'string') return null;
    const { box, owner } = this.#parts.boxes.row(params.box);
    return box.state === 'ended' || owner === this.#parts.store.owners.self ? null : owner;
  }

  /** Tells watching sessions how the others' boxes have changed. */
  announce(): void {
    const { store, emit } = this.#parts;
    const running = new Map(store.boxes.runningElsewhere().map(({ box }) => [box.id, JSON.stringify(box)]));
    for (const id of new Set([...running.keys(), ...this.#announced.keys()])) {
      if (running.get(id) === this.#announced.get(id)) continue;
      const row = store.boxes.find(id);
      emit(row ? { type: 'box', box: row.box } : { type: 'box-removed', box: id });
    }
    this.#announced = running;
  }

  /** Ends the records of boxes whose broker has died, and clears away what they left. Their drafts stay. */
  async sweep(): Promise<void> {
    const { store } = this.#parts;
    const byOwner = Map.groupBy(store.boxes.runningElsewhere(), (row) => row.owner);
    for (const [owner, rows] of byOwner) {
      if (store.owners.isAlive(owner)) continue;
      for (const row of rows) await this.#bury(row);
      store.owners.forget(owner);
      this.removeSocket(owner);
    }
  }

  removeSocket(owner: string): void {
    removeSocket(this.#parts.places, owner);
  }

  async #bury({ box: seen }: BoxRow): Promise<void> {
    const { store, places, backends, emit } = this.#parts;
    // Its broker may have ended it, and then itself, since the row was read.
    const row = store.boxes.find(seen.id);
    if (!row || row.box.state === 'ended') return;
    const box = {
      ...row.box,
      state: 'ended' as const,
      exitCode: REFUSED,
      reason: 'lost' as const,
      detail: 'Its broker died, and the box with it.',
      ended: new Date().toISOString(),
      ports: [],
    };
    await Promise.allSettled([
      removeBoxFolders(places, box.id),
      backends.get(box.backend).then((backend) => backend.sweep?.(box.id)),
    ]);
    store.boxes.update(box, row.trifecta);
    emit({ type: 'box', box });
  }
}
