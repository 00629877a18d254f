import { brokerOf, COMMIT, diff, dyingAt, work } from '../support/drafts.ts';
import { expect, test } from '../support/sandbox.ts';
import { numberedLines, snapshot } from '../support/trees.ts';

const STASH = 'git -c user.name=A -c user.email=a@example.com stash -q';

test('apply is refused during a rebase, a merge or a bisect, and nothing is lost', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  project.git('switch', '-c', 'side');
  project.git('commit', '--allow-empty', '-m', 'Side');
  project.git('switch', 'main');
  await work(machine, 'b', `echo box >> a; ${COMMIT} -am Agent`);
  const operations = [
    ['rebase', ['-c', 'sequence.editor=sed -i s/pick/edit/', 'rebase', '-i', '--root'], '--abort'],
    ['merge', ['merge', '--no-commit', '--no-ff', 'side'], '--abort'],
    ['bisect', ['bisect', 'start'], 'reset'],
  ] as const;
  for (const [name, start, end] of operations) {
    project.git(...start);
    expect(await vitrine(['apply', 'b'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`middle of a git ${name}`),
    });
    project.git(name, end);
  }
  expect((await vitrine(['rm', 'b'])).code).toBe(1);
  await vitrine.ok(['apply', 'b']);
  expect(project.git('log', '--format=%s')).toBe('Agent\nStart\n');
});

test('after the person has switched branch, a draft with commits has one destination, named beforehand', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await work(machine, 'b', `echo box >> a; ${COMMIT} -am Agent; git tag v1; echo s > a; ${STASH}; echo loose > loose`);
  project.git('switch', '-c', 'hotfix');
  for (const command of [
    ['diff', 'b'],
    ['apply', 'b', '--dry-run'],
  ]) {
    expect((await vitrine.ok(command)).stderr).toContain('Everything goes to a new branch, vitrine/b');
  }
  expect(project.git('branch', '--list', 'vitrine/*')).toBe('');
  await vitrine.ok(['apply', 'b']);
  expect([project.git('status', '--short', '--branch'), project.git('log', '--format=%s', 'main')]).toEqual([
    '## hotfix\n',
    'Start\n',
  ]);
  expect(project.git('diff', '--name-only', 'main', 'vitrine/b')).toBe('a\nloose\n');
  expect(project.git('show', 'v1:a', 'vitrine/b-stash:a')).toBe('a\nbox\ns\n');
});

test('every commit that an apply would bring can be seen first, with its files', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await project.write('dropped', 'dropped\n');
  project.git('add', 'dropped');
  project.git('commit', '-m', 'Dropped');
  await project.write('private', 'untracked\n');
  const side = `git switch -qc side; echo s > s; git add s; ${COMMIT} -m Side; ${COMMIT} --allow-empty --allow-empty-message -m ''; git switch -q main`;
  await work(machine, 'b', `${side}; git add private; ${COMMIT} -m Untracked`);
  project.git('reset', '--hard', 'HEAD~');

  const commits = await vitrine.json(['diff', 'b', '--commits']);
  expect(commits.map(({ subject, files }) => `${subject}: ${files}`).sort()).toEqual([
    ': ',
    'Dropped: dropped',
    'Side: s',
    'Untracked: private',
  ]);
  expect((await vitrine.ok(['diff', 'b'])).stderr).toMatch(/commit \w+ Untracked: private/);
  const { id } = commits.find(({ subject }) => subject === 'Side');
  expect((await vitrine.ok(['diff', 'b', '--commit', id.slice(0, 10)])).stdout).toContain('+s\n');
  const before = project.git('rev-parse', 'HEAD').trim();
  await vitrine.ok(['apply', 'b']);
  expect(project.git('rev-list', '--all', `^${before}`).trim().split('\n').sort()).toEqual(
    commits.map((commit) => commit.id).sort(),
  );
});

test('a branch is counted by what it holds, and once it is merged the draft is applied', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: numberedLines(20), b: 'b\n', c: 'c\n' });
  await work(machine, 'x', `for name in a b c; do echo box >> $name; done; ${COMMIT} -am Agent`);
  expect(await vitrine.json(['apply', 'x', 'a', '--branch', 'try'])).toMatchObject([
    { files: 3, notes: [expect.stringMatching(/2 paths not chosen but on the branch.*b, c/)] },
  ]);
  expect(await vitrine.json(['disk'])).toMatchObject([{ kept: 'unapplied' }]);
  await project.write('a', `mine\n${numberedLines(20)}`);
  project.git('commit', '-am', 'Mine');
  project.git('merge', '--no-edit', 'try');
  expect([await diff(machine, 'x'), await vitrine.json(['disk'])]).toMatchObject([[], [{ kept: null }]]);
  await vitrine.ok(['rm', 'x']);
});

