// `vitrine exec` and the broker's API for it. What every back end must do is in the conformance suite.
import { describe } from 'vitest';
import { MOST_COMMANDS, type Exec } from '../../electron/contract/exec.ts';
import { connectToBroker } from '../../electron/control/connect.ts';
import { followBox } from '../../electron/control/follow.ts';
import { MODES } from '../support/linux.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test, until } from '../support/sandbox.ts';

const inHost = (script: string, flags: string[] = []) => ['exec', ...flags, 'host', '--', 'sh', '-c', script];

async function waitingBox(machine: Machine, flags: string[] = [], script = '', env = {}) {
  const box = machine.spawn(['run', '--name', 'host', ...flags, '--', 'sh', '-c', `${script}\necho up; cat`], { env });
  await box.waitFor(/^up$/m);
  return box;
}

async function session(machine: Machine) {
  machine.adoptEnv();
  const client = await connectToBroker();
  machine.defer(() => client.close());
  return client;
}

describe.for([MODES[0], MODES[2]])('$mode', ({ env }) => {
  test('it has the namespaces, filters, cgroup and limits of the main command, and no stray descriptor', async ({
    machine,
    home,
  }) => {
    await home.write('diary.txt', 'private');
    const facts = `readlink /proc/self/ns/*; grep -E '^(Seccomp|Cap|NoNew)' /proc/self/status
      cat /proc/self/cgroup /proc/self/limits /proc/self/oom_score_adj; ls /proc/self/fd; env | sort; cat ~/diary.txt`;
    const box = await waitingBox(machine, ['--pids', '50', '--memory', '256M', '--no-ask'], facts, env);
    const { stdout } = await machine.vitrine(inHost(facts));
    expect(`${stdout}up\n`).toBe(box.stdout);
    expect(stdout).toMatch(/Seccomp_filters:\s+[2-9][^]*Max processes +5\d /);
    expect(stdout).not.toContain('private');
  });
});

test("it asks under its box's rules", async ({ machine, broker, origin }) => {
  const [allowed, other] = [await origin.http('example.com', 'one '), await origin.http('example.org', 'two')];
  await waitingBox(machine, ['--allow-net', allowed.target]);
  const exec = machine.spawn(inHost(`curl -s ${allowed.url} ${other.url}`));
  const prompt = await broker.nextPrompt();
  expect(prompt.target).toBe(other.target);
  await broker.answer(prompt, 'allow');
  expect((await exec.done).stdout).toBe('one two');
});

test('it lists what was denied while it ran, and nothing from before', async ({ machine, origin }) => {
  const [earlier, site] = [await origin.http('example.com', 'one'), await origin.http('example.org', 'two')];
  await waitingBox(machine, [], `curl -s ${earlier.url} > /dev/null`);
  const { stderr } = await machine.vitrine(inHost(`curl -s ${site.url}`));
  expect(stderr).toContain(`denied with nobody to answer: connect ${site.target}`);
  expect(stderr).not.toContain(earlier.host);
});

test('it takes a folder, variables and a time limit, and its failures leave the box running', async ({
  machine,
  project,
}) => {
  await project.write('src/a', '');
  const box = await waitingBox(machine, ['--env', 'A=box', '--env', 'B=box']);
  const results = await Promise.all([
    machine.vitrine(inHost('echo $PWD $A $B', ['--env', 'B=own']), { cwd: project.join('src') }),
    machine.vitrine(inHost('echo ran', ['--cwd', 'nowhere'])),
    machine.vitrine(inHost('echo before; trap "" TERM; sleep 600', ['--timeout', '1'])),
    machine.vitrine(['exec', 'nobody', 'true']),
    machine.vitrine(['exec', 'host', '--timeout', '1', 'true']),
  ]);
  expect(results).toMatchObject([
    { code: 0, stdout: `${project.join('src')} box own\n` },
    { code: 125, stdout: '', stderr: expect.stringContaining(`cannot start in ${project.join('nowhere')}`) },
    { code: 124, stdout: 'before\n', stderr: expect.stringContaining('time limit') },
    { code: 125, stderr: expect.stringContaining('There is no box nobody') },
    { code: 125, stderr: expect.stringContaining('Options go before the box') },
  ]);
  await machine.ok(['panic']);
  expect(await machine.vitrine(inHost('true'))).toMatchObject({ code: 125, stderr: expect.stringContaining('frozen') });
  await machine.ok(['panic', 'thaw']);
  box.endInput();
  expect((await box.done).code).toBe(0);
  expect((await machine.vitrine(inHost('true'))).stderr).toContain('host is not running');
});

test('a server that it leaves in the background serves the next one', async ({ machine }) => {
  await waitingBox(machine);
  await machine.ok(inHost('mkfifo /tmp/pipe; (echo alive > /tmp/pipe) > /dev/null 2>&1 &'));
  expect((await machine.vitrine(inHost('cat /tmp/pipe'))).stdout).toBe('alive\n');
});

test('a box runs a bounded number at once, and any number in turn', async ({ machine }) => {
  await waitingBox(machine);
  const client = await session(machine);
  const terminal = { cols: 80, rows: 24 };
  const start = (command: string[], detach = true) =>
    client.call('boxes.exec', { box: 'host', command, terminal, detach });
  const sleepers = await Promise.all(Array.from({ length: MOST_COMMANDS }, () => start(['sleep', '600'])));
  await expect(start(['true'])).rejects.toMatchObject({ code: 'limit' });
  expect(await client.call('exec.list', { box: 'host' })).toEqual(sleepers);
  expect(await client.call('exec.stop', { exec: sleepers[0]!.id })).toMatchObject({ exitCode: 129, reason: 'stopped' });
  for (let turn = 0; turn < 70; turn++) {
    const { id } = await start(['sh', '-c', `exit ${turn}`], false);
    const ended = await followBox<Exec>(client, id, { replay: () => undefined, output: (_, __, done) => done() });
    expect(ended.exitCode).toBe(turn);
  }
});

test('a full box refuses another command, and lives', async ({ machine }) => {
  const box = await waitingBox(machine, ['--pids', '2']);
  // The shell and its cat are the two.
  await until(async () => (await machine.vitrine(['exec', 'host', 'true'])).stderr.includes('as many processes'));
  box.endInput('alive\n');
  expect((await box.done).stdout).toBe('up\nalive\n');
});

test('a detached command outlives its session, and its last output can be read after it', async ({ machine }) => {
  await waitingBox(machine);
  const [first, second] = [await session(machine), await session(machine)];
  const command = ['sh', '-c', 'read word; echo "got $word"; exit 3'];
  const { id } = await first.call('boxes.exec', { box: 'host', command, detach: true, label: 'tab' });
  await first.close();
  expect(await second.call('exec.list', { box: 'host' })).toMatchObject([{ id, label: 'tab', state: 'running' }]);
  await second.call('terminal.input', { box: id, data: Buffer.from('it\n') });
  await until(async () => (await second.call('exec.list', { box: 'host' })).length === 0);
  expect(await second.call('terminal.text', { box: id })).toContain('got it');
  expect(await second.call('terminal.attach', { box: id })).toMatchObject({ state: 'ended', exitCode: 3 });
});
