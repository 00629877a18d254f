// Installs Vitrine in the ways that users do, for test/full/install.test.ts and deb.test.ts. This needs the package
// registries, which the test host cannot reach, so it happens just before.
import { chmodSync, existsSync, globSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root, toolchain } from './checkout.js';
import { Failure, output, run, say } from './commands.js';
import { packageApp } from './package.js';
import { npm } from './setup/dependencies.js';
import { testUser } from './test-host/index.js';

/** @param {11 | 12} major */
async function npmOf(major) {
  const prefix = join(toolchain, `npm-${major}`);
  const program = join(prefix, 'node_modules/npm/bin/npm-cli.js');
  if (!existsSync(program)) await npm(['install', '--prefix', prefix, `npm@${major}`], '/');
  return program;
}

/** @param {string} folder */
async function installWithNpm(folder) {
  await npm(['pack', '--pack-destination', folder]);
  const [tarball = ''] = globSync(join(folder, '*.tgz'));
  const git = `git+${pathToFileURL(root)}`;
  // The command line is usually installed globally, and the SDK in a project. npm 11 cannot build a global git URL.
  /** @type {[string, 11 | 12, ...string[]][]} */
  const installs = [
    ['tarball-11', 11, tarball],
    ['tarball-11-no-scripts', 11, tarball, '--global', '--ignore-scripts'],
    ['tarball-12', 12, tarball, '--global'],
    ['tarball-12-scripts', 12, tarball, `--allow-scripts=${tarball}`, '--global'],
    ['git-11', 11, git],
    ['git-11-no-scripts', 11, git, '--ignore-scripts'],
    ['git-12', 12, git, '--global', '--allow-git=all'],
    ['git-12-no-scripts', 12, git, '--allow-git=all', '--ignore-scripts'],
  ];
  const wanted = new RegExp(process.env.VITRINE_TEST_SOURCES ?? '');
  for (const [name, major, ...args] of installs.filter(([each]) => wanted.test(each))) {
    say(`installing ${args.join(' ')} with npm ${major}`);
    const cwd = join(folder, name);
    mkdirSync(cwd);
    if (!args.includes('--global')) writeFileSync(join(cwd, 'package.json'), '{ "private": true, "type": "module" }');
    await npm(['install', '--prefix', cwd, ...args], cwd, await npmOf(major));
  }
  // The tests' user compiles the helpers that npm skipped.
  await run('chown', ['-R', `${testUser.uid}:${testUser.gid}`, folder]);
}

/**
 * A new Debian, from this machine's own apt sources, into which apt has installed the package and nothing else.
 * @param {string} folder
 */
async function installDeb(folder) {
  if ((await packageApp([`-c.directories.output=${folder}`])) !== 0) throw new Failure('the deb did not build');
  const [deb = ''] = globSync(join(folder, '*.deb'));
  const format = ['--format', '$(CODENAME) $(REPO_URI)', 'Label: Debian', 'Identifier: Packages'];
  const sources = output('apt-get', ['indextargets', ...format]).split('\n');
  const source = sources.find((line) => /^[a-z]+ /.test(line));
  if (!source) throw new Failure("the test of the deb needs Debian's apt sources");
  const [suite = '', mirror = ''] = source.split(' ');
  const slim = ['doc', 'man', 'locale'].map((name) => `--dpkgopt=path-exclude=/usr/share/${name}/*`);
  const options = [
    '--quiet',
    '--variant=essential',
    `--include=${deb}`,
    '--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount',
  ];
  say(`installing ${deb} into a new Debian ${suite}`);
  await run('mmdebstrap', [...options, ...slim, suite, join(folder, 'debian.tar'), mirror], { cwd: folder });
}

/**
 * @param {string[]} filters parts of the chosen files' paths
 * @param {() => Promise<number>} runTests finds the installs through VITRINE_TEST_INSTALLS
 */
export async function withInstalls(filters, runTests) {
  /** @param {string} name */
  const isChosen = (name) =>
    filters.some((part) => part.includes('test/') && `test/full/${name}.test.ts`.includes(part));
  if (!isChosen('install') && !isChosen('deb')) return runTests();
  const folder = mkdtempSync('/var/tmp/vitrine-installs-');
  chmodSync(folder, 0o755);
  try {
    if (isChosen('install')) await installWithNpm(folder);
    if (isChosen('deb')) await installDeb(folder);
    process.env.VITRINE_TEST_INSTALLS = folder;
    return await runTests();
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
