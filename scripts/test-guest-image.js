// Tests and benchmarks of the virtual-machine back ends need the guest image. Building it needs the network, which the
// test host lacks, so it happens just before, into the host's cache.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { root } from './checkout.js';
import { run, say, status } from './commands.js';
import { ensurePackages } from './setup/system.js';
import { testCache, testUser } from './test-host/index.js';

/**
 * Does nothing unless a chosen file imports test/support/guest-image.ts.
 * @param {string} folder
 * @param {string[]} filters parts of the chosen files' paths; none chooses all
 */
export async function ensureGuestImage(folder, filters) {
  const needed = readdirSync(join(root, folder))
    .map((name) => `${folder}/${name}`)
    .filter((path) => path.endsWith('.ts') && (filters.length === 0 || filters.some((part) => path.includes(part))))
    .some((path) => readFileSync(join(root, path), 'utf8').includes('/guest-image.ts'));
  if (!needed) return;

  await ensurePackages(['vm']);
  say('checking the guest image; building it takes about 3 minutes and 2 GB');
  const state = join(testCache, 'guest');
  const env = { ...process.env, VITRINE_HOME: state };
  // The build's confined tools can open only their own user's files, even when that is root.
  if (existsSync(state)) await run('chown', ['-R', `${userInfo().uid}:${userInfo().gid}`, state]);
  if ((await status(process.execPath, ['bin/vitrine.js', 'image'], { env })) !== 0)
    say('the guest image was not built, so what needs it may fail');
  if (existsSync(state)) await run('chown', ['-R', `${testUser.uid}:${testUser.gid}`, state]);
}
