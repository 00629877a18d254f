import { join } from 'node:path';
import { fileContent, ifReadable, learnHash, TEXT_LIMIT } from '../../system/files/content.ts';
import { entryAt, same, untouched, type Entry } from '../../system/files/entry.ts';
import { byPath } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import type { Root } from '../../system/files/root.ts';
import { attribute } from '../checkpoint/periods.ts';
import { recordLateBase } from '../draft/base.ts';
import { recoverBases } from '../git/bases.ts';
import { keepBlobs } from '../git/blobs.ts';
import { readRecords, writeRecords } from '../storage/records.ts';
import type { Workspace } from '../workspace.ts';
import { surveyCopy } from './copy.ts';
import { surveyLive } from './live.ts';
import { surveyOverlay } from './overlay.ts';
import type { Pair } from './pair.ts';
import { adoptShownThrough } from './shown-through.ts';

/** How much one survey reads to know files by their content. */
const HASHED_FILES = 5000;
const HASHED_BYTES = 256_000_000;

interface SurveyHeader {
  /** The run that had ended when this was written. Such a survey is final: later edits are the person's. */
  sealedRun: number | null;
}

async function hashPossibleRenames({ project, tree }: Workspace, pairs: Pair[]): Promise<void> {
  const deleted = pairs.filter(({ before, after }) => before?.type === 'file' && !after);
  const added = pairs.filter(({ before, after }) => !before && after?.type === 'file');
  const deletedSizes = new Set(deleted.map(({ before }) => before?.size));
  const addedSizes = new Set(added.map(({ after }) => after?.size));
  let files = 0;
  let bytes = 0;
  for (const { path, before, after } of [...deleted, ...added]) {
    const entry = before ?? after;
    if (!entry || !deletedSizes.has(entry.size) || !addedSizes.has(entry.size)) continue;
    if (++files > HASHED_FILES || (bytes += entry.size) > HASHED_BYTES) return;
    await pace();
    await learnHash(before ? project : tree, path, entry);
  }
}

/** An apply is bound to the content that was reviewed. Past the limits it is bound to the file's times. */
async function hashResults({ tree }: Workspace, pairs: Pair[]): Promise<void> {
  let [files, bytes] = [0, 0];
  for (const { path, after } of pairs) {
    if (after?.type !== 'file' || path.includes('node_modules/') || bytes + after.size > HASHED_BYTES) continue;
    if (++files > HASHED_FILES) return;
    bytes += after.size;
    await pace();
    await learnHash(tree, path, after);
  }
}

/** Fetches from git what the project no longer holds. Returns whether there was any. */
async function keepLostBlobs(workspace: Workspace, pairs: Pair[]): Promise<boolean> {
  const lost: Entry[] = [];
  for (const { path, before } of workspace.hasProject ? pairs : []) {
    if (before?.blob === undefined || before.kept) continue;
    await pace();
    const now = entryAt(workspace.project, path);
    if (!now || !untouched(now, before)) lost.push(before);
  }
  // Where git cannot run just now, the next look tries again.
  await keepBlobs(workspace, lost).catch(() => {});
  return lost.length > 0;
}

/** Keeps the side that lives in the project, where the person may change it next: a later merge needs it. */
async function keepProjectSide(workspace: Workspace, pairs: Pair[], side: 'before' | 'after'): Promise<void> {
  const modified = pairs.filter(({ before, after }) => before && after);
  const rest = pairs.filter(({ before, after, path }) => !(before && after) && !path.includes('node_modules/'));
  for (const pair of [...modified, ...rest]) {
    const entry = pair[side];
    if (!workspace.hasRoomToKeep) return;
    if (entry?.type !== 'file' || entry.kept || entry.size > TEXT_LIMIT) continue;
    await pace();
    const kept = await ifReadable(workspace.packs.keep(fileContent(workspace.project, pair.path, entry)));
    if (kept) entry.kept = kept;
  }
}

