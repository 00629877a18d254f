import { join } from 'node:path';
import { root } from '../support/checkout.ts';
import { expect, test } from '../support/sandbox.ts';

const sh = (script: string) => ['sh', '-c', script];

test.for(['with no broker', 'with vitrine serve'])(
  'run resolves whatever the exit, and rejects a refusal: %s',
  async (where, { machine, project }) => {
    if (where === 'with vitrine serve') await machine.serve();
    const vitrine = await machine.sdk();
    const result = await vitrine.run({
      command: sh('cat; echo "$A" >&2; exit 2'),
      project: project.path,
      input: 'héllo',
      env: { A: 'b' },
    });
    expect(result).toEqual({
      boxId: expect.any(String),
      exitCode: 2,
      reason: 'exited',
      stdout: 'héllo',
      stderr: 'b\n',
      truncated: false,
    });
    await expect(vitrine.run({ command: ['true'], project: project.join('missing') })).rejects.toMatchObject({
      code: 'not-found',
    });
    await expect(vitrine.run({ command: ['true'], project: project.path, alowNet: 'a' })).rejects.toMatchObject({
      code: 'usage',
      message: expect.stringContaining('alowNet'),
    });
  },
);

test('output streams in full, and the result keeps it up to the cap', async ({ machine, project }) => {
  const vitrine = await machine.sdk();
  let streamed = '';
  const onStdout = (text: string) => (streamed += text);
  const result = await vitrine.run({
    command: sh('yes é | head -n 500000'),
    project: project.path,
    maxOutputBytes: 4,
    onStdout,
  });
  expect(result).toMatchObject({ stdout: 'é\n', truncated: true });
  expect(streamed === 'é\n'.repeat(500_000)).toBe(true);
});

test('aborting ends the box', async ({ machine, project }) => {
  const vitrine = await machine.sdk();
  const stop = new AbortController();
  const run = vitrine.run({
    command: sh('echo up; sleep 600'),
    project: project.path,
    signal: stop.signal,
    onStdout: () => stop.abort(),
  });
  await expect(run).rejects.toMatchObject({ code: 'cancelled' });
  expect(await vitrine.ls()).toMatchObject([{ state: 'ended', reason: 'stopped' }]);
});

test('runMany keeps to its concurrency and its order, and one refusal stops no other', async ({ machine, project }) => {
  const vitrine = await machine.sdk();
  const script = (n: number) => `touch on-${n}; ls | grep -c on- >&2; sleep 0.05; rm on-${n}; echo ${n}`;
  const runs = [0, 1, 2, 3, 4, 5].map((n) => ({ command: n === 2 ? [] : sh(script(n)), project: project.path }));
  const results = await vitrine.runMany(runs, { concurrency: 2 });
  expect(results.map((result: any) => result.value?.stdout ?? result.reason.code)).toEqual([
    '0\n',
    '1\n',
    'usage',
    '3\n',
    '4\n',
    '5\n',
  ]);
  expect(Math.max(...results.map((result: any) => Number(result.value?.stderr ?? 0)))).toBeLessThanOrEqual(2);
});

test('forks are compared, and one is applied and undone', async ({ machine, project }) => {
  const vitrine = await machine.sdk();
  const [kept, dropped] = await vitrine.run({
    command: sh('echo "$VITRINE_BOX" > made'),
    project: project.path,
    forks: 2,
  });
  expect(await vitrine.diff(kept.boxId)).toMatchObject([
    { path: 'made', change: 'added', from: null, runsOnHost: false },
  ]);
  await expect(vitrine.rm(dropped.boxId)).rejects.toMatchObject({ code: 'conflict' });
  await vitrine.discard(dropped.boxId);
  await vitrine.apply(kept.boxId);
  expect(await project.read('made')).toBe(`${kept.boxId}\n`);
  await vitrine.undo(kept.boxId);
  expect(await project.list()).toEqual([]);
});

test("a live box's diff says who made each change, and which branch moved", async ({ machine, project }) => {
  await project.gitInit({ a: 'a' });
  const vitrine = await machine.sdk();
  await using box = await vitrine.create({ project: project.path, workspace: 'live' });
  await box.exec(sh('echo b > b; git branch side'));
  const changes = await box.diff();
  expect(changes).toMatchObject([
    { path: 'b', by: 'box' },
    { path: expect.stringContaining('side'), ref: { before: null } },
  ]);
  expect(changes).toEqual(await machine.json(['diff', box.id]));
});

test('jsonStatus is written for a refusal too, and never through a link', async ({ machine, home, project }) => {
  await home.write('precious', 'mine');
  const vitrine = await machine.sdk();
  const options = { cwd: project.path, jsonStatus: 'status.json' };
  await vitrine.run({ ...options, command: sh('ln -sf ../precious status.json') });
  expect([await home.read('precious'), JSON.parse(await project.read('status.json')).exitCode]).toEqual(['mine', 0]);
  await expect(vitrine.run({ ...options, command: ['true'], profile: 'none' })).rejects.toThrow();
  expect(JSON.parse(await project.read('status.json'))).toEqual({ boxId: null, exitCode: 125, reason: 'refused' });
});

test('a script that never closes its session still runs its boxes to their end, and exits', async ({ machine }) => {
  const script = `const vitrine = await (await import(${JSON.stringify(join(root, 'dist/sdk.js'))})).connect();
    console.log((await vitrine.run({ command: ['sh', '-c', 'sleep 0.3; echo whole'] })).stdout);`;
  const { code, stdout } = await machine.exec([process.execPath, '--input-type=module', '-e', script]);
  expect([code, stdout]).toEqual([0, 'whole\n\n']);
});

test('the SDK works on Node 20, with a broker on the Node of the checkout', async ({ machine, project }) => {
  const asNode20 = `Object.defineProperty(process.versions, 'node', { value: '20.16.0' });
    delete Promise.withResolvers; delete Array.fromAsync; delete Map.groupBy; delete globalThis.AsyncDisposableStack;`;
  const script = `${asNode20}
    const vitrine = await (await import(${JSON.stringify(join(root, 'dist/sdk.js'))})).connect();
    const runs = await vitrine.run({ command: ['sh', '-c', 'echo $VITRINE_FORK'], project: '${project.path}', forks: 2 });
    console.log(JSON.stringify([runs.map((run) => run.stdout), await vitrine.log()]));
    await vitrine.close();`;
  const { code, stdout, stderr } = await machine.exec([process.execPath, '--input-type=module', '-e', script]);
  expect([code, stdout, stderr]).toEqual([0, '[["1\\n","2\\n"],[]]\n', '']);
});
