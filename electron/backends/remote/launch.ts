// One box on a remote, from an empty machine to its end.
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { aborted } from 'node:util';
import type { Capabilities } from '../../contract/backends.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { Remote } from '../../contract/remotes.ts';
import { formatBytes, reveal } from '../../contract/text.ts';
import { KILLED, type BoxHost, type Exit, type RunningBox } from '../backend.ts';
import { receiveChanges } from '../guest/changes.ts';
import { DEFAULT_PIDS } from '../guest/defaults.ts';
import { startGuest } from '../guest/guest-box.ts';
import type { WritableTree } from '../guest/tree-writer.ts';
import type { Step } from '../guest/ways-out.ts';
import { seccompFilter } from '../hosted/filter.ts';
import { linuxCommand } from '../hosted/linux-paths.ts';
import { processBreach } from '../linux/limits.ts';
import type { Plan } from '../plan.ts';
import { writableTree } from '../vm/trees.ts';
import { Arrival, Cut, LEASE_SECONDS, type Machine } from './arrival.ts';
import { gatherContents, type Contents } from './contents.ts';
import type { Deadline } from './deadline.ts';
import { asAnotherUser, underBubblewrap } from './layouts.ts';
import { closeNetwork } from './network.ts';
import { MOST_BYTES, Objects } from './objects.ts';
import { PlatformError, type Link, type Transport, type Wanted } from './transport.ts';

const RETRY_AFTER_MS = [1000, 4000, 10_000];
/** How long a remote may be silent while a box is being started. */
const START_TIMEOUT_MS = 120_000;
/** Time for a transport that can be interrupted to clear up. */
const GIVE_UP_MS = 2000;
/** Time to clear a large box's folder away. */
const SHUTDOWN_MS = 60_000;
/** The broker ends a box this long before the platform would, so that its last changes arrive. */
const LAST_SECONDS = 60;
/** What ssh says of a connection that may work next time. */
const PASSING = /connection (reset|closed|timed out|refused)|closed by|broken pipe|kex_exchange/i;

export interface Destination {
  name: string;
  remote: Remote;
  transport: Transport;
  capabilities: Capabilities;
  deadline: Deadline;
}

interface Ready {
  link: Link;
  machine: Machine;
  setup: Step[];
  isClosed: boolean;
}

/** Whether the gateway is the box's only way out. Refuses a box that was to be closed, and is not known to be. */
async function assertClosed(arrival: Arrival, destination: Destination, wanted: Wanted): Promise<boolean> {
  const { remote, transport, capabilities } = destination;
  if (remote.kind === 'ssh') return true;
  const mayBeOpen = !capabilities.enforcedNetwork;
  const { isClosed, why } = await closeNetwork(arrival, { transport, wanted }, remote.probe, mayBeOpen);
  if (!isClosed && !mayBeOpen) throw new VitrineError('refused', `${why ?? ''} Add --open-network to accept that.`);
  if (isClosed && why !== null) wanted.notice(`Its network is taken to be closed because ${why}.`);
  return isClosed;
}

/** A provider cannot be told to stop making a machine. So a box that is stopped leaves, and the machine goes when it comes. */
async function openUnlessStopped({ name, transport }: Destination, wanted: Wanted): Promise<Link> {
  const opening = transport.open(wanted);
  const link = await Promise.race([opening, aborted(wanted.signal, opening).then(() => pause(GIVE_UP_MS, null))]);
  if (link) return link;
  const giveBack = (late: Link): Promise<void> => {
    late.hangUp();
    return late.release().catch((error: unknown) => wanted.notice(messageOf(error)));
  };
  opening.then(giveBack).catch(() => undefined);
  wanted.notice(
    `${name} is still making the box's machine. Vitrine removes it when it is ready; failing that, it ends at its deadline.`,
  );
  throw wanted.signal.reason;
}

