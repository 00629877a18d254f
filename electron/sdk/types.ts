/// <reference lib="esnext.disposable" preserve="true" />
import type { ConflictChoice, Outcome } from '../contract/changes.ts';
import type { ChangeListing } from '../control/listings.ts';
import type { RunFlags } from '../control/run-options.ts';

export interface StreamOptions {
  /** The command's standard input. Default: none. */
  input?: string | Uint8Array;
  /** Called with output as it comes, whatever the cap. */
  onStdout?: (text: string) => void;
  onStderr?: (text: string) => void;
  /** Aborting ends the command, and the call rejects with the code `cancelled`. */
  signal?: AbortSignal;
  /** How much of each of `stdout` and `stderr` the result keeps. Default: 16 MiB. */
  maxOutputBytes?: number;
}

export interface RunOptions extends RunFlags, StreamOptions {
  command: readonly string[];
  /** A file to write `{boxId, exitCode, reason}` to. */
  jsonStatus?: string;
}

export interface RunResult {
  boxId: string;
  /** As `vitrine run` would exit. */
  exitCode: number;
  /** `exited`, `signal`, `timeout`, `stopped`, `limit`, `failed`, or `detached` for a box that is still running. */
  reason: string;
  stdout: string;
  stderr: string;
  /** Whether output past the cap was dropped. */
  truncated: boolean;
}

export interface ApplyOptions {
  branch?: string;
  conflicts?: ConflictChoice;
}

/** `timeout` is for the whole box. */
export type CreateOptions = Omit<RunFlags, 'detach' | 'restart' | 'task' | 'conversation'>;

export interface ExecOptions extends StreamOptions {
  /** Relative to the project. Default: the project. */
  cwd?: string;
  env?: RunFlags['env'];
  /** Seconds. The command then ends with status 124, and the box stays up. */
  timeout?: number;
}

/** Node's `Buffer`, in a way that a program without Node's type declarations can compile too. */
type NodeBuffer = typeof globalThis extends { Buffer: { alloc(size: number): infer Made } } ? Made : Uint8Array;

/** A box that stays up until it is destroyed or its session closes. Paths are relative to the project. */
export interface Box extends AsyncDisposable {
  readonly id: string;
  readonly name: string;
  /** Runs a command. A non-zero exit resolves. */
  exec(command: readonly string[], options?: ExecOptions): Promise<RunResult>;
  /** Reads as the box does, under its rules. A file of more than 256 MiB is refused. */
  readFile(path: string): Promise<NodeBuffer>;
  /** Writes as the box does, and makes the folders on the way. */
  writeFile(path: string, content: string | Uint8Array): Promise<void>;
  /** A new box with the same options and a draft of its own, which begins with this box's files. No process comes along. */
  fork(options?: { name?: string }): Promise<Box>;
  diff(): Promise<ChangeListing[]>;
  /** Without paths: all changes but those that run on the host. */
  apply(paths?: string[], options?: ApplyOptions): Promise<Outcome>;
  /** Ends the box and removes it, with whatever of its draft was not applied. `await using` calls this. */
  destroy(): Promise<void>;
}
