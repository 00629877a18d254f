import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeFields, encodeFrame, FRAME } from '../../electron/backends/guest/frames.ts';
import { seccompFilter } from '../../electron/backends/hosted/filter.ts';
import { compileWarden, crossCompileGuest } from '../../scripts/native.js';
import { emulator, sysroot } from '../../scripts/setup/arm64.js';
import { checker } from '../support/checkers.ts';
import { root } from '../support/checkout.ts';
import { setUpStandIn } from '../support/hosted/index.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';
import { ALLOW, CALLS, ERRNO, KILL, verdict } from '../support/seccomp.ts';

const [EM_AARCH64, PT_LOAD, PT_INTERP] = [183, 1, 3];
// Zig compiles musl for each target, which takes minutes, so its cache outlives the run.
const ZIG_CACHE = { ZIG_GLOBAL_CACHE_DIR: '/home/cache/zig', ZIG_LOCAL_CACHE_DIR: '/home/cache/zig' };

test('the guest helper compiles to a static arm64 Linux program', async ({ home }) => {
  Object.assign(process.env, ZIG_CACHE);
  await crossCompileGuest(checker('zig'), 'arm64', home.join('guest'));
  const elf = readFileSync(home.join('guest'));
  expect(elf.toString('latin1', 0, 6)).toBe('\x7fELF\x02\x01');
  expect(elf.readUInt16LE(18)).toBe(EM_AARCH64);
  const segments = Array.from({ length: elf.readUInt16LE(56) }, (_, index) =>
    elf.readUInt32LE(Number(elf.readBigUInt64LE(32)) + index * elf.readUInt16LE(54)),
  );
  expect(segments).toContain(PT_LOAD);
  expect(segments).not.toContain(PT_INTERP);
  expect(elf.includes('usage: vitrine-guest')).toBe(true);
});

test('the cross-compiled helper for this machine runs a box, with its network', async ({ home, machine, origin }) => {
  Object.assign(process.env, ZIG_CACHE);
  await crossCompileGuest(checker('zig'), process.arch as 'x64', home.join('native/vitrine-guest'));
  await setUpStandIn(machine, 'wsl');
  const site = await origin.http('example.com', 'hi');
  const flags = ['--backend', 'wsl', '--allow-net', site.target];
  const script = `cmp /run/vitrine/guest guest && curl -s ${site.url}; exit 3`;
  await machine.exec(['cp', home.join('native/vitrine-guest'), 'guest']);
  const run = await machine.box.sh(script, flags, { env: { VITRINE_NATIVE: home.join('native') } });
  expect(run, run.stderr).toMatchObject({ code: 3, stdout: 'hi' });
});

test.for([
  ['x64', 'x86_64-linux-musl'],
  ['arm64', 'aarch64-linux-musl'],
] as const)(
  "the filter's call numbers for %s are those of the C library",
  async ([architecture, target], { machine }) => {
    const source = await machine.project.write('calls.c', '#include <sys/syscall.h>\n');
    const { stdout } = await machine.exec([checker('zig'), 'cc', '-target', target, '-E', '-dM', source], {
      env: ZIG_CACHE,
    });
    for (const [name, numbers] of Object.entries(CALLS))
      expect(stdout).toContain(`#define __NR_${name} ${numbers[architecture]}\n`);
  },
);

const HELPERS = join(root, 'native-helpers');
const LIBRARIES = join(sysroot, 'usr/lib/aarch64-linux-gnu');

/** Zig for arm64 Linux, with Debian's libraries. */
function arm64Compiler() {
  if (!existsSync(sysroot))
    throw new Error("the arm64 libraries are missing: set-up takes them from Debian's apt sources");
  return [checker('zig'), 'cc', '-target', 'aarch64-linux-gnu.2.36', '-idirafter', join(sysroot, 'usr/include')];
}

const emulated = (machine: Machine, command: string[], stdin: string | Buffer = '') =>
  machine.exec([emulator, '-L', sysroot, ...command], { stdin });

