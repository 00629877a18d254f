import { appendFileSync } from 'node:fs';
import { COMMIT, diff, work } from '../support/drafts.ts';
import { expect, test } from '../support/sandbox.ts';
import { snapshot } from '../support/trees.ts';

const SUBJECTS = ['log', '--format=%s'];

for (const kind of ['draft', 'copy']) {
  test(`the commits of a ${kind} are kept, and its hooks and settings only when named`, async ({
    machine,
    project,
    vitrine,
  }) => {
    await project.gitInit({ a: 'a\n', staged: 's\n' });
    await work(
      machine,
      'b',
      `git checkout -q -b feature; echo b >> a; ${COMMIT} -am Agent; git tag v1; git gc -q; echo c > loose
       git config core.pager evil; echo evil > .git/hooks/pre-push`,
      kind,
    );
    await project.write('staged', 'mine\n');
    project.git('add', 'staged');
    expect(await diff(machine, 'b')).toEqual([
      'modified .git/config (host)',
      'added .git/hooks/pre-push (host)',
      'modified a',
      'added loose',
    ]);

    await vitrine.ok(['apply', 'b']);
    expect(project.git(...SUBJECTS)).toBe('Agent\nStart\n');
    expect(project.git('status', '--short', '--branch')).toBe('## feature\nM  staged\n?? loose\n');
    expect(project.git('tag')).toBe('v1\n');
    project.git('fsck', '--strict');
    expect([project.exists('.git/hooks/pre-push'), await project.read('.git/config')]).toEqual([
      false,
      expect.not.stringContaining('evil'),
    ]);

    await vitrine.ok(['undo', 'b']);
    expect(project.git('status', '--short', '--branch')).toBe('## main\nM  staged\n');
    expect(project.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\n');
    await vitrine.ok(['apply', 'b', '.git/hooks/pre-push']);
    expect(await project.read('.git/hooks/pre-push')).toBe('evil\n');
  });

  test(`a ${kind} of a linked worktree commits apart from the real repository until applied`, async ({
    machine,
    home,
    project,
    vitrine,
  }) => {
    await project.gitInit({ a: 'a\n' });
    project.git('worktree', 'add', '-b', 'side', home.join('side'));
    project.git('config', 'core.hooksPath', 'checks');
    const side = home.folder('side');
    const before = snapshot(project.path);
    await work(
      machine,
      'b',
      `echo b >> a; ${COMMIT} -am Agent; git config core.pager evil; mkdir checks; echo x > checks/pre-push`,
      kind,
      ['--project', side.path],
    );
    expect(snapshot(project.path)).toEqual(before);
    expect((await vitrine.json(['apply', 'b']))[0].held).toEqual(['checks/pre-push']);
    expect([side.git(...SUBJECTS), side.git('status', '--short'), project.git(...SUBJECTS)]).toEqual([
      'Agent\nStart\n',
      '',
      'Start\n',
    ]);
    expect(await project.read('.git/config')).not.toContain('evil');
    await vitrine.ok(['apply', 'b', 'checks/pre-push']);
    await vitrine.ok(['rm', 'b']);
  });
}

test('where the person has committed too, the files are applied and the commits get a branch', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await work(machine, 'b', `echo b >> a; ${COMMIT} -am Agent`);
  project.git('commit', '--allow-empty', '-m', 'Mine');
  expect((await vitrine.ok(['apply', 'b'])).stderr).toContain('vitrine/b-main');
  expect([project.git(...SUBJECTS), project.git(...SUBJECTS, 'vitrine/b-main')]).toEqual([
    'Mine\nStart\n',
    'Agent\nStart\n',
  ]);
  expect(await project.read('a')).toBe('a\nb\n');
});

test('apply as a branch keeps commits and loose changes, and leaves the files alone', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n', gone: 'g\n', '.gitignore': 'out\n' });
  await work(
    machine,
    'b',
    `echo b >> a; ${COMMIT} -am Agent; rm gone; echo n > new; chmod +x new; echo o > out; echo e > .envrc`,
  );
  const before = snapshot(project.path, /^\.git$/);
  expect((await vitrine(['apply', 'b', '--branch', 'main'])).stderr).toContain('exists');
  expect((await vitrine(['apply', 'b', '--branch', '../x'])).code).toBe(2);
  await vitrine.ok(['apply', 'b', '--branch', 'try/one']);
  expect(project.git(...SUBJECTS, 'try/one')).toBe('Keep the changes of b\nAgent\nStart\n');
  expect(project.git('ls-tree', '--format=%(objectmode) %(path)', 'try/one')).toBe(
    '100644 .gitignore\n100644 a\n100755 new\n',
  );
  expect([snapshot(project.path, /^\.git$/), project.git('status', '--short', '--branch')]).toEqual([
    before,
    '## main\n',
  ]);
  project.git('fsck', '--strict');
});

test('the person is told of files that the host may run inside commits, though the box hid them', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n', '.npmrc': 'mine\n' });
  await work(machine, 'b', `echo b >> a; echo e > .envrc; echo z > .zshrc; git add -A; ${COMMIT} -m Agent; rm .zshrc`);
  const told = /2 paths that the host may run came in the box's commits.*: \.envrc, \.zshrc\.$/m;
  expect((await vitrine.ok(['apply', 'b', '--branch', 'side'])).stderr).toMatch(told);
  await vitrine.ok(['undo', 'b']);
  expect((await vitrine.ok(['apply', 'b'])).stderr).toMatch(told);
  expect(project.exists('.envrc')).toBe(false);
});

