import { readdirSync, symlinkSync } from 'node:fs';
import { describe } from 'vitest';
import { nativeHelper } from '../../electron/system/installation.ts';
import { backendOn } from '../support/conformance/index.ts';
import { installStandIn, setUpStandIn } from '../support/hosted/index.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

const probe = async (machine: Machine, name: 'wsl' | 'apple-container') =>
  (await backendOn(machine, name)).backend.probe();

test('wsl refuses a folder whose name would add an option to its mount', async ({ machine, box, home }) => {
  await setUpStandIn(machine, 'wsl');
  const reading = (name: string) => box.sh('true', ['--backend', 'wsl', '--allow-read', home.folder(name).path]);
  expect(await reading('a;b')).toMatchObject({ code: 125, stderr: expect.stringContaining('comma or a semicolon') });
  expect(await reading('a b')).toMatchObject({ code: 0 });
});

describe.each([
  { name: 'wsl', needs: 'It needs Windows.', old: '2.0.9.0', update: 'wsl --update' },
  { name: 'apple-container', needs: 'It needs macOS 26 on Apple silicon.', old: '1.0.0', update: '1.1.0 or later' },
] as const)('$name', ({ name, needs, old, update }) => {
  const flags = ['--backend', name];

  test('on Linux it is unavailable, and says that it has never run on its platform', async ({ machine, box }) => {
    const verified = expect.stringMatching(/^Never run on /);
    expect(await probe(machine, name)).toMatchObject({ available: false, reason: needs, verified });
    expect(await box.sh('echo ran', flags)).toMatchObject({ code: 125, stderr: expect.stringContaining(needs) });
  });

  test('a box that tries Docker is told where there is an engine', async ({ machine, box, home }) => {
    await setUpStandIn(machine, name);
    await home.write('tools/docker', '#!/bin/sh\nexit 1\n', 0o755);
    const run = await box.sh('docker ps', flags, { env: { PATH: `${home.join('tools')}:/usr/bin:/bin` } });
    expect(run.stderr).toContain('vitrine run --backend qemu');
  });

  test('before set-up it names the command, which then makes it work', async ({ machine, box, vitrine }) => {
    const standIn = await installStandIn(machine, name);
    const advice = `Run: vitrine setup ${name}`;
    expect(await box.sh('echo ran', flags)).toMatchObject({ code: 125, stderr: expect.stringContaining(advice) });
    expect(await vitrine(['setup', name])).toMatchObject({ code: 0, stderr: expect.stringContaining('Ready.') });
    expect((await box.sh('echo ran', flags)).stdout).toBe('ran\n');
    expect((await vitrine.ok(['setup', name])).stderr).toContain('--force');

    await standIn.folder.write('version', old);
    expect((await probe(machine, name)).reason).toContain(update);
    const unknown = await machine.exec([standIn.path, ...(name === 'wsl' ? [] : ['run']), '--privileged']);
    expect(unknown.code).not.toBe(0);
  });

  test('single files are granted without their neighbours', async ({ machine, box, home }) => {
    await setUpStandIn(machine, name);
    const [read, write] = [await home.write("it's/a b.txt", 'a\n'), await home.write("it's/out.txt", '')];
    await home.write("it's/other.txt", 'private');
    const run = await box.sh('cd ~/it*; cat ./*; echo x > a*; echo new > out.txt', [
      ...flags,
      ...['--allow-read', read, '--allow-write', write],
    ]);
    expect(run.stdout, run.stderr).toBe('a\n');
    expect([await home.read("it's/a b.txt"), await home.read("it's/out.txt")]).toEqual(['a\n', 'new\n']);
  });

  test('a denial beside a draft does not uncover the real project', async ({ machine, box, home }) => {
    await setUpStandIn(machine, name);
    await Promise.all([home.write('code/group/app/a', 'old'), home.write('code/group/key', 'private')]);
    const grants = ['--allow-write', home.join('code'), '--deny-read', home.join('code/group/key')];
    const run = await box.sh('echo new > a; cat a ../key', [...flags, ...grants, '--workspace', 'draft'], {
      cwd: home.join('code/group/app'),
    });
    expect(run.stdout, run.stderr).toBe('new\n');
    expect(await home.read('code/group/app/a')).toBe('old');
  });

  test('a link that an earlier box left in its home does not move a mount', async ({ machine, box, home }) => {
    await setUpStandIn(machine, name);
    await home.write('notes/inner/a', 'note');
    const granted = [...flags, '--allow-read', home.join('notes/inner')];
    expect((await box.sh('ln -s /tmp ~/notes', flags)).code).toBe(0);
    expect(await box.sh('true', granted)).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('vitrine reset'),
    });
    await machine.ok(['reset']);
    expect((await box.sh('cat ~/notes/inner/a', granted)).stdout).toBe('note');
  });

  test("the box has its filter, and none of the Linux system's ways to the host", async ({ machine, box }) => {
    await setUpStandIn(machine, name);
    const run = await box.sh(
      `grep -E '^(Seccomp|CapEff):' /proc/self/status; ls /run; ls /mnt /windows; echo "[$WSL_INTEROP]"
       unshare --user true || echo no nesting`,
      flags,
    );
    expect(run.stdout, run.stderr).toBe('CapEff:\t0000000000000000\nSeccomp:\t2\nvitrine\n[]\nno nesting\n');
  });
});

