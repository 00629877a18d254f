// The broker of the app and of `vitrine serve`. Where another is busy, they work through that one until it has gone.
import type { Client } from '../contract/api.ts';
import { VitrineError } from '../contract/errors.ts';
import { dialBroker, type Session } from '../control/client.ts';
import { describeBroker, ownIdentity, type Hello, type Welcome } from '../control/handshake.ts';
import { lastingSession } from '../control/lasting-session.ts';
import { findPlaces } from '../system/places.ts';
import type { Broker, BrokerOptions } from './broker.ts';
import { claim } from './claim.ts';

type Place = { own: Broker } | { other: Session };
type Env = Record<string, string>;

export class Resident {
  /** Rejects if the broker that this one joined has gone, and none can take its place. */
  readonly lost: Promise<never>;
  /** The broker that this process has joined. Null while it is the broker itself. */
  joined: Welcome | null = null;
  readonly #options: BrokerOptions;
  readonly #places = findPlaces();
  readonly #hello: Hello = { ...ownIdentity(), successor: true };
  readonly #lose: (error: unknown) => void;
  #place: Promise<Place>;
  #isClosing = false;

  static async start(options: Omit<BrokerOptions, 'setsAside'>): Promise<Resident> {
    const resident = new Resident({ ...options, setsAside: true });
    await resident.#place;
    return resident;
  }

  private constructor(options: BrokerOptions) {
    this.#options = options;
    ({ promise: this.lost, reject: this.#lose } = Promise.withResolvers<never>());
    this.#place = this.#takePlace();
  }

  async #takePlace(): Promise<Place> {
    const place = await claim(this.#places, this.#options, this.#hello);
    this.joined = 'other' in place ? place.other.broker : null;
    if ('own' in place) return place;
    const { client, broker } = place.other;
    if (this.#options.role === 'serve' && broker.role !== 'on-demand') {
      await client.close();
      const already = `${describeBroker(broker)} is already running for ${this.#places.state}.`;
      throw new VitrineError('conflict', `${already} Quit it first.`);
    }
    void client.closed.then(() => {
      if (this.#isClosing) return;
      this.#place = this.#takePlace();
      this.#place.catch(this.#lose);
    });
    // It fails only where that broker has gone already.
    await client.call('prompts.attend', {}).catch(() => undefined);
    return place;
  }

  async #open(env: Env): Promise<Client> {
    for (;;) {
      const place = await this.#place;
      if ('own' in place) return place.own.openSession(env);
      const session = await dialBroker(this.#places, { ...this.#hello, env });
      if (session) return session.client;
      await place.other.client.closed;
      if (this.#isClosing) throw new VitrineError('cancelled', 'Vitrine is quitting.');
    }
  }

  /** `env` stands in for a client's variables in calls that bring none. */
  openSession(env: Env): Client {
    return lastingSession(
      () => this.#open(env),
      () => !this.#isClosing,
    );
  }

  /** Stops every box, unless they belong to a broker that this one has joined. */
  async close(): Promise<void> {
    this.#isClosing = true;
    const place = await this.#place;
    await ('own' in place ? place.own.close() : place.other.client.close());
  }
}
