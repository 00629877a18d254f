// Tests of images need a real Debian system, and real packages to install in it. Making them needs the network, which
// the test host lacks, so it happens once, just before, into the host's cache.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './checkout.js';
import { run, say } from './commands.js';
import { ensurePackages } from './setup/system.js';
import { testCache, testUser } from './test-host/index.js';

const SOURCES = ['/etc/apt/sources.list.d/debian.sources', '/etc/apt/sources.list'];

/** @param {string} folder gets `root.tar`, and `repository` with Redis and what it depends on */
async function build(folder) {
  const repository = join(folder, 'repository');
  mkdirSync(repository, { recursive: true });
  const release = /^VERSION_CODENAME=(.+)/m.exec(readFileSync('/etc/os-release', 'utf8'))?.[1] ?? 'stable';
  const hooks = [
    'rm -f "$1"/var/cache/apt/archives/*.deb',
    'chroot "$1" apt-get install --quiet --download-only --yes redis-server',
    `sync-out /var/cache/apt/archives ${repository}`,
    // The tests name a repository of their own.
    'rm -f "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*',
  ];
  await run('mmdebstrap', [
    ...['--quiet', '--variant=apt', '--dpkgopt=path-exclude=/usr/share/doc/*', '--dpkgopt=force-unsafe-io'],
    ...hooks.map((hook) => `--customize-hook=${hook}`),
    ...[release, join(folder, 'root.tar'), SOURCES.find(existsSync) ?? ''],
  ]);
  await run('sh', ['-c', 'cd "$0" && rm -rf partial lock && dpkg-scanpackages . >Packages 2>/dev/null', repository]);
}

/**
 * Does nothing unless a chosen file imports test/support/debian.ts.
 * @param {string} folder
 * @param {string[]} filters parts of the chosen files' paths; none chooses all
 */
export async function ensureDebian(folder, filters) {
  const needed = readdirSync(join(root, folder))
    .map((name) => `${folder}/${name}`)
    .filter((path) => path.endsWith('.ts') && (filters.length === 0 || filters.some((part) => path.includes(part))))
    .some((path) => readFileSync(join(root, path), 'utf8').includes('/debian.ts'));
  if (needed) await makeDebian();
}

async function makeDebian() {
  await ensurePackages(['images']);
  const kept = join(testCache, 'debian');
  if (existsSync(kept)) return;
  say('making a Debian system for the tests of images; it takes about a minute and 200 MB');
  const partial = `${kept}.partial`;
  rmSync(partial, { recursive: true, force: true });
  await build(partial);
  await run('chown', ['-R', `${testUser.uid}:${testUser.gid}`, partial]);
  renameSync(partial, kept);
}
