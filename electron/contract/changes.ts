import * as z from 'zod';
import { startShape, type Box, type WorkspaceKind } from './boxes.ts';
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
  before: FileFacts | null;
  after: FileFacts | null;
  /** Null where lines were not counted: not text, ignored, or too much. */
  lines: { added: number; removed: number } | null;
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
  kept: 'running' | 'unapplied' | 'unreadable' | null;
}

export interface CheckResult {
  command: string[];
  /** Null while it runs. */
  exitCode: number | null;
  output: string;
  milliseconds: number;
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

export const changeMethods = {
  'changes.list': returning<ChangeList>()(() => ({
    box: boxRef,
    paths: paths(),
    offset: offset(),
    limit: z.int().min(0).max(20_000).default(5000),
    /** Count lines, which reads the files. */
    lines: z.boolean().default(false),
  })),
  'changes.file': returning<FileDiff>()({ box: boxRef, path }),
  /** A page of a patch for `git apply`, without ignored files. */
  'changes.patch': returning<PatchPage>()(() => ({ box: boxRef, paths: paths(), offset: offset() })),
  /** All or nothing. With `branch`, makes that branch and leaves the project's files alone. */
  'changes.apply': returning<Outcome>()(() => ({ box: boxRef, paths: paths(), branch: id.optional() })),
  'changes.discard': returning<null>()({ box: boxRef }),
  /** For a live box, goes back to its checkpoint. For a draft, takes back what was applied. */
  'changes.undo': returning<Outcome>()(() => ({ box: boxRef, paths: paths() })),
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
  /** Applies this fork; only if that works, stops and discards the others. */
  'forks.keep': returning<Outcome>()(() => ({ box: boxRef, paths: paths(), branch: id.optional() })),
};
