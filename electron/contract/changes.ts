import * as z from 'zod';
import { startShape, type Box, type WorkspaceKind } from './boxes.ts';
import type { DraftSystem } from './images.ts';
import { boxRef, environment, id, path, returning, text } from './method.ts';

export type FileType = 'file' | 'link' | 'folder' | 'special';

/** One side of a change. */
export interface FileFacts {
  type: FileType;
  /** Permission bits in octal, such as `644`. */
  mode: string;
  size: number;
  /** Where a link points. */
  target: string | null;
}

/**
 * Who was at work when a file of a live project changed: this box alone, no box (`outside`), another box, this box and
 * then or before somebody else (`both`), or several at once (`unknown`).
 */
export type Author = 'box' | 'outside' | 'other-box' | 'both' | 'unknown';

export interface Change {
  /** Relative to the project, with `/`. A byte that is not UTF-8 is the lone surrogate U+DC00 plus its value. */
  path: string;
  change: 'added' | 'modified' | 'deleted' | 'renamed';
  /** The former path of a renamed file. */
  from: string | null;
  /** The host may later run it, so it is applied only when named. */
  runsOnHost: boolean;
  /** Git ignores it. */
  ignored: boolean;
  /** It replaces or removes an ignored file that no build makes, such as `.env`. It is applied only when named. */
  onlyCopy: boolean;
  /** Null in a draft, which only the box writes to. */
  by: Author | null;
  /** Differs whenever what would be applied does. */
  version: string;
  before: FileFacts | null;
  after: FileFacts | null;
  /** Null where lines were not counted: not text, ignored, or too much. */
  lines: { added: number; removed: number } | null;
}

/** Ignored, and of no consequence: listed last, and not counted among the files. */
export function isFolded({ ignored, runsOnHost, onlyCopy }: Change): boolean {
  return ignored && !runsOnHost && !onlyCopy;
}

/** Whether applying or undoing everything leaves it out, unless it is named. */
export function needsNaming({ by, runsOnHost, onlyCopy }: Change): boolean {
  return by === null ? runsOnHost || onlyCopy : by !== 'box';
}

export const CONFLICT_CHOICES = ['mine', 'theirs', 'markers'] as const;
/** Keep the project's version, take the other, or write both between conflict markers. */
export type ConflictChoice = (typeof CONFLICT_CHOICES)[number];

export interface Conflict {
  path: string;
  why: string;
  choices: ConflictChoice[];
}

export interface Commit {
  id: string;
  author: string;
  subject: string;
  /** The first of them. */
  files: string[];
  fileCount: number;
}

/** Where applying all of a draft would put it. */
export interface Destination {
  folder: string;
  /** The branch that is checked out there. */
  branch: string | null;
  /** The box's branch, where the project would follow it. */
  switchesTo: string | null;
  /** Set where everything would go to this new branch, and no file would be written. */
  newBranch: string | null;
  /** Each branch, tag or stash of the box's, and its name in the project. */
  refs: { from: string; to: string }[];
  /** Why nothing can be applied to the files just now. */
  refusal: string | null;
}

/** One of a live agent's turns that changed something. */
export interface Turn {
  number: number;
  files: number;
  ended: string;
}

/** A version that undo took out of the project, and that can be restored. */
export interface UndoneFile {
  path: string;
  /** Otherwise an older version took its place. */
  removed: boolean;
  size: number;
}

/** What undoing a draft's applies would take back. */
export interface Applied {
  /** The first of them. `added` is a file that the apply made, and that the undo removes. */
  files: { path: string; added: boolean }[];
  fileCount: number;
  /** The branches and tags that go back, unless one has moved since. */
  refs: string[];
}

export interface ChangeTotals {
  /** Without the ignored ones. */
  files: number;
  ignored: number;
  runsOnHost: number;
  linesAdded: number;
  linesRemoved: number;
}

export interface CheckpointReport {
  files: number;
  /** What it added to the disk; the rest is shared with earlier checkpoints. */
  storedBytes: number;
  milliseconds: number;
  /** The first of what it leaves out, and how many there are in all. */
  leftOut: { path: string; why: 'ignored' | 'too-large' | 'unreadable' }[];
  leftOutCount: number;
}

