// What it costs that the gate guards a live project's repository, and the paths that are denied in the project.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../support/folder.ts';
import { interleaved, interleavedValues, syntheticTree, type Bench } from './harness/index.ts';

export default async ({ quick, machine, report }: Bench) => {
  const rounds = quick ? 5 : 15;
  const sdk = await machine.sdk();
  // The clock runs inside the shell, on a second use, after a pause that leaves out the start of the box.
  const timed = (work: string, before: string) => [
    'bash',
    '-ec',
    `${before} >/dev/null; sleep 0.3; a=$EPOCHREALTIME; ${work} >/dev/null; echo $a $EPOCHREALTIME`,
  ];
  const milliseconds = ({ stdout, stderr }: { stdout: string; stderr: string }) => {
    const [start, end] = stdout.split(' ').map(Number);
    if (!start || !end) throw new Error(`the work failed: ${stderr}`);
    return (end - start) * 1000;
  };
  const compare = async (
    task: string,
    project: string,
    work: string,
    denyRead: string[],
    atMost?: number,
    before = work,
  ) => {
    const command = timed(work, before);
    const { native, boxed } = await interleavedValues(
      {
        native: async () => milliseconds(await machine.exec(command, { cwd: project })),
        boxed: async () => milliseconds(await sdk.run({ command, project, cwd: project, denyRead })),
      },
      { rounds },
    );
    report({ measure: task, value: boxed, unit: 'ms', against: { name: 'native', value: native }, atMost });
    return native;
  };

  const some = quick ? 2000 : 20_000;
  const status = 'git status --short';
  await compare(
    `git status in a live box, ${some.toLocaleString('en')} files`,
    await syntheticTree(some, { git: true }),
    status,
    [],
    1.1,
  );
  const { project } = machine;
  await project.gitInit();
  const fill = 'mkdir -p new; for n in $(seq 200); do echo $n $SRANDOM > new/$n; done';
  await compare('git add of 200 changed files in a live box', project.path, 'git add new', [], undefined, fill);
  removeTree(project.join('new'));

  const many = quick ? 2000 : 100_000;
  const tree = await syntheticTree(many, { git: true });
  const secrets = ['.env', 'package-0/module-0/.env.local'].map((name) => join(tree, name));
  try {
    for (const path of secrets) writeFileSync(path, 'secret');
    for (const denied of ['**/.env*', secrets[0]!]) {
      const what = `${denied.replace(`${tree}/`, '')} denied, ${many.toLocaleString('en')} files`;
      const native = await compare(`git status, ${what}`, tree, status, [denied], 1.15);
      await compare(`rg, ${what}`, tree, 'rg needle .', [denied], 1.15);
      const start = (denyRead: string[]) => () => sdk.run({ command: ['true'], project: tree, denyRead });
      const { plain, denying } = await interleaved({ plain: start([]), denying: start([denied]) }, { rounds });
      const against = { name: 'native git status', value: native };
      report({ measure: `Time added to a start, ${what}`, value: denying - plain, unit: 'ms', against, atMost: 1 });
    }
  } finally {
    for (const path of secrets) rmSync(path, { force: true });
  }
};
