// What changed in each period of a live box's run is stored in `periods/`, with the content on both sides.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Author, Turn } from '../../contract/changes.ts';
import { same, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { readHistory } from '../apply/history.ts';
import { readRecords, writeRecords } from '../storage/records.ts';
import type { Pair } from '../survey/pair.ts';
import type { Workspace } from '../workspace.ts';
import type { EndedPeriod, Period } from './activity.ts';

interface StoredPeriod extends EndedPeriod {
  pairs: Pair[];
}

/** Each version that a path has had, the checkpoint's first. */
type Versions = { entry: Entry | null; by?: Author }[];

export async function readPeriods({ folder, storage }: Workspace): Promise<StoredPeriod[]> {
  const periods: StoredPeriod[] = [];
  const count = storage.namesIn(join(folder, 'periods')).filter((name) => name.endsWith('.jsonl')).length;
  for (let number = 0; number < count; number++) {
    const stored = await readRecords<EndedPeriod, Pair>(join(folder, 'periods', `${number}.jsonl`));
    if (stored) periods.push({ ...stored.header, pairs: stored.rows });
  }
  return periods;
}

/** Going back to an earlier version, as an undo does, takes out whatever came after it. */
function extend(all: Map<string, Versions>, { path, before, after, by: own }: Pair, by: Author): void {
  const versions = all.get(path) ?? [{ entry: before }];
  const earlier = versions.findIndex(({ entry }) => same(entry, after));
  if (earlier < 0) versions.push({ entry: after, by: own ?? by });
  else versions.splice(earlier, Infinity, { ...versions[earlier], entry: after });
  all.set(path, versions);
}

function authorOf(versions: Versions = []): Author {
  const authors = new Set(versions.flatMap(({ by }) => by ?? []));
  if (authors.has('unknown')) return 'unknown';
  if (authors.has('both')) return 'both';
  if (authors.has('box')) return authors.size > 1 ? 'both' : 'box';
  return authors.has('other-box') ? 'other-box' : 'outside';
}

function changedAt({ project }: Workspace, { path, after }: Pair): number {
  if (after) return after.ctime;
  const folder = ancestorsOf(path)
    .values()
    .map((each) => project.stat(each))
    .find(Boolean);
  return folder?.ctimeMs ?? 0;
}

/**
 * Stores what is new in `pairs` under the periods that have ended, and sets each pair's author. The project is read a
 * moment after a period ends, so a file that was written in that moment is left to the next.
 */
export async function attribute(
  workspace: Workspace,
  pairs: Pair[],
  ended: EndedPeriod[],
  current: Period,
): Promise<void> {
  const periods = await readPeriods(workspace);
  const { written } = await readHistory(workspace);
  const all = new Map<string, Versions>();
  for (const period of periods) for (const pair of period.pairs) extend(all, pair, period.by);

  const now = new Map(pairs.map((pair) => [pair.path, pair]));
  for (const [path, [{ entry } = { entry: null }]] of all) {
    if (now.has(path)) continue;
    // It came and went again.
    const pair = { path, before: entry, after: entry };
    now.set(path, pair);
    pairs.push(pair);
  }
  const closing = workspace.running ? ended : [...ended, { ...current, until: Number.MAX_SAFE_INTEGER }];
  const fresh = closing.map((period): StoredPeriod => ({ ...period, pairs: [] }));
  const latest = fresh.length > 0 ? workspace.storage.now(workspace.id) : 0;
  for (const { path, before, after } of now.values()) {
    await pace();
    const last = all.get(path)?.at(-1);
    const pair: Pair = { path, before: last ? last.entry : before, after };
    if (same(pair.before, after)) continue;
    const edit = written.get(path);
    if (edit && same(edit.before, pair.before) && same(edit.after, after)) pair.by = edit.by;
    // A time in the future is that of another clock, as on a network share, and says nothing.
    const time = fresh.length > 0 ? changedAt(workspace, pair) : 0;
    const period = fresh.find(({ until }) => time <= until || time > latest);
    period?.pairs.push(pair);
    extend(all, pair, (period ?? current).by);
  }
  for (const pair of pairs) pair.by = authorOf(all.get(pair.path));

  await workspace.packs.finish();
  let number = periods.length;
  for (const { pairs: rows, until, ...period } of fresh.filter((each) => each.pairs.length > 0)) {
    mkdirSync(join(workspace.folder, 'periods'), { recursive: true });
    const header = { ...period, until: Math.min(until, latest) };
    await writeRecords(join(workspace.folder, 'periods', `${number++}.jsonl`), header, rows);
  }
}

/** What one turn changed. A turn that stopped to ask has several periods, and others may have written in between. */
export function pairsOfTurn(periods: StoredPeriod[], turn: number): Pair[] {
  const pairs = new Map<string, Pair>();
  for (const period of periods.filter((each) => each.turn === turn)) {
    for (const pair of period.pairs) {
      const earlier = pairs.get(pair.path);
      const by = period.by !== 'box' || !earlier ? period.by : same(earlier.after, pair.before) ? earlier.by : 'both';
      pairs.set(pair.path, { ...pair, before: earlier ? earlier.before : pair.before, by });
    }
  }
  return [...pairs.values()];
}

/** Others' changes that a turn took back to the checkpoint's version, as `git checkout .` and `git clean` do. */
export function wipedByTurns(periods: StoredPeriod[]): { path: string; turn: number }[] {
  const all = new Map<string, Versions>();
  const wiped = new Map<string, number>();
  for (const { pairs, by, turn } of periods) {
    for (const pair of pairs) {
      // A pair that has an author of its own was written by an undo or a restore.
      const wasOthers = !pair.by && all.get(pair.path)?.some((version) => version.by && version.by !== 'box');
      extend(all, pair, by);
      const isGone = all.get(pair.path)?.length === 1 && pair.before?.type !== 'folder';
      if (wasOthers && isGone && turn !== null) wiped.set(pair.path, turn);
      else wiped.delete(pair.path);
    }
  }
  return [...wiped].map(([path, turn]) => ({ path, turn }));
}

export function turnsOf(periods: StoredPeriod[]): Turn[] {
  const isFile = ({ before, after }: Pair): boolean => (after ?? before)?.type !== 'folder';
  return [...Map.groupBy(periods, ({ turn }) => turn)].flatMap(([number, parts]) => {
    if (number === null) return [];
    const files = new Set(parts.flatMap(({ pairs }) => pairs.filter(isFile).map(({ path }) => path))).size;
    return { number, files, ended: new Date(parts.at(-1)?.until ?? 0).toISOString() };
  });
}
