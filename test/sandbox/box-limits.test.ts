import { existsSync } from 'node:fs';
import { cgroupOf } from '../../electron/backends/linux/cgroups.ts';
import { cli } from '../support/checkout.ts';
import { descendants, python } from '../support/linux.ts';
import { expect, test } from '../support/sandbox.ts';

const allocate = (mebibytes: number) => python(`print(len(b"x" * (${mebibytes} << 20)) >> 20)`);

test('a process bomb ends its own box only, which says why', async ({ box, broker }) => {
  const neighbour = box.start('echo up; read _; sleep 0 & sleep 0 & wait; echo fine', ['--pids', '20']);
  await neighbour.waitFor('up');
  const bomb = await box.sh('for i in $(seq 200); do sleep 600 & done; echo survived', ['--pids', '20']);
  expect(bomb).toMatchObject({ stdout: '', stderr: expect.stringContaining('limit of 20 processes') });
  neighbour.endInput('\n');
  expect(await neighbour.done).toMatchObject({ code: 0, stdout: 'up\nfine\n' });
  expect(await broker.boxes()).toHaveLength(2);
});

test('--pids holds with no cgroup too, and may be larger than any cgroup takes', async ({ box, machine }) => {
  const withoutCgroups = ['bwrap', '--dev-bind', '/', '/', '--tmpfs', '/sys/fs/cgroup', process.execPath, cli];
  const script = 'for i in $(seq 200); do sleep 600 & done; echo survived';
  // In turn, so that each gets a broker with its own mounts.
  const bomb = await machine.exec([...withoutCgroups, 'run', '--pids', '20', '--', 'sh', '-c', script]);
  const roomy = await box.sh(script, ['--pids', '99999999']);
  expect(bomb).toMatchObject({ stdout: '', stderr: expect.stringContaining('limit of 20 processes') });
  expect(roomy, roomy.stderr).toMatchObject({ code: 0, stdout: 'survived\n' });
});

test('a command that ran out of threads is told why, though they have all gone', async ({ box }) => {
  const threads = (count: number) =>
    `exec ${python(`import os, threading
try:
    for _ in range(${count}): threading.Thread(target=threading.Event().wait).start()
finally: os._exit(3)`)}`;
  const [over, under] = await Promise.all([20, 19].map((count) => box.sh(threads(count), ['--pids', '20'])));
  expect(over).toMatchObject({ code: 3, stderr: expect.stringContaining('limit of 20 processes') });
  expect(under).toMatchObject({ code: 3, stderr: expect.not.stringContaining('limit') });
});

test('a memory hog ends its own box only, which says why, and its cgroup is removed', async ({ box, broker }) => {
  const neighbour = box.start(`echo up; read _; ${allocate(20)}`, ['--memory', '100M']);
  await neighbour.waitFor('up');
  const shell = descendants(broker.process.pid).find(({ name }) => name === 'sh')!;
  const { folder } = cgroupOf('memory', shell.pid)!;
  const hog = await box.sh(`exec ${allocate(300)}`, ['--memory', '100M']);
  expect(hog).toMatchObject({ code: 137, stdout: '', stderr: expect.stringContaining('memory limit of 100 MiB') });
  neighbour.endInput('\n');
  expect(await neighbour.done).toMatchObject({ code: 0, stdout: 'up\n20\n' });
  expect(existsSync(folder)).toBe(false);
});

test('/tmp is no larger than the memory limit, and a CPU limit throttles', async ({ box, machine }) => {
  const run = box.start('df -m --output=size /tmp | tail -1; while :; do :; done', [
    '--memory',
    '64M',
    '--cpus',
    '0.05',
  ]);
  await run.waitFor(/^ *64\n/);
  const { folder } = cgroupOf('cpu', descendants(run.pid).find(({ name }) => name === 'sh')!.pid)!;
  const throttled = `until grep -q '^nr_throttled [1-9]' "$0/cpu.stat"; do sleep 0.05; done`;
  expect((await machine.exec(['sh', '-c', throttled, folder])).code).toBe(0);
});

test('a limit that cannot be enforced refuses the launch', async ({ machine, project }) => {
  const hideCgroups = 'for folder in /sys/fs/cgroup /tmp /run; do mount -t tmpfs tmpfs $folder; done; exec "$@"';
  const withoutCgroups = [
    'unshare',
    '--map-root-user',
    '--mount',
    'sh',
    '-c',
    hideCgroups,
    'sh',
    process.execPath,
    cli,
  ];
  const refused = await machine.exec([...withoutCgroups, 'run', '--memory', '1G', '--', 'touch', 'limited']);
  expect(refused).toMatchObject({ code: 125, stderr: expect.stringMatching(/memory.*cgroup/s) });
  // This has a /tmp of its own too, so it could not reach the first one's broker.
  const env = { VITRINE_HOME: machine.home.join('second-state') };
  await machine.exec([...withoutCgroups, 'run', '--', 'touch', 'unlimited'], { env });
  expect(await project.list()).toEqual(['unlimited']);
});
