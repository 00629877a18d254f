import type { Box, StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import type { BoxRow } from '../../store/boxes.ts';
import type { Store } from '../../store/store.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import type { Marks } from '../asking/marks.ts';
import type { Caller } from '../caller.ts';
import type { Intent, Planner } from '../launch/intent.ts';
import type { Snapshot } from '../terminal/history.ts';
import type { StoredScreens } from '../terminal/stored-screens.ts';
import type { LiveBox } from './live-box.ts';

const MOST_RUNNING = 512;
const DETACHED_SIZE = { cols: 120, rows: 40 };

interface Needs {
  store: Store;
  marks: Marks;
  workspaces: Workspaces;
  screens: StoredScreens;
  emit: Emit;
  plan: Planner;
  makeBox: (intent: Intent, starter: Caller, away: boolean) => LiveBox;
}

/** Every box of the state folder. The running ones are live; the rest are rows in the store. */
export class Boxes {
  readonly #needs: Needs;
  readonly #live = new Map<string, LiveBox>();
  #closing = false;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  get running(): LiveBox[] {
    return [...this.#live.values()];
  }

  /** Whether new boxes start in away mode. */
  get away(): boolean {
    return this.#needs.store.settings.value('away') === true;
  }

  async start(asked: StartOptions, caller: Caller): Promise<Box> {
    const needs = this.#needs;
    if (asked.name !== undefined && !/^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,63}$/u.test(asked.name)) {
      throw new VitrineError(
        'usage',
        'A name is up to 64 letters, digits, spaces, dots and dashes, and starts with a letter or digit.',
      );
    }
    // Nobody holds a detached box's pipes, so it gets a terminal that can be watched later.
    const options = { ...asked, terminal: asked.terminal ?? (asked.detach ? DETACHED_SIZE : null) };
    // A fork that is continued stays among the others.
    if (asked.resume !== undefined && !asked.trial) options.group ??= this.get(asked.resume).group ?? undefined;
    const intent = await needs.plan(options, caller.env);
    if (this.#closing) throw new VitrineError('cancelled', 'The broker is shutting down.');
    if (this.#live.size >= MOST_RUNNING) {
      throw new VitrineError('limit', `A broker runs ${String(MOST_RUNNING)} boxes at once at most.`);
    }

    const { boxId } = intent;
    const live = needs.makeBox(intent, caller, this.away);
    this.#live.set(boxId, live);
    void live.ended.then(() => this.#live.delete(boxId));
    try {
      await live.start();
    } catch (error) {
      // A refused launch leaves nothing behind, unless it had taken over a draft.
      needs.store.boxes.forgetRun(boxId);
      await this.remove(boxId, intent.resume === null || options.trial).catch(() => undefined);
      throw error;
    }
    return live.record.box;
  }

  row(ref: string): BoxRow {
    const live = this.#live.get(ref)?.record;
    if (live) return { box: live.box, trifecta: live.trifecta };
    const row = this.#needs.store.boxes.get(ref);
    return this.#live.has(row.box.id) ? this.row(row.box.id) : row;
  }

  /** An ended box's mark can still be cleared, so its light is read from the marks. */
  #current({ box, trifecta }: BoxRow): Box {
    const privateData = this.#needs.marks.markedAt(trifecta.markKeys) !== null;
    return this.#live.get(box.id)?.record.box ?? { ...box, lights: { ...box.lights, privateData } };
  }

  get(ref: string): Box {
    return this.#current(this.row(ref));
  }

  list(): Box[] {
    return this.#needs.store.boxes.all().map((row) => this.#current(row));
  }

  /** Null where it has ended. */
  liveOrNull(ref: string): LiveBox | null {
    const live = this.#live.get(this.row(ref).box.id);
    return live && live.record.box.state !== 'ended' ? live : null;
  }

  live(ref: string): LiveBox {
    const live = this.liveOrNull(ref);
    if (live) return live;
    throw new VitrineError('conflict', `${this.get(ref).name} is not running.`);
  }

  lastScreen(id: string): Promise<Snapshot> {
    return this.#needs.screens.read(id);
  }

  output(ref: string): Promise<string> {
    return this.liveOrNull(ref)?.console.text() ?? this.#needs.screens.text(this.get(ref).id);
  }

  async whenEnded(ref: string): Promise<Box> {
    const live = this.liveOrNull(ref);
    return live ? live.ended.then(() => live.record.box) : this.get(ref);
  }

  async stop(ref: string): Promise<Box> {
    return this.liveOrNull(ref)?.stop() ?? this.get(ref);
  }

  async remove(ref: string, force: boolean): Promise<void> {
    const { workspaces, screens, store, emit } = this.#needs;
    const { id, name, state } = this.get(ref);
    if (state !== 'ended') {
      if (!force) throw new VitrineError('conflict', `${name} is still running. Stop it first, or add --force.`);
      await this.stop(id);
    }
    const why = force ? null : await workspaces.whyKept(id);
    if (why !== null) throw new VitrineError('conflict', `${name} ${why}`);
    await workspaces.remove(id);
    await screens.remove(id);
    store.boxes.remove(id);
    emit({ type: 'box-removed', box: id });
  }

  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all(this.running.map((box) => box.stop(500)));
    await this.#needs.screens.settled();
  }
}
