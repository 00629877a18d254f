// Whether the gateway is a remote box's only way out. A probe that gets no answer shows that only if its target would
// have answered an open box, so silence never counts by itself. A cluster can show that with a pod that is left open.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { messageOf } from '../../contract/errors.ts';
import type { Step } from '../guest/ways-out.ts';
import { Arrival } from './arrival.ts';
import { asAnotherUser } from './layouts.ts';
import { PlatformError, type Transport, type Wanted } from './transport.ts';

const ANSWER_MS = 3000;
const CONTROL_SECONDS = 60;
const NO_NAMESPACE = 'A box cannot have a network of its own there';

/** `why` is how it is known to be closed, where that is less than certain, or else why it is not known to be. */
export interface Finding {
  isClosed: boolean;
  why: string | null;
}

const reached = (target: string): Finding => ({
  isClosed: false,
  why: `Its network is not closed: a box reached ${target} without the gateway.`,
});
const unknown = (why: string): Finding => ({ isClosed: false, why: `${NO_NAMESPACE}, and ${why}.` });

async function reaches(arrival: Arrival, target: string): Promise<boolean> {
  const step: Step = ['probe', ...target.split(':')];
  return (await arrival.take([step]))[0] !== 'unreached';
}

async function answersHere(target: string): Promise<boolean> {
  const [host, port] = target.split(':');
  const socket = connect({ host, port: Number(port) });
  return once(socket, 'connect', { signal: AbortSignal.timeout(ANSWER_MS) })
    .then(Boolean, () => false)
    .finally(() => socket.destroy());
}

/** Tries the target from a machine that no policy closes. It gets the helper and nothing else. */
async function probeFromControl(transport: Transport, wanted: Wanted, target: string): Promise<boolean> {
  const signal = AbortSignal.any([wanted.signal, AbortSignal.timeout(CONTROL_SECONDS * 1000)]);
  const control = { name: `${wanted.name}-control`, limits: {}, seconds: CONTROL_SECONDS, isControl: true };
  const link = await transport.open({ ...wanted, ...control, signal });
  const hangUp = (): void => {
    link.hangUp();
    link.stream.destroy();
  };
  signal.addEventListener('abort', hangUp);
  try {
    const arrival = new Arrival(link.stream, () => undefined);
    await arrival.greet(asAnotherUser.shell, 'stdio', (machine) => asAnotherUser.check(machine));
    return await reaches(arrival, target);
  } finally {
    hangUp();
    await link.release().catch((error: unknown) => wanted.notice(messageOf(error)));
  }
}

/** A control that cannot be had says nothing of the network: the platform has failed, as it does at a quota. */
function controlReaches(transport: Transport, wanted: Wanted, target: string): Promise<boolean> {
  return probeFromControl(transport, wanted, target).catch((error: unknown) => {
    const why = `A second pod, to compare its network with, failed. ${messageOf(error)}`;
    throw new PlatformError(why.trim(), !(error instanceof PlatformError) || error.isPassing);
  });
}

const closedOff = (target: string): Finding => ({
  isClosed: true,
  why: `it could not reach ${target}, which a pod outside its NetworkPolicy could`,
});

/** The target is a port on this machine, open for the moment, that says nothing and hangs up. */
async function probeOwnPort(arrival: Arrival, transport: Transport, wanted: Wanted): Promise<Finding> {
  const unnamed = 'the remote has no --probe to show that it is closed';
  const address = await transport.ownAddress?.();
  if (!address) return unknown(unnamed);
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(0, address), 'listening');
    const target = `${address}:${(server.address() as AddressInfo).port}`;
    if (await reaches(arrival, target)) return reached(`this machine, at ${target},`);
    const called = new Promise<boolean>((resolve) => server.once('connection', () => resolve(true)));
    // Anyone may have called, and the control may have been turned away by something on the way. So it takes both.
    const isReachable =
      (await controlReaches(transport, wanted, target)) &&
      (await Promise.race([called, pause(ANSWER_MS, false, { ref: false })]));
    return isReachable
      ? closedOff('this machine')
      : unknown(`${unnamed}. Its failing to reach this machine shows nothing, since an open pod fails too`);
  } finally {
    server.close();
  }
}

/** Gives the box a network of its own if it can have one, and then tries to get out. `named` is the person's target. */
export async function closeNetwork(
  arrival: Arrival,
  { transport, wanted }: { transport: Transport; wanted: Wanted },
  named: string | undefined,
  mayBeOpen: boolean,
): Promise<Finding> {
  const [network] = await arrival.take([['isolate']]);
  if (named !== undefined && (await reaches(arrival, named))) return reached(named);
  if (network === 'own') return { isClosed: true, why: null };
  if (mayBeOpen) return { isClosed: false, why: null };
  if (named === undefined) return probeOwnPort(arrival, transport, wanted);
  if (transport.ownAddress)
    return (await controlReaches(transport, wanted, named))
      ? closedOff(named)
      : unknown(`its probe shows nothing, since an open pod does not reach ${named} either`);
  // A provider's probe is a public address, so what answers here should answer there.
  return (await answersHere(named))
    ? { isClosed: true, why: `it could not reach ${named}, which answers this machine` }
    : unknown(`its probe shows nothing, since ${named} does not answer this machine either`);
}