async function look(workspace: Workspace, known: Map<string, Pair>, endsPeriod: boolean): Promise<Pair[]> {
  const { record, running } = workspace;
  const live = record.kind === 'live';
  await recordLateBase(workspace);
  const pairs = await { live: surveyLive, draft: surveyOverlay, copy: surveyCopy }[record.kind](workspace, known);
  await keepLostBlobs(workspace, pairs);

  for (const { path, before, after } of pairs.sort(byPath)) {
    await pace();
    const earlier = known.get(path)?.after;
    // Writes through a mapping need not move a file's times, so the last look trusts no earlier hash.
    if (running && after && earlier?.hash !== undefined && untouched(earlier, after)) after.hash = earlier.hash;
    // Opening a file for writing copies it up, changed or not.
    if (before?.type !== 'file' || after?.type !== 'file' || before.size !== after.size) continue;
    if (!live) await learnHash(workspace.project, path, before);
    await learnHash(workspace.tree, path, after);
  }
  const changed = pairs.filter(({ before, after }) => !same(before, after));
  await hashResults(workspace, changed);
  if (live) {
    for (const { path, after } of changed) {
      const earlier = known.get(path)?.after;
      if (after && earlier?.kept && earlier.hash === after.hash) after.kept = earlier.kept;
    }
    if (endsPeriod) await keepProjectSide(workspace, changed, 'after');
  } else {
    await keepProjectSide(workspace, changed, 'before');
    const fresh = changed.filter(({ path }) => !known.has(path));
    await recoverBases(workspace, fresh);
    if (record.kind === 'draft') await adoptShownThrough(workspace, fresh);
  }
  await hashPossibleRenames(workspace, changed);
  return pairs;
}

/** Every path that the box has touched, in order. What is learned of the project is stored, as it may not last. */
export async function survey(workspace: Workspace): Promise<Pair[]> {
  const { running, record, packs, timeline } = workspace;
  const file = join(workspace.folder, 'survey.jsonl');
  const store = async (pairs: Pair[]): Promise<Pair[]> => {
    await packs.finish();
    await writeRecords(file, { sealedRun: running ? null : record.run } satisfies SurveyHeader, pairs);
    return pairs;
  };
  const stored = await readRecords<SurveyHeader, Pair>(file);
  if (stored?.header.sealedRun === record.run) {
    return !running && (await keepLostBlobs(workspace, stored.rows)) ? store(stored.rows) : stored.rows;
  }

  const known = new Map<string, Pair>();
  for (const pair of stored?.rows ?? []) known.set(pair.path, pair);
  // Without a timeline the broker died, and anybody may have written since.
  const { ended, current } = structuredClone(timeline) ?? {
    ended: [],
    current: { by: 'unknown', turn: null } as const,
  };
  const pairs = await look(workspace, known, !running || ended.length > 0);
  if (record.hasPeriods) await attribute(workspace, pairs, ended, current);
  timeline?.ended.splice(0, ended.length);
  const isNews = ({ path, after }: Pair): boolean => {
    const earlier = known.get(path);
    return !earlier || earlier.after?.hash !== after?.hash;
  };
  return running && packs.files === 0 && !pairs.some(isNews) ? pairs : store(pairs.sort(byPath));
}

/** Whether the project still holds what `entry` describes. Reads the file only where its times leave doubt. */
export async function projectStillHas(
  project: Root,
  path: string,
  entry: Entry | null,
  now = entryAt(project, path),
): Promise<boolean> {
  if (now?.type === 'file' && entry?.type === 'file' && now.size === entry.size && !untouched(now, entry)) {
    // Without a hash to compare, a file that was only linked, by a backup say, is known by its last write.
    if (entry.hash === undefined) return now.mtime === entry.mtime && now.mode === entry.mode;
    await learnHash(project, path, now);
  }
  return same(now, entry);
}
