// Remote boxes: what a second upload sends, what each open box costs its broker, and a pod's box against a bare pod.
import { readFileSync } from 'node:fs';
import { addClusterRemote, IMAGE, kubectl } from '../support/remote/cluster.ts';
import { fromTestHost } from '../support/remote/offers.ts';
import { addSshRemote } from '../support/remote/sshd.ts';
import { livingProcesses } from '../support/conformance/processes.ts';
import { interleavedValues, syntheticTree, time, type Bench } from './harness/index.ts';

const mebibytes = (pid: number) =>
  Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))![1]) / 1024;

export default async ({ quick, machine, report }: Bench) => {
  const { connections } = await addSshRemote(machine);
  await addClusterRemote(machine);
  const broker = (await machine.serve()).process.pid;
  const vitrine = await machine.sdk();
  const [small, large] = [await syntheticTree(100), await syntheticTree(quick ? 1000 : 10_000)];
  const run = async (remote: string, cwd: string, options = {}) => {
    const { exitCode, stderr } = await vitrine.run({ command: ['echo'], remote, cwd, ...options });
    if (exitCode !== 0) throw new Error(`a box on ${remote} ended with status ${exitCode}: ${stderr}`);
  };

  // The helper goes first, so that it does not flatter the ratio.
  await run('lab', machine.project.path);
  await run('lab', large);
  await run('lab', large);
  const [first, second] = connections.slice(1).map(({ bytesRead }) => bytesRead / 1024);
  const against = { name: 'the first', value: first! };
  report({
    measure: 'second upload of an unchanged project over ssh',
    value: second!,
    unit: 'KiB',
    against,
    atMost: 0.05,
  });

  const carry = async (remote: string, count: number) => {
    const before = mebibytes(broker);
    const open = () => vitrine.run({ command: ['sleep', '600'], remote, cwd: small, detach: true });
    const boxes = await Promise.all(Array.from({ length: count }, open));
    const clients = [...livingProcesses()].flatMap(([pid, parent]) =>
      parent === broker && /^(ssh|kubectl)\n/.test(readFileSync(`/proc/${pid}/comm`, 'utf8')) ? [mebibytes(pid)] : [],
    );
    const value = (mebibytes(broker) - before + clients.reduce((sum, size) => sum + size)) / count;
    report({
      measure: `memory here for each of ${count} open boxes on ${remote === 'lab' ? 'ssh' : 'Kubernetes'}`,
      value,
      unit: 'MiB',
    });
    await Promise.all(boxes.map(({ boxId }) => vitrine.rm(boxId, { force: true })));
  };
  await carry('lab', quick ? 5 : 50);

  await using cluster = await fromTestHost('cluster');
  void cluster;
  let count = 0;
  const ms = await interleavedValues(
    {
      // Each is ready when a command in it has printed a line.
      async box() {
        const ready = Promise.withResolvers<void>();
        const running = run('farm', small, { onStdout: () => ready.resolve() });
        return time(() => Promise.race([ready.promise, running])).finally(() => running);
      },
      async bare() {
        const name = `bare-${++count}`;
        return time(async () => {
          await kubectl(['run', name, `--image=${IMAGE}`, '--restart=Never', '--command', '--', 'sleep', '600']);
          await kubectl(['wait', '--for=condition=Ready', `pod/${name}`]);
          await kubectl(['exec', name, '--', 'echo']);
        }).finally(() => kubectl(['delete', 'pod', name, '--grace-period=1', '--wait=false']));
      },
    },
    { rounds: quick ? 3 : 11 },
  );
  report({
    measure: "a pod's box is ready",
    value: ms.box,
    unit: 'ms',
    against: { name: 'a bare pod', value: ms.bare },
    atMost: 1.5,
  });
  await carry('farm', quick ? 3 : 10);
};