export interface ChangeList {
  workspace: WorkspaceKind;
  /** Why there is nothing to compare: no checkpoint, or a discarded draft. */
  unavailable: string | null;
  /** Files that run on the host first, ignored files last, otherwise by path. */
  changes: Change[];
  /** The `offset` of the next page. */
  next: number | null;
  totals: ChangeTotals;
  /** Branches and tags that the box moved and the project does not have yet. */
  refs: string[];
  /** Paths that the person changed too, where the box's change is not yet applied. */
  alsoChanged: string[];
  /** Those of them that cannot be merged. */
  conflicts: Conflict[];
  /** What a draft would bring that the project lacks, newest first, and how many more there are. */
  commits: Commit[];
  moreCommits: number;
  /** Null for a live box. */
  destination: Destination | null;
  /** The project is at another commit or branch than the draft began on. */
  isBehind: boolean;
  turns: Turn[];
  /** Somebody else's changes that a turn wiped out. Nothing differs from the checkpoint, so `changes` lacks them. */
  wiped: { path: string; turn: number }[];
  /** The first of them, and how many there are in all. */
  undone: UndoneFile[];
  undoneCount: number;
  /** Null for a live box. */
  applied: Applied | null;
  /** To bind an apply or an undo to this very list. */
  version: { list: string; commits: string };
  /** Whether the project is a git repository, so that the changes can become a branch. */
  canBranch: boolean;
  /** Something was applied that `undo` can take back; for a live box, undone that `apply` can bring back. */
  canTakeBack: boolean;
  checkpoint: CheckpointReport | null;
}

export interface ChangeQuery {
  paths: string[];
  offset: number;
  limit: number;
  lines: boolean;
  turn?: number;
  remember?: boolean;
}

export interface PatchPage {
  patch: Uint8Array;
  /** What a patch cannot carry. */
  omitted: string[];
  next: number | null;
}

export interface FileDiff {
  change: Change;
  /** Unified hunks, from the first `@@` on. Empty where the content is the same or `omitted` says why. */
  hunks: string;
  omitted: 'binary' | 'too-large' | 'no-base' | 'encoding' | null;
  /** Where the project has changed the file too: hunks of that change. */
  yours: string | null;
}

/** What an apply or an undo did. */
export interface Outcome {
  /** How many paths were written or removed. */
  files: number;
  /** Merged three ways with the person's own edits. */
  merged: string[];
  /** Left out because they run on the host and were not named. */
  held: string[];
  /** Branches and tags made or moved. */
  refs: string[];
  notes: string[];
}

export interface DiskEntry {
  box: string;
  /** Null where the box is no longer listed. */
  name: string | null;
  project: string;
  kind: 'draft' | 'copy' | 'checkpoint';
  bytes: number;
  /** Why pruning leaves it. */
  kept: 'running' | 'unapplied' | 'undone' | 'unreadable' | null;
}

export interface CheckResult {
  command: string[];
  /** Null while it runs. */
  exitCode: number | null;
  output: string;
  milliseconds: number;
  /** The fork has changed since. */
  stale?: boolean;
  cancelled?: boolean;
}

export interface Fork {
  box: Box;
  /** Null once discarded. */
  totals: ChangeTotals | null;
  /** Why its changes cannot be read. */
  problem: string | null;
  /** Some of its changes are in the project. */
  applied: boolean;
  check: CheckResult | null;
}

export const MAX_FORKS = 32;

/** Relative to the project. A folder stands for all beneath it, and `.` or none for everything. */
const paths = () => z.array(path).max(100_000).default([]);
const offset = () => z.int().nonnegative().default(0);

const turn = () => z.int().positive().optional();

/** What the person saw. The action is refused if something that it would cover is no longer so. */
const reviewed = () =>
  z.strictObject({
    /** Paths and their versions. */
    files: z
      .array(z.tuple([path, id]))
      .max(100_000)
      .default([]),
    /** A change that `files` lacks was not seen either. */
    complete: z.boolean().default(false),
    list: id.optional(),
    commits: id.optional(),
    /** It is bound as well to the last list that was asked for with `remember`. */
    remembered: z.boolean().optional(),
  });
export type Reviewed = z.output<ReturnType<typeof reviewed>>;

/** Binds an action to the versions in `list`. With `everything` it covers what a list that was cut short leaves out. */
export function reviewedIn(list: ChangeList, seen: Change[], everything: boolean): Reviewed {
  const isCut = everything && list.next !== null;
  return {
    files: seen.map(({ path, version }) => [path, version]),
    complete: !isCut,
    list: isCut ? list.version.list : undefined,
    commits: list.version.commits,
  };
}

