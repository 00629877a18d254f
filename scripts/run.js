// The entry point of the npm scripts. It starts on Node 20 with nothing installed, sets up what the task needs,
// and only then loads code that has dependencies or needs a newer Node.
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NODE_MAJOR, toolchainNode } from './checkout.js';
import { Failure, main, status } from './commands.js';
import { ensureDependencies } from './setup/dependencies.js';
import { ensureToolchainNode } from './setup/node.js';
import { ensurePackages } from './setup/system.js';

/** @typedef {import('./setup/requirements.js').Purpose} Purpose */
/** @type {Purpose[]} */
const TESTING = ['build', 'run', 'test'];

/** @type {Record<keyof typeof import('./tasks.js').TASKS, Purpose[]>} */
const NEEDS = {
  setup: TESTING,
  start: ['build', 'run'],
  build: ['build'],
  test: TESTING,
  'test:full': [...TESTING, 'sshd', 'full'],
  'test:only': [],
  'test:conformance': ['build', 'run'],
  'test:host': [],
  bench: TESTING,
  package: ['build', 'run'],
  lint: ['build', 'lint'],
  format: ['lint'],
};

await main(async () => {
  const [given = '', ...args] = process.argv.slice(2);
  if (!Object.hasOwn(NEEDS, given)) throw new Failure(`choose a task: ${Object.keys(NEEDS).join(', ')}`);
  const name = /** @type {keyof typeof NEEDS} */ (given);
  if (!process.stdout.isTTY && !process.env.FORCE_COLOR) process.env.NO_COLOR ??= '1';

  await ensurePackages(NEEDS[name]);
  if (parseInt(process.versions.node, 10) < NODE_MAJOR) {
    ensureToolchainNode();
    return status(toolchainNode, [fileURLToPath(import.meta.url), name, ...args]);
  }
  const { TASKS } = await import('./tasks.js');
  process.env.PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
  await ensureDependencies();
  return TASKS[name](args);
});
