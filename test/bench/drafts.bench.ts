import { execFileSync } from 'node:child_process';
import { Folder } from '../support/folder.ts';
import { interleaved, interleavedValues, syntheticTree, time, type Bench } from './harness/index.ts';

const EDIT_TEN = 'for n in 0 1 2 3 4 5 6 7 8 9; do echo changed >> package-0/module-0/file-$n.js; done';

export default async ({ quick, machine, report }: Bench) => {
  const files = quick ? 2000 : 100_000;
  const size = `${files.toLocaleString('en')} files`;
  const [project, small] = [await syntheticTree(files, { git: true }), await syntheticTree(100, { git: true })];
  const rounds = quick ? 3 : 15;

  // Unmounting a draft flushes its whole file system, so a tree that was just made must be on disk already.
  execFileSync('sync');
  const fromCli = (workspace: string) => () =>
    machine.ok(['run', '--project', project, '--workspace', workspace, 'true']);
  const cold = await interleaved({ live: fromCli('live'), draft: fromCli('draft') }, { rounds });
  report({
    measure: `draft from the command line, start to exit, ${size}`,
    value: cold.draft,
    unit: 'ms',
    against: { name: 'live box', value: cold.live },
    atMost: 1.5,
  });

  await machine.serve();
  const vitrine = await machine.sdk();
  const run = async (options: object) => {
    const result = await vitrine.run({ command: ['true'], project, ...options });
    if (result.exitCode !== 0) throw new Error(result.stderr);
    return result.boxId;
  };
  const untilOutput = (workspace: string) => async () => {
    const began = performance.now();
    let heard: number | undefined;
    await run({ workspace, command: ['echo'], onStdout: () => (heard ??= performance.now()) });
    if (heard === undefined) throw new Error('the box printed nothing');
    return heard - began;
  };
  const started = await interleavedValues({ live: untilOutput('live'), draft: untilOutput('draft') }, { rounds });
  report({
    measure: `draft with a running broker, until its command runs, ${size}`,
    value: started.draft,
    unit: 'ms',
    against: { name: 'live box', value: started.live },
    atMost: 1.5,
  });
  // Only a draft's end waits for the disk: unmounting its overlay flushes what the box wrote.
  const warm = await interleaved(
    { live: () => run({ workspace: 'live' }), draft: () => run({ workspace: 'draft' }) },
    { rounds },
  );
  report({
    measure: `draft with a running broker, start to exit, ${size}`,
    value: warm.draft,
    unit: 'ms',
    against: { name: 'live box', value: warm.live },
  });

  // Worktrees are added to a clone, so that the shared tree stays as it is.
  const clone = machine.home.join('clone.git');
  execFileSync('git', ['clone', '--quiet', '--bare', '--shared', project, clone]);
  const repository = new Folder(clone);
  const startForks = async () => {
    let ids: string[] = [];
    const ms = await time(async () => {
      const { stdout } = await machine.ok(['run', '--project', project, '--forks', '10', '--detach', 'cat']);
      ids = stdout.trim().split('\n');
    });
    if (ids.length !== 10) throw new Error('ten forks did not start');
    await Promise.all(ids.map((id) => vitrine.rm(id, { force: true })));
    return ms;
  };
  const { forks } = await interleavedValues({ forks: startForks }, { rounds: quick ? 2 : 5 });
  // They run one after another and each costs the same, and a million files take minutes to write and remove.
  const adds: number[] = [];
  for (const name of ['one', 'two', 'three']) {
    adds.push(await time(() => repository.git('worktree', 'add', '--detach', '--quiet', machine.home.join(name))));
  }
  execFileSync('sync');
  report({
    measure: `ten git worktree add (the quickest of three, times ten), ${size}`,
    value: Math.min(...adds) * 10,
    unit: 'ms',
    against: { name: 'starting ten forks', value: forks },
    atLeast: 50,
  });

  // The boxes keep running, so that each diff reads the draft and not a stored list.
  const editing = async (folder: string) => {
    const name = folder === project ? 'large' : 'small';
    await machine.box
      .start(`${EDIT_TEN}; echo ready; read never`, ['--project', folder, '--workspace', 'draft', '--name', name])
      .waitFor('ready');
    return async () => {
      if ((await vitrine.diff(name)).length !== 10) throw new Error('the diff does not list ten files');
    };
  };
  const diffs = await interleaved(
    { large: await editing(project), small: await editing(small) },
    { rounds: rounds * 3 },
  );
  report({
    measure: `diff of ten files among ${size}`,
    value: diffs.large,
    unit: 'ms',
    against: { name: 'among 100 files', value: diffs.small },
    atMost: 1.25,
  });
};
