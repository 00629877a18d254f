// Vitrine as it runs on a Mac, as far as Linux can play one: it takes the platform for macOS, in a file tree with a Mac's
// folders and links. Nothing here shows what macOS enforces, or how its disks treat case.
import { copyFileSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cli, modules, root } from '../support/checkout.ts';
import { standInMac } from '../support/mac/index.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

const HOME = '/Users/Zoë Ada';
/** The stand-in fails the self-test, so this broker is built from the sources, without it. */
const UNTESTED_BROKER = `
  const untested = 'data:text/javascript,export const assertTested = async () => {}, runSelfTest = null';
  (await import('node:module')).registerHooks({
    resolve: (name, context, next) => next(name === './first-use.ts' ? untested : name, context),
  });
  await (await import('${root}/electron/broker/resident.ts')).Resident.start({ role: 'serve' });
  console.log('ready');
  process.stdin.resume();`;

function macOn(machine: Machine) {
  const disk = machine.home.folder('disk');
  const [home, bin, brew, native] = [disk.folder(HOME), disk.folder('bin'), disk.folder('brew'), disk.folder('native')];
  const { mac, parameters } = standInMac(disk.join('stand-ins'));
  for (const name of readdirSync('/usr/bin')) symlinkSync(`/linux/bin/${name}`, bin.join(name));
  for (const name of ['sandbox-exec', 'log']) symlinkSync(disk.join('stand-ins', name), bin.join(name));
  copyFileSync(mac.warden, native.join('vitrine-warden'));
  home.folder('project');
  const programs = [root, modules, join(process.execPath, '../..')].map((path) => realpathSync(path));
  const tree = [
    ...['/usr', '/lib', '/lib64', '/etc', ...programs].flatMap((path) => ['--ro-bind-try', path, path]),
    ...['--ro-bind', '/usr', '/linux', '--ro-bind', bin.path, '/usr/bin', '--symlink', 'usr/bin', '/bin'],
    ...['--dev', '/dev', '--bind', '/proc', '/proc', '--bind', disk.path, disk.path],
    ...['--bind', disk.folder('private/tmp').join('..'), '/private', '--symlink', 'private/tmp', '/tmp'],
    ...['--symlink', 'private/var', '/var', '--bind', brew.path, '/opt/homebrew'],
    ...['/Users', '/System/Volumes/Data/Users'].flatMap((path) => ['--bind', disk.join('Users'), path]),
  ];
  const pretence = `--import=${pathToFileURL(join(root, 'test/support/mac/pretend.js')).href}`;
  const env = {
    HOME,
    PATH: `/opt/homebrew/bin:${machine.env.PATH}`,
    VITRINE_HOME: undefined,
    VITRINE_NATIVE: native.path,
    VITRINE_NODE_OPTIONS: pretence,
    NODE_EXTRA_CA_CERTS: undefined,
  };
  const pretending = [process.execPath, pretence];
  const node = (...words: string[]) => [
    'bwrap',
    ...tree,
    '--die-with-parent',
    '--chdir',
    `${HOME}/project`,
    ...pretending,
    ...words,
  ];
  return {
    disk,
    home,
    brew,
    paths: () => Object.values(parameters()),
    vitrine: (...words: string[]) => machine.exec(node(cli, ...words), { env }),
    serve: () => machine.start(node('--input-type=module', '-e', UNTESTED_BROKER), { env }).waitFor('ready'),
  };
}

test('the built command line picks Seatbelt, and refuses one that confines nothing', async ({ machine }) => {
  const { vitrine, home } = macOn(machine);
  const run = await vitrine('run', '--', 'touch', 'ran');
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('seatbelt is refused, since it failed') });
  expect(await home.list('project')).toEqual([]);
  expect(home.exists('Library/Application Support/Vitrine/vitrine.db')).toBe(true);
});

test("Homebrew's programs run, and add nothing to the profile", async ({ machine }) => {
  const { vitrine, serve, brew, paths } = macOn(machine);
  await brew.write('.git/HEAD', '');
  for (let at = 0; at < 2500; at++) {
    await brew.write(`Cellar/tool-${at}/1.0/bin/tool-${at}`, '#!/bin/sh\necho poured\n', 0o755);
    symlinkSync(`../Cellar/tool-${at}/1.0/bin/tool-${at}`, brew.folder('bin').join(`tool-${at}`));
  }
  await serve();
  const run = await vitrine('run', '--', 'tool-7');
  expect(run, run.stderr).toMatchObject({ code: 0, stdout: 'poured\n' });
  expect(paths().filter((path) => path?.startsWith('/opt/homebrew'))).toEqual([]);
});