test('every helper compiles for arm64 Linux with no warning, and starts under emulation', async ({ machine, home }) => {
  const out = home.folder('arm64');
  const variables = {
    OUT: out.path,
    OBJECTS: home.join('objects'),
    CC: arm64Compiler().join(' '),
    STATIC_CC: `${checker('zig')} cc -target aarch64-linux-musl -include common/musl.h`,
  };
  const env = { ...ZIG_CACHE, PKG_CONFIG_LIBDIR: join(LIBRARIES, 'pkgconfig'), PKG_CONFIG_SYSROOT_DIR: sysroot };
  const settings = Object.entries(variables).map((pair) => pair.join('='));
  const make = await machine.exec(['make', '-s', '-j2', '-C', HELPERS, ...settings], { env });
  expect(make).toMatchObject({ code: 0, stderr: '' });
  const names = await out.list();
  expect(names).toEqual(readdirSync(join(root, 'dist/native')).sort());
  for (const name of names) expect(readFileSync(out.join(name)).readUInt16LE(18), name).toBe(EM_AARCH64);

  // The emulator has no seccomp, so no box can be built in it. Each program is taken as far as it can go.
  for (const name of ['vitrine-gate', 'vitrine-opaque', 'vitrine-filtered'])
    expect(await emulated(machine, [out.join(name)])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`usage: ${name}`),
    });
  expect((await emulated(machine, [out.join('vitrine-init')])).stderr).toBe('usage: xdg-open URL\n');
  expect((await emulated(machine, [out.join('vitrine-box')])).stderr).toContain('the seccomp filter could not be');
  const guest = await emulated(machine, [out.join('vitrine-guest'), 'stdio']);
  expect(guest.stdoutBytes).toEqual(encodeFrame(FRAME.hello, 0, encodeFields(['1'])));
});

test("on arm64 the box helper's seccomp filter agrees with the guests', for every call", async ({ machine, home }) => {
  const program = home.join('print-filters');
  const sources = [join(root, 'test/support/print-filters.c'), join(HELPERS, 'box/filter.c')];
  const flags = ['-D_GNU_SOURCE', `-I${HELPERS}`, `-L${LIBRARIES}`, '-lseccomp', '-o', program];
  expect(await machine.exec([...arm64Compiler(), ...sources, ...flags], { env: ZIG_CACHE })).toMatchObject({ code: 0 });
  const printed = async (name: string) => (await emulated(machine, [program, name])).stdoutBytes;
  const [base, nesting] = [await printed('base'), await printed('nesting')];
  const [withNesting, without] = [seccompFilter('arm64', true), seccompFilter('arm64', false)];

  const [ARM64, ARM32] = [0xc00000b7, 0x40000028];
  const [AF_INET, AF_VSOCK, CLONE_NEWUSER, TIOCSTI, TIOCLINUX] = [2, 40, 0x10000000, 0x5412, 0x541c];
  const refused = new Set<number>();
  for (let call = 0; call < 512; call++) {
    for (const [first, second] of [
      [AF_INET, 1],
      [AF_VSOCK, 1],
      [CLONE_NEWUSER, 0],
      [0, TIOCSTI],
      [0, TIOCLINUX],
    ]) {
      const of = (filter: Buffer) => verdict(filter, ARM64, call, first, second, 1);
      const both = of(base) === ALLOW ? of(nesting) : of(base);
      expect([of(base), both], `call ${call}`).toEqual([of(withNesting), of(without)]);
      if (both !== ALLOW) refused.add(call);
    }
  }
  expect(refused).toEqual(new Set(Object.values(CALLS).map(({ arm64 }) => arm64)));
  expect(verdict(base, ARM64, CALLS.socket.arm64, AF_VSOCK)).toBe(ERRNO | 97);
  expect([base, nesting, without].map((filter) => verdict(filter, ARM32, 1))).toEqual([KILL, KILL, KILL]);
});

test.for([
  ['aarch64-macos', 0x0100000c],
  ['x86_64-macos', 0x01000007],
] as const)("the warden compiles and links for %s, with Apple's headers", async ([target, processor], { home }) => {
  Object.assign(process.env, ZIG_CACHE);
  await compileWarden([checker('zig'), 'cc', '-target', target, '-Wall', '-Wextra', '-Werror'], home.join('warden'));
  const program = readFileSync(home.join('warden'));
  expect([program.readUInt32LE(0), program.readUInt32LE(4)]).toEqual([0xfeedfacf, processor]);
  expect(program.includes('_sandbox_check')).toBe(true);
});
