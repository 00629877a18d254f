import type { Outcome } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { fileContent, type Content } from '../../system/files/content.ts';
import { entryAt, same } from '../../system/files/entry.ts';
import { ancestorsOf, leafOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { Root } from '../../system/files/root.ts';
import { RepositoryEdits, type GitPlan } from '../git/commits.ts';
import { ScratchRepository } from '../git/scratch.ts';
import { review, type Item, type Review } from '../review/review.ts';
import type { Selection } from '../review/selection.ts';
import { projectStillHas } from '../survey/survey.ts';
import type { Workspace } from '../workspace.ts';
import { countFiles, leftOutNote, withFolders } from './apply.ts';
import { latestEdits, readHistory, type DoneEdit } from './history.ts';
import { planUpdates, type FileUpdate } from './plan.ts';
import { transact } from './transaction.ts';

function canRestore({ pair, origin }: Item): boolean {
  const { before } = origin ?? pair;
  if (pair.after?.type === 'special' || before?.type === 'special') return false;
  return before?.type !== 'file' || before.kept !== undefined;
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
    if (stats && stats.birthtimeMs > 0 && stats.birthtimeMs < record.created && stats.nlink === 1) found.add(item);
  }
  return found;
}

/** Takes a live project back to its checkpoint. Edits made since the box ended are kept, by merging. */
export async function undoLive(workspace: Workspace, selection: Selection): Promise<Outcome> {
  const found = await review(workspace);
  const covered = found.items.filter((item) => selection.coversItem(item));
  selection.assertAllMatched('The box has no change to');
  const moved = await onlyCopies(workspace, found, covered.filter(canRestore));
  const undone = covered.filter((item) => canRestore(item) && !moved.has(item));
  const updates = (await withFolders(undone, found)).map(({ path, before, after }): FileUpdate => ({
    path,
    expected: after,
    wanted: before,
    base: before,
    readExpected: () => workspace.bytes('tree', path, after),
    readWanted: () => (before ? workspace.content('project', path, before) : []),
  }));
  const { edits, merged } = await planUpdates(workspace.project, updates);
  await transact(workspace, found.history.count, { direction: 'forward', sealed: !workspace.running }, edits);
  const lost = covered.filter((item) => !canRestore(item)).map(({ change }) => change.path);
  return {
    files: countFiles(edits),
    merged,
    held: [],
    refs: [],
    notes: [
      ...leftOutNote(lost, 'not restored, being outside the checkpoint'),
      ...leftOutNote(
        [...moved].map(({ change }) => change.path),
        'left in place, having been moved from outside the checkpoint',
      ),
    ],
  };
}

function backupOf(store: Root, { edit, backup }: DoneEdit): Content {
  return edit.before ? fileContent(store, backup, edit.before) : [];
}

const isIndex = ({ edit }: DoneEdit): boolean => leafOf(edit.path) === 'index' && !edit.path.startsWith('refs/');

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
  const move = done.find(isIndex)?.header.headMove;
  if (!move || !scratch) return plan;
  // `git status` rewrites the index, so its backup is out of date; move the present one back instead.
  const index = new RepositoryEdits(workspace);
  await index.moveIndex(scratch, move.to, move.from);
  return { ...plan, edits: [...plan.edits, ...index.edits] };
}

/** Takes back each chosen path's latest apply; for a live box, its latest undo. */
export async function takeBack(workspace: Workspace, selection: Selection): Promise<Outcome> {
  const { project } = workspace;
  const live = workspace.record.kind === 'live';
  const history = await readHistory(workspace);
  const all = latestEdits(history, 'project');
  const named = all.filter(({ edit }) => selection.covers(edit.path));
  selection.assertAllMatched(live ? 'Nothing was undone at' : 'Nothing was applied to');
  const wanted = new Set(named.flatMap(({ edit }) => [edit.path, ...ancestorsOf(edit.path)]));
  const refs = selection.everything ? latestEdits(history, 'git') : [];
  if (named.length === 0 && refs.length === 0) {
    const message = live
      ? 'This box works on the project itself, so its changes are already there.'
      : 'Nothing from this draft has been applied, so there is nothing to undo. To throw it away, discard it.';
    throw new VitrineError('not-found', message);
  }

  using store = new Root(workspace.folder);
  const updates = all
    .filter(({ edit }) => wanted.has(edit.path))
    .map((done): FileUpdate => {
      const { path, before, after, formerBase } = done.edit;
      return {
        path,
        expected: after,
        // An edit that found nothing to do made no backup.
        wanted: same(before, after) ? entryAt(project, path) : before,
        base: formerBase,
        readExpected: () => workspace.bytes('project', path, after),
        readWanted: () => backupOf(store, done),
      };
    });
  const { edits, merged } = await planUpdates(project, updates);
  const sample = refs.find(isIndex)?.header.headMove?.to;
  await using scratch = sample === undefined ? null : await ScratchRepository.create(workspace, sample);
  const git = await takeBackRefs(workspace, store, refs, scratch);
  await transact(workspace, history.count, { direction: 'back', sealed: !workspace.running }, [...edits, ...git.edits]);
  if (git.edits.length > 0) git.notes.push('Branches are back where they were.');
  return { files: countFiles(edits), merged, held: [], refs: [], notes: git.notes };
}
