import { globSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { cli } from '../support/checkout.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test, until } from '../support/sandbox.ts';

const read = (path: string) => {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
};
const processes = () => readdirSync('/proc').filter((name) => /^\d+$/.test(name));
const running = (word: string) => processes().filter((pid) => read(`/proc/${pid}/cmdline`).includes(word));
const residentMb = (pid: number) => Number(/RssAnon:\s+(\d+)/.exec(read(`/proc/${pid}/status`))![1]) / 1024;

function descendants(pid: number | string): string[] {
  const children = processes().filter((child) => read(`/proc/${child}/status`).includes(`\nPPid:\t${pid}\n`));
  return children.flatMap((child) => [child, ...descendants(child)]);
}

/** Files and folders under the state and runtime folders, the store's own and ended boxes' screens aside. */
function litter(machine: Machine) {
  const runtime = `/tmp/vitrine-${process.getuid!()}`;
  return [machine.stateDir, runtime]
    .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }))
    .filter((path) => !/^(vitrine\.db|screens\/)/.test(path));
}

test('2,000 boxes in turn leave nothing behind', async ({ machine, project, broker }) => {
  const vitrine = await machine.sdk();
  const { pid } = broker.process;
  const runBoxes = async (count: number) => {
    for (let done = 0; done < count; done++) {
      expect((await vitrine.run({ command: ['echo', 'hi'], project: project.path })).stdout).toBe('hi\n');
    }
  };
  const holdings = () => ({
    processes: descendants(pid).length,
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    mounts: [pid, ...descendants(pid)]
      .map((each) => read(`/proc/${each}/mounts`).split('\n').length)
      .reduce((a, b) => a + b),
    files: litter(machine).length,
  });
  /** The broker keeps a spare box, which takes a moment to make. */
  const settled = async () => {
    let last = '';
    await until(() => last === (last = JSON.stringify(holdings())), 'the broker to settle', 500);
    return holdings();
  };

  await runBoxes(500);
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const [before, memory] = [await settled(), residentMb(pid)];
  await runBoxes(2000);
  await expect.poll(settled).toEqual(before);
  // Ended boxes age out once a minute, down to the newest 200.
  const screens = () => readdirSync(join(machine.stateDir, 'screens')).length;
  await expect.poll(screens, { timeout: 120_000, interval: 1000 }).toBeLessThanOrEqual(200);
  // The collector returns memory at its own pace; a leak of 10 kB for each box would stay above this.
  await expect.poll(() => residentMb(pid), { timeout: 180_000, interval: 1000 }).toBeLessThan(memory + 20);
});

test('a broker killed at any moment takes its boxes with it and loses no answer or draft', async ({
  machine,
  box,
  vitrine,
  origin,
  project,
}) => {
  const delays = await fc.sample(fc.integer({ min: 0, max: 400 }), { seed: 9, numRuns: 12 });
  const acknowledged: string[] = [];
  for (const [round, delay] of delays.entries()) {
    const broker = await machine.serve();
    const site = await origin.http(`site${round}.example.com`, 'ok');
    const script = `echo ${round} > made; echo written; curl -s ${site.url}; while :; do date > busy; done # marker-${round}`;
    const draft = box.start(script, ['--workspace', 'draft', '--name', `draft-${round}`]);
    await draft.waitFor('written');
    const answer = vitrine(['answer', (await broker.nextPrompt()).id, 'allow', '--exact']);
    // Most kills race the answer. Some follow it, or a slow machine might acknowledge none.
    if (round % 4 === 0) expect((await answer).code).toBe(0);
    const late = box.start(`sleep 600 # marker-${round}`);
    await new Promise((resolve) => setTimeout(resolve, delay));
    await broker.stop('SIGKILL');

    expect((await draft.done).code).toBe(125);
    // It may have found no broker, and started its own.
    await late.kill('SIGKILL');
    await until(() => running(`marker-${round}`).length === 0);
    if ((await answer).code === 0) acknowledged.push(site.target);
    const targets = (await vitrine.json(['rules', 'list'])).map(({ target }) => target);
    expect(targets).toEqual(expect.arrayContaining(acknowledged));
    expect((await vitrine.json(['ls'])).filter(({ state }) => state !== 'ended')).toEqual([]);
    await vitrine.ok(['apply', `draft-${round}`, 'made']);
    expect(await project.read('made')).toBe(`${round}\n`);
  }
  expect(await project.list()).toEqual(['made']);
  expect(globSync('scratch/*', { cwd: machine.stateDir })).toEqual([]);
});

