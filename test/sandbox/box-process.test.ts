import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { cli } from '../support/checkout.ts';
import { allGone, descendants, MODES } from '../support/linux.ts';
import { expect, test, until } from '../support/sandbox.ts';

describe.for([MODES[0], MODES[2]])('$mode', ({ env }) => {
  test('the standard streams can be opened by name, and lose nothing at exit', async ({ box }) => {
    const stdin = randomBytes(1 << 20);
    const run = await box.sh('sleep 600 & cat /dev/stdin > /dev/stdout; echo said > /dev/stderr; kill -USR1 $$', [], {
      env,
      stdin,
    });
    expect(run.stdoutBytes.equals(stdin)).toBe(true);
    expect(run).toMatchObject({ stderr: 'said\n', code: 138 });
  });

  test('a resize and Ctrl-C arrive', async ({ vitrine }) => {
    const script = `tty; stty size; trap 'stty size; resized=1' WINCH; echo waiting; until [ $resized ]; do sleep 0.05; done
      trap 'echo cancelled' INT; sh -c 'echo sleeping; exec sleep 600'; echo alive; seq 20000`;
    const terminal = await vitrine.terminal(['run', '--', 'bash', '-c', script], { env, cols: 90, rows: 20 });
    await terminal.waitFor('/dev/pts/0\n20 90\nwaiting');
    terminal.resize(120, 40);
    await terminal.waitFor('40 120\nsleeping');
    terminal.type('\x03');
    expect((await terminal.done).code).toBe(0);
    expect(terminal.output).toMatch(/cancelled\r+\nalive/);
    expect(terminal.text).toMatch(/19999\n20000$/);
  });

  test.for(['broker', 'launcher', 'helper', 'bwrap', 'init'])(
    'killing the %s leaves no process or mount',
    async (victim, { box, machine }) => {
      const mounts = readFileSync('/proc/self/mountinfo', 'utf8');
      const run = box.start('setsid sleep 600 & echo up; sleep 600', [], { env });
      await run.waitFor('up');
      const broker = (await machine.brokerPid())!;
      const family = descendants(broker);
      const named = (name: string) => family.filter((each) => each.name === name).map(({ pid }) => pid);
      const [launcher, helper] = named('vitrine-box');
      const pids = { broker, launcher, helper, bwrap: named('bwrap')[0], init: named('init')[0] };
      process.kill(pids[victim as keyof typeof pids]!, 'SIGKILL');
      const { code, stderr } = await run.done;
      const says = victim === 'broker' ? 'The broker has gone' : 'killed';
      expect({ code, stderr }).toEqual({ code: 125, stderr: expect.stringContaining(says) });
      // The launcher serves the broker's next boxes too, and keeps an empty one ready.
      const top = victim === 'launcher' ? launcher! : helper!;
      await until(() => allGone(victim === 'broker' ? family : [{ pid: top }, ...descendants(top, family)]));
      expect(readFileSync('/proc/self/mountinfo', 'utf8')).toBe(mounts);
    },
  );

  test('a frozen box runs nothing, even when told to continue, and thaws unharmed', async ({
    box,
    machine,
    vitrine,
  }) => {
    await machine.serve({ env });
    const run = box.start('echo up; read word; echo "got $word"');
    await run.waitFor('up');
    const [{ id }] = await vitrine.json(['ls']);
    const shell = descendants(process.pid).find(({ name }) => name === 'sh')!;
    const state = () => /\) (\S)/.exec(readFileSync(`/proc/${shell.pid}/stat`, 'utf8'))![1];
    await vitrine.ok(['panic']);
    await until(() => state() === 't');
    run.write('this\n');
    process.kill(shell.pid, 'SIGCONT');
    expect(await vitrine.json(['ls'])).toMatchObject([{ id, state: 'frozen' }]);
    expect([state(), run.stdout]).toEqual(['t', 'up\n']);
    await vitrine.ok(['panic', 'thaw']);
    expect(await run.done).toMatchObject({ code: 0, stdout: 'up\ngot this\n' });
  });
});

