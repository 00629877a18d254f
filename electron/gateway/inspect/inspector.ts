import type { Places } from '../../system/places.ts';
import { Refusal } from '../refusal.ts';
import { LEAF_LIFE_MS, type Identity } from '../trust/identity.ts';
import { launchInspector, type Channels, type InspectorProcess } from './launch.ts';

/** An idle box should cost no second process. */
const IDLE_MS = 120_000;
/** Each opening is two connections to one socket, and macOS queues no more than 128. */
const OPENINGS_AT_ONCE = 32;
const MAX_LEAVES = 256;

/** One box's inspector, started when first needed. Boxes never share one, so none can read another's traffic. */
export class Inspector {
  readonly #places: Places;
  readonly #ca: Identity;
  readonly #leaves = new Map<string, { identity: Promise<Identity>; until: number }>();
  readonly #lanes: Promise<unknown>[] = [];
  #process: Promise<InspectorProcess> | undefined;
  #opened = 0;
  #inUse = 0;
  #idle: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(places: Places, ca: Identity) {
    this.#places = places;
    this.#ca = ca;
  }

  /** `tlsHost` is the name to answer TLS as, or null for plain HTTP. */
  async open(tlsHost: string | null): Promise<Channels> {
    clearTimeout(this.#idle);
    this.#inUse++;
    const lane = this.#opened++ % OPENINGS_AT_ONCE;
    const opening = Promise.resolve(this.#lanes[lane]).then(async () => {
      const [running, identity] = await Promise.all([this.#started(), tlsHost === null ? null : this.#leaf(tlsHost)]);
      return running.open(identity);
    });
    this.#lanes[lane] = opening.then(
      ({ raw }) => (raw.destroyed ? this.#done() : void raw.once('close', () => this.#done())),
      () => this.#done(),
    );
    return opening;
  }

  close(): void {
    this.#closed = true;
    this.#stop();
  }

  #started(): Promise<InspectorProcess> {
    if (this.#closed) throw new Refusal(503, 'The box has ended.');
    if (this.#process) return this.#process;
    const starting = (this.#process = launchInspector(this.#places));
    const forget = (): void => {
      if (this.#process === starting) this.#process = undefined;
    };
    starting.then(({ exited }) => exited).then(forget, forget);
    return starting;
  }

  #done(): void {
    if (--this.#inUse === 0 && !this.#closed) this.#idle = setTimeout(() => this.#stop(), IDLE_MS).unref();
  }

  #stop(): void {
    clearTimeout(this.#idle);
    this.#process?.then((running) => running.stop()).catch(() => undefined);
    this.#process = undefined;
  }

  #leaf(host: string): Promise<Identity> {
    const known = this.#leaves.get(host);
    if (known && known.until > Date.now()) return known.identity;
    if (this.#leaves.size >= MAX_LEAVES) this.#leaves.clear();
    const identity = import('../trust/certificates.ts').then(({ createLeaf }) => createLeaf(this.#ca, host));
    this.#leaves.set(host, { identity, until: Date.now() + LEAF_LIFE_MS / 2 });
    return identity;
  }
}
