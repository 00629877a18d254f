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

/** One listener for each session, however many boxes it follows. */
const routes = new WeakMap<Client, Map<string, (event: BrokerEvent | null) => void>>();

function routesOf(client: Client): Map<string, (event: BrokerEvent | null) => void> {
  const known = routes.get(client);
  if (known) return known;
  const byBox = new Map<string, (event: BrokerEvent | null) => void>();
  routes.set(client, byBox);
  client.onEvent((event) => {
    if (event.type === 'replay' || event.type === 'output' || event.type === 'closed') byBox.get(event.box)?.(event);
  });
  void client.closed.then(() => {
    for (const route of byBox.values()) route(null);
  });
  return byBox;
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
  const ended = new Promise<Ended>((resolve, reject) => {
    routesOf(client).set(box, (event) => {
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
    routesOf(client).delete(box);
  }
}
