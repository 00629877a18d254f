import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { beforeAll } from 'vitest';
import { conformance } from '../support/conformance/index.ts';
import type { Machine } from '../support/machine.ts';
import {
  addClusterRemote,
  IMAGE,
  KUBECONFIG,
  kubectl,
  NODE_ADDRESS,
  pods,
  type ClusterKind,
} from '../support/remote/cluster.ts';
import { useMcpTools, useSdkBox, useService } from '../support/remote/harnesses.ts';
import { fromTestHost } from '../support/remote/offers.ts';
import { describe, expect, test, until } from '../support/sandbox.ts';

const FARM = ['--remote', 'farm'];

beforeAll(async () => {
  const cluster = await fromTestHost('cluster');
  return () => cluster[Symbol.asyncDispose]();
});

let namespaces = 0;

/** So that a test sees only its own pods. */
async function inNamespace(machine: Machine, flags: string[] = [], kind: ClusterKind = 'plain') {
  const name = `test-${++namespaces}`;
  await kubectl(['create', 'namespace', name]);
  // The stand-ins for a network that is closed need more than the standard allows.
  if (kind === 'plain' || kind === 'filtering')
    await kubectl(['label', 'namespace', name, 'pod-security.kubernetes.io/enforce=baseline']);
  await addClusterRemote(machine, ['--namespace', name, ...flags], kind);
  return name;
}

const untilNoPod = (namespace: string) =>
  expect.poll(async () => (await pods(namespace)).length, { interval: 1000, timeout: 120_000 }).toBe(0);

async function limitPods(namespace: string, count: number) {
  await kubectl(['create', 'quota', 'few', `--hard=pods=${count}`, '-n', namespace]);
  const used = () => kubectl(['get', 'quota', 'few', '-n', namespace, '-o', 'jsonpath={.status.used}']);
  await until(async () => (await used()) !== '');
}

async function serverOnNode(machine: Machine) {
  const seen: unknown[] = [];
  const server = createServer((socket) =>
    seen.push(
      socket
        .on('error', () => {})
        .end('HTTP/1.0 200 OK\r\n\r\ndirect')
        .resume(),
    ),
  );
  await once(server.listen(0, NODE_ADDRESS), 'listening');
  machine.defer(() => server.close());
  return { target: `${NODE_ADDRESS}:${(server.address() as AddressInfo).port}`, seen };
}

conformance('kubernetes', { prepare: (machine) => addClusterRemote(machine) });

