// What each npm script does. run.js loads this once it is running on the right Node.
import { root } from './checkout.js';
import { Failure, say, status } from './commands.js';
import { ensureSdkTypes } from './sdk-types.js';
import { ensureElectron } from './setup/electron.js';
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

/** Read before run.js adds its own Node. */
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

/** @param {string[]} args */
async function testOnly(args) {
  if (args.some((arg) => /test\/(sandbox|e2e|full)/.test(arg))) await Promise.all([build(), make(['sanitize'])]);
  await ensureRelease();
  ensureElectron();
  return runSelected(args);
}

/** @param {string[]} args */
async function bench(args) {
  ensureElectron();
  await build();
  const names = args.filter((arg) => !arg.startsWith('-'));
  await ensureGuestImage('test/bench', names);
  await ensureDebian('test/bench', names);
  if (names.includes('remote') || names.length === 0) {
    await ensurePackages(['sshd']);
    await ensureClusterTools();
  }
  return inTestHost([process.execPath, 'test/bench/harness/main.ts', ...args], { display: true });
}

/** @satisfies {Record<string, (args: string[]) => Promise<number | void>>} */
export const TASKS = {
  setup: () => setUpForTests().then(() => say('ready')),
  start,
  build,
  test: (args) => test('usual', args),
  'test:full': (args) => test('slow', args),
  'test:only': testOnly,
  'test:conformance': (args) => build().then(() => runConformance(args)),
  'test:host': (args) => (ensureElectron(), inTestHost(args, { display: true })),
  bench,
  package: (args) => setUp().then(() => packageApp(args)),
  lint,
  format,
};
