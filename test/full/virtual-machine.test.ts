// What only a virtual machine does. The rest is in the conformance suite.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';

import { installStandIn, WITHOUT_STAND_IN } from '../support/firecracker/index.ts';
import { lendImage } from '../support/guest-image.ts';
import { HEADLESS } from '../support/model.ts';
import { expect, test, until } from '../support/sandbox.ts';

const QEMU = ['--backend', 'qemu'];

function processesOf(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
    readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').split(' ').filter(Boolean).map(Number),
  );
  return [pid, ...children.flatMap(processesOf)];
}

const monitorOf = (pid: number) =>
  processesOf(pid).find((each) => readFileSync(`/proc/${each}/comm`, 'utf8').startsWith('qemu'))!;

test("the image's own Claude Code does a task through a network prompt, and its change is applied", async ({
  machine,
  vitrine,
  model,
  origin,
  project,
  home,
}) => {
  lendImage(machine);
  const broker = await machine.serve();
  await project.gitInit({ 'README.md': 'A project\n' });
  const site = await origin.http('docs.example', 'from the network\n');
  const mock = await model('claude', [{ shell: `curl -sf ${site.url} >> README.md; uname -r` }]);
  const run = vitrine.spawn(['run', ...QEMU, '--name', 'task', '--profile', 'claude', '--', ...HEADLESS.claude], {
    env: { [mock.keyVariable]: mock.key },
    stdin: '',
  });
  const prompt: any = await Promise.race([broker.nextPrompt(), run.done]);
  expect(prompt, run.stderr + run.stdout).toMatchObject({ kind: 'connect', target: site.target });
  await broker.answer(prompt, 'allow', ['--scope', 'box']);

  expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringContaining('All done.') });
  expect(mock.toolResults).toEqual([expect.stringContaining('cloud-amd64')]);
  expect(mock.keys).toEqual([mock.key]);
  expect(await project.read('README.md')).toBe('A project\n');
  await vitrine.ok(['apply', 'task']);
  expect(await project.read('README.md')).toBe('A project\nfrom the network\n');
  expect(home.exists('.claude.json')).toBe(false);
});

test('the monitor is confined, denied files are on no disk, and a guest that dies keeps what it had sent', async ({
  machine,
  box,
  vitrine,
  project,
  home,
}) => {
  lendImage(machine);
  await project.write('.env', 'a denied value');
  await project.write('notes', 'an allowed value');
  // The project is sent before a folder with a longer path, so the second file shows that the first has arrived.
  const out = home.folder('out/a-folder-with-a-long-name');
  const run = box.start(`echo work > saved; sleep 2; echo x > ${out.path}/sent; echo up; sleep 600`, [
    ...QEMU,
    '--name',
    'dies',
    '--deny-read',
    '.env',
    '--allow-write',
    out.path,
  ]);
  await run.waitFor('up');
  await until(() => out.exists('sent'));

  const monitor = monitorOf((await machine.brokerPid())!);
  expect(existsSync(`/proc/${monitor}/root/vm/kernel`)).toBe(true);
  expect(existsSync(`/proc/${monitor}/root/home`)).toBe(false);
  expect(readFileSync(`/proc/${monitor}/net/dev`, 'utf8').match(/\w+:/g)).toEqual(['lo:']);
  expect(readFileSync(`/proc/${monitor}/mounts`, 'utf8')).toMatch(/ \/proc proc ro,/);
  const disk = readFileSync(`/proc/${monitor}/root/vm/work`);
  expect([disk.includes('an allowed value'), disk.includes('a denied value')]).toEqual([true, false]);
  process.kill(monitor, 'SIGKILL');
  expect(await run.done).toMatchObject({ code: 125, stderr: expect.stringContaining('ended unexpectedly') });
  await vitrine.ok(['apply', 'dies']);
  expect(await project.read('saved')).toBe('work\n');
});

test('changes made over several passes end as the guest left them', async ({ machine, box, home }) => {
  lendImage(machine);
  const out = home.folder('out');
  const prepare = 'mkdir -p a/b c d e; for f in a/b/1 a/2 c/3 d/4 e/5 6 7; do echo $f > $f; done';
  await machine.exec(['sh', '-c', prepare], { cwd: out.path });
  const list = `find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -exec cksum {} \\; | LC_ALL=C sort`;
  const steps = [
    'echo x >> a/2; mv c c2; rm 6; mkdir 6; echo y > 6/in; ln -s a link; mkdir new; echo n > new/n; chmod 700 e',
    'rm -r a; mkdir a; echo z > a/z; mv c2 c; rm -r d; echo d > d; rm link; mv new newer; mv 7 e/7; echo p > c/3',
    `mv e/7 7; rm d; mkdir d; chmod +x 7; head -c 5M /dev/urandom > big; echo x > "$(printf 'odd\\377')"; mv newer a`,
  ];
  const run = await box.sh(`set -e; cd ~/out; ${steps.join('; sleep 2; ')}; ${list}`, [
    ...QEMU,
    '--allow-write',
    out.path,
  ]);
  expect(run.stdout, run.stderr).toContain('./a/newer/n f');
  expect((await machine.exec(['sh', '-c', list], { cwd: out.path })).stdout).toBe(run.stdout);
});

test('the disk of the toolchains is kept until one of them changes', async ({ machine, box, home }) => {
  lendImage(machine);
  const env = { PATH: `${home.join('tools')}:/usr/bin:/bin` };
  const disks = () =>
    readdirSync(join(machine.stateDir, 'tool-disks')).map(
      (name) => statSync(join(machine.stateDir, 'tool-disks', name)).ino,
    );
  await home.write('tools/greet', '#!/bin/sh\necho one', 0o755);
  expect((await box.sh('greet', QEMU, { env })).stdout).toBe('one\n');
  const first = disks();
  expect((await box.sh('greet', QEMU, { env })).stdout).toBe('one\n');
  expect(disks()).toEqual(first);
  await home.write('tools/greet', '#!/bin/sh\necho two', 0o755);
  expect((await box.sh('greet', QEMU, { env })).stdout).toBe('two\n');
});

test("the stand-in refuses what Firecracker's definition does not allow", async ({ machine, home, skip }) => {
  if (WITHOUT_STAND_IN) skip(WITHOUT_STAND_IN);
  const socketPath = home.join('api');
  machine.start([await installStandIn(machine), '--api-sock', socketPath]);
  const put = (path: string, body: object) =>
    new Promise((resolve) => {
      const sent = request({ socketPath, method: 'PUT', path, agent: false }, (reply) =>
        resolve(reply.resume().statusCode),
      );
      sent.on('error', () => resolve(null)).end(JSON.stringify(body));
    });
  const good = { vcpu_count: 1, mem_size_mib: 128 };
  expect(await until(() => put('/machine-config', good))).toBe(204);
  for (const bad of [{ vcpu_count: 1 }, { ...good, vcpu_count: 33 }, { ...good, smt: 'no' }, { ...good, cores: 1 }])
    expect(await put('/machine-config', bad)).toBe(400);
  expect(await put('/drives/a', { drive_id: 'b', is_root_device: false })).toBe(400);
  expect(await put('/actions', { action_type: 'InstanceStart' })).toBe(400);
});
