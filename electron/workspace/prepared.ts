import type { Mount, Source } from '../backends/plan.ts';
import type { WorkspaceKind } from '../contract/boxes.ts';
import type { Project } from '../system/project.ts';

/** A running box, whose draft another box begins with. */
export interface ForkSource {
  box: string;
  /** It has no draft, so the fork's is a new one. */
  isLive: boolean;
  /** Runs `copy` while that box writes nothing. */
  whileStill<T>(copy: () => Promise<T>): Promise<T>;
}

export interface WorkspaceRequest {
  boxId: string;
  project: Project;
  kind: WorkspaceKind;
  /** For a live box: take a checkpoint first. */
  checkpoint: boolean;
  /** Whether the back end can mount an overlay here. */
  canOverlay: boolean;
  /** Whether the box will be unable to destroy git's objects. Asked only where the answer saves time. */
  protectsHistory(): Promise<boolean>;
  /** The ended box whose workspace this one takes over. It may be the same box. */
  resume: string | null;
  /** With `resume`: work on a throw-away layer over that draft, which stays as it is. */
  trial: boolean;
  forkOf?: ForkSource;
  signal: AbortSignal;
  progress(text: string): void;
  notice(text: string): void;
}

export interface PreparedWorkspace {
  /** What was made: a `draft` may have fallen back to a `copy`. */
  kind: WorkspaceKind;
  /** What the box sees at the project's path. */
  source: Source;
  /** For a linked worktree: what the box sees at its repository's git folder. */
  mounts: Mount[];
  /** The box has ended, or never started. */
  release(): Promise<void>;
}

/** One of Vitrine's own commands, such as git, to be run on a box's files: in a box, with no network. */
export interface ToolRun {
  /** The box whose files they are. */
  box: string;
  command: string[];
  /** Mounted like a project; the command starts in it. */
  folder: Mount;
  mounts?: Mount[];
  /** `spelling` is how the box writes a path, and a list of them. */
  env?: (spelling: { path: (path: string) => string; delimiter: string }) => Record<string, string>;
  input?: Uint8Array;
  timeoutSeconds?: number;
  /** Ends it as its time limit does. */
  signal?: AbortSignal;
}

export type RunTool = (run: ToolRun) => Promise<{ exitCode: number; stdout: Buffer; stderr: string }>;
