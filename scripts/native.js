import { chmodSync, existsSync, globSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, machine } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { dist, root, toolchain } from './checkout.js';
import { findProgram, run, say } from './commands.js';

const SOURCES = join(root, 'native-helpers');
const ZIG_TARGETS = { x64: 'x86_64-linux-musl', arm64: 'aarch64-linux-musl' };
export const INSTALL_ZIG = process.platform === 'win32' ? 'winget install zig.zig' : 'brew install zig';

/** @typedef {keyof typeof ZIG_TARGETS} Architecture */

/** The machine's own, since Node may be emulated and a Linux guest never is. */
const guestArchitecture = () => (/^(arm64|aarch64)$/i.test(machine()) ? 'arm64' : 'x64');

/** Where macOS and Windows keep the helper that runs in a Linux guest. */
export const crossCompiledGuest = () => join(dist, 'native', `vitrine-guest-${guestArchitecture()}`);

export const findZig = () => findProgram('zig', [join(toolchain, 'zig', 'bin')]);

/** @param {string} folder */
const filesIn = (folder) => readdirSync(join(SOURCES, folder)).map((name) => `${folder}/${name}`);
/** @param {string} path */
const changed = (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;
/** @type {(output: string, folders: string[]) => boolean} */
const isNewerThan = (output, folders) =>
  folders.flatMap(filesIn).every((path) => changed(join(SOURCES, path)) < changed(output));

/** Read from guest/build.mk, so that there is no second list to fall behind it. */
function guestSources() {
  const rules = readFileSync(join(SOURCES, 'guest', 'build.mk'), 'utf8');
  const listed = /^vitrine-guest_SOURCES :=(.*)$/m.exec(rules)?.[1]?.match(/[\w*/-]+\.c\b/g) ?? [];
  return globSync(listed, { cwd: SOURCES }).sort();
}

/**
 * Builds the guest helper as guest/build.mk does, on any host and without make.
 * @param {string} zig
 * @param {Architecture} architecture
 * @param {string} output
 */
export async function crossCompileGuest(zig, architecture, output) {
  const language = ['-std=gnu17', '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-I.'];
  const musl = ['-include', 'common/musl.h'];
  const mode = ['-O2', '-fstack-protector-strong', '-static', '-pthread', '-s'];
  mkdirSync(dirname(output), { recursive: true });
  await run(
    zig,
    ['cc', '-target', ZIG_TARGETS[architecture], ...language, ...musl, ...mode, '-o', output, ...guestSources()],
    {
      cwd: SOURCES,
    },
  );
}

/**
 * Builds Seatbelt's warden.
 * @param {string[]} compiler a program that compiles C for macOS, and its first arguments
 * @param {string} output
 */
export async function compileWarden([program = '', ...first], output) {
  const sources = filesIn('warden').filter((path) => path.endsWith('.c'));
  const mode = ['-std=gnu17', '-I.', '-O2', '-fstack-protector-strong'];
  mkdirSync(dirname(output), { recursive: true });
  await run(program, [...first, ...mode, '-o', output, ...sources], { cwd: SOURCES });
}

async function buildForMac() {
  // node-pty's package has this without its execute bit, and then no terminal starts.
  const pty = dirname(createRequire(import.meta.url).resolve('node-pty/package.json'));
  const spawnHelper = join(pty, `prebuilds/darwin-${process.arch}/spawn-helper`);
  if (existsSync(spawnHelper)) chmodSync(spawnHelper, 0o755);
  const warden = join(dist, 'native', 'vitrine-warden');
  if (!isNewerThan(warden, ['warden', 'common']))
    await compileWarden(['/usr/bin/cc', '-mmacosx-version-min=13.0'], warden);
}

/** Only one back end needs it, so a missing compiler does not stop the rest. */
export async function buildGuestIfPossible() {
  const output = crossCompiledGuest();
  if (isNewerThan(output, ['guest', 'box', 'common'])) return;
  const zig = findZig();
  const backend = process.platform === 'win32' ? 'wsl' : 'apple-container';
  if (!zig) return say(`the ${backend} back end needs Zig to compile its helper. To use it: ${INSTALL_ZIG}`);
  say('compiling the Linux guest helper; the first time takes a minute or two');
  await crossCompileGuest(zig, guestArchitecture(), output);
}

/**
 * Compiles the native helpers. All but the guest's and the warden are for Linux hosts only.
 * @param {string[]} [args] targets and variables of native-helpers/Makefile
 */
export async function make(args = []) {
  if (process.platform === 'linux') {
    await run('make', ['-s', `-j${availableParallelism()}`, '-C', 'native-helpers', ...args]);
  } else if (!args.includes('sanitize')) {
    if (process.platform === 'darwin') await buildForMac();
    await buildGuestIfPossible();
  }
}

/**
 * Builds the helpers of an installed package. Two first commands may do this at once, and either may be interrupted, so
 * each builds apart, and the helper whose presence says "built" is moved in last.
 */
export async function installHelpers() {
  if (process.platform === 'darwin') await buildForMac();
  if (process.platform !== 'linux') return;
  const native = join(dist, 'native');
  mkdirSync(native, { recursive: true });
  const apart = mkdtempSync(join(dist, '.building-'));
  try {
    // Relative, since make cannot take a space in a path.
    const place = relative(SOURCES, apart);
    await make(['WERROR=', `OUT=${place}/native`, `OBJECTS=${place}/objects`]);
    const names = readdirSync(join(apart, 'native')).filter((name) => name !== 'vitrine-box');
    for (const name of [...names, 'vitrine-box']) renameSync(join(apart, 'native', name), join(native, name));
  } finally {
    rmSync(apart, { recursive: true, force: true });
  }
}