/** Gets a machine and puts the box's files on it. No command has run when this rejects, and nothing is left there. */
async function arrive(destination: Destination, contents: Contents, objects: Objects, host: BoxHost): Promise<Ready> {
  const { name, remote, transport, deadline } = destination;
  const { plan } = contents;
  const signal = host.signal ?? new AbortController().signal;
  signal.throwIfAborted();
  deadline.assertNotPassed();
  host.progress?.(`Starting on ${name}`);
  const wanted: Wanted = {
    name: `vitrine-${plan.boxId.replace(/[^a-z\d]/g, '')}-${randomBytes(2).toString('hex')}`,
    limits: plan.limits,
    seconds: Math.ceil(deadline.secondsLeft) + LAST_SECONDS,
    signal,
    waiting: (why) => host.progress?.(`Waiting on ${name}: ${why}`, true),
    notice: (text) => host.notice(text),
  };
  const link = await openUnlessStopped(destination, wanted);
  deadline.begin();
  const hangUp = (): void => {
    link.hangUp();
    link.stream.destroy();
  };
  const silence = setTimeout(hangUp, START_TIMEOUT_MS);
  // A remote that is never silent may still never be ready.
  const end = setTimeout(hangUp, deadline.secondsLeft * 1000);
  signal.addEventListener('abort', hangUp);
  try {
    signal.throwIfAborted();
    const layout = remote.kind === 'ssh' ? underBubblewrap(remote.tools ?? []) : asAnotherUser;
    const mode = transport.textOnly ? 'text' : 'stdio';
    const arrival = new Arrival(link.stream, () => silence.refresh());
    const machine = await arrival.greet(layout.shell, mode, (found) => layout.check(found));
    // Before any file is sent.
    const isClosed = await assertClosed(arrival, destination, wanted);
    await arrival.send(objects, contents.tops, (bytes) => host.progress?.(`Sending to ${name}: ${formatBytes(bytes)}`));
    host.progress?.(`Unpacking on ${name}`);
    const { steps, line, setup } = layout.build(machine, plan, contents.placed, mode);
    await arrival.take(steps);
    deadline.assertNotPassed();
    arrival.become(line);
    return { link, machine, setup, isClosed };
  } catch (error) {
    hangUp();
    const { lastWords } = await link.ended;
    const cause = error instanceof Cut && !signal.aborted ? await link.explain?.() : undefined;
    await link.release().catch((problem: unknown) => host.notice(messageOf(problem)));
    signal.throwIfAborted();
    if (!(error instanceof Cut)) throw error;
    deadline.assertNotPassed();
    const why = cause?.detail ?? (reveal(lastWords) || 'It stopped answering.');
    throw new PlatformError(why, cause ? cause.reason === 'platform' : PASSING.test(why) || lastWords === '');
  } finally {
    clearTimeout(silence);
    clearTimeout(end);
    signal.removeEventListener('abort', hangUp);
  }
}

async function retrying<T>(attempt: () => Promise<T>, name: string, host: BoxHost): Promise<T> {
  for (const ms of RETRY_AFTER_MS) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof PlatformError && error.isPassing)) throw error;
      host.progress?.(`Trying ${name} again: ${error.message}`, true);
      // At random, so that boxes that were turned away together do not come back together.
      await pause(ms * (0.5 + Math.random()), undefined, { signal: host.signal }).catch(() => undefined);
    }
  }
  return attempt();
}

