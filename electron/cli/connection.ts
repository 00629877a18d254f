import type { Client } from '../contract/api.ts';
import { connectToBroker } from '../control/connect.ts';
import { say } from './output.ts';

async function using<T>(client: Client, work: (client: Client) => Promise<T>): Promise<T> {
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

/** Runs `work` with the broker, which is started if there is none. */
export async function withBroker<T>(work: (client: Client) => Promise<T>): Promise<T> {
  return using(await connectToBroker(), work);
}

/** The same for a launch, which alone may set a damaged store aside, and is then refused. */
export async function withBrokerToLaunch<T>(work: (client: Client) => Promise<T>): Promise<T> {
  return using(await connectToBroker({ setsAside: true, warn: say }), work);
}
