import type { Author, Conflict, ConflictChoice } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { plural, reveal } from '../../contract/text.ts';
import {
  collect,
  drain,
  fileContent,
  hashOf,
  ifReadable,
  learnHash,
  TEXT_LIMIT,
  type Content,
} from '../../system/files/content.ts';
import { entryAt, plannedEntry, sameContent, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf, byPath, childOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import type { Root } from '../../system/files/root.ts';
import { insideGitFolder } from '../git/paths.ts';
import { mergeText } from '../review/merge.ts';
import { projectStillHas } from '../survey/survey.ts';
import type { PlannedEdit } from './transaction.ts';

/** "Make this path `wanted`, given that it was `expected`." Apply, undo and redo all come to this. */
export interface FileUpdate {
  path: string;
  expected: Entry | null;
  /** `expected` is not known to be what `wanted` was made from. */
  guessed?: boolean;
  wanted: Entry | null;
  /** What the box's change counts from afterwards. */
  base: Entry | null | undefined;
  /** What it counted from until now, where that is not `expected`. */
  formerBase?: Entry | null;
  by?: Author;
  readExpected(): Promise<Buffer | null>;
  readWanted(): Content;
}

export interface ProjectPlan {
  edits: PlannedEdit[];
  merged: string[];
  /** Left with both sides between markers. */
  marked: string[];
  /** Those that no choice settled. They have no edit. */
  conflicts: Conflict[];
}

export type Choose = (path: string) => ConflictChoice | undefined;

type Resolution = { after: Entry | null; content?: () => Content; merged?: true; marked?: true } | { conflict: string };

const CONFLICTS_NAMED = 50;

async function merge(
  project: Root,
  update: FileUpdate,
  now: Entry,
  expected: Entry,
  wanted: Entry,
): Promise<Resolution> {
  const mode = wanted.mode === expected.mode ? now.mode : wanted.mode;
  if (now.mode !== expected.mode && now.mode !== mode) return { conflict: 'both changed its mode' };
  const ours = (): Content => fileContent(project, update.path, now);
  if (sameContent(now, expected) || sameContent(now, wanted)) {
    return { after: { ...wanted, mode }, content: () => update.readWanted(), merged: true };
  }
  if (sameContent(expected, wanted)) return { after: { ...now, mode }, content: ours, merged: true };
  if (Math.max(now.size, expected.size, wanted.size) > TEXT_LIMIT)
    return { conflict: 'changed by both, and too large to merge' };

  const base = await update.readExpected();
  if (base === null) return { conflict: 'changed by both, and the version they began from is not known' };
  const bytes = mergeText(base, await collect(ours()), await collect(update.readWanted()));
  if (typeof bytes === 'string') return { conflict: bytes };
  return {
    after: { ...plannedEntry('file', mode, bytes.length), hash: hashOf(bytes) },
    content: () => [bytes],
    merged: true,
  };
}

async function resolve(project: Root, update: FileUpdate, now: Entry | null): Promise<Resolution> {
  const { path, expected, wanted } = update;
  const plain = { after: wanted && { ...wanted }, content: () => update.readWanted() };
  if (now?.type === 'special') return { conflict: 'a socket, pipe or device is in its place' };
  if (now?.type === 'folder' && (expected?.type === 'folder' || wanted?.type === 'folder')) {
    return wanted?.type === 'folder' && expected?.type !== 'folder' ? { after: now } : plain;
  }
  if (!update.guessed && (await projectStillHas(project, path, expected, now))) return plain;

  if (now?.type === 'file' && wanted?.type === 'file' && now.size === wanted.size) {
    await learnHash(project, path, now);
    // Reading it sets its hash.
    if (wanted.hash === undefined) await ifReadable(drain(update.readWanted()));
  }
  if ((wanted?.type !== 'file' || wanted.hash !== undefined) && (await projectStillHas(project, path, wanted, now)))
    return { after: now };
  // `git status` rewrites a nested repository's index, and git rebuilds what it needs.
  if (insideGitFolder(path)?.match(/(^|\/)index$/)) return { after: now };
  if (wanted?.type === 'folder' && now === null) return plain;
  if (now === null) return { conflict: 'changed on one side, and deleted in the project' };
  if (wanted === null) return { conflict: 'to be deleted, but changed in the project' };
  if (expected === null) return { conflict: 'added by both' };
  if (update.guessed) return { conflict: 'changed by both, and the version they began from is not known' };
  if ([now, expected, wanted].some(({ type }) => type !== 'file')) return { conflict: 'changed by both' };
  return merge(project, update, now, expected, wanted);
}

async function withMarkers(project: Root, update: FileUpdate, now: Entry | null): Promise<Resolution | null> {
  const { path, wanted, guessed } = update;
  if (now?.type !== 'file' || wanted?.type !== 'file' || Math.max(now.size, wanted.size) > TEXT_LIMIT) return null;
  const base = (guessed ? null : await update.readExpected()) ?? Buffer.alloc(0);
  const [ours, theirs] = [await collect(fileContent(project, path, now)), await collect(update.readWanted())];
  const bytes = mergeText(base, ours, theirs, ['yours', 'theirs']);
  if (typeof bytes === 'string') return null;
  return {
    after: { ...plannedEntry('file', now.mode, bytes.length), hash: hashOf(bytes) },
    content: () => [bytes],
    marked: true,
  };
}

async function settle(
  project: Root,
  update: FileUpdate,
  now: Entry | null,
  choice?: ConflictChoice,
): Promise<Resolution | null> {
  if (choice === 'mine') return { after: now, content: () => (now ? fileContent(project, update.path, now) : []) };
  if (choice === 'markers') return withMarkers(project, update, now);
  if (choice !== 'theirs' || now?.type === 'special') return null;
  return { after: update.wanted && { ...update.wanted }, content: () => update.readWanted() };
}

/** Decides what each path becomes. Nothing is written. */
export async function planUpdates(
  project: Root,
  updates: FileUpdate[],
  choose: Choose = () => undefined,
): Promise<ProjectPlan> {
  const edits = new Map<string, PlannedEdit>();
  const conflicts = new Map<string, Conflict>();
  const [merged, marked]: [string[], string[]] = [[], []];
  const blocked = (path: string, why: string): void => {
    edits.delete(path);
    if (choose(path) !== 'mine') conflicts.set(path, { path, why, choices: ['mine'] });
  };
  for (const update of updates) {
    await pace();
    const { path, expected, base } = update;
    const before = entryAt(project, path);
    const found = await resolve(project, update, before);
    const resolution = ('conflict' in found && (await settle(project, update, before, choose(path)))) || found;
    if ('conflict' in resolution) {
      const choices: ConflictChoice[] = before?.type === 'special' ? ['mine'] : ['mine', 'theirs'];
      if (await ifReadable(withMarkers(project, update, before))) choices.push('markers');
      conflicts.set(path, { path, why: resolution.conflict, choices });
      continue;
    }
    if (resolution.marked) marked.push(path);
    if (resolution.merged) merged.push(path);
    edits.set(path, {
      place: 'project',
      path,
      before,
      after: resolution.after,
      content: resolution.content,
      formerBase: update.formerBase === undefined ? expected : update.formerBase,
      base,
      by: update.by,
    });
  }

  // A folder goes only if all in it goes. Deepest first, so that one which stays keeps its parents.
  const emptied = [...edits.values()].filter(
    ({ before, after }) => before?.type === 'folder' && after?.type !== 'folder',
  );
  for (const edit of emptied.sort(byPath).reverse()) {
    await pace();
    if (project.names(edit.path).every((name) => edits.get(childOf(edit.path, name))?.after === null)) continue;
    if (edit.after) blocked(edit.path, 'to be replaced, but it is a folder with other files in it');
    else edits.delete(edit.path);
  }

  const sound = new Set<string>();
  for (const { path, after } of [...edits.values()]) {
    await pace();
    for (const folder of after ? ancestorsOf(path) : []) {
      if (sound.has(folder)) break;
      const planned = edits.get(folder);
      const future = planned ? planned.after : entryAt(project, folder);
      if (future?.type === 'folder') sound.add(folder);
      else if (conflicts.has(folder)) edits.delete(path);
      else if (future) blocked(path, `${reveal(folder)} is not a folder in the project`);
      else
        edits.set(folder, {
          place: 'project',
          path: folder,
          before: planned?.before ?? null,
          after: plannedEntry('folder', 0o755),
        });
    }
  }

  return { edits: [...edits.values()].sort(byPath), merged, marked, conflicts: [...conflicts.values()] };
}

export function assertNoConflicts({ conflicts }: ProjectPlan): void {
  if (conflicts.length === 0) return;
  const lines = conflicts.slice(0, CONFLICTS_NAMED).map(({ path, why }) => `  ${reveal(path)}: ${why}`);
  if (conflicts.length > lines.length) lines.push(`  and ${conflicts.length - lines.length} more`);
  const count = plural(conflicts.length, 'file conflicts', 'files conflict');
  throw new VitrineError(
    'conflict',
    `Nothing was changed: ${count} with edits made in the project since.\n${lines.join('\n')}`,
  );
}
