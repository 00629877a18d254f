// The kernel does not say who wrote a file in a live project. What can be known is who was at work at the time, so a
// box's run is cut into periods, and a new one begins whenever that changes.
import type { Activity } from '../../contract/boxes.ts';
import type { Author } from '../../contract/changes.ts';

export interface Period {
  by: Exclude<Author, 'both'>;
  /** Counts the agent's turns from 1. Null outside a turn. */
  turn: number | null;
}

export interface EndedPeriod extends Period {
  /** The file system's time at its end. */
  until: number;
}

/** The periods of one box whose changes have not been stored yet. */
export interface Timeline {
  ended: EndedPeriod[];
  current: Period;
}

interface Writer {
  project: string;
  /** The agent's own claim: it decides which changes are ticked, and never which are shown. */
  activity: Activity | null;
  turn: number;
  watcher?: Watcher;
}

interface Watcher {
  timeline: Timeline;
  now(): number;
  /** Stores the changes of the periods that have ended. Never rejects. */
  record(): Promise<void>;
}

const MOST_WAITING = 100;

const mayWrite = ({ activity }: Writer): boolean => activity === null || activity === 'working';

/** Everything of Vitrine's that writes to projects now: live boxes, and applies and undos under way. */
export class Writers {
  readonly #writers = new Map<string, Writer>();

  /** Resolves once the others have set apart what was written before. */
  join(id: string, project: string, watcher?: Watcher, turns = 0): Promise<void> {
    const writer = { project, activity: null, turn: turns, watcher };
    this.#writers.set(id, writer);
    if (watcher) watcher.timeline.current = this.#periodOf(writer);
    return this.#update(project);
  }

  async leave(id: string): Promise<void> {
    const writer = this.#writers.get(id);
    this.#writers.delete(id);
    if (writer) await this.#update(writer.project);
  }

  async report(id: string, activity: Activity | null): Promise<void> {
    const writer = this.#writers.get(id);
    if (!writer || writer.activity === activity) return;
    // Before its first report an agent was starting or waiting, unless the report ends a turn.
    const wasWaiting = writer.activity === null && (activity === 'working' || activity === 'idle');
    if (wasWaiting && writer.watcher) writer.watcher.timeline.current = { by: 'unknown', turn: null };
    if (activity === 'working' && (writer.activity !== 'needs-you' || writer.turn === 0)) writer.turn++;
    writer.activity = activity;
    await this.#update(writer.project);
  }

  #periodOf(writer: Writer): Period {
    const others = this.#writers
      .values()
      .some((each) => each !== writer && each.project === writer.project && mayWrite(each));
    if (!mayWrite(writer)) return { by: others ? 'other-box' : 'outside', turn: null };
    return { by: others ? 'unknown' : 'box', turn: writer.activity === null ? null : writer.turn };
  }

  async #update(project: string): Promise<void> {
    const recording: Promise<void>[] = [];
    for (const writer of this.#writers.values()) {
      const { watcher } = writer;
      if (!watcher || writer.project !== project) continue;
      const [{ timeline }, next] = [watcher, this.#periodOf(writer)];
      if (next.by === timeline.current.by && next.turn === timeline.current.turn) continue;
      // A box can change its claim faster than a project can be read. One reading serves every period that has ended.
      const waiting = timeline.ended.push({ ...timeline.current, until: watcher.now() });
      if (waiting > MOST_WAITING) timeline.ended.splice(-2, 2, { by: 'unknown', turn: null, until: watcher.now() });
      timeline.current = next;
      recording.push(watcher.record());
    }
    await Promise.all(recording);
  }
}
