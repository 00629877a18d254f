// Sends each kind of test to its runner, and all but unit tests to a test host.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { modules } from './checkout.js';
import { Failure, say, status } from './commands.js';
import { ensureSysroot } from './setup/arm64.js';
import { ensureCheckers } from './setup/checkers.js';
import { ensureClusterTools, ensureProviderSdks } from './setup/remotes.js';
import { inTestHost } from './test-host/index.js';
import { ensureDebian } from './test-debian.js';
import { ensureGuestImage } from './test-guest-image.js';
import { withInstalls } from './test-installs.js';

// The native loader reads the configuration in place; the default one writes a copy into node_modules.
const VITEST = [join(modules, 'vitest/vitest.mjs'), 'run', '--configLoader=native'];
const PLAYWRIGHT = [join(modules, '@playwright/test/cli.js'), 'test'];

/** @satisfies {Record<string, (args: string[]) => Promise<number>>} */
const SUITES = {
  unit: (args) => status(process.execPath, [...VITEST, '--project=unit', ...args]),
  sandbox: (args) => inTestHost([process.execPath, ...VITEST, '--project=sandbox', ...args]),
  e2e: (args) => inTestHost([process.execPath, ...PLAYWRIGHT, ...args], { display: true }),
  async full(args) {
    await ensureCheckers(args);
    if (args.some((part) => 'test/full/remote-kubernetes.test.ts'.includes(part))) await ensureClusterTools();
    if (args.some((part) => 'test/full/remote-providers.test.ts'.includes(part))) await ensureProviderSdks();
    if (args.some((part) => 'test/full/cross-compile.test.ts'.includes(part))) ensureSysroot();
    await ensureGuestImage('test/full', args);
    await ensureDebian('test/full', args);
    const run = () => inTestHost([process.execPath, ...VITEST, '--project=full', ...args], { display: true });
    return withInstalls(args, run);
  },
};

/** Files in one test host run in turn, since they share host names and ports; so each core gets a host. */
async function sandboxInShards() {
  const count = Math.min(availableParallelism(), 4);
  const shards = Array.from({ length: count }, async (_, index) => {
    /** @type {Buffer[]} */
    const held = [];
    const command = [process.execPath, ...VITEST, '--project=sandbox', `--shard=${index + 1}/${count}`];
    const code = await inTestHost(command, {
      onOutput: (chunk) => (index === 0 ? process.stdout.write(chunk) : held.push(chunk)),
    });
    return { code, held };
  });
  const results = await Promise.all(shards);
  for (const { held } of results) process.stdout.write(Buffer.concat(held));
  return Math.max(...results.map(({ code }) => code));
}

/**
 * The conformance suite on this machine itself, whatever its platform.
 * @param {string[]} args back ends, then any options for vitest
 */
export function runConformance(args) {
  const count = [...args, '-'].findIndex((arg) => arg.startsWith('-'));
  if (count === 0) throw new Failure('name the back ends that must work here, as in: npm run test:conformance -- wsl');
  const env = { ...process.env, VITRINE_TEST_BACKENDS: args.slice(0, count).join(' ') };
  const options = ['--project=conformance', '--reporter=verbose', ...args.slice(count)];
  return status(process.execPath, [...VITEST, ...options], { env });
}

/** Playwright tests tagged `@slow` belong to the slow set. */
const SETS = {
  usual: {
    unit: () => SUITES.unit([]),
    sandbox: sandboxInShards,
    'end-to-end': () => SUITES.e2e(['--grep-invert=@slow']),
  },
  slow: {
    full: () => SUITES.full(['test/full']),
    'slow end-to-end': () => SUITES.e2e(['--grep=@slow']),
  },
};

/**
 * Runs a set's suites, going on after a failure so that one run shows everything.
 * @param {keyof typeof SETS} set
 */
export async function runSet(set) {
  const failed = [];
  for (const [name, suite] of Object.entries(SETS[set])) {
    say(`${name} tests`);
    const code = await suite();
    if (code !== 0) failed.push(name);
    if (code > 128) break;
  }
  if (failed.length > 0) throw new Failure(`failed: ${failed.join(', ')} tests`);
}

/**
 * Runs the named files or folders. Other arguments go to the runner.
 * @param {string[]} args
 */
export async function runSelected(args) {
  /** @param {string} arg */
  const suiteOf = (arg) => /(?:^|\/)test\/(unit|sandbox|e2e|full)\b/.exec(arg)?.[1];
  const chosen = Object.entries(SUITES).filter(([name]) => args.some((arg) => suiteOf(arg) === name));
  if (chosen.length === 0) throw new Failure('name a file or folder in test/unit, test/sandbox, test/e2e or test/full');
  let worst = 0;
  for (const [name, suite] of chosen) {
    worst = Math.max(worst, await suite(args.filter((arg) => (suiteOf(arg) ?? name) === name)));
  }
  return worst;
}
