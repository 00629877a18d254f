// The self-test's own judgement, with a back end that only plays a box that keeps every promise.
import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { runInNewContext, Script } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Backend, RunningBox } from '../../electron/backends/backend.ts';
import { assertTested } from '../../electron/backends/first-use.ts';
import { translateProbes } from '../../electron/backends/mxc/probes.ts';
import type { Plan } from '../../electron/backends/plan.ts';
import { CAPABILITIES } from '../../electron/backends/seatbelt/running.ts';
import { PROBES } from '../../electron/backends/self-test/probes.ts';

function played({ leavesProcess }: { leavesProcess: boolean }) {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'first-use-')));
  onTestFinished(() => fs.rmSync(home, { recursive: true, maxRetries: 5 }));
  const places = { home, state: join(home, 'state'), runtime: join(home, 'run', 'a'), hidden: [] };
  const launches: Plan[] = [];
  const backend: Backend = {
    name: 'seatbelt',
    declared: CAPABILITIES,
    inPlace: true,
    probe: () => Promise.reject(new Error('not used')),
    async launch(plan) {
      const { cwd, env } = plan;
      launches.push(plan);
      const [input, output, errors] = [new PassThrough(), new PassThrough(), new PassThrough()];
      fs.writeFileSync(join(cwd, 'written'), env.CONTROL!);
      output.write(`${`${env.CONTROL}<next-probe>`.repeat(PROBES.length)}<probes-finished>`);
      if (leavesProcess) {
        const survivor = fs.watch(cwd, (_, name) => {
          if (name !== 'knock') return;
          survivor.close();
          fs.writeFileSync(join(cwd, 'answer'), '');
        });
      }
      const box: Partial<RunningBox> = {
        capabilities: CAPABILITIES,
        io: { kind: 'pipes', input, output, errors },
        exited: Promise.resolve({ code: 137 }),
        kill: () => void output.end(),
      };
      return box as RunningBox;
    },
  };
  return { home, use: () => assertTested(backend, places), launches, passes: join(home, 'run', 'passed') };
}

test('a back end is tested once, and again where the pass is from before the last boot', async () => {
  const { use, launches, passes } = played({ leavesProcess: false });
  await use();
  await use();
  expect(launches).toHaveLength(1);
  for (const name of fs.readdirSync(passes)) fs.utimesSync(join(passes, name), 1, 1);
  await use();
  expect(launches).toHaveLength(2);
}, 60_000);

test('a back end that ends the output but leaves a process is refused', async () => {
  const { use, passes } = played({ leavesProcess: true });
  await expect(use()).rejects.toThrow(/failed its self-test.*A process outlived its box/);
  expect(fs.readdirSync(passes)).toEqual([]);
}, 60_000);

test.for(['sh', 'node'])('the process that the %s script leaves answers a knock', { timeout: 60_000 }, async (form) => {
  const { home, use, launches } = played({ leavesProcess: false });
  await use();
  const plan = launches[0]!;
  for (const name of ['readable', 'knock']) fs.writeFileSync(join(home, name), '');
  if (form === 'sh') execFileSync('sh', ['-c', plan.command[2]!.split('\n')[0]!], { cwd: home });
  else {
    const names = PROBES.map(({ name }) => name);
    const { command } = translateProbes({ ...plan, project: { ...plan.project, target: home } }, names);
    const script = fs.readFileSync(join(home, command[1]!), 'utf8');
    expect(() => new Script(script)).not.toThrow();
    const listener = runInNewContext(/const listener = (.*\n.*);/.exec(script)![1]!);
    spawn(process.execPath, ['-e', listener], { cwd: home, stdio: 'ignore' });
  }
  await vi.waitUntil(() => fs.existsSync(join(home, 'answer')), 50_000);
  fs.rmSync(join(home, 'knock'));
});
