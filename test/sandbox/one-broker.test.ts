import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { findPlaces } from '../../electron/system/places.ts';
import { cli, root } from '../support/checkout.ts';
import type { Machine } from '../support/machine.ts';
import { isRunning } from '../support/process.ts';
import { expect, test } from '../support/sandbox.ts';
import { until } from '../support/wait.ts';

/** Every process that runs the broker's script for this machine. */
function brokersOf({ stateDir }: Machine) {
  return readdirSync('/proc').filter((pid) => {
    try {
      const [command, env] = ['cmdline', 'environ'].map((file) => readFileSync(`/proc/${pid}/${file}`, 'utf8'));
      return command!.includes('broker.cjs') && env!.includes(`VITRINE_HOME=${stateDir}\0`);
    } catch {
      return false;
    }
  });
}

/** An installation of its own, which a test may rebuild. */
function copyOfVitrine(machine: Machine) {
  const copy = machine.home.folder('installed');
  for (const name of ['bin', 'profiles', 'package.json', 'dist/native'])
    cpSync(join(root, name), copy.join(name), { recursive: true });
  for (const name of readdirSync(join(root, 'dist')).filter((each) => /\.c?js$/.test(each)))
    cpSync(join(root, 'dist', name), copy.join('dist', name));
  symlinkSync(join(root, 'node_modules'), copy.join('node_modules'));
  return { copy, vitrine: (args: string[]) => machine.exec([process.execPath, copy.join('bin/vitrine.js'), ...args]) };
}

test('twenty commands that start at once get one broker', async ({ machine, box, vitrine }) => {
  const runs = await Promise.all(Array.from({ length: 20 }, (_, index) => box.sh(`echo ${index}`)));
  expect(runs.map(({ stdout, stderr }) => stdout + stderr)).toEqual(runs.map((_, index) => `${index}\n`));
  await until(() => brokersOf(machine).length === 1);
  expect(brokersOf(machine)).toEqual([String(await machine.brokerPid())]);
  expect(await vitrine.json(['ls'])).toHaveLength(20);
});

test("the broker keeps none of its first client's pipes, folders or keys", async ({ machine, home }) => {
  const lock = home.join('lock');
  const script = `flock 200; "$0" "$1" run true | cat; exec 200>&-; flock -n "${lock}" echo free`;
  const run = await machine.exec(['bash', '-c', `exec 200>"${lock}"; ${script}`, process.execPath, cli], {
    env: { ANTHROPIC_API_KEY: 'made-up', HTTPS_PROXY: 'http://proxy.example:3128' },
  });
  expect(run.stdout).toBe('free\n');
  const pid = (await machine.brokerPid())!;
  expect(readlinkSync(`/proc/${pid}/cwd`)).toBe('/');
  expect(readFileSync(`/proc/${pid}/environ`, 'utf8')).not.toMatch(/made-up|proxy\.example/);
});

test("a box and its further commands have their client's umask, not the broker's", async ({ machine, project }) => {
  await machine.serve();
  const run = (mask: string, ...args: string[]) =>
    machine.start(['sh', '-c', `umask ${mask}; exec "$@"`, 'sh', process.execPath, cli, 'run', ...args]);
  const box = run('077', '--name', 'shy', 'sh', '-c', 'touch main; echo up; cat');
  await box.waitFor('up');
  await machine.ok(['exec', 'shy', 'touch', 'further']);
  await run('002', 'touch', 'shared').done;
  const modes = ['main', 'further', 'shared'].map((name) => statSync(project.join(name)).mode & 0o777);
  expect(modes).toEqual([0o600, 0o600, 0o664]);
});

test("one client's priority reaches another's box only while the broker is busy, and that is said", async ({
  machine,
  box,
}) => {
  const usual = (await machine.exec(['nice'])).stdout;
  const humble = machine.start(['nice', '-n', '3', process.execPath, cli, 'run', 'sh', '-c', 'echo up; cat']);
  await humble.waitFor('up');
  expect(await box.sh('nice')).toMatchObject({
    stdout: `${Number(usual) + 3}\n`,
    stderr: expect.stringMatching(/^vitrine: .*boxes get its limits, priority or groups.*\n$/),
  });
  humble.endInput();
  expect((await humble.done).stderr).toBe('');
  expect(await box.sh('nice')).toMatchObject({ stdout: usual, stderr: '' });
});