test('wsl: an archive is imported as WSL 2, with interop and drives off', async ({ machine, vitrine, project }) => {
  const { folder, calls } = await installStandIn(machine, 'wsl');
  expect(await vitrine(['setup', 'wsl', '--from', 'missing.tar'])).toMatchObject({ code: 2 });
  await project.write('file', 'no archive');
  expect((await vitrine(['setup', 'wsl', '--from', 'file'])).stderr).toContain('Cannot import the distribution');
  await machine.exec(['tar', '-cf', 'root.tar', 'file']);
  await vitrine.ok(['setup', 'wsl', '--from', 'root.tar']);
  const [name] = readdirSync(folder.join('distributions'));
  const settings = await folder.read(`distributions/${name}/etc/wsl.conf`);
  expect(settings).toContain('[automount]\nenabled=false');
  expect(settings).toContain('[interop]\nenabled=false');
  expect(await calls()).toContainEqual(['--terminate', name]);
  expect((await vitrine(['setup', 'wsl', '--from', 'root.tar'])).stderr).toContain('exists already');

  await folder.write(`distributions/${name}/version`, '1');
  expect((await probe(machine, 'wsl')).reason).toContain(`wsl --set-version ${name} 2`);
});

test("wsl: wsl.exe's own error, in UTF-16, reaches the person", async ({ machine, box }) => {
  const { folder } = await setUpStandIn(machine, 'wsl');
  await machine.exec(['rm', '-r', folder.join('distributions')]);
  const run = await box.sh('true', ['--backend', 'wsl']);
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('Es ist keine Distribution') });
  expect((await probe(machine, 'wsl')).reason).toContain('vitrine setup wsl');
});

test("apple-container: a box leaves no machine, and a sweep takes only its own box's", async ({ machine, box }) => {
  const { folder } = await setUpStandIn(machine, 'apple-container');
  expect((await box.sh('sleep 600', ['--backend', 'apple-container', '--timeout', '1'])).code).toBe(124);
  expect(readdirSync(folder.join('machines'))).toEqual([]);
  const leave = (id: string, labels: object) =>
    folder.write(`machines/${id}`, JSON.stringify({ configuration: { id, labels } }));
  await leave('dead', { 'app.vitrine.box': 'one' });
  await leave('living', { 'app.vitrine.box': 'two' });
  await leave('database', {});
  await (
    await backendOn(machine, 'apple-container')
  ).backend.sweep!('one');
  expect(readdirSync(folder.join('machines'))).toEqual(['database', 'living']);
});

test('apple-container: a path with a colon is refused by name', async ({ machine, box, home }) => {
  await setUpStandIn(machine, 'apple-container');
  const run = await box.sh('true', ['--backend', 'apple-container'], { cwd: home.folder('a:b').path });
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('a:b, which has a colon') });
});

test('apple-container: a broker that takes itself for a Mac leaves out what a Mac could not share', async ({
  machine,
  box,
  home,
  project,
}) => {
  await setUpStandIn(machine, 'apple-container');
  await Promise.all([
    project.gitInit({ '.env': 'setting\n' }),
    home.write('.gitconfig', '[user]\nname = Ada\nemail = ada@example.com\n'),
    home.write('tools/bin/git', '#!/bin/sh\necho for a Mac\n', 0o755),
    home.write('notes/key', 'private'),
  ]);
  symlinkSync(nativeHelper('vitrine-guest'), home.folder('native').join(`vitrine-guest-${process.arch}`));
  const pretend = await home.write('mac.cjs', "Object.defineProperty(process, 'platform', { value: 'darwin' });");
  const env = {
    VITRINE_NODE_OPTIONS: `--require ${pretend}`,
    VITRINE_NATIVE: home.join('native'),
    PATH: `${home.join('tools/bin')}:${machine.env.PATH}`,
  };
  const flags = ['--backend', 'apple-container'];
  const grant = ['--allow-read', home.join('notes'), '--deny-read', home.join('notes/key')];
  const run = await box.sh('git config user.name; cat .env; ls ~/notes ~/tools', [...flags, ...grant], { env });
  expect(run.stdout, run.stderr).toBe('Ada\nsetting\n');
  expect(run.stderr).toContain('notes is left out of this box');
  const refused = await box.sh('cat .env', [...flags, '--deny-read', '.env'], { env });
  expect(refused).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('another spelling') });
});
