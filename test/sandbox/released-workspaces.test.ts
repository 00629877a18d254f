import { COMMIT, diff, resume } from '../support/drafts.ts';
import { releaseOn } from '../support/release.ts';
import { expect, test } from '../support/sandbox.ts';
import { numberedLines, snapshot } from '../support/trees.ts';

const run = (name: string, workspace: string, script: string) => [
  'run',
  '--name',
  name,
  '--workspace',
  workspace,
  '--profile',
  'shell',
  '--',
  'sh',
  '-ec',
  script,
];

for (const kind of ['draft', 'copy']) {
  test(`a ${kind} of the latest release is applied, undone, updated and resumed`, async ({
    machine,
    project,
    vitrine,
  }) => {
    await project.gitInit({ a: numberedLines(20), 'd/gone': 'gone\n' });
    const release = releaseOn(machine);
    await release.ok(run('old', kind, `echo box >> a; ${COMMIT} -am Agent; rm -r d; echo new > new`));
    const before = snapshot(project.path, /^\.git$/);
    await release.ok(['apply', 'old', 'new']);

    expect(await diff(machine, 'old')).toEqual(['modified a', 'deleted d/gone']);
    await vitrine.ok(['apply', 'old']);
    expect([project.git('log', '--format=%s'), await project.list()]).toEqual(['Agent\nStart\n', ['.git', 'a', 'new']]);
    await vitrine.ok(['undo', 'old']);
    expect(snapshot(project.path, /^\.git$/)).toEqual(before);
    project.git('commit', '--allow-empty', '-m', 'Mine');
    await vitrine.ok(['update', 'old']);
    expect((await resume(machine, 'old', 'new', 'git log --format=%s; ls')).stdout).toBe(
      'Agent\nMine\nStart\na\nnew\n',
    );
  });
}

test('checkpoints of the latest release are undone and restored, also one whose broker was killed', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ '.gitignore': 'build\n', a: 'a\n', b: 'b\n', 'd/gone': 'gone\n' });
  await project.write('build/out', 'built');
  const before = snapshot(project.path, /^\.git$/);
  const release = releaseOn(machine);
  await release.ok(run('ended', 'live', 'echo box > a; echo new > new'));
  await release.ok(['undo', 'ended', 'new']);
  const killed = release.spawn(run('killed', 'live', 'echo box > b; rm -r d; echo ready; read never'));
  await killed.waitFor('ready');
  killed.kill('SIGKILL');
  await killed.done;

  expect(await diff(machine, 'killed')).toEqual(['modified b', 'deleted d/gone']);
  for (const name of ['killed', 'ended']) await vitrine.ok(['undo', name]);
  expect(snapshot(project.path, /^\.git$/)).toEqual(before);
  await vitrine.ok(['restore', 'ended', 'new']);
  expect(await project.read('new')).toBe('new\n');
});