test('work that the box stashed counts as unapplied, and arrives on a branch', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await work(machine, 'b', 'echo stashed >> a; git -c user.name=A -c user.email=a@example.com stash -q');
  expect((await vitrine(['rm', 'b'])).code).toBe(1);
  expect((await vitrine.ok(['apply', 'b'])).stderr).toContain('git stash apply vitrine/b-stash');
  await vitrine.ok(['rm', 'b']);
  project.git('stash', 'apply', 'vitrine/b-stash');
  expect(await project.read('a')).toBe('a\nstashed\n');
});

test("a box that removes .git takes neither submodules' history nor large files with it", async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  const history = ['HEAD', 'refs/heads/main', 'objects/ab/cdef'].map((name) => `.git/modules/sub/${name}`);
  for (const path of [...history, '.git/lfs/objects/ab/cd/abcd', 'nested/.git/objects/ab/cdef'])
    await project.write(path, 'unpushed');
  const before = snapshot(project.path, /^a$/);
  await work(machine, 'b', 'rm -rf .git; echo b > a; echo false > nested/.git/objects/ab/cdef');
  await work(machine, 'c', 'rm -rf .git/modules .git/lfs');
  for (const name of ['b', 'c']) await vitrine.ok(['apply', name]);
  expect([await project.read('a'), snapshot(project.path, /^a$/)]).toEqual(['b\n', before]);
});

test('a repository that the box made arrives whole but for its settings', async ({ machine, project, vitrine }) => {
  await work(machine, 'b', `git init -q; echo a > a; git add a; ${COMMIT} -m Agent`);
  expect(await diff(machine, 'b')).toEqual(['added .git/config (host)', 'added a']);
  await vitrine.ok(['apply', 'b']);
  expect([project.git(...SUBJECTS), project.exists('.git/config')]).toEqual(['Agent\n', false]);
});

test('an object stored under a false name is not shown, and does not reach the repository', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  const file = (text: string) => `.git/objects/$(echo ${text} | git hash-object -w --stdin | sed 's|..|&/|')`;
  const script = `echo good > a; ${COMMIT} -am Agent; git rev-parse HEAD; cp -f ${file('evil')} ${file('good')}`;
  const { stdout } = await work(machine, 'b', script);
  const before = snapshot(project.path);
  expect(await vitrine(['diff', 'b', '--commit', stdout.trim()])).toMatchObject({ code: 1, stdout: '' });
  expect((await vitrine.ok(['diff', 'b'])).stderr).toContain('could not be read');
  expect(await vitrine(['apply', 'b'])).toMatchObject({ code: 1, stderr: expect.stringContaining('git ') });
  expect(snapshot(project.path)).toEqual(before);
  await vitrine.ok(['apply', 'b', 'a']);
});

test('a program named by the repository is not run by checkpoint, diff, apply or undo', async ({
  machine,
  home,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n', '.gitattributes': '* filter=x diff=x merge=x\n' });
  // In the project, so that it would work from inside a box too; and it fails, so that git could not pass over it.
  const program = await project.write(
    '.git/program',
    `#!/bin/sh\ntouch ${home.join('ran')} ${project.join('ran')}\nexit 1\n`,
    0o755,
  );
  for (const hook of ['reference-transaction', 'post-index-change'])
    await project.write(`hooks/${hook}`, `#!/bin/sh\n${program}\n`, 0o755);
  await work(machine, 'draft', `echo b >> a; ${COMMIT} -am Agent; echo c > c; git config core.fsmonitor ${program}`);
  appendFileSync(
    project.join('.git/config'),
    `[core]\nfsmonitor = ${program}\nhooksPath = hooks\npager = ${program}\n[filter "x"]\nclean = ${program}\nsmudge = ${program}\n` +
      `required = true\n[diff "x"]\ntextconv = ${program}\ncommand = ${program}\n[merge "x"]\ndriver = ${program}\n`,
  );
  await work(machine, 'live', 'echo d > d', 'live');
  for (const name of ['draft', 'live']) await vitrine.ok(['diff', name, '--patch']);
  await vitrine.ok(['apply', 'draft', '--branch', 'kept']);
  await vitrine.ok(['apply', 'draft']);
  for (const name of ['draft', 'live']) await vitrine.ok(['undo', name]);
  expect([home.exists('ran'), project.exists('ran')]).toEqual([false, false]);
  await machine.exec(['git', 'status']);
  expect(home.exists('ran')).toBe(true);
});

test('undoing an apply names what it takes back, and leaves a branch that is now checked out', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'old\n' });
  await work(machine, 'd', `echo box > a; echo new > b; git add b; ${COMMIT} -am Boxed; git branch side`);
  await vitrine.ok(['apply', 'd']);
  const { stderr } = await vitrine.ok(['undo', 'd', '--dry-run']);
  expect(stderr).toMatch(/put back.*: a\n.*remove.*: b\n.*in git.*: main, side\n/);
  expect(await project.read('b')).toBe('new\n');

  project.git('switch', '-q', 'side');
  expect((await vitrine.ok(['undo', 'd'])).stderr).toContain('side is checked out');
  expect(project.git(...SUBJECTS)).toContain('Boxed');
  project.git('switch', '-q', 'main');
  await vitrine.ok(['undo', 'd']);
  expect(project.git('branch') + project.git('status', '--short')).toBe('* main\n');
  expect(project.git(...SUBJECTS)).not.toContain('Boxed');
});

test('undoing an apply leaves alone a file for which the person kept their own version', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'old\n' });
  await work(machine, 'd', 'echo box > a; echo new > b');
  await project.write('a', 'mine\n');
  await vitrine.ok(['apply', 'd', '--conflicts', 'mine']);
  await project.write('a', 'later\n');
  expect(await machine.json(['undo', 'd'])).toMatchObject([{ files: 1, merged: [] }]);
  expect(await project.read('a')).toBe('later\n');
});