test("rules reach the profile by the kernel's names, however they were written", async ({ machine }) => {
  const { vitrine, serve, disk, home, paths } = macOn(machine);
  await Promise.all([disk.write('private/tmp/out/a', ''), home.write('notes/hidden/a', '')]);
  await serve();
  const hidden = `/System/Volumes/Data${HOME}/notes/hidden`;
  const flags = ['--allow-write', '/tmp/out', '--allow-read', `${HOME}/notes`, '--deny-read', hidden];
  const run = await vitrine('run', ...flags, '--', 'true');
  expect(run.code, run.stderr).toBe(0);
  expect(paths()).toEqual(expect.arrayContaining(['/private/tmp/out', `${HOME}/notes`, `${HOME}/notes/hidden`]));
  expect(paths().filter((path) => /^\/(tmp|var|System)\//.test(path ?? ''))).toEqual([]);
});

test("Java takes the box's home, its proxy and its roots, and prints no token", async ({ machine }) => {
  const { vitrine, serve } = macOn(machine);
  await serve();
  const script = `java -XshowSettings:properties -version 2>&1 | grep -E 'Picked|user.home|https.proxyHost|trustStore '
    keytool -list -storepass changeit -keystore "\${SSL_CERT_FILE%/*}/java.jks" | grep -c trustedCertEntry`;
  expect((await vitrine('run', '--', 'sh', '-c', script)).stdout).toMatch(
    /OPTIONS: @\S+\n.*Host = 127.0.0.1\n.*trustStore = .*java.jks\n.*home = .*Application Support\/Vitrine\/homes.*\n[1-9]\d*\n$/,
  );
});

test('home and the shared folders are no project under any of their names', async ({ machine }) => {
  const { vitrine, serve, disk } = macOn(machine);
  disk.folder('private/var/folders/ab/cdef/T/work');
  await serve();
  const runIn = (project: string) => vitrine('run', '--project', project, '--', 'true');
  for (const project of [
    `/System/Volumes/Data${HOME}`,
    '/System/Volumes/Data',
    '/tmp',
    '/var',
    '/var/folders/ab/cdef/T',
  ])
    expect(await runIn(project), project).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('cannot be a project'),
    });
  expect(await runIn('/var/folders/ab/cdef/T/work')).toMatchObject({ code: 0 });
});

test('a denial holds for a name in another case or Unicode form', async ({ machine }) => {
  const { vitrine } = macOn(machine);
  await vitrine('rules', 'add', 'allow', 'read', `${HOME}/notes`);
  await vitrine('rules', 'add', 'deny', 'read', `${HOME}/notes/Café`);
  const effectAt = async (name: string) =>
    JSON.parse((await vitrine('rules', 'explain', 'read', `${HOME}/notes/${name}`, '--json')).stdout).decision;
  expect([await effectAt('CAFÉ'.normalize('NFD')), await effectAt('Cafe')]).toEqual(['deny', 'allow']);
});

test('a denial in another case or Unicode form reaches the back end as the disk spells it', async ({ machine }) => {
  const { vitrine, serve, home, paths } = macOn(machine);
  const [onDisk, written] = ['Café', 'CAFÉ'.normalize('NFD')];
  await serve();
  // The rules come before the files, so that nothing can correct their spelling until the launch.
  for (const folder of ['notes', 'project']) {
    await vitrine('rules', 'add', 'deny', 'read', `${HOME}/${folder}/${written}`);
    await home.write(`${folder}/${onDisk}/a`, '');
    // A link plays a disk that answers to both names.
    symlinkSync(onDisk, home.join(folder, written));
  }
  const run = await vitrine('run', '--allow-read', `${HOME}/notes`, '--', 'true');
  expect(run.code, run.stderr).toBe(0);
  expect(paths()).toEqual(expect.arrayContaining([`${HOME}/notes/${onDisk}`, `${HOME}/project/${onDisk}`]));
  expect(paths().filter((path) => path?.includes(written))).toEqual([]);
});

test("a draft's commits are applied by git in a Seatbelt box", async ({ machine }) => {
  const { vitrine, serve, home } = macOn(machine);
  const project = home.folder('project');
  await project.gitInit({ file: 'old\n' });
  await home.write('.gitconfig', '[user]\nname = Ada\nemail = ada@example.com\n');
  await serve();
  const script = 'echo new > file; git commit -qam Change';
  const run = await vitrine('run', '--workspace', 'draft', '--name', 'd', '--', 'sh', '-c', script);
  expect(run.code, run.stderr).toBe(0);
  expect(await project.read('file')).toBe('old\n');
  const applied = await vitrine('apply', 'd');
  expect(applied.code, applied.stderr).toBe(0);
  expect(await project.read('file')).toBe('new\n');
  expect(project.git('log', '--all', '-1', '--format=%an %s', '--author=Ada')).toBe('Ada Change\n');
});
