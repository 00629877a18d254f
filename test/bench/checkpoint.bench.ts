import { execFileSync } from 'node:child_process';
import { closeSync, ftruncateSync, openSync, readFileSync, rmSync } from 'node:fs';
import { brokerOf } from '../support/drafts.ts';
import { Folder } from '../support/folder.ts';
import { interleavedValues, median, syntheticTree, time, type Bench } from './harness/index.ts';

export default async ({ quick, machine, report }: Bench) => {
  const files = quick ? 10_000 : 100_000;
  const size = `${files.toLocaleString('en')} files`;
  const [repository, folder] = [await syntheticTree(files, { git: true }), await syntheticTree(files)];
  const rounds = quick ? 3 : 5;
  execFileSync('sync');
  // The broker is the one that a command starts. `vitrine serve` keeps Node's own, larger limits on its heap.
  const [vitrine, client] = [await machine.sdk(), await brokerOf(machine)];
  const { pid } = await client.call('broker.info', {});
  const memory = (field: string) =>
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1000;

  /** Until the command prints, and from then until the box has ended. `plain` takes no checkpoint. */
  const run = async (project: string, profile: string) => {
    const began = performance.now();
    let heard = NaN;
    const onStdout = () => (heard = performance.now());
    const { boxId, exitCode, stderr } = await vitrine.run({
      command: ['echo'],
      project,
      workspace: 'live',
      profile,
      onStdout,
    });
    if (exitCode !== 0 || Number.isNaN(heard)) throw new Error(stderr);
    return { boxId, start: heard - began, exit: performance.now() - heard };
  };
  /** The box is removed, so that no checkpoint is left for the next to build on. */
  const once =
    (project: string, profile: string, part: 'start' | 'exit' = 'start') =>
    async () => {
      const result = await run(project, profile);
      await vitrine.rm(result.boxId);
      return result[part];
    };
  const status = () => time(() => new Folder(repository).git('--no-optional-locks', 'status', '--short'));
  const added = (measure: string, value: number, name: string, baseline: number, atMost: number) =>
    report({ measure: `${measure}, ${size}`, value, unit: 'ms', against: { name, value: baseline }, atMost });

  await once(machine.project.path, 'shell')();
  const memoryBefore = memory('VmRSS');
  const first = await interleavedValues(
    { status, without: once(repository, 'plain'), with: once(repository, 'shell') },
    { rounds },
  );
  added(
    'added to the first live start in a clean repository',
    first.with - first.without,
    'git status',
    first.status,
    5,
  );

  const script = String.raw`while read -r state; do printf '\033]7501;state=%s\033\\' $state; done`;
  const { id } = await client.call('boxes.start', {
    command: ['sh', '-c', script],
    cwd: repository,
    workspace: 'live',
    profile: 'shell',
    detach: true,
  });
  /** From the broker's hearing of a turn's start or end until its checkpoint is stored. */
  let state = 'done';
  const turn = () =>
    new Promise<number>((resolve, reject) => {
      let heard = NaN;
      state = state === 'done' ? 'working' : 'done';
      const stop = client.onEvent((event) => {
        if (event.type === 'box' && event.box.activity === state && Number.isNaN(heard)) heard = performance.now();
        if (event.type !== 'changed' || event.topic !== 'changes' || event.box !== id || Number.isNaN(heard)) return;
        stop();
        resolve(performance.now() - heard);
      });
      client.call('terminal.input', { box: id, data: Buffer.from(`${state}\n`) }).catch(reject);
    });
  await client.call('events.watch', {});
  const turns = await interleavedValues({ status, turn }, { rounds });
  added("one turn's checkpoint", turns.turn, 'git status', turns.status, 3);
  await vitrine.stop(id);

  const later = await interleavedValues(
    {
      status,
      startWithout: once(repository, 'plain'),
      start: once(repository, 'shell'),
      exitWithout: once(repository, 'plain', 'exit'),
      exit: once(repository, 'shell', 'exit'),
    },
    { rounds },
  );
  added('added to a later live start', later.start - later.startWithout, 'git status', later.status, 3);
  added("added to a live box's exit", later.exit - later.exitWithout, 'git status', later.status, 3);

  const archive = machine.home.join('tree.tar');
  const tar = () => time(() => execFileSync('tar', ['cf', archive, '-C', folder, '.'])).finally(() => rmSync(archive));
  const bare = await interleavedValues(
    { tar, without: once(folder, 'plain'), with: once(folder, 'shell') },
    { rounds },
  );
  added('added to the first live start in a folder with no git', bare.with - bare.without, 'tar', bare.tar, 1.5);

  const [lean, heavy] = [machine.home.folder('lean'), machine.home.folder('heavy')];
  for (const project of [lean, heavy]) await project.gitInit({ '.gitignore': '*.png\n', 'source.js': 'source\n' });
  for (let number = 0; number < 2050; number++) {
    const file = openSync(heavy.folder('videos').join(`${number}.png`), 'w');
    ftruncateSync(file, 1_000_000);
    closeSync(file);
  }
  const media = await interleavedValues(
    { lean: once(lean.path, 'shell'), heavy: once(heavy.path, 'shell') },
    { rounds },
  );
  report({
    measure: 'added to a first live start by 2 GB of ignored media (sparse files)',
    value: media.heavy - media.lean,
    unit: 'ms',
    atMost: 1000,
  });
  const peak = memory('VmHWM');

  // The clock runs inside the shell, after a pause, so it leaves out the start of this box and of the next spare.
  const tracked = quick ? 2000 : 20_000;
  const project = await syntheticTree(tracked, { git: true });
  const timed = 'a=$EPOCHREALTIME; git status --short; echo $a $EPOCHREALTIME';
  const command = ['bash', '-ec', `sleep 0.2; for n in 1 2 3 4 5; do ${timed}; done`];
  const middle = ({ stdout }: { stdout: string }) =>
    median(Array.from(stdout.matchAll(/(\S+) (\S+)\n/g), ([, from, to]) => (Number(to) - Number(from)) * 1000));
  const statuses = await interleavedValues(
    {
      native: async () => middle(await machine.exec(command, { cwd: project })),
      boxed: async () => middle(await vitrine.run({ command, project, workspace: 'live' })),
    },
    { rounds },
  );
  report({
    measure: `git status inside a live box, ${tracked.toLocaleString('en')} files`,
    value: statuses.boxed,
    unit: 'ms',
    against: { name: 'native', value: statuses.native },
    atMost: 1.1,
  });
  report({
    measure: `growth of the broker's memory at its peak, ${size}`,
    value: peak - memoryBefore,
    unit: 'MB',
    atMost: 100,
  });
};
