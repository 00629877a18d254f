// Where an apply would go. The review shows this beforehand, and the apply itself is decided by the same functions.
import type { Commit, Destination } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { hashOf } from '../../system/files/content.ts';
import {
  followedBranch,
  isStash,
  placeRefs,
  spareBranch,
  tipsOf,
  type DraftRefs,
  type Placement,
} from '../git/commits.ts';
import { commitsBeyond } from '../git/log.ts';
import { operationUnderWay, shortName } from '../../system/git/refs.ts';
import { ScratchRepository } from '../git/scratch.ts';
import type { Workspace } from '../workspace.ts';

export interface Incoming {
  placements: Placement[];
  commits: Commit[];
  moreCommits: number;
  unreadable?: true;
}

export const NOTHING_INCOMING: Incoming = { placements: [], commits: [], moreCommits: 0 };

function whyBusy(workspace: Workspace): string | null {
  const { git } = workspace.record.project;
  const operation = git && workspace.hasProject ? operationUnderWay(workspace.repository, git) : null;
  return (
    operation && `The project is in the middle of a git ${operation}. Finish or abort that first; the draft is kept.`
  );
}

/** Aborting the operation would take with it whatever was applied meanwhile. */
export function assertNotBusy(workspace: Workspace): void {
  const why = whyBusy(workspace);
  if (why !== null) throw new VitrineError('conflict', why);
}

/** The box committed on one branch and the person is now on another. All of it then goes to this new branch. */
export function branchInstead({ record }: Workspace, draft: DraftRefs | null, label: string): string | null {
  if (!draft || draft.real.head === record.start?.head || draft.real.head === draft.head) return null;
  const hasCommits = (draft.head ?? '') in draft.moved || 'HEAD' in draft.moved;
  return hasCommits ? shortName(spareBranch(label, { ...draft.real.refs, ...draft.moved })) : null;
}

/** Whether that new branch stands for the ref `name`. The box's other refs arrive as they always do. */
export const isOnNewBranch = ({ head }: DraftRefs, name: string): boolean => name === head || name === 'HEAD';

/** Differs whenever the commits, or where they would go, may. */
export function commitsVersion(draft: DraftRefs | null): string {
  const targets = Object.keys(draft?.moved ?? {}).map((name) => draft?.real.refs[name]);
  return hashOf(Buffer.from(JSON.stringify([draft?.moved, draft?.head, draft?.real.head, targets])));
}

export async function incoming(workspace: Workspace, draft: DraftRefs | null, label: string): Promise<Incoming> {
  const tips = Object.values(draft?.moved ?? {});
  if (!draft || tips[0] === undefined) return NOTHING_INCOMING;
  await using scratch = await ScratchRepository.create(workspace, tips[0]);
  await scratch.pack(tips, tipsOf(draft.real), true);
  const placements = await placeRefs(workspace, scratch, draft, label);
  return { placements, ...(await commitsBeyond(scratch, tips, tipsOf(draft.real))) };
}

export function destinationOf(
  workspace: Workspace,
  draft: DraftRefs | null,
  { placements, unreadable }: Incoming,
  label: string,
): Destination {
  const branchOf = (head: string | null | undefined): string | null =>
    head?.startsWith('refs/') ? shortName(head) : null;
  const newBranch = branchInstead(workspace, draft, label);
  return {
    folder: workspace.record.project.folder,
    branch: branchOf(draft?.real.head),
    switchesTo: draft && newBranch === null ? branchOf(followedBranch(workspace, draft, placements)) : null,
    newBranch,
    refs: placements
      .filter(({ name }) => newBranch === null || !draft || !isOnNewBranch(draft, name))
      .map(({ name, target }) => ({
        from: isStash(name) ? 'a stash' : shortName(name),
        to: shortName(target),
      })),
    refusal:
      whyBusy(workspace) ??
      (unreadable
        ? "The box's commits could not be read, so they are not shown. Its files can be applied by name."
        : null),
  };
}