test("a relative path to a company's certificate starts at the client's folder", async ({ machine, box, origin }) => {
  const site = await origin.https('example.com', 'inspected');
  cpSync(machine.env.NODE_EXTRA_CA_CERTS!, machine.project.join('company.pem'));
  await machine.ok(['rules', 'add', 'allow', 'connect', site.host, '--read-only']);
  const get = (file: string) => box.sh(`curl -sf ${site.url}`, [], { env: { NODE_EXTRA_CA_CERTS: file } });
  expect([(await get('missing.pem')).stdout, (await get('company.pem')).stdout]).toEqual(['', 'inspected']);
});

test("a box goes through its client's proxy, and never through the broker's", async ({ machine, box, origin }) => {
  const site = await origin.http('example.com', 'direct');
  const proxy = await origin.http('proxy.example.com', 'proxied');
  const env = { HTTP_PROXY: `http://${proxy.target}` };
  await machine.serve({ env });
  const get = async (options = {}) => (await box.sh(`curl -s ${site.url}`, ['--allow-net', site.host], options)).stdout;
  expect([await get(), await get({ env })]).toEqual(['direct', 'proxied']);
});

test('a box can still be stopped after its sockets were cleaned out of /tmp', async ({ machine, box, vitrine }) => {
  const run = box.start('echo up; cat');
  await run.waitFor('up');
  rmSync(findPlaces(machine.env).runtime, { recursive: true });
  await vitrine.ok(['panic', 'stop']);
  expect((await run.done).code).toBe(137);
  expect((await box.sh('echo again')).stdout).toBe('again\n');
});

test('a stopped command holds up neither panic, nor a time limit, nor other commands', async ({ box, vitrine }) => {
  const stateOf = async (name: string) => (await vitrine.json(['ls'])).find((row) => row.name === name);
  const first = box.start('echo up; yes', ['--name', 'first']);
  await first.waitFor('up');
  first.child.kill('SIGSTOP');
  const timed = box.start('echo up; sleep 600', ['--name', 'timed', '--timeout', '2']);
  await timed.waitFor('up');
  timed.child.kill('SIGSTOP');
  await until(async () => (await stateOf('timed')).reason === 'timeout');

  await vitrine.ok(['panic']);
  expect(await stateOf('first')).toMatchObject({ state: 'frozen' });
  await vitrine.ok(['stop', 'first']);
  for (const each of [first, timed]) each.child.kill('SIGCONT');
  expect((await timed.done).code).toBe(124);
});

test('a detached box needs no other broker, and dies with its own', async ({ machine, box, project, vitrine }) => {
  await box.sh('exec 3>held; flock 3; touch up; sleep 600', ['--detach', '--name', 'alone']);
  await until(() => existsSync(project.join('up')));
  expect(await vitrine.json(['ls'])).toMatchObject([{ name: 'alone', state: 'running' }]);
  await machine.stopBroker('SIGKILL');
  expect((await machine.exec(['flock', 'held', 'echo', 'ended'])).stdout).toBe('ended\n');
  expect(await vitrine.json(['ls'])).toMatchObject([{ name: 'alone', state: 'ended', reason: 'lost' }]);
});

test('a request waits only while somebody follows the prompts', async ({ box, origin, vitrine }) => {
  const site = await origin.http('example.com', 'hello');
  expect(await box.sh(`curl -sf ${site.url}`)).toMatchObject({ stdout: '', stderr: expect.stringContaining('denied') });
  const follower = vitrine.spawn(['prompts', '--follow', '--json']);
  const run = box.start(`until curl -sf ${site.url}; do sleep 0.2; done`);
  await follower.waitFor(/\n/);
  await vitrine.ok(['answer', JSON.parse(follower.stdout.split('\n')[0]!).id, 'allow']);
  expect((await run.done).stdout).toBe('hello');
});

