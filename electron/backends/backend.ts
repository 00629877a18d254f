import type { Duplex, Readable, Writable } from 'node:stream';
import type { AnyBackendName, BackendName, BackendReport, Capabilities } from '../contract/backends.ts';
import type { Signal, TerminalSize, Usage } from '../contract/boxes.ts';
import type { RepositoryHost } from '../gate/host.ts';
import type { Authority } from '../policy/decision.ts';
import type { Command, FixedAccess, Plan } from './plan.ts';

/** Connects to a port of the host's loopback if the box's own server has it. Resolves to null otherwise. */
export type DialOwnServer = (port: number) => Promise<Duplex | null>;

/** What a back end may ask of the broker for one box. Holding this object is the box's identity. */
export interface BoxHost extends RepositoryHost {
  authority: Authority;
  /** A connection to the box's proxy port: HTTP, CONNECT or SOCKS5. Streams must allow half-close. */
  proxied(stream: Duplex, via?: string, ownServer?: DialOwnServer): void;
  /** A connection caught on its way to `host`, a name or a literal address, exactly as the box gave it. */
  captured(stream: Duplex, destination: { host: string; port: number }, via?: string): void;
  /** A connection to the box's `SSH_AUTH_SOCK`. */
  signing(stream: Duplex): void;
  /** `$BROWSER` or `xdg-open` was run. Resolves to null once opened, or to why not. */
  openUrl(url: string, via?: string): Promise<string | null>;
  /** For a back end that restarts its command: grants what the rules now allow, and marks the box as a launch does. */
  grantAgain?(): FixedAccess;
  /** For such a back end too: the command that goes on with the agent's conversation. Absent where none can. */
  commandAgain?: () => string[];
  /** The ports of the host's loopback that allow rules name. They are candidates: `peek` each. */
  hostLoopbackPorts(): number[];
  /** For a box that sees its project at a path of the back end's choosing: tells the agent, in `home`, to trust it. */
  seed?(home: string, project: string): void;
  /** Tells the person something about this box. */
  notice(text: string): void;
  /** Says what a slow launch is doing. `isNews` where whoever started it should be told too. */
  progress?(text: string, isNews?: boolean): void;
  /** Aborted if the box is stopped while it is being launched. */
  signal?: AbortSignal;
}

export type BoxIo =
  | { kind: 'terminal'; input: Writable; output: Readable; resize(size: TerminalSize): void }
  | { kind: 'pipes'; input: Writable; output: Readable; errors: Readable };

/** The status of a command that was ended by SIGKILL. */
export const KILLED = 137;

export interface Exit {
  /** The command's status: 126 or 127 where it could not be run, 128+N on signal N. */
  code: number;
  /** Set where a resource limit ended it, or the sandbox itself failed. */
  cause?: { reason: 'limit' | 'failed' | 'platform'; detail: string };
}

/** A further command in a running box. */
export interface RunningCommand {
  /** The output streams end when every program that holds them has, which can be after `exited`. */
  io: BoxIo;
  /** Never rejects. The end of the box kills the command. */
  exited: Promise<Exit>;
  signal(signal: Signal): void;
  /** Ends the command and the jobs that it started. Called as `exited` resolves, it still ends those jobs. */
  kill(): void;
}

export interface RunningBox {
  /** What this very box enforces. */
  capabilities: Capabilities;
  /** The output streams keep their bytes until read, and end when the box has. */
  io: BoxIo;
  /** Never rejects. Resolves when no process or mount of the box remains. */
  exited: Promise<Exit>;
  /** Signals the command. */
  signal(signal: Signal): void;
  /** Ends every process at once, frozen or not. */
  kill(): void;
  /**
   * Starts another command, confined exactly as the main one is. Present where `capabilities.exec` is set. The caller
   * keeps to `MOST_COMMANDS`, counting each until it has exited and its output has closed.
   */
  exec?(command: Command): Promise<RunningCommand>;
  setFrozen(frozen: boolean): Promise<void>;
  /** For a box that keeps its own copy of its files: resolves when the host has what it has changed so far. */
  saveChanges?(): Promise<void>;
  /** For a box that installs on a disk of its own: resolves when the file has what has been written so far. */
  saveSystem?(): Promise<void>;
  /** The TCP ports that the box's own programs listen on. */
  listeningPorts(): Promise<number[]>;
  /** Connects to a port on the box's loopback. */
  dial(port: number): Promise<Duplex>;
  usage(): Promise<Usage | null>;
}

export interface Backend<Name extends AnyBackendName = BackendName> {
  readonly name: Name;
  /** What it enforces on a machine that has everything. */
  readonly declared: Capabilities;
  /** Really starts a trivial box. Never rejects. */
  probe(): Promise<BackendReport<Name>>;
  /** Throws at once where a program or image is missing, before a copy of the project is made for nothing. */
  assertReady?(): void;
  /** A launch is being planned. Work that needs no plan may begin, and is kept for the next if this one is refused. */
  expect?(): void;
  /** Whether the next box will hold file access, so that its plan needs no `granted`. Without it, none does. */
  holdsFiles?(): Promise<boolean>;
  /** Rejects with a `VitrineError` that names the cause and the remedy; the command has then not run. */
  launch(plan: Plan, host: BoxHost): Promise<RunningBox>;
  /** For a box with no `sh`: the self-test's plan, running the named probes in another language. */
  translateProbes?(plan: Plan, probes: string[]): Plan;
  /** Set where the box sees a draft at its own path, not at the project's. */
  readonly inPlace?: boolean;
  /** Set where a plan's devices, and its mounts of the host's sockets, work inside the box. */
  readonly showsDevices?: boolean;
  /** For a back end that is made for one box: whether that box has had all its time, and so must not be restarted. */
  isSpent?(): boolean;
  /** Removes what a dead broker's box left outside its runtime folder. */
  sweep?(boxId: string): Promise<void>;
  close?(): Promise<void>;
}
