// Random rules, marks and changes in mid-run. After each, what Explain and Access say must be what the box can do.
import { statSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import type { BackendName } from '../../electron/contract/backends.ts';
import { apiOf } from './api.ts';
import type { Machine } from './machine.ts';
import type { Origins } from './origins.ts';
import { until } from './wait.ts';

const KEY = '~/.aws/credentials';
const FILES = ['~/notes/a.txt', '~/notes/deep/b.pem', '~/out/c.txt', '~/project/d.txt', '~/project/sub/e.pem'];
const FOLDERS = ['~/notes', '~/notes/deep', '~/out'];
const HOSTS = ['a.example.com', 'b.example.com'];
const SERVE = `echo up; while read kind target; do case $kind in
  read) grep -q real "$target";; write) (echo more >> "$target");; connect) curl -sf "http://$target/" | grep -q real;;
  esac 2>/dev/null && printf Y || printf N; done`;

const rule = (effect: 'allow' | 'deny', kinds: ('read' | 'write' | 'connect')[], targets: string[]) =>
  fc.record({ effect: fc.constant(effect), kind: fc.constantFrom(...kinds), target: fc.constantFrom(...targets) });
const step = fc.oneof(
  { weight: 4, arbitrary: rule('allow', ['read', 'write'], FOLDERS) },
  { weight: 3, arbitrary: rule('deny', ['read', 'write'], [...FILES, '~/notes/deep', '**/*.pem', '~/notes/**/*.pem']) },
  { weight: 2, arbitrary: rule('allow', ['connect'], [...HOSTS, '*.example.com', 'site:example.com']) },
  { weight: 1, arbitrary: rule('deny', ['connect'], HOSTS) },
  { weight: 2, arbitrary: fc.record({ remove: fc.nat() }) },
  { weight: 2, arbitrary: fc.constant('mark or clear' as const) },
);

export async function explainAgrees(machine: Machine, origin: Origins, backend: BackendName, steps: number) {
  const seed = Number(process.env.VITRINE_TEST_SEED ?? 7);
  const { home, project } = machine;
  const real = (path: string) => home.join(path.slice(2));
  for (const file of [...FILES, KEY]) await home.write(file.slice(2), 'real\n');
  for (const host of HOSTS) await origin.http(host, 'real');
  await machine.serve();
  const api = await apiOf(machine);
  const probes = [
    ...FILES.flatMap((file) => (['read', 'write'] as const).map((kind) => ({ kind, target: real(file) }))),
    ...HOSTS.map((host) => ({ kind: 'connect' as const, target: `${host}:80` })),
  ];

  let count = 0;
  const start = async () => {
    const box = `box${++count}`;
    const run = machine.box.start(SERVE, ['--backend', backend, '--no-ask', '--name', box]);
    await run.waitFor('up\n');
    return { box, run };
  };
  let { box, run } = await start();
  const seen = new Set<string>();
  const history: unknown[] = [];

  for (const next of await fc.sample(step, { seed, numRuns: steps })) {
    history.push(next);
    if (next === 'mark or clear') {
      const isMarked = (await api.call('boxes.get', { box })).lights.privateData;
      if (isMarked) await api.call('projects.clearMark', { cwd: project.path });
      else await machine.box.sh(`cat ${KEY}`, ['--allow-read', real(KEY)]);
    } else if ('remove' in next) {
      const rules = await api.call('rules.list', {});
      if (rules.length > 0) await api.call('rules.remove', { rule: rules[next.remove % rules.length]!.id });
    } else await api.call('rules.add', { ...next, project: project.path });

    const { notices, capabilities } = await api.call('boxes.get', { box });
    if (notices.some((notice) => notice.includes('so it was stopped'))) {
      expect(capabilities.heldFiles).toBe(false);
      await run.done;
      ({ box, run } = await start());
    }

    const said = await Promise.all(probes.map((probe) => api.call('rules.explain', { ...probe, box })));
    const expected = said.map(({ kind, target, decision }) => `${kind} ${target} ${decision === 'allow' ? 'Y' : 'N'}`);
    const isDrafted = (path: string) => !capabilities.live && path.startsWith(project.path);
    const tried = async () => {
      const from = run.stdout.length;
      const sizes = () =>
        probes.map(({ kind, target }) => (kind === 'write' && !isDrafted(target) ? statSync(target).size : null));
      const before = sizes();
      run.write(probes.map(({ kind, target }) => `${kind} ${target}\n`).join(''));
      await until(() => run.stdout.length >= from + probes.length);
      // A virtual machine sends its writes to granted folders when it is asked for its changes.
      if (!capabilities.live) await api.call('changes.list', { box });
      // A box's own home may take a write that reaches no real file, so a write counts only where the real one grew.
      const grew = sizes().map((size, at) => (size === null ? null : size > before[at]! ? 'Y' : 'N'));
      return probes.map(({ kind, target }, at) => `${kind} ${target} ${grew[at] ?? run.stdout[from + at]}`);
    };
    // A change inside the project may take a moment to reach the box.
    await expect.poll(tried, { timeout: 5000, message: JSON.stringify({ seed, history }) }).toEqual(expected);
    for (const line of expected) seen.add(line.replace(/ .* /, ' '));

    for (const row of (await api.call('rules.access', { box })).holdings) {
      const inside = said.filter(({ kind, target }) => kind === row.kind && `${target}/`.startsWith(`${row.target}/`));
      const ruled = inside.filter(({ rule }) => rule === row.rule && rule !== null);
      if (ruled.some(({ decision }) => decision === 'allow'))
        expect(row, JSON.stringify(history)).toMatchObject({ effect: 'allow' });
      if (row.effect === 'deny' && row.overruled === null)
        expect(inside.filter(({ decision }) => decision === 'allow')).toEqual([]);
    }
  }
  expect([...seen].sort()).toEqual(['connect N', 'connect Y', 'read N', 'read Y', 'write N', 'write Y']);
}
