import { setTimeout as delay } from 'node:timers/promises';
import type { Box, StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import type { BoxRow } from '../../store/boxes.ts';
import { randomId } from '../../system/short-names.ts';
import { LiveBox } from './live-box.ts';
import type { Caller, Parts } from '../parts.ts';
import { formIntent } from '../launch/intent.ts';
import type { LastWords } from '../terminal/history.ts';

const MOST_RUNNING = 512;
/** How many ended boxes' screens stay in memory. */
const KEPT_SCREENS = 50;
const DETACHED_SIZE = { cols: 120, rows: 40 };

export const newBoxId = (): string => randomId(5);

/** Every box of the state folder. Those that this broker runs are live; the rest are rows in the store. */
export class Boxes {
  readonly #parts: Parts;
  readonly #live = new Map<string, LiveBox>();
  readonly #lastWords = new Map<string, LastWords>();
  #closing = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get running(): LiveBox[] {
    return [...this.#live.values()];
  }

  /** Whether new boxes start in away mode. */
  get away(): boolean {
    return this.#parts.store.settings.value('away') === true;
  }

  async start(asked: StartOptions, caller: Caller): Promise<Box> {
    const parts = this.#parts;
    if (asked.name !== undefined && !/^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,63}$/u.test(asked.name)) {
      throw new VitrineError(
        'usage',
        'A name is up to 64 letters, digits, spaces, dots and dashes, and starts with a letter or digit.',
      );
    }
    if (asked.detach && parts.role === 'embedded') {
      throw new VitrineError(
        'refused',
        'A detached box needs a broker that outlives this command. Start the app, or `vitrine serve`.',
      );
    }
    // Nobody holds a detached box's pipes, so it gets a terminal that can be watched later.
    const options = { ...asked, terminal: asked.terminal ?? (asked.detach ? DETACHED_SIZE : null) };
    (await parts.backends.get(options.backend ?? parts.backends.defaultName)).expect?.();
    parts.marks.refresh();
    const intent = await formIntent(parts, newBoxId(), options, caller.env);
    if (this.#closing) throw new VitrineError('cancelled', 'The broker is shutting down.');
    if (this.#live.size >= MOST_RUNNING) {
      throw new VitrineError('limit', `A broker runs ${String(MOST_RUNNING)} boxes at once at most.`);
    }

    const { boxId } = intent;
    const live = new LiveBox(parts, intent, caller, this.away);
    this.#live.set(boxId, live);
    void live.ended.then((last) => {
      this.#live.delete(boxId);
      this.#lastWords.set(boxId, last);
      const [oldest] = this.#lastWords.keys();
      if (oldest !== undefined && this.#lastWords.size > KEPT_SCREENS) this.#lastWords.delete(oldest);
    });
    try {
      await live.start();
    } catch (error) {
      // A refused launch leaves nothing behind, unless it had taken over a draft.
      parts.store.boxes.forgetRun(boxId);
      await this.remove(boxId, intent.resume === null || options.trial).catch(() => undefined);
      throw error;
    }
    return live.record.box;
  }

  row(ref: string): BoxRow {
    const live = this.#live.get(ref)?.record;
    if (live) return { box: live.box, trifecta: live.trifecta, owner: this.#parts.store.owners.self };
    const row = this.#parts.store.boxes.find(ref);
    if (!row) throw new VitrineError('not-found', `There is no box ${reveal(ref)}. \`vitrine ls\` lists them.`);
    return this.#live.has(row.box.id) ? this.row(row.box.id) : row;
  }

  /** An ended box's mark can still be cleared, so its light is read from the marks. */
  #current({ box, trifecta }: BoxRow): Box {
    const privateData = this.#parts.marks.markedAt(trifecta.markKeys) !== null;
    return this.#live.get(box.id)?.record.box ?? { ...box, lights: { ...box.lights, privateData } };
  }

  get(ref: string): Box {
    return this.#current(this.row(ref));
  }

  list(): Box[] {
    return this.#parts.store.boxes.all().map((row) => this.#current(row));
  }

  /** Null where it has ended or is another broker's. */
  liveOrNull(ref: string): LiveBox | null {
    const live = this.#live.get(this.row(ref).box.id);
    return live && live.record.box.state !== 'ended' ? live : null;
  }

  live(ref: string): LiveBox {
    const live = this.liveOrNull(ref);
    if (live) return live;
    throw new VitrineError('conflict', `${this.get(ref).name} is not running.`);
  }

  lastWords(id: string): LastWords | undefined {
    return this.#lastWords.get(id);
  }

  output(ref: string): Promise<string> {
    return Promise.resolve(this.liveOrNull(ref)?.console.text() ?? this.lastWords(this.get(ref).id)?.text ?? '');
  }

  async whenEnded(ref: string): Promise<Box> {
    const live = this.liveOrNull(ref);
    if (live) return live.ended.then(() => live.record.box);
    while (this.get(ref).state !== 'ended') await delay(100);
    return this.get(ref);
  }

  async stop(ref: string): Promise<Box> {
    const { box, owner } = this.row(ref);
    if (box.state === 'ended') return this.get(ref);
    const live = this.liveOrNull(ref);
    if (live) return live.stop();
    const peer = await this.#parts.peers.dial(owner);
    try {
      return (await peer?.call('boxes.stop', { box: box.id })) ?? this.get(ref);
    } catch {
      // Stopping the box of `vitrine run` ends that broker too, which may be before it has replied.
      await this.#parts.peers.sweep();
      return this.get(ref);
    } finally {
      void peer?.close();
    }
  }

  async remove(ref: string, force: boolean): Promise<void> {
    const { workspaces, store, emit } = this.#parts;
    const { id, name, state } = this.get(ref);
    if (state !== 'ended') {
      if (!force) throw new VitrineError('conflict', `${name} is still running. Stop it first, or add --force.`);
      await this.stop(id);
    }
    if (!force && (await workspaces.hasUnappliedChanges(id))) {
      throw new VitrineError(
        'conflict',
        `${name} has a draft that was not applied. Apply or discard it, or add --force.`,
      );
    }
    await workspaces.remove(id);
    store.boxes.remove(id);
    this.#lastWords.delete(id);
    emit({ type: 'box-removed', box: id });
  }

  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all(this.running.map((box) => box.stop(500)));
  }
}
