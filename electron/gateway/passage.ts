import type { Duplex } from 'node:stream';
import type { Request } from '../contract/requests.ts';
import type { Authority, Grant } from '../policy/decision.ts';
import { watchForLeaving } from './leaving.ts';
import { LAST_BYTES_MS, LINGER_MS, MAX_HELD, MAX_OPEN, readAheadBytes } from './limits.ts';
import { denial, Refusal } from './refusal.ts';
import { reset } from './relay.ts';
import type { Uplink } from './uplink.ts';

function describe({ kind, target, http }: Request): string {
  if (kind === 'connect') return `a connection to ${target}`;
  if (kind === 'sign') return `a signature with ${target}`;
  return http ? `${http.method} ${http.path} on ${target}` : `sending to ${target}`;
}

const ignore = (): void => undefined;

/** One connection from a box: the grants that it rests on, and the streams that end with it. */
export class Passage {
  readonly stream: Duplex;
  readonly #all: Passages;
  /** The program that connected, as the box names it. */
  readonly via: string | undefined;
  readonly #streams = new Set<Duplex>();
  readonly #grants = new Map<string, { request: Request; grant: Grant }>();
  readonly #waits = new Set<AbortController>();
  #onHeld = ignore;

  constructor(all: Passages, stream: Duplex, via: string | undefined) {
    this.#all = all;
    this.stream = stream;
    this.via = via;
  }

  get uplink(): Uplink {
    return this.#all.uplink;
  }

  get authority(): Authority {
    return this.#all.authority;
  }

