import type { Machine } from '../../support/machine.ts';

/** Runs commands through the SDK, having checked that boxes here get the gate and the network. */
export async function warmSdk(machine: Machine) {
  const { capabilities } = (await machine.json(['doctor'])).find(({ backend }) => backend === 'bubblewrap');
  if (!capabilities?.heldFiles || !capabilities.transparentNetwork) {
    throw new Error(`without the gate and the network the figures would be too good: ${JSON.stringify(capabilities)}`);
  }
  const sdk = await machine.sdk();
  return async (project: string, command: string[], image?: string) => {
    const { exitCode, stderr } = await sdk.run({ command, project, image });
    if (exitCode !== 0) throw new Error(`the box exited ${exitCode}: ${stderr}`);
  };
}