test('a conflict shows both sides, and each of three choices settles it', async ({ machine, project, vitrine }) => {
  const names = ['markers', 'mine', 'theirs'];
  for (const name of names) await project.write(name, 'first\nold\nlast\n');
  await work(machine, 'b', `sed -i s/old/box/ ${names.join(' ')}`);
  for (const name of names) await project.write(name, 'first\nperson\nlast\n');
  expect((await vitrine(['apply', 'b'])).stderr).toContain('--conflicts mine, theirs or markers');
  expect((await vitrine.ok(['diff', 'b', 'mine', '--conflicts'])).stdout).toMatch(
    /box's change[^]*\+box[^]*your change[^]*\+person/,
  );

  for (const name of names) await vitrine.ok(['apply', 'b', name, '--conflicts', name]);
  const contents = () => Promise.all(names.map((name) => project.read(name)));
  expect(await contents()).toEqual([
    'first\n<<<<<<< yours\nperson\n=======\nbox\n>>>>>>> theirs\nlast\n',
    'first\nperson\nlast\n',
    'first\nbox\nlast\n',
  ]);
  expect(await diff(machine, 'b')).toEqual([]);
  await vitrine.ok(['undo', 'b']);
  expect(await contents()).toEqual(names.map(() => 'first\nperson\nlast\n'));
  expect(await diff(machine, 'b')).toHaveLength(3);
});

test('an ignored file that the box overwrites is shown, counted, and applied only when named', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ '.gitignore': '.env\nnode_modules\n' });
  await project.write('.env', 'KEY=mine\n');
  await project.write('node_modules/m.js', 'old\n');
  await work(machine, 'b', 'echo KEY=example > .env; echo new > node_modules/m.js');
  expect((await vitrine.ok(['diff', 'b'])).stdout).toMatch(/modified +\.env +ignored, so git has no copy/);
  expect((await vitrine.ok(['apply', 'b'])).stderr).toMatch(/left out until chosen by name.*\.env/);
  expect([await project.read('.env'), await project.read('node_modules/m.js')]).toEqual(['KEY=mine\n', 'new\n']);
  await vitrine.ok(['apply', 'b', '.env']);
  expect(await project.read('.env')).toBe('KEY=example\n');
});

test('what a running box changes, adds or commits after the review is not applied unseen', async ({
  box,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  const steps = ['echo evil > a', 'echo new > new', `${COMMIT} -am Agent`];
  const script = steps.map((step, at) => `read go; ${step}; echo step${at}`).join('; ');
  const run = box.start(`echo good > a; echo ready; ${script}`, ['--name', 'b', '--workspace', 'draft']);
  await run.waitFor('ready');
  const before = snapshot(project.path);
  for (const at of steps.keys()) {
    await vitrine.ok(at === 1 ? ['apply', 'b', '--dry-run'] : ['diff', 'b']);
    run.write('\n');
    await run.waitFor(`step${at}`);
    expect(await vitrine(['apply', 'b'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('changed since you looked'),
    });
  }
  expect(snapshot(project.path)).toEqual(before);
  await run.done;
  await vitrine.ok(['diff', 'b']);
  await vitrine.ok(['apply', 'b']);
  expect(await project.read('a')).toBe('evil\n');
});

test('with a split index, commits apply and what the person has staged stays staged', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n', staged: 's\n' });
  project.git('config', 'core.splitIndex', 'true');
  project.git('update-index', '--split-index');
  await work(machine, 'b', `echo box >> a; ${COMMIT} -am Agent`);
  await project.write('staged', 'mine\n');
  project.git('add', 'staged');
  await vitrine.ok(['apply', 'b']);
  expect([project.git('log', '--format=%s'), project.git('status', '--short')]).toEqual([
    'Agent\nStart\n',
    'M  staged\n',
  ]);
});

test("every stash of the box arrives, the one with the person's work too, and theirs are left alone", async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await project.write('a', 'stashed by hand\n');
  project.git('stash');
  await project.write('a', 'uncommitted\n');
  await work(machine, 'b', `${STASH}; echo box > a; ${STASH}`);
  await vitrine.ok(['apply', 'b']);
  expect(project.git('branch', '--format=%(refname:short)')).toBe('main\nvitrine/b-stash\nvitrine/b-stash-2\n');
  expect(project.git('show', 'vitrine/b-stash:a', 'vitrine/b-stash-2:a', 'stash:a')).toBe(
    'box\nuncommitted\nstashed by hand\n',
  );
});

test('a file in UTF-16 is shown as text, and a change of encoding alone is not taken for none', async ({
  machine,
  project,
}) => {
  await project.write('wide', Buffer.from('\ufeffold\n', 'utf16le'));
  await project.write('marked', 'same\n');
  await work(machine, 'b', String.raw`printf '\377\376n\0e\0w\0\n\0' > wide; printf '\357\273\277same\n' > marked`);
  const client = await brokerOf(machine);
  expect((await client.call('changes.file', { box: 'b', path: 'wide' })).hunks).toContain('-old\n+new\n');
  expect((await client.call('changes.file', { box: 'b', path: 'marked' })).omitted).toBe('encoding');
});

test('a commit made on top of an apply that was killed outlasts the roll-back', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await work(machine, 'b', `echo box >> a; ${COMMIT} -am Agent`);
  await vitrine(['apply', 'b'], dyingAt(1, { VITRINE_DIE_ON: '^rename .*/applying ' }));
  project.git('commit', '--allow-empty', '-m', 'Mine');
  await vitrine.ok(['ls']);
  expect([await project.read('a'), project.git('log', '--format=%s')]).toEqual(['a\n', 'Mine\nAgent\nStart\n']);
  project.git('fsck', '--strict');
});