describe('a pod', () => {
  test('has its limits, deadline, labels and policy, no token, and goes with its box', async ({ machine, box }) => {
    await kubectl(['create', '-f', '-'], {
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'walled' },
      handler: 'runc',
    });
    const namespace = await inNamespace(machine, [
      '--runtime-class',
      'walled',
      '--deadline',
      '600',
      '--context',
      'test',
    ]);
    const run = box.start('ls /run/secrets /var/run/secrets; grep CapEff /proc/self/status; echo up; cat', [
      ...FARM,
      '--memory',
      '256M',
      '--cpus',
      '0.5',
    ]);
    await run.waitFor('up');
    const [{ metadata, spec }] = await pods(namespace);
    expect(spec).toMatchObject({
      ...{ runtimeClassName: 'walled', activeDeadlineSeconds: 660, automountServiceAccountToken: false },
      containers: [{ resources: { limits: { cpu: '500m', memory: '268435456' } } }],
    });
    const policy = JSON.parse(
      await kubectl(['get', 'networkpolicy', 'vitrine-deny-all', '-n', namespace, '-o', 'json']),
    ).spec;
    expect(policy).toEqual({
      podSelector: { matchLabels: { 'app.kubernetes.io/managed-by': 'vitrine' } },
      policyTypes: ['Ingress', 'Egress'],
    });
    expect(metadata.labels).toMatchObject(policy.podSelector.matchLabels);
    run.endInput();
    expect(await run.done).toMatchObject({ code: 0, stdout: 'CapEff:\t0000000000000000\nup\n' });
    await untilNoPod(namespace);
  });

  test('is closed by a network of its own, where the cluster enforces nothing', async ({ machine, box }) => {
    const { target, seen } = await serverOnNode(machine);
    await inNamespace(machine, ['--probe', target]);
    const run = await box.sh(`curl -s --noproxy '*' http://${target}; echo $?`, FARM);
    expect(run.stdout, run.stderr).toBe('7\n');
    expect(seen).toEqual([]);
  });

  test('that could get out is refused, unless the network may be open', async ({ machine, box, vitrine }) => {
    const { target } = await serverOnNode(machine);
    const namespace = await inNamespace(machine, ['--probe', target], 'filtering');
    const direct = `curl -s --noproxy '*' http://${target}`;
    expect(await box.sh(direct, FARM)).toMatchObject({
      code: 125,
      stdout: '',
      stderr: expect.stringContaining(`reached ${target}`),
    });
    expect(await box.sh(direct, [...FARM, '--open-network'])).toMatchObject({ code: 0, stdout: 'direct' });
    await vitrine.ok(['remote', 'add', 'unnamed', 'kubernetes', '--image', IMAGE, '--namespace', namespace]);
    expect(await box.sh(direct, ['--remote', 'unnamed'])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining(`reached this machine, at ${NODE_ADDRESS}:`),
    });
    await untilNoPod(namespace);
  });

  test.for([
    ['a named', 'enforcing', 'ran\n', 'which a pod outside its NetworkPolicy could'],
    ['a named', 'distant', '', 'an open pod does not reach'],
    ["the broker's own", 'enforcing', 'ran\n', 'which a pod outside its NetworkPolicy could'],
    ["the broker's own", 'distant', '', 'an open pod fails too'],
  ] as const)(
    'is taken to be closed by %s probe only where an open pod gets through: %s',
    async ([probe, kind, stdout, said], { machine, box }) => {
      const flags = probe === 'a named' ? ['--probe', (await serverOnNode(machine)).target] : [];
      const namespace = await inNamespace(machine, flags, kind);
      expect(await box.sh('echo ran', FARM)).toMatchObject({ stdout, stderr: expect.stringContaining(said) });
      await untilNoPod(namespace);
    },
  );

  test('whose control meets a quota is tried again, and not refused', async ({ machine, box }) => {
    const namespace = await inNamespace(machine, [], 'enforcing');
    await limitPods(namespace, 1);
    const run = box.start('echo ran', FARM);
    await expect
      .poll(() => run.stderr, { timeout: 120_000 })
      .toMatch(/Trying farm again: A second pod.*exceeded quota/);
    await kubectl(['delete', 'quota', 'few', '-n', namespace]);
    expect(await run.done).toMatchObject({ code: 0, stdout: 'ran\n' });
  });

  test("stays in its remote's context and namespace when kubectl is switched", async ({
    machine,
    box,
    home,
    vitrine,
  }) => {
    await kubectl(['create', 'namespace', 'pinned']);
    const settings = JSON.parse(readFileSync(KUBECONFIG, 'utf8'));
    settings.contexts[0].context.namespace = 'pinned';
    machine.env.KUBECONFIG = await home.write('kubeconfig', JSON.stringify(settings));
    await addClusterRemote(machine);
    expect(await vitrine.json(['remote', 'list'])).toMatchObject([{ context: 'test', namespace: 'pinned' }]);
    const run = box.start('echo up; cat', FARM);
    await run.waitFor('up');
    expect(await pods('pinned')).toHaveLength(1);
    settings.contexts[0].context.namespace = 'default';
    await home.write('kubeconfig', JSON.stringify({ ...settings, 'current-context': '' }));
    run.endInput();
    expect((await run.done).code).toBe(0);
    await untilNoPod('pinned');
    settings.clusters[0].cluster.server = `https://${(await serverOnNode(machine)).target}`;
    const env = { KUBECONFIG: await home.write('another', JSON.stringify(settings)) };
    expect((await box.sh('echo ran', FARM, { env })).stderr).toContain('The context test now leads to');
    const add = (...flags: string[]) => vitrine(['remote', 'add', 'other', 'kubernetes', '--image', IMAGE, ...flags]);
    expect((await add()).stderr).toContain('kubectl has no current context');
    expect((await add('--context', 'tset')).stderr).toContain('kubectl has no context tset');
  });

  test('that waits for room says why, and starts when there is some', async ({ machine, box, vitrine }) => {
    const namespace = await inNamespace(machine);
    await kubectl(['cordon', 'node']);
    machine.defer(() => kubectl(['uncordon', 'node']));
    const [waiter, leaver] = [
      box.start('echo ran', [...FARM, '--name', 'waiter']),
      box.start('echo ran', [...FARM, '--name', 'leaver']),
    ];
    await expect
      .poll(() => [waiter.stderr, leaver.stderr])
      .toEqual(Array(2).fill(expect.stringMatching(/Waiting on farm: Unschedulable/)));
    await vitrine.ok(['stop', 'leaver']);
    expect(await leaver.done).toMatchObject({ code: 125, stdout: '' });
    await kubectl(['uncordon', 'node']);
    expect(await waiter.done).toMatchObject({ code: 0, stdout: 'ran\n' });
    await untilNoPod(namespace);
  });

  test('is tried again past a quota, but not once it was evicted at work', async ({ machine, box, vitrine }) => {
    const namespace = await inNamespace(machine);
    await limitPods(namespace, 0);
    const run = box.start('echo a > early; echo up; sleep 600', [...FARM, '--name', 'evicted']);
    await expect.poll(() => run.stderr).toMatch(/Trying farm again.*exceeded quota/);
    await kubectl(['delete', 'quota', 'few', '-n', namespace]);
    await run.waitFor('up');
    await until(async () => (await vitrine.json(['diff', 'evicted'])).length > 0);
    const [{ metadata }] = await pods(namespace);
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: metadata.name } };
    await kubectl(
      ['create', '--raw', `/api/v1/namespaces/${namespace}/pods/${metadata.name}/eviction`, '-f', '-'],
      eviction,
    );
    expect(await run.done).toMatchObject({
      code: 125,
      stdout: 'up\n',
      stderr: expect.stringMatching(/Its pod was (evicted|deleted)/),
    });
    expect(await vitrine.json(['diff', 'evicted'])).toMatchObject([{ path: 'early' }]);
    await untilNoPod(namespace);
  });

  test('runs the real Claude Code through a card, and never has its key', async ({
    machine,
    model,
    origin,
    project,
  }) => {
    await inNamespace(machine);
    const broker = await machine.serve();
    const site = await origin.http('notes.example', 'from the site');
    const mock = await model('claude', [
      { shell: `curl -s ${site.url} > note; env > variables` },
      { text: 'All done.' },
    ]);
    const run = machine.spawn(['run', ...FARM, '--name', 'agent', '--', 'claude', '-p', 'Fetch the note'], {
      env: mock.env,
      stdin: '',
    });
    const prompt = await broker.nextPrompt();
    expect(prompt).toMatchObject({ kind: 'connect', target: site.target });
    await broker.answer(prompt, 'allow');
    expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringContaining('All done.') });
    await machine.ok(['apply', 'agent']);
    expect(await project.read('note')).toBe('from the site');
    expect(await project.read('variables')).not.toContain(mock.env.ANTHROPIC_API_KEY);
  });
});

