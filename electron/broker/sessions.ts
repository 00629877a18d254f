import type { Client, methods } from '../contract/api.ts';
import { displaces, type Hello, type Welcome } from '../control/handshake.ts';
import type { Reception } from '../control/server.ts';
import type { Store } from '../store/store.ts';
import type { Boxes } from './boxes/boxes.ts';
import type { Handlers } from './caller.ts';
import { openSession } from './session.ts';

const IDLE_MS = 30_000;
const LOOK_MS = 500;

interface Needs {
  welcome: Welcome;
  handlers: Handlers<typeof methods>;
  boxes: Boxes;
  store: Store;
}

/** A broker's clients, and with them the question of whether one that was started on demand is still wanted. */
export class Sessions implements Reception {
  readonly welcome: Welcome;
  readonly unwanted: Promise<void>;
  isLeaving = false;
  readonly #needs: Needs;
  readonly #leave: () => void;
  /** Each open session, and whether it is a successor's. */
  readonly #open = new Map<Client, boolean>();
  readonly #timer: NodeJS.Timeout | undefined;
  #calls = 0;
  #rest: { since: number; storeIsAsLeft: () => boolean } | null = null;

  constructor(needs: Needs) {
    this.#needs = needs;
    this.welcome = needs.welcome;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.unwanted = promise;
    this.#leave = () => {
      this.isLeaving = true;
      resolve();
    };
    if (this.welcome.role === 'on-demand') this.#timer = setInterval(() => this.#leaveIfUnwanted(), LOOK_MS);
  }

  get #isIdle(): boolean {
    if (this.welcome.role !== 'on-demand' || this.#calls > 0 || this.#needs.boxes.running.length > 0) return false;
    return this.#open.values().every((isSuccessor) => isSuccessor);
  }

  /** A store that was restored, removed or damaged while its broker rested must be opened afresh. */
  get #isOutdated(): boolean {
    return this.#rest?.storeIsAsLeft() === false;
  }

  #restIfIdle(): void {
    if (this.isLeaving || !this.#isIdle) return;
    this.#rest ??= { since: performance.now(), storeIsAsLeft: this.#needs.store.rest() };
  }

  #leaveIfUnwanted(): void {
    this.#restIfIdle();
    if (!this.#isIdle || !this.#rest) return;
    if (this.#open.size > 0 || this.#isOutdated || performance.now() - this.#rest.since >= IDLE_MS) this.#leave();
  }

  admit(hello: Hello): Client | null {
    if (this.#isIdle && (displaces(hello, this.welcome) || this.#isOutdated)) this.#leave();
    const { env = {}, successor, surroundings } = hello;
    const umask = surroundings.umask === undefined ? undefined : Number(surroundings.umask);
    return this.isLeaving ? null : this.open(env, successor, umask);
  }

  open(env: Record<string, string>, isSuccessor = false, umask?: number): Client {
    const session = openSession(this.#needs.handlers, { env, umask });
    this.#rest = null;
    this.#open.set(session, isSuccessor);
    void session.closed.then(() => {
      this.#open.delete(session);
      this.#restIfIdle();
    });
    return {
      ...session,
      call: (method, params) => {
        this.#calls++;
        this.#rest = null;
        return session.call(method, params).finally(() => this.#calls--);
      },
    };
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(this.#open.keys().map((session) => session.close()));
  }
}
