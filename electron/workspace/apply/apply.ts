import { relative, sep } from 'node:path';
import type { Outcome } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { isWithin } from '../../system/paths.ts';
import { same } from '../../system/files/entry.ts';
import { ancestorsOf, isUnder } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { planBranch } from '../git/branch.ts';
import { draftRefs, planCommits, RepositoryEdits, switchedBranch, type GitPlan } from '../git/commits.ts';
import { insideGitFolder } from '../git/paths.ts';
import { headCommit, shortName } from '../../system/git/refs.ts';
import { ScratchRepository } from '../git/scratch.ts';
import { isTrackable } from '../review/present.ts';
import { review, type Item, type Review } from '../review/review.ts';
import { folded, nameRunsOnHost } from '../review/runs-on-host.ts';
import { assertCommitsReviewed, assertReviewed } from '../review/reviewed.ts';
import type { Pair } from '../survey/pair.ts';
import type { Workspace } from '../workspace.ts';
import { assertNotBusy, branchInstead, commitsVersion, isOnNewBranch } from './destination.ts';
import { assertNoConflicts, planUpdates, type FileUpdate } from './plan.ts';
import { leftOutNote, outcomeOf, type ChangeRequest } from './request.ts';
import { transact } from './transaction.ts';

/** The pairs of `items`, with the folders that must come or go with them. */
export async function withFolders(items: Item[], { folders, items: all }: Review): Promise<Pair[]> {
  const pairs = new Map<string, Pair>();
  const replaced = new Map<string, Pair>();
  for (const { pair, change } of all) {
    const types = [pair.before?.type, pair.after?.type];
    if (types[0] !== types[1] && types.includes('folder') && !change.runsOnHost) replaced.set(pair.path, pair);
  }
  for (const { pair, origin } of items) {
    await pace();
    for (const each of origin ? [pair, origin] : [pair]) {
      pairs.set(each.path, each);
      for (const path of ancestorsOf(each.path)) {
        const folder = folders.get(path) ?? replaced.get(path);
        if (folder) pairs.set(path, folder);
      }
    }
  }
  return [...pairs.values()];
}

export function updatesToApply(workspace: Workspace, pairs: Pair[]): FileUpdate[] {
  return pairs.map(({ path, before, after, guessed }) => ({
    path,
    expected: before,
    guessed,
    wanted: after,
    base: after,
    readExpected: () => workspace.bytes('project', path, before),
    readWanted: () => (after ? workspace.content('tree', path, after) : []),
  }));
}

function choose(
  { places, record }: Workspace,
  { items }: Review,
  { selection, reviewed }: ChangeRequest,
): { chosen: Item[]; held: string[]; notes: string[] } {
  const covered = items.filter((item) => selection.coversItem(item));
  selection.assertAllMatched('The box has no unapplied change to');
  // A copy lacks a state folder that lies in the project, so the box could make one of its own there.
  const { folder } = record.project;
  const own = places.hidden
    .filter((path) => isWithin(path, folder))
    .map((path) => folded(relative(folder, path).replaceAll(sep, '/')));
  const [chosen, held, special, forbidden]: [Item[], string[], string[], string[]] = [[], [], [], []];
  const unsaved: string[] = [];
  for (const item of covered) {
    const { path, runsOnHost } = item.change;
    if (own.some((state) => isUnder(folded(path), state))) forbidden.push(path);
    else if (item.pair.after?.type === 'special') special.push(path);
    else if (runsOnHost && !selection.names(item)) held.push(path);
    else if (item.change.onlyCopy && !runsOnHost && !selection.namesExactly(item)) unsaved.push(path);
    else chosen.push(item);
  }
  assertReviewed(reviewed, chosen, items);
  const notes = [
    ...leftOutNote(unsaved, 'left out until chosen by name, since git ignores and so has no copy of your version'),
    ...leftOutNote(special, 'left out, being a socket, pipe or device'),
    ...leftOutNote(forbidden, "left out, being in Vitrine's own state"),
  ];
  return { chosen, held, notes };
}

/** Commits arrive whole, so a checkout could put in place what was held back, or what the box has hidden in one. */
function committedNote({ committed = [] }: GitPlan, chosen: Item[], held: string[]): string[] {
  const [named, unnamed] = [new Set(chosen.map(({ change }) => change.path)), new Set(held)];
  return leftOutNote(
    committed.filter((path) => unnamed.has(path) || (nameRunsOnHost(path) && !named.has(path))),
    "that the host may run came in the box's commits, where git checkout, reset or stash can put them in place",
  );
}

