import type { Client } from '../contract/api.ts';
import type { Box } from '../contract/boxes.ts';
import { VitrineError } from '../contract/errors.ts';
import type { BrokerEvent } from '../contract/events.ts';
import type { Exec } from '../contract/exec.ts';
import { acknowledger } from '../contract/flow.ts';
import type { Channel, Replay } from '../contract/terminal.ts';

export interface Follower {
  answersQueries?: boolean;
  /** Earlier output. */
  replay(data: Uint8Array, replay: Replay): void;
  /** Call `consumed` when the bytes have been dealt with: the box runs no faster than that. */
  output(channel: Channel, data: Uint8Array, consumed: () => void): void;
}

type Route = (event: BrokerEvent | null) => void;

/** A session has one listener however many boxes it follows, and none while it follows none. */
const sessions = new WeakMap<Client, { routes: Map<string, Route>; stopListening?: () => void }>();

/** Passes a box's output and end to `route`, or null if the broker goes. Returns the function that stops that. */
function addRoute(client: Client, box: string, route: Route): () => void {
  const session = sessions.get(client) ?? { routes: new Map<string, Route>() };
  const { routes } = session;
  if (!sessions.has(client)) void client.closed.then(() => routes.forEach((each) => each(null)));
  sessions.set(client, session);
  if (routes.size === 0) {
    session.stopListening = client.onEvent((event) => {
      if (event.type === 'replay' || event.type === 'output' || event.type === 'closed') routes.get(event.box)?.(event);
    });
  }
  routes.set(box, route);
  return () => {
    routes.delete(box);
    if (routes.size === 0) session.stopListening?.();
  };
}

/** For a call whose only possible failure, the broker's going, is reported by `followBox`. */
export function unheeded(call: Promise<unknown>): void {
  call.catch(() => undefined);
}

/** Attaches to a box or a further command by its id, and resolves with it once it has ended and its output is passed on. */
export async function followBox<Ended extends Box | Exec = Box>(
  client: Client,
  box: string,
  follower: Follower,
): Promise<Ended> {
  const acknowledge = acknowledger((count) => unheeded(client.call('terminal.acknowledge', { box, count })));
  let removeRoute: (() => void) | undefined;
  const ended = new Promise<Ended>((resolve, reject) => {
    removeRoute = addRoute(client, box, (event) => {
      if (event === null) reject(new VitrineError('failed', 'The broker has gone, and the box with it.'));
      else if (event.type === 'replay') follower.replay(event.data, event);
      else if (event.type === 'output')
        follower.output(event.channel, event.data, () => acknowledge(event.data.length));
      else if (event.type === 'closed') resolve(event.result as Ended);
    });
  });
  try {
    const attached = client.call('terminal.attach', { box, answersQueries: follower.answersQueries });
    return (await Promise.all([ended, attached]))[0];
  } finally {
    removeRoute?.();
  }
}
