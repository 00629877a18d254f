import { resolve } from 'node:path';
import type { AnyBackendName } from '../contract/backends.ts';
import type { StartInput, WorkspaceKind } from '../contract/boxes.ts';
import { VitrineError } from '../contract/errors.ts';
import { clientEnvironment } from './connect.ts';

type Repeatable<T> = T | readonly T[];

/** The flags of `vitrine run`, in camel case. */
export interface RunFlags {
  /** Where relative paths start, and the command too if it is in the project. Default: the current folder. */
  cwd?: string;
  profile?: string;
  project?: string;
  name?: string;
  backend?: AnyBackendName;
  /** Runs the box on this remote, from `vitrine remote list`. */
  remote?: string;
  workspace?: WorkspaceKind | 'worktree';
  /** An ended box whose draft this one continues. */
  resume?: string;
  /** The system to run on: a registry reference, an archive, `devcontainer`, or `none` for this machine's own. */
  image?: string;
  /** Runs every command as root of the image. */
  user?: 'root';
  freshHome?: boolean;
  /** Gives the box this machine's GPU. */
  gpu?: boolean;
  /** Leaves the person's set-up out of the box. */
  bare?: boolean;
  allowNet?: Repeatable<string>;
  allowRead?: Repeatable<string>;
  allowWrite?: Repeatable<string>;
  denyRead?: Repeatable<string>;
  policy?: string;
  /** Values by name, or `NAME=VALUE` and `NAME` as on the command line. */
  env?: Repeatable<string> | Readonly<Record<string, string>>;
  secret?: Repeatable<string>;
  /** `PORT` or `HOST_PORT:PORT`. */
  publish?: Repeatable<string | number>;
  /** Seconds. */
  timeout?: number;
  /** Bytes, or a size such as `512M`. */
  memory?: string | number;
  cpus?: number;
  pids?: number;
  /** `false`, like `noAsk`, denies at once whatever would prompt. */
  ask?: boolean;
  noAsk?: boolean;
  /** Seconds. */
  askTimeout?: number;
  /** Accepts a back end that cannot enforce the network. */
  openNetwork?: boolean;
  detach?: boolean;
  /** With `detach`: runs the command again when it fails. Its published ports stay. */
  restart?: 'no' | 'on-failure';
  /** A first instruction for the agent. */
  task?: string;
  /** The id of a conversation from outside a box, a copy of which the agent goes on with. */
  conversation?: string;
}

const all = <T>(value: Repeatable<T> | undefined): T[] => (value === undefined ? [] : ([value].flat() as T[]));

function bytesOf(size: string | number): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*(?:([KMGT])i?)?B?$/i.exec(String(size)) ?? [];
  const bytes = Math.floor(Number(amount) * 1024 ** ['', 'K', 'M', 'G', 'T'].indexOf(unit.toUpperCase()));
  if (bytes >= 1024 * 1024) return bytes;
  throw new VitrineError('usage', `--memory takes a size of 1M or more, such as 512M or 2G, not "${String(size)}".`);
}

export function portsOf(text: string | number, taker = '--publish'): { port: number; hostPort?: number } {
  const [, host, own] = /^(?:(\d+):)?(\d+)$/.exec(String(text)) ?? [];
  const [port, hostPort] = [Number(own), Number(host ?? own)];
  if ([port, hostPort].every((number) => number >= 1 && number <= 65_535)) return { port, hostPort };
  throw new VitrineError('usage', `${taker} takes PORT or HOST_PORT:PORT, from 1 to 65535, not "${String(text)}".`);
}

export function variablesOf(env: RunFlags['env']): Record<string, string> {
  if (typeof env === 'object' && !Array.isArray(env)) return { ...(env as Record<string, string>) };
  const entries = all(env as Repeatable<string> | undefined).flatMap((word): [string, string][] => {
    const [, name, given] = /^([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) throw new VitrineError('usage', '--env takes NAME or NAME=VALUE.');
    const value = given ?? process.env[name];
    return value === undefined ? [] : [[name, value]];
  });
  return Object.fromEntries(entries);
}

export function currentFolder(): string {
  try {
    return process.cwd();
  } catch {
    throw new VitrineError('not-found', 'The current folder no longer exists. Change to one that does.');
  }
}

/** Flags as the broker takes them. One that this does not know is passed on, for the broker to refuse by name. */
export function toStartInput(command: readonly string[], flags: RunFlags): StartInput {
  const { cwd, allowNet, allowRead, allowWrite, denyRead, secret, publish, env, memory, ask, noAsk, ...same } = flags;
  return {
    ...same,
    command: [...command],
    cwd: resolve(currentFolder(), cwd ?? '.'),
    clientEnv: clientEnvironment(),
    allowNet: all(allowNet),
    allowRead: all(allowRead),
    allowWrite: all(allowWrite),
    denyRead: all(denyRead),
    secret: all(secret),
    publish: all(publish).map((ports) => portsOf(ports)),
    env: variablesOf(env),
    memory: memory === undefined ? undefined : bytesOf(memory),
    ask: ask !== false && noAsk !== true,
  };
}
