// The one back end behind every remote. It is made for each box, since it acts with that client's sign-in.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { aborted } from 'node:util';
import type { Capabilities, LimitName, RemoteKind } from '../../contract/backends.ts';
import { messageOf } from '../../contract/errors.ts';
import { REMOTES_VERIFIED, type Remote } from '../../contract/remotes.ts';
import type { Places } from '../../system/places.ts';
import { digestOf } from '../../system/short-names.ts';
import type { Backend, BoxHost } from '../backend.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import { Deadline } from './deadline.ts';
import { launchRemote } from './launch.ts';
import type { Surroundings, Transport } from './transport.ts';

const HOUR = 3600;
const DEFAULT_CONCURRENCY = 8;
const BROKER = randomBytes(6).toString('hex');

/** A provider bills by the second, and E2B's first tier allows an hour in all. */
const KINDS: Record<RemoteKind, { limits: LimitName[]; deadline: number }> = {
  ssh: { limits: ['pids'], deadline: 24 * HOUR },
  kubernetes: { limits: ['memory', 'cpus', 'pids'], deadline: 24 * HOUR },
  e2b: { limits: [], deadline: HOUR - 60 },
  modal: { limits: [], deadline: HOUR - 60 },
  daytona: { limits: [], deadline: HOUR - 60 },
};

export interface RemoteChoice {
  name: string;
  remote: Remote;
  env: Record<string, string>;
  openNetwork: boolean;
}

async function transportFor(remote: Remote, surroundings: Surroundings): Promise<Transport> {
  switch (remote.kind) {
    case 'ssh':
      return (await import('./ssh.ts')).createTransport(remote, surroundings);
    case 'kubernetes':
      return (await import('./kubernetes.ts')).createTransport(remote, surroundings);
    case 'e2b':
      return (await import('./e2b.ts')).createTransport(remote, surroundings);
    case 'modal':
      return (await import('./modal.ts')).createTransport(remote, surroundings);
    case 'daytona':
      return (await import('./daytona.ts')).createTransport(remote, surroundings);
  }
}

/** What this broker's launches on one remote share. */
interface Shared {
  starting: number;
  queue: Set<() => void>;
  swept?: Promise<void>;
}
const shared = new Map<string, Shared>();

/** Runs `work` once fewer than `most` others are running. */
async function inTurn<T>(state: Shared, most: number, host: BoxHost, work: () => Promise<T>): Promise<T> {
  if (state.starting < most) state.starting++;
  else {
    host.signal?.throwIfAborted();
    host.progress?.(`Waiting for ${state.starting + state.queue.size} other boxes to start`);
    await new Promise<void>((resolve, reject) => {
      state.queue.add(resolve);
      host.signal?.addEventListener('abort', () => state.queue.delete(resolve) && reject(host.signal?.reason as Error));
    });
  }
  try {
    return await work();
  } finally {
    const [next] = state.queue;
    if (next && state.queue.delete(next)) next();
    else state.starting--;
  }
}

export function createRemoteBackend(
  places: Places,
  { name, remote, env, openNetwork }: RemoteChoice,
): Backend<RemoteKind> {
  const labels = { 'vitrine-owner': digestOf(`${hostname()} ${places.state}`, 16), 'vitrine-broker': BROKER };
  const key = JSON.stringify([name, remote]);
  const state = shared.get(key) ?? { starting: 0, queue: new Set() };
  shared.set(key, state);
  const declared: Capabilities = {
    heldFiles: false,
    transparentNetwork: false,
    enforcedNetwork: remote.kind === 'ssh' || !openNetwork,
    live: false,
    drafts: false,
    limits: KINDS[remote.kind].limits,
    ports: true,
    exec: true,
    // It may be this very machine, and pods share their node's.
    ownKernel: false,
  };
  const deadline = new Deadline(name, remote.deadline ?? KINDS[remote.kind].deadline);
  const sweep = async (): Promise<void> => (await transportFor(remote, { env, labels })).sweep?.();
  const backend: Backend<RemoteKind> = {
    name: remote.kind,
    declared,
    sweep,
    isSpent: () => deadline.hasPassed,
    async launch(plan, host) {
      const transport = await transportFor(remote, { env, labels });
      // First, since what is left may be using up a quota. If it fails, the next launch tries again.
      const sweeping = (state.swept ??= sweep()).catch((error: unknown) => {
        state.swept = undefined;
        return messageOf(error);
      });
      const unswept = await Promise.race([sweeping, ...(host.signal ? [aborted(host.signal, sweeping)] : [])]);
      const box = await inTurn(state, remote.concurrency ?? DEFAULT_CONCURRENCY, host, () =>
        launchRemote({ name, remote, transport, capabilities: declared, deadline }, plan, host),
      );
      if (unswept) host.notice(`What an earlier Vitrine may have left on ${name} was not cleared away. ${unswept}`);
      return box;
    },
    probe: () => reportOn(backend, REMOTES_VERIFIED[remote.kind], () => tryBox(places, backend.launch)),
  };
  return backend;
}
