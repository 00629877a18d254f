import type { ChangeList, ChangeQuery } from '../../contract/changes.ts';
import { same } from '../../system/files/entry.ts';
import { updatesToApply } from '../apply/apply.ts';
import { commitsVersion, destinationOf, type Incoming } from '../apply/destination.ts';
import { undoneFiles } from '../apply/history.ts';
import { planUpdates } from '../apply/plan.ts';
import { appliedIn, updatesToUndo } from '../apply/undo.ts';
import { readPeriods, turnsOf, wipedByTurns } from '../checkpoint/periods.ts';
import type { DraftRefs } from '../git/commits.ts';
import { insideGitFolder } from '../git/paths.ts';
import { headCommit, shortName } from '../../system/git/refs.ts';
import type { Workspace } from '../workspace.ts';
import { alsoChanged, countLines, totalsOf } from './present.ts';
import type { Item, Review } from './review.ts';
import { filesVersion } from './reviewed.ts';
import { Selection } from './selection.ts';

const MOST_UNDONE = 5000;

export interface Listed {
  found: Review;
  /** Those of its items that were asked for. */
  items: Item[];
  draft: DraftRefs | null;
  incoming: Incoming;
  label: string;
}

export async function changeList(
  workspace: Workspace,
  { found, items, draft, incoming, label }: Listed,
  query: ChangeQuery,
): Promise<ChangeList> {
  const { kind, checkpoint, start, project } = workspace.record;
  const live = kind === 'live';
  if (query.lines) await countLines(workspace, items);
  const inDetail = query.offset === 0 && query.limit > 0;
  const both = inDetail ? await alsoChanged(workspace, items, query.turn) : [];
  const updates = (live ? updatesToUndo : updatesToApply)(
    workspace,
    both.filter(({ pair }) => !live || pair.before?.type !== 'file' || pair.before.kept).map(({ pair }) => pair),
  );
  // A running box may change a file in the middle of this. The apply itself looks again.
  const plan = updates.length > 0 ? await planUpdates(workspace.project, updates).catch(() => null) : null;
  const { standing } = found.history;
  const undone = live ? undoneFiles(found.history) : [];
  const periods = live && inDetail ? await readPeriods(workspace) : [];
  const end = query.offset + query.limit;
  return {
    workspace: kind,
    unavailable: null,
    changes: items.slice(query.offset, end).map(({ change }) => change),
    next: end < items.length ? end : null,
    totals: totalsOf(items),
    refs: incoming.placements.map(({ name }) => shortName(name)),
    alsoChanged: both.map(({ pair }) => pair.path),
    conflicts: plan?.conflicts ?? [],
    commits: incoming.commits,
    moreCommits: incoming.moreCommits,
    destination: live ? null : destinationOf(workspace, draft, incoming, label),
    isBehind:
      draft !== null &&
      start !== null &&
      headCommit(draft.real) !== headCommit(start) &&
      headCommit(draft.real) !== draft.tip,
    turns: turnsOf(periods),
    wiped: (query.turn === undefined ? wipedByTurns(periods) : [])
      .filter(({ path }) => insideGitFolder(path) === null && !standing.project.has(path))
      .filter(({ path }) => {
        const pair = found.touched.get(path);
        return pair && same(pair.before, pair.after) && !found.isIgnored(pair);
      })
      .slice(0, MOST_UNDONE),
    undone: undone.slice(0, MOST_UNDONE),
    undoneCount: undone.length,
    applied: live ? null : appliedIn(found.history, new Selection(query.paths, project.folder), query.limit),
    version: { list: filesVersion(found.items), commits: commitsVersion(draft) },
    canBranch: start !== null,
    canTakeBack: standing.project.size + standing.git.size > 0,
    checkpoint,
  };
}
