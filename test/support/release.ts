// The latest release, as set-up built it, to run on the same state folder as this checkout.
import { join } from 'node:path';
import { releaseBuild } from '../../scripts/checkout.js';
import type { Machine } from './machine.ts';
import { jsonLines, type RunOptions } from './process.ts';

export const releasedSdk = join(releaseBuild, 'dist/sdk.js');

export function releaseOn(machine: Machine) {
  const command = (args: string[]) => [process.execPath, join(releaseBuild, 'bin/vitrine.js'), ...args];
  const vitrine = (args: string[], options?: RunOptions) => machine.exec(command(args), options);
  const ok = async (args: string[], options?: RunOptions) => {
    const result = await vitrine(args, options);
    if (result.code !== 0)
      throw new Error(`released vitrine ${args.join(' ')} exited ${result.code}: ${result.stderr}`);
    return result;
  };
  return {
    vitrine,
    ok,
    json: async (args: string[]) => jsonLines((await ok([...args, '--json'])).stdout),
    spawn: (args: string[], options?: RunOptions) => machine.start(command(args), options),
  };
}
