// The SDK's box: what a fork costs, and whether rounds of create, exec and destroy leave anything behind.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { interleavedValues, syntheticTree, time, type Bench } from './harness/index.ts';

const EDIT_TEN = 'for n in 0 1 2 3 4 5 6 7 8 9; do echo changed >> package-0/module-0/file-$n.js; done';
const AT_ONCE = 4;
/** A process's size includes garbage that Node has yet to collect. This makes the broker say what it still holds. */
const WEIGHER = `require('v8').setFlagsFromString('--expose-gc');
const collect = require('vm').runInNewContext('gc');
process.on('SIGUSR2', () => {
  collect();
  collect();
  const { heapUsed, external } = process.memoryUsage();
  console.log('holds', heapUsed + external);
});`;

export default async ({ quick, machine, report }: Bench) => {
  const files = quick ? 2000 : 100_000;
  const [large, small] = [await syntheticTree(files, { git: true }), await syntheticTree(100, { git: true })];
  execFileSync('sync');
  const env = { NODE_OPTIONS: `--require ${await machine.home.write('weigher.cjs', WEIGHER)}` };
  const broker = (await machine.serve({ env })).process;
  const { pid } = broker;
  const weigh = async () => {
    const from = broker.stdout.length;
    process.kill(pid, 'SIGUSR2');
    return (
      Number(await broker.until(() => /holds (\d+)\n/.exec(broker.stdout.slice(from))?.[1], 'its weight')) / 2 ** 20
    );
  };
  const vitrine = await machine.sdk();

  const source = await vitrine.create({ project: large, workspace: 'draft' });
  await source.exec(['sh', '-c', EDIT_TEN]);
  await source.diff();
  const untilReady = (start: () => Promise<{ destroy(): Promise<void> }>) => async () => {
    let made: Awaited<ReturnType<typeof start>> | undefined;
    const ms = await time(async () => (made = await start()));
    await made?.destroy();
    return ms;
  };
  const ms = await interleavedValues(
    {
      fork: untilReady(() => source.fork()),
      create: untilReady(() => vitrine.create({ project: large, workspace: 'draft' })),
    },
    { rounds: quick ? 3 : 15 },
  );
  await source.destroy();
  report({
    measure: `fork of a draft with ten changes, ${files.toLocaleString('en')} files`,
    value: ms.fork,
    unit: 'ms',
    against: { name: 'a new draft', value: ms.create },
    atMost: 2,
  });

  const rounds = async (count: number) => {
    let begun = 0;
    const oneAfterAnother = async () => {
      while (begun++ < count) {
        await using box = await vitrine.create({ project: small, workspace: 'draft' });
        if ((await box.exec(['true'])).exitCode !== 0) throw new Error('true failed');
      }
    };
    const ms = await time(() => Promise.all(Array.from({ length: AT_ONCE }, oneAfterAnother)));
    // The helper that waits for the next box is started a moment after the last.
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const lines = (text: string) => text.split('\n').length;
    return {
      perSecond: (count * 1000) / ms,
      things:
        readdirSync(`/proc/${pid}/fd`).length +
        readdirSync('/proc').filter((name) => /^\d+$/.test(name)).length +
        lines(readFileSync(`/proc/${pid}/mountinfo`, 'utf8')) +
        lines(execFileSync('find', [machine.stateDir, `/tmp/vitrine-${process.getuid?.()}`], { encoding: 'utf8' })),
      memory: Number(/^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024,
      held: await weigh(),
    };
  };
  const count = quick ? 20 : 1000;
  const [before, after] = [await rounds(count / 5), await rounds(count)];
  report({
    measure: `rounds of create, exec and destroy, ${AT_ONCE} at a time`,
    value: after.perSecond,
    unit: 'a second',
  });
  const later = `after ${count.toLocaleString('en')} rounds of create, exec and destroy`;
  report({
    measure: `descriptors, processes, mounts and files ${later}`,
    value: after.things,
    unit: 'count',
    against: { name: 'before', value: before.things },
    atMost: 1,
  });
  report({
    measure: `what the broker's objects and buffers hold ${later}`,
    value: after.held,
    unit: 'MiB',
    against: { name: 'before', value: before.held },
    atMost: 1.25,
  });
  report({
    measure: `the broker's memory, garbage included, ${later}`,
    value: after.memory,
    unit: 'MiB',
    against: { name: 'before', value: before.memory },
    atMost: 1.25,
  });
};
