// What the tests of remote back ends need: a Kubernetes, and the providers' SDKs. Both are unpacked, never installed.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toolchain } from '../checkout.js';
import { Failure, output, run, say } from '../commands.js';

export const clusterTools = join(toolchain, 'kubernetes');
export const providerSdks = join(toolchain, 'providers');

const SDKS = { e2b: '2.62.1', modal: '0.11.2', '@daytonaio/sdk': '0.230.0' };

/**
 * Where `fetch` fails, only the tests that need the folder do.
 * @param {string} folder
 * @param {string} what
 * @param {() => Promise<void>} fetch
 */
async function ensure(folder, what, fetch) {
  const finished = join(folder, 'fetched');
  if (existsSync(finished)) return;
  say(`fetching ${what} into .toolchain`);
  rmSync(folder, { recursive: true, force: true });
  try {
    await fetch();
    writeFileSync(finished, '');
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    say(`the tests that need ${what} will fail: ${error.message}`);
  }
}

export function ensureClusterTools() {
  return ensure(clusterTools, 'a Kubernetes', async () => {
    const where = ['--prefix', clusterTools, '--override-channels', '--channel', 'conda-forge'];
    await run('micromamba', ['create', '--yes', '--quiet', ...where, 'kubernetes=1.34', 'etcd', 'runc']);
    const debian = join(clusterTools, 'debian');
    mkdirSync(debian);
    const packages = ['containerd', 'containernetworking-plugins', 'busybox-static'];
    output('apt-get', ['-qq', '-o', 'APT::Sandbox::User=root', 'download', ...packages], { cwd: debian });
    for (const name of readdirSync(debian)) {
      output('dpkg-deb', ['--extract', name, '.'], { cwd: debian });
      rmSync(join(debian, name));
    }
  });
}

export function ensureProviderSdks() {
  return ensure(providerSdks, "the providers' SDKs", async () => {
    mkdirSync(providerSdks, { recursive: true });
    writeFileSync(join(providerSdks, 'package.json'), JSON.stringify({ private: true, dependencies: SDKS }));
    const quietly = ['--ignore-scripts', '--no-audit', '--no-fund', '--no-package-lock', '--loglevel=error'];
    await run('npm', ['install', ...quietly], { cwd: providerSdks });
  });
}
