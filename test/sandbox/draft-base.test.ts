import { COMMIT, diff, fillWithFiles, resume, work } from '../support/drafts.ts';
import { expect, test } from '../support/sandbox.ts';
import { numberedLines } from '../support/trees.ts';

const SEEN = 'git status --short --branch; git log --format=%s; ls; cat a b';

for (const size of ['small', 'large']) {
  test(`a resumed draft of a ${size} project sees nothing of what the person did meanwhile`, async ({
    machine,
    project,
    vitrine,
  }) => {
    if (size === 'large') fillWithFiles(project);
    await project.gitInit({ a: 'a\n', b: 'b\n', gone: 'gone\n' });
    project.git('gc', '--quiet');
    const seen = (await work(machine, 'one', `echo box >> a; git add a; ${SEEN}`)).stdout;
    await project.write('mine.txt', 'mine\n');
    await project.write('b', 'mine\n');
    project.git('rm', 'gone');
    project.git('add', '--all');
    project.git('commit', '-m', 'Mine');

    const again = await resume(machine, 'one', 'two', `${SEEN}; ${COMMIT} -am Agent`);
    expect([again.stdout, again.stderr]).toEqual([
      seen,
      expect.stringContaining('changed in 3 paths since this draft began'),
    ]);
    expect(await diff(machine, 'two')).toEqual(['modified a']);
    expect(await vitrine.json(['diff', 'two', '--commits'])).toMatchObject([{ subject: 'Agent', files: ['a'] }]);
    await vitrine.ok(['apply', 'two']);
    expect(project.git('show', '--format=', '--name-status', 'vitrine/two-main')).toBe('M\ta\n');
    expect(project.git('ls-tree', '--name-only', 'main')).toContain('mine.txt');
  });

  test(`an edit just after a ${size} draft began is merged, though the broker's clock is a minute ahead`, async ({
    machine,
    box,
    project,
    vitrine,
  }) => {
    if (size === 'large') fillWithFiles(project);
    await project.gitInit({ a: numberedLines(20) });
    const ahead = await machine.home.write('ahead.cjs', 'const { now } = Date; Date.now = () => now() + 60_000;');
    machine.env.VITRINE_NODE_OPTIONS = `--require=${ahead}`;
    const run = box.start('echo box >> a; echo ready; read go', ['--name', 'b', '--workspace', 'draft']);
    await run.waitFor('ready');
    await project.write('a', `mine\n${numberedLines(20)}`);
    run.write('\n');
    await run.done;
    await vitrine.ok(['apply', 'b']);
    expect(await project.read('a')).toBe(`mine\n${numberedLines(20)}box\n`);
  });

  test(`a file that is pulled while a ${size} draft runs, and that the box adds to, applies`, async ({
    box,
    project,
    vitrine,
  }) => {
    if (size === 'large') fillWithFiles(project);
    await project.gitInit({ a: 'a\n' });
    const run = box.start('echo ready; read go; echo box >> pulled', ['--name', 'b', '--workspace', 'draft']);
    await run.waitFor('ready');
    await project.write('pulled', 'theirs\n');
    project.git('add', 'pulled');
    project.git('commit', '-m', 'Pulled');
    run.write('\n');
    await run.done;
    await vitrine.ok(['apply', 'b']);
    expect(await project.read('pulled')).toBe('theirs\nbox\n');
  });
}

test('a running draft keeps its files, branch and commits while the person switches and merges', async ({
  box,
  project,
}) => {
  await project.gitInit({ a: 'a\n', b: 'b\n' });
  const run = box.start(`echo ready; read go; ${SEEN}; test ! -e .git/MERGE_HEAD`, ['--workspace', 'draft']);
  await run.waitFor('ready');
  project.git('branch', 'hotfix');
  await project.write('a', 'main\n');
  project.git('commit', '-am', 'On main');
  project.git('switch', 'hotfix');
  project.git('rm', 'b');
  project.git('commit', '-m', 'Hotfix');
  project.git('merge', '--no-commit', 'main');
  run.write('\n');
  expect(await run.done).toMatchObject({ code: 0, stdout: 'ready\n## main\nStart\na\nb\na\nb\n' });
});