const conflicts = () => ({
  /** For each file in conflict that `choices` does not name. */
  conflicts: z.enum(CONFLICT_CHOICES).optional(),
  choices: z
    .array(z.tuple([path, z.enum(CONFLICT_CHOICES)]))
    .max(100_000)
    .optional(),
});

const action = () => ({
  box: boxRef,
  paths: paths(),
  ...conflicts(),
  reviewed: reviewed().optional(),
});

export interface ActionOptions {
  paths: string[];
  conflicts?: ConflictChoice;
  choices?: [string, ConflictChoice][];
  reviewed?: Reviewed;
}

export const changeMethods = {
  'changes.list': returning<ChangeList>()(() => ({
    box: boxRef,
    paths: paths(),
    offset: offset(),
    limit: z.int().min(0).max(20_000).default(5000),
    /** Count lines, which reads the files. */
    lines: z.boolean().default(false),
    turn: turn(),
    /** The person is shown this list, and a later action may be bound to it. */
    remember: z.boolean().default(false),
  })),
  'changes.file': returning<FileDiff>()(() => ({ box: boxRef, path, turn: turn() })),
  /** One of a draft's commits, as `git show` prints it. */
  'changes.commit': returning<string>()(() => ({
    box: boxRef,
    commit: z.string().regex(/^[0-9a-f]{4,64}$/, 'expected the id of a commit'),
  })),
  /** A page of a patch for `git apply`, without ignored files. */
  'changes.patch': returning<PatchPage>()(() => ({ box: boxRef, paths: paths(), offset: offset(), turn: turn() })),
  /** All or nothing. With `branch`, makes that branch and leaves the project's files alone. */
  'changes.apply': returning<Outcome>()(() => ({ ...action(), branch: id.optional() })),
  'changes.system': returning<DraftSystem[]>()({ box: boxRef }),
  /** Gives the project what a stopped draft has installed on images, and returns that. No undo takes it back. */
  'changes.applySystem': returning<DraftSystem[]>()({ box: boxRef }),
  /** Moves a stopped draft onto the project as it is now. The project is not written. */
  'changes.update': returning<Outcome>()(() => ({ box: boxRef, ...conflicts() })),
  /** Throws away a draft, or what undoing a live box took out. */
  'changes.discard': returning<null>()({ box: boxRef }),
  /** For a live box, goes back to its checkpoint. For a draft, takes back what was applied. */
  'changes.undo': returning<Outcome>()(() => ({ ...action(), turn: turn(), all: z.boolean().default(false) })),
  /** Brings back what undoing a live box took out, as far as it can. */
  'changes.restore': returning<Outcome>()(() => ({ box: boxRef, paths: paths(), ...conflicts() })),
  'disk.list': returning<DiskEntry[]>()({}),
  /** Removes what no `kept` protects, and with it the means to undo. */
  'disk.prune': returning<{ removed: number; bytes: number }>()({}),
  /** Starts every fork or none. `tasks[i]` replaces `task` for fork i. */
  'forks.start': returning<{ group: string; boxes: Box[] }>()(() => ({
    ...startShape,
    count: z.int().min(1).max(MAX_FORKS, `at most ${MAX_FORKS} forks can run at once`),
    tasks: z.array(text).max(MAX_FORKS).default([]),
  })),
  'forks.compare': returning<Fork[]>()({ group: id }),
  /** Runs a command on a throw-away layer over each fork, and resolves when all have ended. */
  'forks.check': returning<Fork[]>()(() => ({
    group: id,
    command: z.array(text).min(1).max(10_000),
    clientEnv: environment.optional(),
    timeout: z.number().positive().max(86_400).default(600),
  })),
  'forks.cancelCheck': returning<null>()({ group: id }),
  /**
   * Takes back what the other forks applied, so that this one can be reviewed against the project without it.
   * Refuses first if this one has not changed each of `paths`.
   */
  'forks.undoOthers': returning<{ notes: string[] }>()(() => ({ box: boxRef, paths: action().paths })),
  /** Takes back what other forks applied, and applies this one. Only if that works, stops and discards the others. */
  'forks.keep': returning<Outcome>()(() => ({ ...action(), branch: id.optional() })),
};