/** Starts the command. From here on nothing is tried again, since it may have run. */
async function run(
  destination: Destination,
  contents: Contents,
  ready: Ready,
  host: BoxHost,
  packedAt: number,
): Promise<RunningBox> {
  const { name, remote, capabilities, deadline } = destination;
  const { link, machine } = ready;
  const { plan, items } = contents;
  const { pids = DEFAULT_PIDS, memoryBytes } = plan.limits;
  const tools = remote.kind === 'ssh' ? (remote.tools ?? []).flatMap((folder) => [`${folder}/bin`, folder]) : [];
  const PATH = [...tools, machine.searchPath].join(':');
  const notice = (text: string): void => host.notice(text);
  const trees: WritableTree[] = [];
  let lost: Exit | undefined;
  let breach: string | null = null;
  let hasStarted = false;
  const ended = link.ended.then(async ({ succeeded, lastWords }) => {
    const words = lastWords ? ` (${reveal(lastWords)})` : '';
    const what = hasStarted ? 'The connection was lost' : 'Its sandbox ended as it was being set up';
    const { reason = 'platform', detail = `${what}${words}.` } = (succeeded ? undefined : await link.explain?.()) ?? {};
    const kept = `${name}: ${detail} The changes that had arrived are kept in the draft; later ones are lost.`;
    lost = { code: reason === 'limit' ? KILLED : 125, cause: { reason, detail: hasStarted ? kept : detail } };
    await link.release().catch((error: unknown) => notice(messageOf(error)));
    return lastWords;
  });
  const closeTrees = (): void => trees.splice(0).forEach(({ root }) => root.close());
  try {
    for (const item of items) if (item.access === 'write') trees.push(writableTree(item, items, host.authority));
    mkdirSync(plan.scratchDir, { recursive: true, mode: 0o700 });
    const sink = { trees, staging: plan.scratchDir, packedAt, maxBytes: 2 * MOST_BYTES, notice };
    const box = await startGuest({
      runtime: {
        stream: link.stream,
        ended,
        kill: () => link.hangUp(),
        breach: () => breach,
        lost: () => lost,
        shutdownMs: SHUTDOWN_MS,
      },
      plan: { ...plan, env: { ...plan.env, PATH } },
      host,
      capabilities: { ...capabilities, enforcedNetwork: ready.isClosed },
      setup: () => [
        ['lease', LEASE_SECONDS],
        ...ready.setup,
        ...contents.tracking,
        ...(capabilities.limits.includes('pids') ? [['processes', pids] as const] : []),
        ...(memoryBytes === undefined ? [] : [['watch-memory'] as const]),
        ['filter', seccompFilter(machine.architecture, plan.nestedUserNamespaces).toString('hex')],
      ],
      adapt: (command) => linuxCommand({ ...plan, ...command }),
      receiveChanges: (records) => receiveChanges(records, sink),
      limitDetails: {
        pids: processBreach(pids),
        memory: `The box reached its memory limit of ${Math.round((memoryBytes ?? 0) / 1024 ** 2)} MiB.`,
      },
      startTimeoutMs: START_TIMEOUT_MS,
    });
    hasStarted = true;
    const renewal = setInterval(() => void box.listeningPorts(), (LEASE_SECONDS * 1000) / 10);
    const end = setTimeout(
      () => {
        breach = deadline.reached;
        box.kill();
      },
      Math.max(0, deadline.secondsLeft * 1000),
    );
    void box.exited.then(() => {
      clearInterval(renewal);
      clearTimeout(end);
      closeTrees();
    });
    return box;
  } catch (error) {
    link.hangUp();
    link.stream.destroy();
    await ended;
    closeTrees();
    throw error;
  }
}

export async function launchRemote(destination: Destination, plan: Plan, host: BoxHost): Promise<RunningBox> {
  const { name, remote } = destination;
  try {
    const packedAt = Date.now() + 1;
    using objects = new Objects((text) => host.notice(text));
    const contents = await gatherContents(plan, remote.kind === 'ssh' ? (remote.tools ?? []) : [], objects);
    const ready = await retrying(() => arrive(destination, contents, objects, host), name, host);
    objects.all.clear();
    return await run(destination, contents, ready, host, packedAt);
  } catch (error) {
    const code = error instanceof VitrineError ? error.code : 'failed';
    if (code === 'cancelled') throw error;
    throw new VitrineError(code, `${name} did not start the box. ${messageOf(error)}`, { cause: error });
  }
}
