import { dirname } from 'node:path';
import type { LightEvent } from '../../contract/boxes.ts';
import type { Kind, Request } from '../../contract/requests.ts';
import { signatureOf } from '../../rules/files.ts';
import { nextRevision } from '../../store/rules.ts';
import type { Store } from '../../store/store.ts';
import { isWithin } from '../../system/paths.ts';
import { foldersNear, identityOf } from './moves.ts';

/** The newest that are kept of one box under one key. A box may read a whole granted folder of sensitive files. */
const MOST_EVENTS = 50;
const EXPOSED = 'exposed:';

/** Where private data could pass from one box to another. */
export const markKey = {
  box: (id: string): string => `box:${id}`,
  home: (folder: string): string => `home:${folder}`,
  project: (folder: string): string => `project:${folder}`,
  /** Outside its project, and written by a marked box. */
  written: (path: string): string => `written:${path}`,
};

export const pathOfKey = (key: string): string | null => /^(?:project|written):(.*)$/s.exec(key)?.[1] ?? null;

/** A linked worktree has both: it shares its repository's git folder, and its own files with any project inside it. */
export const projectKeys = (repository: string, folder: string): string[] =>
  [...new Set([repository, folder])].map(markKey.project);

/** Whether a mark under one key reaches what is under the other. Paths that lie one in the other share files. */
export function overlap(one: string, other: string): boolean {
  const [a, b] = [pathOfKey(one), pathOfKey(other)];
  return one === other || (a !== null && b !== null && (isWithin(a, b) || isWithin(b, a)));
}

export interface Mark {
  key: string;
  box: string;
  kind: Kind;
  target: string;
  /** For showing only. Marks and rules are ordered by `revision`. */
  time: number;
  revision: number;
  identity: string | null;
}

/** By key: what stood at its path when a box started. The box keeps that folder, whatever it is called by now. */
export type Identities = ReadonlyMap<string, string | null>;

type Event = Pick<Mark, 'box' | 'kind' | 'target'>;

const isSameEvent = (one: Event, other: Event): boolean => one.box === other.box && one.target === other.target;

/** Which boxes, private homes, projects and files hold sensitive data. A mark lasts until it is cleared. */
export class Marks {
  readonly #store: Store;
  readonly #listeners = new Set<() => void>();
  #byKey = new Map<string, Mark[]>();

  constructor(store: Store) {
    this.#store = store;
    this.#load();
    this.identify();
  }

