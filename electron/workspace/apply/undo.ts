import type { Applied, Outcome } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { collect, fileContent, hashOf, type Content } from '../../system/files/content.ts';
import { entryAt, plannedEntry, same, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf, childOf, leafOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { Root } from '../../system/files/root.ts';
import { readPeriods, turnsOf } from '../checkpoint/periods.ts';
import { checkedOutElsewhere, RepositoryEdits, type GitPlan } from '../git/commits.ts';
import {
  headCommit,
  readHead,
  readPackedRefs,
  readRepository,
  shortName,
  worktreeFolder,
} from '../../system/git/refs.ts';
import { ScratchRepository } from '../git/scratch.ts';
import { review, type Item, type Review } from '../review/review.ts';
import { mergeText } from '../review/merge.ts';
import { assertReviewed } from '../review/reviewed.ts';
import type { Selection } from '../review/selection.ts';
import type { Pair } from '../survey/pair.ts';
import { projectStillHas } from '../survey/survey.ts';
import type { Workspace } from '../workspace.ts';
import { withFolders } from './apply.ts';
import { assertNotBusy } from './destination.ts';
import { latestEdits, readHistory, type DoneEdit, type History } from './history.ts';
import { assertNoConflicts, planUpdates, type FileUpdate } from './plan.ts';
import { countedEdits, leftOutNote, outcomeOf, type ChangeRequest } from './request.ts';
import { transact } from './transaction.ts';

function canRestore({ pair, origin }: Item): boolean {
  const { before } = origin ?? pair;
  if (pair.after?.type === 'special' || before?.type === 'special') return false;
  return before?.type !== 'file' || before.size === 0 || before.kept !== undefined;
}

/**
 * The files that the box moved here from where the checkpoint holds no content: out of an ignored folder, or a file too
 * large to keep. Undoing such a move would remove the only copy.
 */
async function onlyCopies({ project, record }: Workspace, { touched }: Review, items: Item[]): Promise<Set<Item>> {
  const kept = new Set(touched.values().flatMap(({ before }) => (before?.kept ? [before.ino] : [])));
  const found = new Set<Item>();
  for (const item of items) {
    await pace();
    const { path, after } = item.pair;
    const stats = after?.type === 'file' && !kept.has(after.ino) ? project.stat(path) : null;
    // Zero is a file system that keeps no birth times.
    if (stats && stats.birthtimeMs > 0 && stats.birthtimeMs <= record.created && stats.nlink === 1) found.add(item);
  }
  return found;
}

export function updatesToUndo(workspace: Workspace, pairs: Pair[]): FileUpdate[] {
  return pairs.map(({ path, before, after, by }) => ({
    path,
    by,
    expected: after,
    wanted: before,
    base: before,
    readExpected: () => workspace.bytes('tree', path, after),
    readWanted: () => (before?.size ? workspace.content('project', path, before) : []),
  }));
}

/** What is left of the box's whole change to a file once one turn is taken out. Undefined where that cannot be told. */
async function withoutTurn(
  workspace: Workspace,
  { path, expected, wanted }: FileUpdate,
  last: Entry | null,
): Promise<Entry | null | undefined> {
  if (same(last, expected)) return wanted;
  const [base, ours, theirs] = await Promise.all(
    [expected, last, wanted].map((entry) => workspace.bytes('tree', path, entry)),
  );
  const bytes = last?.type === 'file' && base && ours && theirs && mergeText(base, ours, theirs);
  if (!last || !Buffer.isBuffer(bytes)) return undefined;
  return {
    ...plannedEntry('file', last.mode, bytes.length),
    hash: hashOf(bytes),
    kept: await workspace.packs.keep([bytes]),
  };
}

/**
 * Takes the box's changes out of a live project, or those of one turn. What may be somebody else's stays, unless it is
 * named or `all` is set. Later edits are kept, by merging.
 */
export async function undoLive(
  workspace: Workspace,
  request: ChangeRequest,
  { turn, all }: { turn?: number; all: boolean },
): Promise<Outcome> {
  const { selection } = request;
  const found = await review(workspace, turn);
  if (turn !== undefined && !turnsOf(await readPeriods(workspace)).some(({ number }) => number === turn))
    throw new VitrineError('not-found', `No turn ${turn} of this box has changed files.`);
  const covered = found.items.filter((item) => selection.coversItem(item));
  selection.assertAllMatched('The box has no change to');
  const isChosen = (item: Item): boolean => all || item.change.by === 'box' || selection.namesExactly(item);
  const chosen = covered.filter(isChosen);
  assertReviewed(request.reviewed, chosen, found.items);
  const moved = await onlyCopies(workspace, found, chosen.filter(canRestore));
  const undone = chosen.filter((item) => canRestore(item) && !moved.has(item));
  const updates = updatesToUndo(workspace, await withFolders(undone, found));
  const whole = turn !== undefined && !workspace.running ? (await review(workspace)).touched : null;
  for (const update of updates) {
    const last = whole?.get(update.path)?.after;
    if (last !== undefined)
      Object.assign(update, { base: await withoutTurn(workspace, update, last), formerBase: last });
  }
  const plan = await planUpdates(workspace.project, updates, request.choose);
  assertNoConflicts(plan);
  await transact(workspace, found.history.count, { direction: 'forward', sealed: !workspace.running }, plan.edits);
  const pathsOf = (items: Iterable<Item>): string[] => Array.from(items, ({ change }) => change.path);
  const others = covered.filter((item) => !isChosen(item) && !item.internal);
  return outcomeOf(plan, [
    ...leftOutNote(pathsOf(others), "left until chosen, being perhaps not this box's work"),
    ...leftOutNote(pathsOf(chosen.filter((item) => !canRestore(item))), 'not restored, being outside the checkpoint'),
    ...leftOutNote(pathsOf(moved), 'left in place, having been moved from outside the checkpoint'),
  ]);
}

function backupOf(store: Root, { edit, backup }: DoneEdit): Content {
  return edit.before ? fileContent(store, backup, edit.before) : [];
}

const isIndex = ({ edit }: DoneEdit): boolean => leafOf(edit.path) === 'index' && !edit.path.startsWith('refs/');

/** A branch that has been checked out since the apply. Moving or removing it would leave a worktree's files behind. */
async function checkedOutSince(workspace: Workspace, store: Root, done: DoneEdit[]): Promise<string | undefined> {
  const { git } = workspace.record.project;
  if (git === null || done.length === 0) return undefined;
  const { repository } = workspace;
  const own = worktreeFolder(git);
  const editOf = (name: string | null): DoneEdit | undefined => done.find(({ edit }) => edit.path === name);
  const elsewhere = checkedOutElsewhere(workspace, own).map(editOf).find(Boolean);
  const here = editOf(readHead(repository, own));
  if (elsewhere || !here || editOf(childOf(own, 'HEAD'))) return elsewhere?.edit.path;
  const former = here.edit.before
    ? (await collect(backupOf(store, here))).toString().trim()
    : (readPackedRefs(repository, '')[here.edit.path] ?? null);
  // The branch that the project was on goes back together with the index.
  return former === done.find(isIndex)?.header.headMove?.from ? undefined : here.edit.path;
}

async function takeBackRefs(
  workspace: Workspace,
  store: Root,
  done: DoneEdit[],
  scratch: ScratchRepository | null,
): Promise<GitPlan> {
  const plan: GitPlan = { edits: [], refs: [], notes: [] };
  for (const each of done.filter((edit) => !isIndex(edit))) {
    const { path, before, after } = each.edit;
    const now = entryAt(workspace.repository, path);
    if (!(await projectStillHas(workspace.repository, path, after, now))) {
      return {
        edits: [],
        refs: [],
        notes: ['The repository has moved on since, so its commits and branches were left as they are.'],
      };
    }
    plan.edits.push({ place: 'git', path, before: now, after: before, content: () => backupOf(store, each) });
  }
  const inUse = await checkedOutSince(workspace, store, done);
  if (inUse !== undefined) {
    const note = `${reveal(shortName(inUse))} is checked out, so the commits and branches were left as they are. Switch away from it, and undo again.`;
    return { edits: [], refs: [], notes: [note] };
  }
  const move = done.find(isIndex)?.header.headMove;
  const { git } = workspace.record.project;
  // If the person has switched since, the index is another branch's.
  if (!move || !scratch || !git || headCommit(await readRepository(workspace.repository, git)) !== move.to) return plan;
  // `git status` rewrites the index, so its backup is out of date; move the present one back instead.
  const index = new RepositoryEdits(workspace);
  await index.moveIndex(scratch, move.to, move.from);
  return { ...plan, edits: [...plan.edits, ...index.edits] };
}

/** What `takeBack` would act on in a draft, with at most `limit` of the files. */
export function appliedIn(history: History, selection: Selection, limit: number): Applied {
  const editsIn = (place: 'project' | 'git'): DoneEdit['edit'][] => latestEdits(history, place).map(({ edit }) => edit);
  const files = countedEdits(editsIn('project').filter(({ path }) => selection.covers(path)));
  const refs = selection.everything ? editsIn('git').filter(({ path }) => path.startsWith('refs/')) : [];
  return {
    files: files.slice(0, limit).map(({ path, before }) => ({ path, added: before === null })),
    fileCount: files.length,
    refs: refs.map(({ path }) => shortName(path)),
  };
}

/** Takes back each chosen path's latest apply; for a live box, its latest undo. */
export async function takeBack(workspace: Workspace, { selection, choose }: ChangeRequest): Promise<Outcome> {
  const { project } = workspace;
  const live = workspace.record.kind === 'live';
  if (!live) assertNotBusy(workspace);
  const history = await readHistory(workspace);
  const all = latestEdits(history, 'project');
  const named = all.filter(({ edit }) => selection.covers(edit.path));
  selection.assertAllMatched(live ? 'Nothing was undone at' : 'Nothing was applied to');
  const wanted = new Set(named.flatMap(({ edit }) => [edit.path, ...ancestorsOf(edit.path)]));
  const refs = selection.everything ? latestEdits(history, 'git') : [];
  if (named.length === 0 && refs.length === 0) {
    const message = live
      ? 'Nothing is undone. This box works on the project itself, so its changes are already there.'
      : 'Nothing from this draft has been applied, so there is nothing to undo. To throw it away, discard it.';
    throw new VitrineError('not-found', message);
  }

  using store = new Root(workspace.folder);
  const updates = all
    .filter(({ edit }) => wanted.has(edit.path))
    .map((done): FileUpdate => {
      const { path, before, after, formerBase, by } = done.edit;
      // An edit that found nothing to do made no backup, and leaves nothing to take back.
      const present = same(before, after) ? entryAt(project, path) : undefined;
      return {
        path,
        by,
        expected: present === undefined ? after : present,
        wanted: present === undefined ? before : present,
        base: formerBase,
        readExpected: () => workspace.bytes('project', path, after),
        readWanted: () => backupOf(store, done),
      };
    });
  const plan = await planUpdates(project, updates, choose);
  // What undo took comes back file by file: one that cannot must not keep the others away.
  if (!live || outcomeOf(plan, []).files === 0) assertNoConflicts(plan);
  const sample = refs.find(isIndex)?.header.headMove?.to;
  await using scratch = sample === undefined ? null : await ScratchRepository.create(workspace, sample);
  const git = await takeBackRefs(workspace, store, refs, scratch);
  await transact(workspace, history.count, { direction: 'back', sealed: !workspace.running }, [
    ...plan.edits,
    ...git.edits,
  ]);
  if (git.edits.length > 0) git.notes.push('Branches are back where they were.');
  const waiting = plan.conflicts.map(({ path }) => path);
  return outcomeOf(plan, [
    ...leftOutNote(waiting, 'still kept to be restored, in conflict with your edits since'),
    ...git.notes,
  ]);
}
