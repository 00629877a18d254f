import type { TerminalSize } from '../contract/boxes.ts';

/** Where a folder in a box gets its content. */
export type Source =
  | { kind: 'bind'; path: string }
  /** `lower` is topmost first. Given only to a back end whose probe reports `drafts`. */
  | { kind: 'overlay'; lower: string[]; upper: string; work: string };

export interface Mount {
  /** A real path that existed when the plan was made. Open it following no link. */
  source: Source;
  /** Where the box sees it. */
  target: string;
  access: 'read' | 'write';
  isFolder: boolean;
}

/** An existing path inside a mount that the mount must not open. */
export interface Mask {
  path: string;
  isFolder: boolean;
  /** What is left of it. */
  access: 'none' | 'read';
}

export interface FixedAccess {
  mounts: Mount[];
  masks: Mask[];
}

export const NO_GRANTS: FixedAccess = { mounts: [], masks: [] };

/** The repository behind a live project. Both paths are real and have been verified against each other. */
export interface GitFolders {
  /** `.git`, or a linked worktree's folder under `worktrees`. */
  gitDir: string;
  commonDir: string;
}

/** Only what was asked for. A back end refuses the launch if it cannot enforce one, and has its own defaults. */
export interface Limits {
  memoryBytes?: number;
  cpus?: number;
  pids?: number;
}

/** An image in place of this machine's own system, as the layers of an overlay. `lower` is topmost first. */
export interface Layers {
  lower: string[];
  upper: string;
  work: string;
}

export interface System extends Layers {
  /** Each further command starts with these words, as the plan's command already does. */
  enter: string[];
  /**
   * A box with its own kernel cannot write to `upper`. It reads that as one more lower layer, and writes to the first of
   * these files, as a disk that the host never reads. The others belong to the layers beneath. Any may be missing.
   */
  disks: [string, ...string[]];
  /** A folder that goes when the image does, for what a back end makes of the lowest layer. */
  cache: string;
}

/** Everything a back end needs to build one box, as plain data. The system's programs are the back end's to add. */
export interface Plan {
  boxId: string;
  /** The program is looked up inside the box, on `env.PATH`. */
  command: string[];
  cwd: string;
  /** The whole environment. A back end adds only its own: proxy variables, `BROWSER`, `SSH_AUTH_SOCK`. */
  env: Record<string, string>;
  /** For every command of the box. The default is the broker's. A guest always has 022. */
  umask?: number;
  /** Null gives pipes. */
  terminal: TerminalSize | null;
  user: { name: string; uid: number; gid: number };
  /** Given only to a back end whose capabilities have `images`. A box may have written any of it. */
  system?: System;
  /** The box's private home, shown at the real path of the person's. */
  home: { source: Source; target: string };
  project: Mount;
  /** Set where the box writes to the person's real repository, whose hooks and settings then need protecting. */
  git: GitFolders | null;
  /**
   * Toolchains, a linked worktree's repository, the agent's instructions and its sign-in. Parents come first. A target
   * may lie in the private home, where the box could have left a link, and need not exist there.
   */
  mounts: Mount[];
  /** Links to show, so that a path through one of the person's links reaches its mount. */
  links: { path: string; target: string }[];
  /** Exceptions inside `project` and `mounts`: Vitrine's own files, deny rules and sensitive paths. */
  masks: Mask[];
  /** Device nodes to show. Given only to a back end that `showsDevices`. */
  devices?: string[];
  /**
   * The allow rules as mounts, for a box that cannot hold file access. The broker has marked the box for any that are
   * sensitive. It leaves them out where `Backend.holdsFiles` said that they are not needed.
   */
  granted?: FixedAccess;
  /** False for Vitrine's own tools, which get what the plan lists and never ask for more. */
  holdFiles: boolean;
  /** The names of the agent's own processes, which list the folders above the project without a card. */
  agentPrograms?: string[];
  /** Serve `SSH_AUTH_SOCK` through `BoxHost.signing`. */
  signing: boolean;
  nestedUserNamespaces: boolean;
  limits: Limits;
  /** A private folder with a short path, for sockets. The back end creates it if needed; the broker removes it. */
  runtimeDir: string;
  /** The same, on disk, for large files. */
  scratchDir: string;
}

/** One command of a box. For any but the main one, `env` holds only what it has beyond the plan's variables. */
export type Command = Pick<Plan, 'command' | 'cwd' | 'env' | 'terminal'>;
