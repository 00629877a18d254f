import { connectToBroker } from '../../electron/control/connect.ts';
import type { Machine } from './machine.ts';

/** The API that the window uses, on the machine's running broker. */
export async function apiOf(machine: Machine) {
  machine.adoptEnv();
  const client = await connectToBroker();
  machine.defer(() => client.close());
  return client;
}