  /** Holds for a person where it must. From then until `release`, the connection ends if the grant does. */
  async require(request: Request): Promise<Grant> {
    const held = this.authority.peek(request).effect === 'ask';
    if (held && this.#all.held >= MAX_HELD) {
      throw new Refusal(503, `Vitrine already holds ${MAX_HELD.toString()} connections from this box for an answer.`);
    }
    const wait = held ? new AbortController() : undefined;
    if (wait) this.#waits.add(wait);
    if (wait) this.#onHeld();
    const stopWatching = wait && watchForLeaving(this.stream, readAheadBytes(this.#all.held), () => this.cut());
    this.#all.held += Number(held);
    const { changes } = this.#all;
    try {
      const verdict = await this.authority.request({ ...request, via: this.via }, wait?.signal);
      if (verdict.effect === 'deny') {
        const refusal = denial(describe(request), verdict.reason, verdict.remedy);
        refusal.unattended = verdict.away === true;
        throw refusal;
      }
      // A mark or a revocation may have come between the verdict and this turn.
      const now = changes === this.#all.changes ? verdict : this.authority.peek(request);
      if (now.effect !== 'allow') throw denial(describe(request), now.reason);
      if (this.stream.destroyed) throw new Refusal(408, 'The connection has ended.');
      this.rely(request, now.grant);
      return now.grant;
    } finally {
      stopWatching?.();
      this.#all.held -= Number(held);
      if (wait) this.#waits.delete(wait);
    }
  }

  /** Whether it reaches this host only by the rule for any public web page. */
  isForPublicPage(target: string): boolean {
    return this.#grants.get(['connect', target, undefined].join())?.grant.publicPage === true;
  }

  /** Rests on a grant that was only peeked at, such as the rule that names an address. */
  rely(request: Request, grant: Grant): void {
    this.#grants.set([request.kind, request.target, request.concern].join(), { request, grant });
  }

  /** Lets go of the grants of one kind, or all, once nothing more can flow under them. */
  release(kind?: Request['kind']): void {
    for (const [key, { request }] of this.#grants) if (!kind || request.kind === kind) this.#grants.delete(key);
  }

  /** Logs a guard's denial, and returns it to be thrown. */
  refuse(request: Request, reason: string, remedy?: string): Refusal {
    this.authority.refuse({ ...request, via: this.via }, reason);
    return denial(describe(request), reason, remedy);
  }

  /** Ties a stream's life to this connection's. */
  own<Stream extends Duplex>(stream: Stream): Stream {
    stream.on('error', ignore);
    if (this.stream.destroyed) return stream.destroy();
    this.#streams.add(stream);
    return stream.once('close', () => this.#streams.delete(stream));
  }

  /** Closing with bytes unread resets a connection, and the client would lose the explanation. */
  endWith(lastWords: Buffer): void {
    if (this.stream.destroyed) return;
    const timer = setTimeout(() => this.stream.destroy(), LINGER_MS).unref();
    this.stream.once('close', () => clearTimeout(timer));
    this.stream.unpipe().resume().end(lastWords);
  }

  /** Whether every grant still stands, and has not narrowed to reading since. */
  stillAllowed(): boolean {
    return [...this.#grants.values()].every(({ request, grant }) => {
      const now = this.authority.peek(request);
      return (
        now.effect === 'allow' && (grant.readOnly || !now.grant.readOnly) && (grant.publicPage || !now.grant.publicPage)
      );
    });
  }

  /** Drops whatever is still queued, in both directions. */
  cut(): void {
    reset(this.stream);
    for (const stream of this.#streams) stream.destroy();
    for (const wait of this.#waits) wait.abort();
  }

  /** After a clean end, the box's last bytes may still be on their way out. */
  async drained(): Promise<void> {
    const flushing = [...this.#streams].filter((stream) => stream.writableEnded && !stream.writableFinished);
    await Promise.all(flushing.map((stream) => new Promise((done) => stream.on('finish', done).on('close', done))));
  }

  /** Resolves once all that the box wrote has been passed on, or as soon as that would need a person. */
  delivered(): Promise<void> {
    return new Promise((resolve) => {
      if (this.#waits.size > 0) return resolve();
      this.#onHeld = resolve;
      // A turn later, the end has reached the stream that it is piped to.
      const ended = (): void => void setImmediate(() => resolve(this.drained()));
      if (this.stream.readableEnded || this.stream.destroyed) ended();
      else this.stream.once('end', ended).once('close', ended);
    });
  }
}

/** Every connection of one box. */
export class Passages {
  readonly authority: Authority;
  readonly uplink: Uplink;
  held = 0;
  /** How many times the rules or marks have changed. */
  changes = 0;
  readonly #open = new Set<Passage>();
  readonly #stopWatching: () => void;
  #closed = false;

  constructor(authority: Authority, uplink: Uplink) {
    this.uplink = uplink;
    this.authority = authority;
    // Synchronous on purpose: sensitive data is delivered as soon as the listeners return.
    this.#stopWatching = authority.onChange(() => {
      this.changes++;
      for (const passage of this.#open) {
        try {
          if (!passage.stillAllowed()) passage.cut();
        } catch {
          passage.cut();
        }
      }
    });
  }

  /** Null where the stream was turned away. */
  admit(stream: Duplex, via?: string): Passage | null {
    stream.on('error', ignore);
    if (this.#closed || stream.destroyed || this.#open.size >= MAX_OPEN) {
      stream.destroy();
      return null;
    }
    stream.allowHalfOpen = true;
    const passage = new Passage(this, stream, via);
    const forget = (): void => {
      passage.cut();
      this.#open.delete(passage);
    };
    this.#open.add(passage);
    stream.once('close', () => {
      if (stream.readableEnded && !stream.errored) void passage.drained().then(forget);
      else forget();
    });
    return passage;
  }

  async finish(): Promise<void> {
    if (this.#open.size === 0) return;
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise((resolve) => (timer = setTimeout(resolve, LAST_BYTES_MS)));
    await Promise.race([Promise.all([...this.#open].map((passage) => passage.delivered())), late]);
    clearTimeout(timer);
  }

  close(): void {
    this.#closed = true;
    this.#stopWatching();
    for (const passage of this.#open) passage.cut();
  }
}
