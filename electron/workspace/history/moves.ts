// What differs between two states of a repository's refs, and whose doing it is.
import type { RefMove } from '../../contract/refs.ts';
import { plural } from '../../contract/text.ts';
import { childOf } from '../../system/files/names.ts';
import type { Root } from '../../system/files/root.ts';
import {
  COMPANIONS,
  MOST_REF_BYTES,
  readText,
  SHALLOW,
  splitName,
  STASH,
  stashId,
  stashLines,
  valuesOf,
  type Snapshot,
} from './snapshot.ts';

export interface Move {
  name: string;
  before: string | null;
  after: string | null;
  by: RefMove['by'];
  /** For the `HEAD` of a worktree or a submodule: the files that its folder needs, should that have gone too. */
  companions?: Snapshot;
}

/** The entries of a stash log that a later one lacks. */
export function lostStashes(before: string | null, now: string | null): string[] {
  const kept = new Set(stashLines(now).map(stashId));
  return stashLines(before).filter((line) => !kept.has(stashId(line)));
}

function isWorthListing(name: string, before: string | null, after: string | null): boolean {
  const [, own] = splitName(name);
  if (own === STASH) return lostStashes(before, after).length > 0;
  if (name === SHALLOW) return true;
  if (before === null) return own === name && /^refs\/(heads|tags|replace)\//.test(own);
  // Putting a fetch or a push back would only make git wrong about the remote.
  return after === null || !/^refs\/(remotes|prefetch)\//.test(own);
}

const holdsOneValue = (own: string): boolean => own === 'HEAD' || (own.startsWith('refs/') && own !== STASH);

/** Notes what a box writes, as the gate reports it just before it happens. */
export class RefWriters {
  readonly #root: Root;
  readonly #start: Snapshot;
  readonly #touched = new Set<string>();
  /** What the box last set each ref to. Empty where it wrote the file without git. */
  readonly #written = new Map<string, string>();
  readonly #shared = new Set<string>();

  constructor(root: Root, start: Snapshot) {
    this.#root = root;
    this.#start = start;
  }

  note(path: string, text?: string): void {
    const name = path.replace(/\.lock$/, '').replace(`logs/${STASH}`, STASH);
    const [, own] = splitName(name);
    if (this.#touched.size > 100_000 || !/^(HEAD|index|shallow|packed-refs|refs\/.+|reftable\/.+)$/s.test(own)) return;
    this.#touched.add(name.replace(/(?<=reftable)\/.+/, ''));
    if (name !== path || !holdsOneValue(own)) return;
    const [now, locked] = [path, `${path}.lock`].map((file) => readText(this.#root, file, MOST_REF_BYTES)?.trim());
    const next = text?.trim() ?? locked;
    // Git holds an empty lock while it deletes a ref or packs it.
    if (next === '') return;
    const expected = this.#written.get(name) ?? this.#start[name]?.trim();
    if (now && expected && now !== expected) this.#shared.add(name);
    this.#written.set(name, next ?? '');
  }

  /** Null where the box had no part in it. */
  authorOf(name: string, after: string | null, end: Snapshot): RefMove['by'] | null {
    const [folder, own] = splitName(name);
    const written = this.#written.get(name);
    if (written !== undefined)
      return this.#shared.has(name) || (written && after && after !== written) ? 'both' : 'box';
    // Git locks more than it changes: every commit locks HEAD.
    if (this.#touched.has(name) && (after === null || !holdsOneValue(own)))
      return own === 'reftable' ? 'unknown' : 'box';
    return this.#touched.has(childOf(folder, 'packed-refs')) && !Object.hasOwn(end, name) ? 'unknown' : null;
  }
}

export function movesBetween(start: Snapshot, end: Snapshot, writers: RefWriters | null): Move[] {
  if (JSON.stringify(start) === JSON.stringify(end)) return [];
  const [was, is] = [valuesOf(start), valuesOf(end)];
  return [...new Set([...was.keys(), ...is.keys()])].sort().flatMap((name) => {
    const [before, after] = [was.get(name) ?? null, is.get(name) ?? null];
    if (before === after || !isWorthListing(name, before, after)) return [];
    const [folder, own] = splitName(name);
    const needed = own === 'HEAD' && folder !== '' ? COMPANIONS.map((each) => childOf(folder, each)) : [];
    const companions = Object.fromEntries(Object.entries(start).filter(([path]) => needed.includes(path)));
    const by = writers ? writers.authorOf(name, after, end) : 'unknown';
    return by === null ? [] : [{ name, before, after, by, companions }];
  });
}

/** The moves of a box's earlier runs and of its latest, as one list. */
export function joinMoves(earlier: Move[], later: Move[]): Move[] {
  const moves = new Map(earlier.map((move) => [move.name, move]));
  for (const move of later) {
    const first = moves.get(move.name);
    // One that was undone between the runs is over.
    if (!first || first.before === move.before) moves.set(move.name, move);
    else {
      const by = first.after === move.before && first.by === move.by ? move.by : 'both';
      moves.set(move.name, { ...first, after: move.after, by });
    }
  }
  return [...moves.values()].filter(({ before, after }) => before !== after);
}

const NAMES: Record<string, string> = {
  HEAD: 'HEAD',
  [STASH]: 'the stash',
  index: 'the index',
  reftable: 'all refs',
  [SHALLOW]: 'the list of shallow commits',
};

function labelOf(name: string): string {
  const [folder, own] = splitName(name);
  const label = NAMES[own] ?? own.replace(/^refs\/heads\//, 'branch ').replace(/^refs\/tags\//, 'tag ');
  const place = folder.replace(/^worktrees\//, 'worktree ').replace(/^modules\//, 'submodule ');
  return folder === '' ? label : `${label} of ${place}`;
}

/** `now` is the ref's present value, which need not be the one that the box left. */
export function present({ name, before, after, by }: Move, now: string | null): RefMove {
  const [, own] = splitName(name);
  const named = { path: `.git/${name}`, label: labelOf(name) };
  if (own === STASH) {
    const lost = lostStashes(before, after);
    const isUndone = lostStashes(lost.join('\n'), now).length === 0;
    return { ...named, change: 'deleted', before: plural(lost.length, 'entry', 'entries'), after: null, by, isUndone };
  }
  const short = (value: string | null): string | null => {
    if (own === 'reftable' || own === SHALLOW) return value && (value === before ? 'the old state' : 'a new one');
    return value ? (/^ref: (?:refs\/heads\/)?(.*)/.exec(value)?.[1] ?? value.slice(0, 10)) : null;
  };
  // Undo keeps the shallow commits that a fetch has really brought.
  const isUndone = now === before || (own === SHALLOW && now !== after && (now ?? '').startsWith(before ?? ''));
  const shown = isUndone ? after : now;
  const isWrecked = own === SHALLOW && !/^([0-9a-f]{40,64}\n)+$/.test(shown ?? '');
  return {
    ...named,
    change: before === null ? 'added' : shown === null || isWrecked ? 'deleted' : 'modified',
    before: short(before),
    after: short(shown),
    by: isUndone || now === after ? by : 'both',
    isUndone,
  };
}