  /** A mark on a file that was still to be made has no identity yet, nor has one of an earlier release. */
  identify(): void {
    const unknown = [...this.#byKey].filter(([, marks]) => marks.some(({ identity }) => identity === null));
    for (const [key, marks] of unknown) {
      const identity = identityOf(pathOfKey(key));
      if (identity === null) continue;
      this.#store.statement('UPDATE marks SET identity = ? WHERE key = ? AND identity IS NULL').run(identity, key);
      for (const mark of marks) mark.identity ??= identity;
    }
  }

  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  get isEmpty(): boolean {
    return this.#byKey.size === 0;
  }

  #load(): void {
    const rows = this.#store.statement('SELECT * FROM marks ORDER BY revision, time').all();
    this.#byKey = Map.groupBy(rows as unknown as Mark[], (row) => row.key);
    for (const listener of this.#listeners) listener();
  }

  #where(matches: (key: string) => boolean): Mark[] {
    return [...this.#byKey].flatMap(([key, marks]) => (matches(key) ? marks : []));
  }

  under(keys: string[]): Mark[] {
    return this.#where((marked) => keys.some((key) => overlap(key, marked)));
  }

  /** The policy's revision when the newest of these marks was made. */
  markedAt(keys: string[]): number | null {
    if (this.isEmpty) return null;
    this.#checkExposed();
    return this.under(keys).reduce<number | null>((latest, { revision }) => Math.max(latest ?? 0, revision), null);
  }

  events(keys: string[]): LightEvent[] {
    const distinct = new Map(this.under(keys).map((mark) => [`${mark.box} ${mark.target}`, mark]));
    return [...distinct.values()].map(({ box, kind, target, time }) => ({
      time: new Date(time).toISOString(),
      box,
      kind,
      target,
    }));
  }

  /** Stores the mark, or throws. A target that this box already had changes nothing. */
  add(keys: string[], box: string, { kind, target }: Pick<Request, 'kind' | 'target'>, identities?: Identities): void {
    const event = { box, kind, target };
    const has = (key: string): boolean => (this.#byKey.get(key) ?? []).some((mark) => isSameEvent(mark, event));
    if (!keys.every(has)) this.#insert(keys, [event], { identities });
  }

  /** Data under the marks `from` is about to reach `to`. It is new there, so ways out allowed until now ask again. */
  carry(from: string[], to: string[]): void {
    const marks = this.under(from.filter((key) => !to.includes(key)));
    if (marks.length > 0) this.#insert(to, marks);
  }

  /** A draft may hold what its box read, so applying it marks the project. */
  carryToProject(boxId: string): void {
    const row = this.#store.boxes.find(boxId);
    if (row) this.carry(row.trifecta.markKeys, projectKeys(row.box.repository, row.box.project));
  }

  /** Where this path, or a folder above it, was marked under another name, the mark comes to have this name too. */
  followMoves(path: string): void {
    if (this.isEmpty) return;
    const placed = this.#where((key) => pathOfKey(key) !== null);
    for (let at = path; placed.length > 0 && at !== dirname(at); at = dirname(at)) {
      const identity = identityOf(at);
      const same = identity === null ? [] : placed.filter((mark) => mark.identity === identity);
      if (same.length > 0 && !same.some(({ key }) => pathOfKey(key) === at)) this.#insert([markKey.project(at)], same);
    }
  }

  /** The identities of what was marked and is at none of its known paths: it has been moved, or deleted. */
  missing(): Set<string | null> {
    const placed = [...this.#byKey].flatMap(([key, [mark]]) =>
      pathOfKey(key) !== null && mark?.identity ? [mark] : [],
    );
    const present = new Set(placed.map(({ key }) => identityOf(pathOfKey(key))));
    return new Set(placed.map(({ identity }) => identity)).difference(present);
  }

  /** Looks near the top of a granted folder for marked folders that have been moved there. */
  followMovesInto(folder: string, missing: ReadonlySet<string | null>): void {
    for (const path of foldersNear(folder)) if (missing.has(identityOf(path))) this.followMoves(path);
  }

  /**
   * A marked box can write this file, which other boxes read. Marking them all at once would hold up every project for
   * nothing, so the file is marked when it is seen to have changed, which is looked for before each decision.
   */
  expose(file: string, event: Event): void {
    const key = EXPOSED + file;
    this.#checkExposed();
    if (!this.#byKey.get(key)?.some((mark) => isSameEvent(mark, event))) this.#insert([key], [event]);
  }

  /** No marked box has the file any more. */
  endExposure(file: string): void {
    this.#checkExposed();
    if (this.#byKey.has(EXPOSED + file)) this.#delete([EXPOSED + file]);
  }

  #checkExposed(): void {
    for (const [key, marks] of this.#byKey) {
      const file = key.slice(EXPOSED.length);
      if (!key.startsWith(EXPOSED) || marks[0]?.identity === signatureOf(file, false)) continue;
      return this.#insert([markKey.written(file)], marks, { replaced: key });
    }
  }

  #insert(
    keys: string[],
    events: Event[],
    { replaced = '', identities }: { replaced?: string; identities?: Identities } = {},
  ): void {
    const store = this.#store;
    store.durably(() => {
      const revision = nextRevision(store);
      const insert = store.statement('INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)');
      const trim = store.statement(
        'DELETE FROM marks WHERE rowid IN (SELECT rowid FROM marks WHERE key = ? AND box = ? ORDER BY revision DESC LIMIT -1 OFFSET ?)',
      );
      store.statement('DELETE FROM marks WHERE key = ?').run(replaced);
      for (const key of keys) {
        const identity = key.startsWith(EXPOSED)
          ? signatureOf(key.slice(EXPOSED.length), false)
          : (identities?.get(key) ?? identityOf(pathOfKey(key)));
        for (const { box, kind, target } of events) insert.run(key, box, kind, target, Date.now(), revision, identity);
        for (const box of new Set(events.map((event) => event.box))) trim.run(key, box, MOST_EVENTS);
      }
    });
    this.#load();
  }

  /** The marks under these keys, those on the same folders by earlier names, and those on what was written since. */
  clearedWith(matches: (key: string) => boolean): Mark[] {
    const own = this.#where(matches);
    const goesWith = (mark: Mark): boolean =>
      mark.key.startsWith(markKey.written('')) || mark.key.startsWith(EXPOSED)
        ? own.some((each) => isSameEvent(each, mark))
        : mark.identity !== null && own.some(({ identity }) => identity === mark.identity);
    return [...this.#byKey].flatMap(([key, marks]) => (matches(key) || marks.every(goesWith) ? marks : []));
  }

  clear(matches: (key: string) => boolean): void {
    this.#delete(this.clearedWith(matches).map(({ key }) => key));
  }

  #delete(keys: string[]): void {
    this.#store.durably(() => {
      for (const key of new Set(keys)) this.#store.statement('DELETE FROM marks WHERE key = ?').run(key);
    });
    this.#load();
  }
}