for (const kind of ['draft', 'copy']) {
  test(`updating a ${kind} merges its files and moves its commits on top of the person's`, async ({
    machine,
    project,
    vitrine,
  }) => {
    await project.gitInit({ a: numberedLines(20), b: 'b\n', 'd/gone': 'gone\n' });
    await work(machine, 'one', `echo box >> a; ${COMMIT} -am Agent; rm -r d; echo loose > loose`, kind);
    await project.write('a', `mine\n${numberedLines(20)}`);
    project.git('commit', '-am', 'Mine');
    expect((await vitrine.ok(['diff', 'one'])).stderr).toContain('vitrine update one');

    await vitrine.ok(['update', 'one']);
    expect(project.git('status', '--short')).toBe('');
    expect(await diff(machine, 'one')).toEqual(['modified a', 'deleted d/gone', 'added loose']);
    expect((await resume(machine, 'one', 'two', SEEN)).stdout).toBe(
      `## main\n D d/gone\n?? loose\nAgent\nMine\nStart\na\nb\nloose\nmine\n${numberedLines(20)}box\nb\n`,
    );
    await vitrine.ok(['apply', 'two']);
    expect([project.git('log', '--format=%an: %s'), project.git('status', '--short')]).toEqual([
      'Agent: Agent\nTester: Mine\nTester: Start\n',
      ' D d/gone\n?? loose\n',
    ]);
    project.git('fsck', '--strict');
  });
}

test('an update that conflicts changes nothing, or leaves markers for the agent and keeps its commits', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await work(machine, 'one', `echo box > a; ${COMMIT} -am Agent`);
  await project.write('a', 'mine\n');
  project.git('commit', '-am', 'Mine');
  expect((await vitrine(['update', 'one'])).stderr).toContain('a: both changed the same part');
  expect((await resume(machine, 'one', 'two', 'cat a')).stdout).toBe('box\n');
  expect((await vitrine.ok(['update', 'two', '--conflicts', 'markers'])).stderr).toContain('vitrine/two-earlier');
  expect(
    (await resume(machine, 'two', 'three', 'cat a; git log -1 --format=%s; git show vitrine/two-earlier:a')).stdout,
  ).toBe('<<<<<<< yours\nmine\n=======\nbox\n>>>>>>> theirs\nMine\nbox\n');
  expect(await project.read('a')).toBe('mine\n');
});

test('a large draft that only read never has files of one time and commits of another', async ({
  machine,
  box,
  project,
  vitrine,
}) => {
  fillWithFiles(project);
  await project.gitInit({ a: 'a\n', b: 'b\n' });
  await work(machine, 'brief', 'true');
  const run = box.start('echo ready; read go', ['--name', 'long', '--workspace', 'draft']);
  await run.waitFor('ready');
  await vitrine.ok(['diff', 'long']);
  run.write('\n');
  await run.done;
  await project.write('a', 'mine\n');
  project.git('commit', '-am', 'Mine');
  expect((await resume(machine, 'long', 'long-2', SEEN)).stdout).toBe('## main\nStart\na\nb\nmany\na\nb\n');
  expect((await resume(machine, 'brief', 'brief-2', SEEN)).stdout).toBe('## main\nMine\nStart\na\nb\nmany\nmine\nb\n');
});

test('an update keeps the commits of a box that has gone to a branch without any', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await work(machine, 'one', `git switch -qc side; ${COMMIT} --allow-empty -m Agent; git checkout -q --orphan fresh`);
  await vitrine.ok(['update', 'one']);
  expect(await vitrine.json(['diff', 'one', '--commits'])).toMatchObject([{ subject: 'Agent' }]);
});
