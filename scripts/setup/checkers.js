// Programs that only a few slow tests need, and that Debian does not package.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, toolchain } from '../checkout.js';
import { findProgram, say, status } from '../commands.js';

const CHECKERS = {
  actionlint: ['actionlint'],
  uv: ['--no-deps', 'uv'],
  zig: ['zig=0.15'],
  'windows-node': ['--platform', 'win-64', '--no-deps', 'nodejs>=22.22'],
};

/** @param {keyof typeof CHECKERS} name */
export const findChecker = (name) =>
  name === 'windows-node'
    ? findProgram('node.exe', [process.env.VITRINE_TEST_WINDOWS_NODE ?? join(toolchain, name)])
    : findProgram(name, [join(toolchain, name, 'bin')]);

/**
 * Fetches those that a chosen test in test/full asks for. One that cannot be had fails its own tests only.
 * @param {string[]} filters parts of the chosen files' paths
 */
export async function ensureCheckers(filters) {
  const sources = readdirSync(join(root, 'test/full'))
    .map((name) => `test/full/${name}`)
    .filter((path) => path.endsWith('.ts') && filters.some((part) => path.includes(part)))
    .map((path) => readFileSync(join(root, path), 'utf8'));
  for (const name of /** @type {(keyof typeof CHECKERS)[]} */ (Object.keys(CHECKERS))) {
    if (findChecker(name) || !sources.some((text) => text.includes(`checker('${name}')`))) continue;
    if (findProgram('micromamba')) {
      say(`fetching ${name} from conda-forge into .toolchain`);
      const where = ['--prefix', join(toolchain, name), '--override-channels', '--channel', 'conda-forge'];
      await status('micromamba', ['create', '--yes', '--quiet', ...where, ...CHECKERS[name]]);
    }
    if (!findChecker(name))
      say(`${name} is missing, so its tests will fail: put it in /usr/local/bin, or install micromamba`);
  }
}
