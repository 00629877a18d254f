// The test host: a private Linux machine for one run of sandbox tests, end-to-end tests or benchmarks.
// It has its own mounts, processes and network with no route out, and runs its command as an unprivileged user.
import { chownSync, existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { root, toolchain } from '../checkout.js';
import { Failure, status, succeeds } from '../commands.js';
import { clusterGroupsFor, delegateGroups, removeGroup } from './cgroups.js';

/** Used when the run starts as root; the account exists only in the test host's own /etc. */
const UNPRIVILEGED_ID = 61000;
const startedAsRoot = process.getuid?.() === 0;

export const testUser = startedAsRoot
  ? { uid: UNPRIVILEGED_ID, gid: UNPRIVILEGED_ID }
  : { uid: process.getuid?.() ?? -1, gid: process.getgid?.() ?? -1 };
export const testCache = join(toolchain, `test-cache-${testUser.uid}`);

/**
 * @typedef {object} Settings
 * @property {string[]} command
 * @property {boolean} display Start Xvfb.
 * @property {string} scratch Holds the host's /home and /tmp.
 * @property {string} cache Outlives the run; appears as /home/cache.
 * @property {string[]} groups Control groups to run in.
 * @property {{ hierarchy: string, group: string }[]} clusterGroups Those that a Kubernetes may have.
 * @property {number} uid
 * @property {number} gid
 * @property {boolean} startedAsRoot
 */

/**
 * @param {string[]} command
 * @param {{ display?: boolean, onOutput?: (chunk: Buffer) => void }} [options]
 * @returns {Promise<number>} the command's exit status
 */
export async function inTestHost(command, { display = false, onOutput } = {}) {
  if (process.platform !== 'linux') {
    throw new Failure('these tests need Linux; "npm run test:only -- test/unit" runs the rest');
  }
  const { uid, gid } = testUser;
  const user = startedAsRoot ? [] : ['--map-current-user', '--keep-caps'];
  if (!succeeds('unshare', [...user, '--net', '--mount', 'true'])) {
    throw new Failure(
      'the tests cannot make namespaces here. On Ubuntu, run them with sudo, or allow namespaces until the next ' +
        'restart: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0',
    );
  }

  for (const folder of [testCache, join(root, 'test-results')]) {
    mkdirSync(folder, { recursive: true });
    if (startedAsRoot) chownSync(folder, uid, gid);
  }
  // Not /tmp, which is often a small tmpfs: drafts and benchmarks need a real disk.
  const scratch = mkdtempSync('/var/tmp/vitrine-test-');
  if (startedAsRoot) chownSync(scratch, uid, gid);
  const groups = startedAsRoot ? delegateGroups(basename(scratch), uid) : [];
  const clusterGroups = clusterGroupsFor(basename(scratch));
  /** @type {Settings} */
  const settings = { command, display, scratch, cache: testCache, groups, clusterGroups, uid, gid, startedAsRoot };
  const unshare = ['unshare', ...user, '--mount', '--net', '--ipc', '--pid', '--kill-child', '--mount-proc'];
  // The shell stays as process 1 to reap orphans. When it ends, the kernel ends everything the tests left running.
  const init = ['sh', '-c', '"$@"; exit $?', 'init'];
  const boot = [process.execPath, join(root, 'scripts/test-host/boot.js'), JSON.stringify(settings)];
  try {
    return await status('setpriv', ['--pdeathsig', 'KILL', ...unshare, ...init, ...boot], {
      onOutput,
      killSignal: 'SIGKILL',
    });
  } finally {
    await Promise.all([...groups, ...clusterGroups.map(({ group }) => group).filter(existsSync)].map(removeGroup));
    if (!startedAsRoot) succeeds('chmod', ['-R', 'u+rwX', scratch]);
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