test("the SDK's box, the MCP tools and a service work in pods", async ({ machine }) => {
  const namespace = await inNamespace(machine);
  await useSdkBox(machine, 'farm');
  await useMcpTools(machine, 'farm');
  await useService(machine, 'farm');
  await untilNoPod(namespace);
});

describe('many runs, ten at a time', () => {
  const runs = (machine: Machine, count: number) =>
    Array.from({ length: count }, (_, index) => ({
      command: ['sh', '-c', `echo ${index}; exit ${index % 5}`],
      remote: 'farm',
      cwd: machine.project.path,
    }));

  test('all 200 return their own result, and leave no pod', async ({ machine }) => {
    const namespace = await inNamespace(machine, ['--concurrency', '10']);
    const done: number[] = [];
    const results = await (
      await machine.sdk()
    ).runMany(runs(machine, 200), {
      concurrency: 10,
      onProgress: (progress: { done: number }) => done.push(progress.done),
    });
    expect(results).toMatchObject(
      results.map((_: unknown, index: number) => ({ value: { stdout: `${index}\n`, exitCode: index % 5 } })),
    );
    expect(done).toEqual(Array.from({ length: 200 }, (_, index) => index + 1));
    await untilNoPod(namespace);
  });

  test('leave none running when the broker is killed half-way, and none at all after the next start', async ({
    machine,
  }) => {
    const namespace = await inNamespace(machine, ['--concurrency', '10']);
    const halfWay = Promise.withResolvers<void>();
    const onProgress = ({ done }: { done: number }) => done === 15 && halfWay.resolve();
    const vitrine = await machine.sdk();
    await vitrine.run({ ...runs(machine, 1)[0], command: ['sleep', '600'], detach: true });
    const [{ metadata: sleeper }] = await pods(namespace);
    const results = vitrine.runMany(runs(machine, 30), { concurrency: 10, onProgress });
    await halfWay.promise;
    await machine.stopBroker('SIGKILL');
    expect((await results).filter(({ status }: { status: string }) => status === 'rejected')).not.toEqual([]);
    const phase = async () =>
      (await pods(namespace)).find(({ metadata }) => metadata.name === sleeper.name).status.phase;
    await expect.poll(phase, { interval: 1000 }).toBe('Succeeded');
    await machine.serve();
    await untilNoPod(namespace);
  });
});
