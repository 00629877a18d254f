import type { LightEvent } from '../../contract/boxes.ts';
import type { Kind, Request } from '../../contract/requests.ts';
import type { Store } from '../../store/store.ts';
import { isWithin } from '../../system/paths.ts';

/** The newest that are kept of one box under one key. A box may read a whole granted folder of sensitive files. */
const MOST_EVENTS = 50;

/** Where private data could pass from one box to another. */
export const markKey = {
  box: (id: string): string => `box:${id}`,
  home: (folder: string): string => `home:${folder}`,
  project: (folder: string): string => `project:${folder}`,
};

/** A linked worktree has both: it shares its repository's git folder, and its own files with any project inside it. */
export const projectKeys = (repository: string, folder: string): string[] =>
  [...new Set([repository, folder])].map(markKey.project);

/** Whether a mark under one key reaches what is under the other. Projects that lie one in the other share files. */
export function overlap(one: string, other: string): boolean {
  return one === other || (one.startsWith(markKey.project('')) && (isWithin(one, other) || isWithin(other, one)));
}

interface Mark {
  box: string;
  kind: Kind;
  target: string;
  time: number;
}

/** Which boxes, private homes and live projects have been given sensitive data. A mark lasts until it is cleared. */
export class Marks {
  readonly #store: Store;
  readonly #listeners = new Set<() => void>();
  #byKey = new Map<string, Mark[]>();

  constructor(store: Store) {
    this.#store = store;
    this.#load();
  }

  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  #load(): void {
    const rows = this.#store.statement('SELECT * FROM marks ORDER BY time').all();
    this.#byKey = Map.groupBy(rows as unknown as (Mark & { key: string })[], (row) => row.key);
    for (const listener of this.#listeners) listener();
  }

  #under(keys: string[]): Mark[] {
    return [...this.#byKey].flatMap(([marked, marks]) => (keys.some((key) => overlap(key, marked)) ? marks : []));
  }

  /** When the newest of these marks was made. */
  markedAt(keys: string[]): number | null {
    if (this.#byKey.size === 0) return null;
    return this.#under(keys).reduce<number | null>((latest, { time }) => Math.max(latest ?? 0, time), null);
  }

  events(keys: string[]): LightEvent[] {
    const distinct = new Map(this.#under(keys).map((mark) => [`${mark.box} ${mark.target}`, mark]));
    return [...distinct.values()].map(({ box, kind, target, time }) => ({
      time: new Date(time).toISOString(),
      box,
      kind,
      target,
    }));
  }

  /** Stores the mark, or throws. A target that this box already had changes nothing. */
  add(keys: string[], box: string, { kind, target }: Request): void {
    const has = (key: string): boolean =>
      (this.#byKey.get(key) ?? []).some((mark) => mark.box === box && mark.target === target);
    if (!keys.every(has)) this.#insert(keys, [{ box, kind, target, time: Date.now() }]);
  }

  /** Data under the marks `from` is about to reach `to`. It is new there, so ways out allowed until now ask again. */
  carry(from: string[], to: string[]): void {
    const marks = this.#under(from.filter((key) => !to.includes(key))).map((mark) => ({ ...mark, time: Date.now() }));
    if (marks.length > 0) this.#insert(to, marks);
  }

  /** A draft may hold what its box read, so applying it marks the project. */
  carryToProject(boxId: string): void {
    const row = this.#store.boxes.find(boxId);
    if (row) this.carry(row.trifecta.markKeys, projectKeys(row.box.repository, row.box.project));
  }

  #insert(keys: string[], marks: Mark[]): void {
    this.#store.durably(() => {
      const insert = this.#store.statement('INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?)');
      const trim = this.#store.statement(
        'DELETE FROM marks WHERE rowid IN (SELECT rowid FROM marks WHERE key = ? AND box = ? ORDER BY time DESC LIMIT -1 OFFSET ?)',
      );
      for (const key of keys) {
        for (const { box, kind, target, time } of marks) insert.run(key, box, kind, target, time);
        for (const box of new Set(marks.map((mark) => mark.box))) trim.run(key, box, MOST_EVENTS);
      }
    });
    this.#load();
  }

  clear(matches: (key: string) => boolean): void {
    this.#store.durably(() => {
      for (const key of this.#byKey.keys()) {
        if (matches(key)) this.#store.statement('DELETE FROM marks WHERE key = ?').run(key);
      }
    });
    this.#load();
  }
}