/** Brings a draft's changes into the project. Its commits come along when everything is applied. */
export async function applyDraft(workspace: Workspace, request: ChangeRequest, label: string): Promise<Outcome> {
  const { project } = workspace;
  const { selection } = request;
  assertNotBusy(workspace);
  const found = await review(workspace);
  const draft = await draftRefs(workspace, found.history);
  assertCommitsReviewed(request.reviewed, commitsVersion(draft));
  const branch = selection.everything ? branchInstead(workspace, draft, label) : null;
  if (branch !== null) {
    const outcome = await applyAsBranch(workspace, request, branch, label, true);
    outcome.notes.unshift(
      `The project is on another branch than the box was, so everything is on ${branch} and your files are as they were.`,
    );
    return outcome;
  }
  const { chosen, held, notes } = choose(workspace, found, request);
  const plan = await planUpdates(project, updatesToApply(workspace, await withFolders(chosen, found)), request.choose);
  assertNoConflicts(plan);
  // The next merge of a merged file starts from the box's version, which a resumed box may overwrite.
  for (const path of [...plan.merged, ...plan.marked]) {
    const after = found.touched.get(path)?.after;
    const bytes = await workspace.bytes('tree', path, after ?? null);
    if (after && bytes) after.kept ??= await workspace.packs.keep([bytes]);
  }

  const [anyMoved] = Object.values(draft?.moved ?? {});
  const sample = anyMoved ?? (draft && switchedBranch(workspace, draft, found.history) ? draft.tip : null);
  await using scratch = selection.everything && sample ? await ScratchRepository.create(workspace, sample) : null;
  const git: GitPlan =
    draft && scratch ? await planCommits(workspace, scratch, draft, label) : { edits: [], refs: [], notes: [] };
  if (anyMoved && !scratch) notes.push("The box's commits stay in the draft until all of it is applied.");

  const header = { direction: 'forward', sealed: !workspace.running, headMove: git.headMove } as const;
  await transact(workspace, found.history.count, header, [...plan.edits, ...git.edits]);
  notes.push(...git.notes, ...committedNote(git, chosen, held));
  return { ...outcomeOf(plan, notes), held, refs: git.refs };
}

/**
 * Makes a branch of a draft's commits and changes. The project's files and index are not touched. The box's other
 * branches, tags and stashes come too only `withOtherRefs`.
 */
export async function applyAsBranch(
  workspace: Workspace,
  request: ChangeRequest,
  name: string,
  label: string,
  withOtherRefs = false,
): Promise<Outcome> {
  const { repository } = workspace;
  const found = await review(workspace);
  const draft = await draftRefs(workspace, found.history);
  if (draft === null)
    throw new VitrineError('usage', `${repository.path} was not a git repository when the draft began.`);
  assertCommitsReviewed(request.reviewed, commitsVersion(draft));
  const { selection } = request;
  const { chosen, held, notes } = choose(workspace, found, request);
  const tracked = chosen.filter(({ change }) => !change.ignored && insideGitFolder(change.path) === null);
  const pairs = tracked.flatMap(({ pair, origin }) => (origin ? [origin, pair] : [pair]));
  // What was applied to the files already is still part of the box's work.
  for (const [path, pair] of found.touched) {
    const applied =
      found.settled.has(path) || (found.history.standing.project.has(path) && same(pair.before, pair.after));
    if (applied && selection.everything && insideGitFolder(path) === null && !found.isIgnored(pair)) pairs.push(pair);
  }
  const { start } = workspace.record;
  if (pairs.length === 0 && start && draft.tip === headCommit(start)) {
    throw new VitrineError('not-found', 'The box has no commits or changes to put on a branch.');
  }

  await using scratch = await ScratchRepository.create(workspace, draft.tip ?? Object.values(draft.real.refs)[0] ?? '');
  const out = new RepositoryEdits(workspace);
  const trackable = pairs.filter(({ before, after }) => isTrackable(before) || isTrackable(after) || before === after);
  const git = await planBranch(workspace, scratch, draft, { name, label, pairs: trackable }, out);
  const others = Object.entries(draft.moved).filter(([ref]) => !isOnNewBranch(draft, ref));
  if (withOtherRefs && others.length > 0) {
    const rest = await planCommits(workspace, scratch, { ...draft, moved: Object.fromEntries(others) }, label, out);
    git.refs.push(...rest.refs);
    git.committed = [...new Set([git.committed ?? [], rest.committed ?? []].flat())];
    notes.push(...rest.notes);
  } else if (others.length > 0) {
    notes.push(
      `These refs of the box's stay in the draft: ${others.map(([ref]) => reveal(shortName(ref))).join(', ')}.`,
    );
  }
  await transact(workspace, found.history.count, { direction: 'forward', sealed: !workspace.running }, out.edits);
  const ignored = chosen.filter(({ change }) => change.ignored).map(({ change }) => change.path);
  notes.push(...leftOutNote(ignored, 'that git ignores stayed in the draft'), ...committedNote(git, chosen, held));
  const [taken, arrived] = [new Set(chosen), new Set(git.paths)];
  const unchosen = found.items
    .filter((item) => !taken.has(item) && !item.change.runsOnHost)
    .map(({ change }) => change.path);
  notes.push(
    ...leftOutNote(
      unchosen.filter((path) => arrived.has(path)),
      "not chosen but on the branch, since the box's commits arrive whole",
    ),
  );
  return { files: git.paths.length, merged: [], held, refs: git.refs, notes };
}