test('an idle broker gives way to serve, and a second serve is refused', async ({ machine, vitrine }) => {
  await vitrine.ok(['ls']);
  const pid = (await machine.brokerPid())!;
  const { process: serving } = await machine.serve();
  await until(() => !isRunning(pid));
  expect(serving.stderr).toBe('');
  expect(await vitrine(['serve'])).toMatchObject({ code: 1, stderr: expect.stringContaining(`${serving.pid}`) });
});

test('a busy broker keeps its box, which serve then answers for, and gives way afterwards', async ({
  machine,
  box,
  origin,
}) => {
  const [site, other] = [await origin.http('example.com', 'hello'), await origin.http('example.org', 'again')];
  const run = box.start(`echo up; read go; curl -s ${site.url}`);
  await run.waitFor('up');
  const pid = (await machine.brokerPid())!;
  const broker = await machine.serve();
  run.endInput('go\n');
  const [prompt] = await until(async () => (await broker.prompts()).find(Boolean) && broker.prompts());
  await broker.answer(prompt!, 'allow');
  expect((await run.done).stdout).toBe('up\nhello');

  await until(() => !isRunning(pid));
  await until(async () => (await machine.vitrine(['serve'])).stderr.includes(`(process ${broker.process.pid})`));
  const next = box.start(`curl -s ${other.url}`);
  await broker.answer(await broker.nextPrompt(), 'allow');
  expect((await next.done).stdout).toBe('again');
});

test('an idle broker gives way to a newer build, and a busy one serves it', async ({ machine, box, vitrine }) => {
  const newer = copyOfVitrine(machine);
  const later = new Date(Date.now() + 60_000);
  utimesSync(newer.copy.join('dist/broker.cjs'), later, later);
  const run = box.start('echo up; cat');
  await run.waitFor('up');
  const first = await machine.brokerPid();
  expect((await newer.vitrine(['run', 'echo', 'hi'])).stdout).toBe('hi\n');
  expect(await machine.brokerPid()).toBe(first);

  run.endInput();
  await run.done;
  await newer.vitrine(['ls']);
  const second = await machine.brokerPid();
  expect(second).not.toBe(first);
  await vitrine.ok(['ls']);
  expect(await machine.brokerPid()).toBe(second);
});

test.for(['that has run a box', 'that waits behind a busy one'])(
  'a broker %s goes on with its own build when its files are replaced',
  async (which, { machine, box, origin }) => {
    const site = await origin.https('example.com', 'inspected');
    const { copy, vitrine } = copyOfVitrine(machine);
    const busy = which.includes('busy') ? box.start('echo up; cat') : null;
    await busy?.waitFor('up');
    const serving = machine.start([process.execPath, copy.join('bin/vitrine.js'), 'serve']);
    await serving.waitFor('ready');
    if (!busy) expect((await vitrine(['run', 'true'])).code).toBe(0);
    for (const name of readdirSync(copy.join('dist')).filter((each) => each !== 'cli.cjs'))
      rmSync(copy.join('dist', name), { recursive: true });
    rmSync(copy.join('profiles'), { recursive: true });
    await copy.write('dist/native/vitrine-box', '#!/bin/sh\nexit 1\n', 0o755);
    await copy.write('profiles/agents/plain.json', '{ "from": "a later version" }');
    busy?.endInput();
    await until(async () => (await machine.whoIsBroker()).includes(`(process ${serving.pid})`));

    await vitrine(['rules', 'add', 'allow', 'connect', site.host, '--read-only']);
    const draft = ['--workspace', 'draft', '--name', 'd'];
    const run = await vitrine(['run', ...draft, 'sh', '-c', `curl -s ${site.url} | tee made`]);
    expect(run.stdout, run.stderr).toBe('inspected');
    expect((await vitrine(['diff', 'd', '--json'])).stdout).toContain('"made"');
    expect((await vitrine(['run', '--detach', 'true'])).code).toBe(0);
  },
);

test('a state folder that is removed under an idle broker starts afresh', async ({ machine, vitrine }) => {
  await vitrine.ok(['rules', 'add', 'deny', 'connect', 'example.com']);
  expect(await vitrine.json(['rules', 'list'])).toHaveLength(1);
  rmSync(machine.stateDir, { recursive: true });
  expect(await vitrine.json(['rules', 'list'])).toEqual([]);
});
