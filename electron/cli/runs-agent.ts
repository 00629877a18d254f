import type { Client } from '../contract/api.ts';
import type { Box } from '../contract/boxes.ts';

/** Whether the box's main command is a coding agent, which has a conversation and takes pictures. */
export async function runsAgent(client: Client, { profile }: Box): Promise<boolean> {
  return (await client.call('profiles.list', {})).some(({ name, agent }) => name === profile && agent);
}
