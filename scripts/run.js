// The entry point of the npm scripts. It starts on Node 20 with nothing installed, sets up what the task needs,
// and only then loads code that has dependencies.
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NODE_MAJOR, root, toolchainNode } from './checkout.js';
import { Failure, main, say, status } from './commands.js';
import { ensureSdkTypes } from './sdk-types.js';
import { ensureDependencies } from './setup/dependencies.js';
import { ensureElectron } from './setup/electron.js';
import { ensureToolchainNode } from './setup/node.js';
import { ensureClusterTools } from './setup/remotes.js';
import { ensureRelease } from './setup/release.js';
import { ensureAppArmorProfile, ensurePackages } from './setup/system.js';
import { format, lint } from './lint.js';
import { make } from './native.js';
import { withoutNpmFolders } from './npm-path.js';
import { packageApp } from './package.js';
import { ensureDebian } from './test-debian.js';
import { ensureGuestImage } from './test-guest-image.js';
import { inTestHost } from './test-host/index.js';
import { runConformance, runSelected, runSet } from './test.js';

/** Read before this script adds its own Node. */
const personsPath = withoutNpmFolders(process.env.PATH ?? '', root);

const build = async () => (await import('./build.js')).build();

async function setUp() {
  const electron = ensureElectron();
  await ensureAppArmorProfile(electron);
  say('building');
  await Promise.all([build(), ensureSdkTypes()]);
  return electron;
}

async function setUpForTests() {
  await setUp();
  await make(['sanitize']);
  await ensureRelease();
}

/**
 * @param {'usual' | 'slow'} set
 * @param {string[]} args files to run instead
 */
async function test(set, args) {
  await setUpForTests();
  return args.length > 0 ? runSelected(args) : runSet(set);
}

/** @param {string[]} args */
async function start(args) {
  const electron = await setUp();
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
    throw new Failure('there is no display to open the app on; "node bin/vitrine.js --help" shows the command line');
  }
  // Chromium refuses to start as root with its sandbox on.
  const switches = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  say('opening the app');
  const env = {
    ...process.env,
    PATH: personsPath,
    ELECTRON_RUN_AS_NODE: undefined,
    npm_node_execpath: process.execPath,
  };
  return status(electron, [...switches, root, ...args], { env });
}

/** @typedef {import('./setup/requirements.js').Purpose} Purpose */
/** @type {Purpose[]} */
const TESTING = ['build', 'run', 'test'];

/** @type {Record<string, { needs: Purpose[], run: (args: string[]) => Promise<number | void> }>} */
const TASKS = {
  setup: { needs: TESTING, run: () => setUpForTests().then(() => say('ready')) },
  start: { needs: ['build', 'run'], run: start },
  build: { needs: ['build'], run: build },
  test: { needs: TESTING, run: (args) => test('usual', args) },
  'test:full': { needs: [...TESTING, 'full'], run: (args) => test('slow', args) },
  'test:only': {
    needs: [],
    async run(args) {
      if (args.some((arg) => /test\/(sandbox|e2e|full)/.test(arg))) await Promise.all([build(), make(['sanitize'])]);
      await ensureRelease();
      ensureElectron();
      return runSelected(args);
    },
  },
  'test:conformance': { needs: ['build', 'run'], run: (args) => build().then(() => runConformance(args)) },
  'test:host': { needs: [], run: (args) => (ensureElectron(), inTestHost(args, { display: true })) },
  bench: {
    needs: TESTING,
    async run(args) {
      ensureElectron();
      await build();
      const names = args.filter((arg) => !arg.startsWith('-'));
      await ensureGuestImage('test/bench', names);
      await ensureDebian('test/bench', names);
      if (args.includes('remote') || args.every((arg) => arg.startsWith('-'))) await ensureClusterTools();
      return inTestHost([process.execPath, 'test/bench/harness/main.ts', ...args], { display: true });
    },
  },
  package: {
    needs: ['build', 'run'],
    run: (args) => setUp().then(() => packageApp(args)),
  },
  lint: { needs: ['build', 'lint'], run: lint },
  format: { needs: ['lint'], run: format },
};

await main(async () => {
  const [name = '', ...args] = process.argv.slice(2);
  const task = TASKS[name];
  if (!task) throw new Failure(`choose a task: ${Object.keys(TASKS).join(', ')}`);
  if (!process.stdout.isTTY && !process.env.FORCE_COLOR) process.env.NO_COLOR ??= '1';

  await ensurePackages(task.needs);
  if (parseInt(process.versions.node, 10) < NODE_MAJOR) {
    ensureToolchainNode();
    return status(toolchainNode, [fileURLToPath(import.meta.url), name, ...args]);
  }
  process.env.PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
  await ensureDependencies();
  return task.run(args);
});