test('a command that cannot be run says why, once', async ({ vitrine, project }) => {
  await project.write('plain', 'echo no');
  await project.write('orphan', '#!/no/such/shell\n', 0o755);
  const results = await Promise.all(
    ['no-such-tool', './plain', './orphan'].map((name) => vitrine(['run', '--', name])),
  );
  expect(results.map(({ code }) => code)).toEqual([127, 126, 126]);
  expect(results.map(({ stderr }) => stderr)).toEqual([
    expect.stringMatching(/^vitrine: no-such-tool: command not found.*\n$/),
    'vitrine: ./plain: cannot be run: Permission denied.\n',
    'vitrine: ./orphan: cannot be run: its interpreter is not in the box.\n',
  ]);
});

test('a box that was built in advance shares nothing with the ones before it', async ({ machine, project }) => {
  const sdk = await machine.sdk();
  for (let round = 0; round < 5; round++) {
    const command = ['sh', '-c', `ls /tmp /dev/shm | wc -w; touch /tmp/a /dev/shm/a; echo ${round}`];
    expect(await sdk.run({ command, project: project.path })).toMatchObject({ exitCode: 0, stdout: `2\n${round}\n` });
  }
});

test.for([MODES[0], MODES[2]])(
  "root gets the same box, and cannot write the kernel's settings, $mode",
  async ({ env }, { machine, home }) => {
    await home.write('diary.txt', 'private');
    // Root of a user namespace of the test's own, with a /tmp where its runtime folder can be made.
    const asRoot = [
      'unshare',
      '--map-root-user',
      '--mount',
      'sh',
      '-c',
      'mount -t tmpfs tmpfs /tmp && exec "$@"',
      'sh',
    ];
    const script = 'id -u; grep CapEff /proc/self/status; cat ~/diary.txt; mount -o remount,rw /usr || echo refused';
    const procMode = 'grep "^proc /proc " /proc/mounts | cut -d, -f1';
    const run = await machine.exec(
      [...asRoot, process.execPath, cli, 'run', '--', 'sh', '-c', `${script}; ${procMode}`],
      { env },
    );
    expect(run.stdout, run.stderr).toBe('0\nCapEff:\t0000000000000000\nrefused\nproc /proc proc ro\n');
  },
);

test.for([
  {
    lacking: 'user namespaces',
    setUp: 'echo 0 > /proc/sys/user/max_user_namespaces',
    says: 'sudo sysctl user.max_user_namespaces',
  },
  { lacking: 'a working bubblewrap', setUp: 'mount --bind old-bwrap /usr/bin/bwrap', says: 'bubblewrap is too old' },
  {
    lacking: 'bubblewrap',
    setUp:
      'mkdir /tmp/top && mknod /tmp/top/bwrap c 0 0 && mount -t overlay -o lowerdir=/tmp/top:/usr/bin none /usr/bin',
    says: 'sudo apt install bubblewrap',
  },
])(
  'without $lacking the command does not run, and run and doctor give the remedy',
  async ({ setUp, says }, { machine, project }) => {
    await project.write(
      'old-bwrap',
      '#!/bin/sh\n[ $1 = --version ] && echo 0.1.0 && exit\necho "bwrap: Unknown option $1" >&2; exit 1',
      0o755,
    );
    const script = `mount -t tmpfs tmpfs /tmp && ${setUp} && exec "$@"`;
    // Each has a /tmp of its own, so each needs a state folder of its own.
    const crippled = (...args: string[]) =>
      machine.exec(
        ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, 'sh', process.execPath, cli, ...args],
        {
          env: { VITRINE_HOME: join(machine.stateDir, args[0]!) },
        },
      );
    const [run, doctor] = await Promise.all([crippled('run', '--', 'echo', 'ran'), crippled('doctor', '--json')]);
    expect(run).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining(says) });
    expect(JSON.parse(doctor.stdout.split('\n')[0]!)).toMatchObject({
      available: false,
      reason: expect.stringContaining(says),
    });
  },
);
