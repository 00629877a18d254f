// Remote boxes: what a second upload sends, what each box costs its broker, and a pod's box against a bare pod.
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { apiOf } from '../support/api.ts';
import { addClusterRemote, IMAGE, kubectl } from '../support/remote/cluster.ts';
import { fromTestHost } from '../support/remote/offers.ts';
import { addSshRemote } from '../support/remote/sshd.ts';
import { livingProcesses } from '../support/conformance/processes.ts';
import { interleavedValues, syntheticTree, time, type Bench } from './harness/index.ts';

/** Waits for a line, and then works as an agent does: ten lines of output and one changed file each second. */
const IDLE_THEN_BUSY = `read _; while :; do for n in 0 1 2 3 4 5 6 7 8 9; do
  printf '%0100d\\n' $n; read -t 0.1 _; done; echo $SECONDS > work; done`;

const mebibytes = (pid: number) =>
  Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))![1]) / 1024;

/** Milliseconds for which a process's main thread has run. */
const threadMs = (pid: number) => Number(readFileSync(`/proc/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;

export default async ({ quick, machine, report }: Bench) => {
  const { connections } = await addSshRemote(machine);
  const served = await machine.serve();
  const broker = served.process.pid;
  const vitrine = await machine.sdk();
  const files = quick ? 1000 : 10_000;
  const [small, large] = [await syntheticTree(100), await syntheticTree(files)];
  const run = async (client: any, remote: string, cwd: string, options = {}) => {
    const { exitCode, stderr } = await client.run({ command: ['echo'], remote, cwd, ...options });
    if (exitCode !== 0) throw new Error(`a box on ${remote} ended with status ${exitCode}: ${stderr}`);
  };

  // The helper goes first, so that it does not flatter the ratio.
  for (const project of [machine.project.path, large, large]) await run(vitrine, 'lab', project);
  const [first, second] = connections.slice(1).map(({ bytesRead }) => bytesRead / 1024);
  report({
    measure: `second upload of an unchanged project over ssh, ${files.toLocaleString('en')} files`,
    value: second!,
    unit: 'KiB',
    against: { name: 'the first', value: first! },
    atMost: 0.05,
  });

  /** Opens boxes, and gives what each costs here: the broker's own growth, and its ssh or kubectl. */
  const open = async (client: any, pid: number, remote: string, count: number) => {
    const [memory, thread] = [mebibytes(pid), threadMs(pid)];
    const start = () => client.run({ command: ['bash', '-c', IDLE_THEN_BUSY], remote, cwd: small, detach: true });
    const boxes: string[] = (await Promise.all(Array.from({ length: count }, start))).map(({ boxId }) => boxId);
    const startMs = (threadMs(pid) - thread) / count;
    const programs = [...livingProcesses()].flatMap(([each, parent]) =>
      parent === pid && /^(ssh|kubectl)\n/.test(readFileSync(`/proc/${each}/comm`, 'utf8')) ? [mebibytes(each)] : [],
    );
    if (programs.length !== count) throw new Error(`${programs.length} of ${count} boxes are open on ${remote}`);
    const value = (mebibytes(pid) - memory + programs.reduce((sum, size) => sum + size)) / count;
    const kind = remote === 'lab' ? 'ssh' : 'Kubernetes';
    report({ measure: `memory here for each of ${count} open boxes on ${kind}`, value, unit: 'MiB' });
    return { boxes, startMs, close: () => Promise.all(boxes.map((box) => client.rm(box, { force: true }))) };
  };

  const count = quick ? 5 : 64;
  const { boxes, startMs, close } = await open(vitrine, broker, 'lab', count);
  const fillingThread = async (what: string) => {
    // After a crowded start the broker rests for some seconds from looking at the drafts, which is part of their cost.
    await pause(quick ? 1000 : 12_000);
    const before = threadMs(broker);
    const ms = await time(() => pause(quick ? 2000 : 15_000));
    const value = (count * ms) / (threadMs(broker) - before);
    report({ measure: `${what} that would fill the broker's thread, from ${count} on ssh`, value, unit: 'boxes' });
  };
  report({ measure: "starts that would fill the broker's thread, 100 files", value: 1000 / startMs, unit: 'a second' });
  await fillingThread('idle boxes');
  const api = await apiOf(machine);
  await Promise.all(boxes.map((box) => api.call('terminal.input', { box, data: Buffer.from('\n') })));
  await fillingThread('busy boxes');
  for (const box of boxes) if ((await vitrine.diff(box)).length !== 1) throw new Error(`${box} did no work`);
  await close();

  await using cluster = await fromTestHost('cluster');
  void cluster;
  // The first broker's memory has grown, which would hide what a pod's box adds.
  await served.stop();
  await addClusterRemote(machine);
  const freshBroker = (await machine.serve()).process.pid;
  const fresh = await machine.sdk();
  let made = 0;
  const ms = await interleavedValues(
    {
      // Each is ready when a command in it has printed a line.
      async box() {
        const ready = Promise.withResolvers<void>();
        const running = run(fresh, 'farm', small, { onStdout: () => ready.resolve() });
        return time(() => Promise.race([ready.promise, running])).finally(() => running);
      },
      async bare() {
        const name = `bare-${++made}`;
        return time(async () => {
          await kubectl(['run', name, `--image=${IMAGE}`, '--restart=Never', '--command', '--', 'sleep', '600']);
          await kubectl(['wait', '--for=condition=Ready', `pod/${name}`]);
          await kubectl(['exec', name, '--', 'echo']);
        }).finally(() => kubectl(['delete', 'pod', name, '--grace-period=1', '--wait=false']));
      },
    },
    { rounds: quick ? 2 : 11 },
  );
  report({
    measure: "a pod's box is ready",
    value: ms.box,
    unit: 'ms',
    against: { name: 'a bare pod', value: ms.bare },
    atMost: 1.5,
  });
  await (await open(fresh, freshBroker, 'farm', quick ? 2 : 10)).close();
};
