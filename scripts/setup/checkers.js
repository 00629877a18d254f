// Programs that only a few slow tests need, and that Debian does not package.
import { globSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { root, toolchain } from '../checkout.js';
import { findProgram, output, say, status } from '../commands.js';

const CHECKERS = {
  actionlint: ['actionlint'],
  uv: ['--no-deps', 'uv'],
  zig: ['zig=0.15'],
  'windows-node': ['--platform', 'win-64', '--no-deps', 'nodejs>=22.22'],
};

const codexForMac = join(toolchain, 'codex-for-mac');

/** @param {keyof typeof CHECKERS | 'codex-for-mac'} name */
export function findChecker(name) {
  if (name === 'codex-for-mac') return globSync(join(codexForMac, codexVersion(), 'package/vendor/*/bin/codex'))[0];
  return name === 'windows-node'
    ? findProgram('node.exe', [process.env.VITRINE_TEST_WINDOWS_NODE ?? join(toolchain, name)])
    : findProgram(name, [join(toolchain, name, 'bin')]);
}

/** @returns {string} */
const codexVersion = () =>
  JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).devDependencies['@openai/codex'];

/** The pinned Codex as it is built for a Mac. It is read for its Seatbelt profiles, and never run. */
function fetchCodexForMac() {
  say('fetching the macOS build of Codex into .toolchain');
  const cwd = join(codexForMac, codexVersion());
  mkdirSync(cwd, { recursive: true });
  const archive = output('npm', ['pack', '--silent', `@openai/codex@${codexVersion()}-darwin-arm64`], { cwd }).trim();
  output('tar', ['-xzf', archive, '--wildcards', '*/bin/codex'], { cwd });
  rmSync(join(cwd, archive));
}

/**
 * Fetches those that a chosen test in test/full asks for. One that cannot be had fails its own tests only.
 * @param {string[]} filters parts of the chosen files' paths
 */
export async function ensureCheckers(filters) {
  const sources = readdirSync(join(root, 'test/full'))
    .map((name) => `test/full/${name}`)
    .filter((path) => path.endsWith('.ts') && filters.some((part) => path.includes(part)))
    .map((path) => readFileSync(join(root, path), 'utf8'));
  if (!findChecker('codex-for-mac') && sources.some((text) => text.includes("checker('codex-for-mac')")))
    fetchCodexForMac();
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