test('on a full disk an answer is refused, not lost, and works once there is room', async ({
  machine,
  box,
  vitrine,
  origin,
  home,
}) => {
  // The broker gets a small disk of its own, which the test reaches through its root.
  const disk = home.folder('disk').path;
  machine.env.VITRINE_HOME = join(disk, 'state');
  const inner = `unshare -U --map-user=${process.getuid!()} --map-group=${process.getgid!()}`;
  const serve = machine.start([
    'unshare',
    '-Urm',
    'sh',
    '-c',
    `mount -t tmpfs -o size=8m none ${disk} && exec ${inner} "$0" "$1" serve`,
    process.execPath,
    cli,
  ]);
  await serve.waitFor('ready');
  const site = await origin.http('docs.example.com', 'page');
  const run = box.start(`curl -s ${site.url}`);
  const [prompt] = await until(async () => {
    const prompts = await vitrine.json(['prompts']);
    return prompts.length > 0 && prompts;
  });

  const filler = `/proc/${serve.pid}/root${disk}/filler`;
  expect(() => writeFileSync(filler, Buffer.alloc(9 << 20))).toThrow('ENOSPC');
  expect(await vitrine(['answer', prompt.id, 'allow'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/disk.*full/),
  });
  expect(await box.sh('echo ran')).toMatchObject({
    code: 125,
    stdout: '',
    stderr: expect.stringMatching(/full|space/),
  });
  expect(site.requests).toHaveLength(0);

  rmSync(filler);
  await vitrine.ok(['answer', prompt.id, 'allow']);
  expect((await run.done).stdout).toBe('page');
});

test('a helper killed at any moment ends its box alone, and loses no draft', async ({
  box,
  broker,
  vitrine,
  project,
}) => {
  const isShell = (pid: string) => read(`/proc/${pid}/comm`) === 'sh\n';
  /** Every process between the broker and the script that holds `word`. */
  const helpersOf = (word: string) => {
    const scripts = running(word).filter(isShell);
    return descendants(broker.process.pid).filter(
      (pid) => !isShell(pid) && descendants(pid).some((below) => scripts.includes(below)),
    );
  };
  const bystander = box.start('echo up; read word; echo "got $word" # bystander');
  await bystander.waitFor('up');
  const moments = await fc.sample(fc.record({ delay: fc.nat(300), victim: fc.nat(100) }), { seed: 9, numRuns: 12 });
  for (const [round, { delay, victim }] of moments.entries()) {
    const script = `echo ${round} > made; echo written; while :; do date > busy; done # helped-${round}.`;
    const draft = box.start(script, ['--workspace', 'draft', '--name', `draft-${round}`]);
    await draft.waitFor('written');
    // The launcher is above both, and takes every box with it.
    const shared = helpersOf('bystander');
    const helpers = helpersOf(`helped-${round}.`).filter((pid) => !shared.includes(pid));
    await new Promise((resolve) => setTimeout(resolve, delay));
    process.kill(Number(helpers[victim % helpers.length]), 'SIGKILL');

    expect((await draft.done).code).toBe(125);
    await until(() => running(`helped-${round}.`).length === 0);
    await vitrine.ok(['apply', `draft-${round}`, 'made']);
    expect(await project.read('made')).toBe(`${round}\n`);
  }
  bystander.write('through\n');
  expect(await bystander.done).toMatchObject({ code: 0, stdout: 'up\ngot through\n' });
});

test("a box that floods the log meets its limit, stays denied, and keeps no other's entries out", async ({
  box,
  broker,
  origin,
  project,
}) => {
  const [closed, open] = [await origin.http('closed.example.com'), await origin.http('open.example.com', 'page')];
  await project.write(
    'flood.py',
    `import os, select, socket, sys
sent = 0
while not select.select([sys.stdin], [], [], 0)[0]:
    with socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2]))) as proxy:
        proxy.sendall(b"CONNECT ${closed.target} HTTP/1.1\\r\\n\\r\\n")
        assert b" 403 " in proxy.recv(64)
    sent += 1
    if sent == 5000: print("flooding", flush=True)
print(sent)`,
  );
  const flood = box.start('python3 flood.py', ['--name', 'flood', '--no-ask']);
  await flood.waitFor('flooding');
  const isCut = async () => (await broker.log('flood')).some(({ reason }) => /\d+ earlier decisions/.test(reason));
  await until(isCut, 'the log to leave entries out', 1000);

  expect((await box.sh(`curl -s ${open.url}`, ['--name', 'other', '--allow-net', open.host])).stdout).toBe('page');
  expect(await broker.log('other')).toMatchObject([{ target: open.target, decision: 'allow' }]);
  flood.endInput();
  const { code, stdout } = await flood.done;
  expect(code).toBe(0);
  expect((await broker.log('flood')).length).toBeLessThan(Number(stdout.split('\n')[1]));
  expect(closed.connections).toHaveLength(0);
});
