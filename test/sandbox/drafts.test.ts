import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { connectToBroker } from '../../electron/control/connect.ts';
import { diff, dyingAt, work } from '../support/drafts.ts';
import { expect, test, until } from '../support/sandbox.ts';
import { numberedLines, snapshot } from '../support/trees.ts';

for (const kind of ['draft', 'copy']) {
  test(`a ${kind} sees uncommitted and ignored files, and is listed, applied and undone`, async ({
    machine,
    project,
    vitrine,
  }) => {
    await project.gitInit({
      '.gitignore': 'node_modules\n',
      edit: 'a\n',
      gone: 'b\n',
      moved: 'ccc\n',
      'd/x': 'x',
      same: 's',
    });
    await project.write('node_modules/m.js', 'module');
    await project.write('uncommitted', ' mine');
    const before = snapshot(project.path);
    const script = `cat node_modules/m.js uncommitted; echo b >> edit; rm gone; mv moved there; touch same; git status -s >/dev/null
      rm -r d; mkdir d; echo y > d/y; echo n > node_modules/n.js; echo 'run me' > .envrc; mkfifo pipe`;
    expect((await work(machine, 'one', script, kind)).stdout).toBe('module mine');
    expect(snapshot(project.path)).toEqual(before);
    expect((await vitrine.json(['ls']))[0].workspace).toBe(kind);
    expect(await diff(machine, 'one')).toEqual([
      'added .envrc (host)',
      'deleted d/x',
      'added d/y',
      'modified edit',
      'deleted gone',
      'added pipe',
      'renamed moved -> there',
      'added node_modules/n.js (ignored)',
    ]);

    const applied = await vitrine.ok(['apply', 'one']);
    expect(applied.stderr).toContain('vitrine apply one .envrc');
    expect(await project.list()).toEqual([
      '.git',
      '.gitignore',
      'd',
      'edit',
      'node_modules',
      'same',
      'there',
      'uncommitted',
    ]);
    expect((await vitrine(['rm', 'one'])).code).toBe(1);
    await vitrine.ok(['apply', 'one', '.envrc']);
    expect(await project.read('.envrc')).toBe('run me\n');
    await vitrine.ok(['undo', 'one']);
    expect(snapshot(project.path)).toEqual(before);
    await vitrine.ok(['apply', 'one', 'edit']);
    expect([await project.read('edit'), project.exists('gone')]).toEqual(['a\nb\n', true]);
  });

  test(`edits made under a running ${kind} are merged where the base is known, else refused`, async ({
    box,
    project,
    vitrine,
  }) => {
    await project.gitInit({ tracked: numberedLines(20) });
    await project.write('untracked', numberedLines(20));
    const run = box.start('echo ready; read go; echo box >> tracked; echo box >> untracked; echo new > new', [
      '--name',
      'b',
      '--workspace',
      kind,
    ]);
    await run.waitFor('ready');
    for (const name of ['tracked', 'untracked'])
      await project.write(name, numberedLines(20).replace('line 1\n', 'mine 1\n'));
    if (kind === 'draft') await run.waitFor('changed in the project while this draft is running', 'stderr');
    run.write('\n');
    await run.done;

    if (kind === 'draft') {
      expect((await vitrine.json(['apply', 'b']))[0].merged).toEqual(['tracked', 'untracked']);
      expect(await project.read('untracked')).toMatch(/^mine 1\n[^]*box\n$/);
      await vitrine.ok(['undo', 'b']);
      return;
    }
    const before = snapshot(project.path);
    const refused = await vitrine(['apply', 'b']);
    expect([refused.code, refused.stderr]).toEqual([
      1,
      expect.stringMatching(/1 file conflicts[^]*untracked: .*not known/),
    ]);
    expect(snapshot(project.path)).toEqual(before);
    await vitrine.ok(['apply', 'b', 'tracked']);
    expect(await project.read('tracked')).toMatch(/^mine 1\n[^]*box\n$/);
  });
}

test('later edits are merged three ways, survive an undo, and a conflict overwrites nothing', async ({
  machine,
  project,
  vitrine,
}) => {
  for (const name of ['both', 'clash', 'old/file']) await project.write(name, numberedLines(20));
  await work(machine, 'b', 'sed -i "s/line 2$/box/" both clash; rm -r old');
  await project.write('both', `${numberedLines(20)}mine\n`);
  await project.write('clash', numberedLines(20).replace('line 2\n', 'mine\n'));
  await project.write('old/later', 'mine');
  const before = snapshot(project.path);
  expect((await vitrine(['apply', 'b'])).stderr).toContain('clash: both changed the same part');
  expect(snapshot(project.path)).toEqual(before);

  expect((await vitrine.json(['apply', 'b', 'both', 'old']))[0].merged).toEqual(['both']);
  expect(await project.read('both')).toBe(`${numberedLines(20).replace('line 2\n', 'box\n')}mine\n`);
  expect(await project.list('old')).toEqual(['later']);
  await project.write('both', `${await project.read('both')}more\n`);
  await vitrine.ok(['undo', 'b']);
  expect(await project.read('both')).toBe(`${numberedLines(20)}mine\nmore\n`);
  expect(await project.list('old')).toEqual(['file', 'later']);
});

test('apply follows no link, whether the box or someone else made it', async ({ machine, home, project, vitrine }) => {
  const outside = home.folder('outside');
  await outside.write('file', 'outside');
  await project.write('a/file', 'a');
  await project.write('b/file', 'b');
  symlinkSync(outside.path, project.join('c'));
  await work(machine, 'x', `echo box > a/new; rm -r b c; ln -s ${outside.path} b; mkdir c; echo box > c/file`);
  rmSync(project.join('a'), { recursive: true });
  symlinkSync(outside.path, project.join('a'));

  expect((await vitrine(['apply', 'x'])).stderr).toContain('a/new: a is not a folder');
  expect((await vitrine(['apply', 'x', '../outside/file'])).code).toBe(2);
  await vitrine.ok(['apply', 'x', 'b', 'c/file']);
  expect(snapshot(project.path)).toMatchObject({ b: `link ${outside.path}`, c: expect.stringMatching(/^folder/) });
  expect(await project.read('c/file')).toBe('box\n');
  expect([await outside.list(), await outside.read('file')]).toEqual([['file'], 'outside']);
});

test('a link to a network share is held back like a file that the host may run', async ({ machine }) => {
  await work(machine, 'one', String.raw`ln -s '\\host\share' a; ln -s //host/share b; ln -s /host/share c`);
  expect(await diff(machine, 'one')).toEqual(['added a (host)', 'added b (host)', 'added c']);
});

test('names with newlines or invalid UTF-8 are listed, named, patched and applied', async ({
  machine,
  home,
  project,
  vitrine,
}) => {
  await project.gitInit({ 'with space': numberedLines(9), script: 'x', moved: 'moved\n' });
  execFileSync('cp', ['-a', project.path, home.join('twin')]);
  const script = `printf 'caf\\351' > "$(printf 'bad\\377')"; echo n > "$(printf 'new\\nline')"; echo 10 >> 'with space'
    chmod +x script; mv moved there; ln -s there link; : > empty`;
  await work(machine, 'b', script);
  expect(await diff(machine, 'b')).toEqual(expect.arrayContaining(['added bad\udcff', 'added new\nline']));
  expect((await vitrine.ok(['diff', 'b'])).stdout).toContain('new\\u{a}line');
  writeFileSync(home.join('patch'), (await vitrine.ok(['diff', 'b', '--patch'])).stdoutBytes);
  home.folder('twin').git('apply', home.join('patch'));

  await vitrine.ok(['apply', 'b', 'bad\\u{dcff}']);
  expect(Object.keys(snapshot(project.path))).toContain('bad\xff');
  await vitrine.ok(['apply', 'b']);
  expect(snapshot(project.path, /^\.git$/)).toEqual(snapshot(home.join('twin'), /^\.git$/));
});

test('a draft outlives a killed broker, is resumed by one box at a time, and goes with its last box', async ({
  machine,
  box,
  project,
  vitrine,
}) => {
  const first = box.start('echo one > file; echo ready; read never', ['--name', 'first', '--workspace', 'draft']);
  await first.waitFor('ready');
  expect((await vitrine(['discard', 'first'])).stderr).toContain('still running');
  first.kill('SIGKILL');
  await first.done;
  const second = box.start('echo two >> file; echo ready; read go', ['--name', 'second', '--resume', 'first']);
  await second.waitFor('ready');
  expect((await box.sh('true', ['--resume', 'first'])).stderr).toContain('Another box is running on that draft');
  second.write('\n');
  await second.done;
  await vitrine.ok(['rm', 'first']);
  await vitrine.ok(['apply', 'second']);
  expect(await project.read('file')).toBe('one\ntwo\n');
  expect(await diff(machine, 'second')).toEqual([]);
  await vitrine.ok(['rm', 'second']);
  expect(await vitrine.json(['disk'])).toEqual([]);
});

test('a vanished project and a newer format are named, and the draft is kept', async ({
  machine,
  home,
  project,
  vitrine,
}) => {
  await work(machine, 'b', 'echo work > file');
  const cwd = home.path;
  renameSync(project.path, home.join('away'));
  expect(await vitrine(['apply', 'b'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${project.path} is gone`),
  });
  expect((await vitrine.ok(['diff', 'b', '--patch'], { cwd })).stdout).toContain('+work');
  renameSync(home.join('away'), project.path);

  const record = `${machine.stateDir}/workspaces/${(await vitrine.json(['ls']))[0].id}/workspace.json`;
  const text = readFileSync(record, 'utf8');
  writeFileSync(record, text.replace('"format":1', '"format":2'));
  expect((await vitrine(['apply', 'b'])).stderr).toContain('newer version');
  expect(await vitrine.json(['disk', '--prune'])).toMatchObject([{ kept: 'unreadable' }]);
  writeFileSync(record, text);
  await vitrine.ok(['apply', 'b']);
  expect(await project.read('file')).toBe('work\n');
});

test('a draft whose record is damaged is kept until it is removed by force', async ({ machine, vitrine }) => {
  await work(machine, 'b', 'echo work > file');
  writeFileSync(`${machine.stateDir}/workspaces/${(await vitrine.json(['ls']))[0].id}/workspace.json`, '');
  expect((await vitrine(['rm', 'b'])).code).toBe(1);
  expect(await vitrine.json(['disk', '--prune'])).toMatchObject([{ kept: 'unreadable' }]);
  await vitrine.ok(['rm', 'b', '--force']);
  expect(await vitrine.json(['disk'])).toEqual([]);
});

test('a project that holds the state folder gets a copy, is told so, and has no way into it', async ({
  machine,
  project,
  vitrine,
}) => {
  mkdirSync(project.join('state'));
  machine.env.VITRINE_HOME = project.join('state');
  await project.write('file', 'here');
  const run = await work(machine, 'b', 'cat file; echo x > new; mkdir state; echo x > state/planted');
  expect([run.stdout, run.stderr]).toEqual(['here', expect.stringContaining('This draft is a full copy')]);
  expect(await diff(machine, 'b')).toEqual(['added new', 'added state/planted']);
  expect((await vitrine.ok(['apply', 'b'])).stderr).toContain("Vitrine's own state: state/planted");
  expect([project.exists('new'), project.exists('state/planted')]).toEqual([true, false]);
});

test('a live box is undone to its checkpoint, which says what it leaves out and is stored once', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ '.gitignore': 'build\n.env\n', file: numberedLines(20), 'd/x': 'x' });
  await project.write('.env', 'untracked and ignored');
  await project.write('build/out', 'built');
  const run = await work(
    machine,
    'b',
    'sed -i 1d file; rm -r d .env; echo hidden >> .gitignore; echo h > hidden',
    'live',
  );
  expect(run.stderr).toMatch(/Checkpoint: .* ms.*leaves out build \(ignored\)/);
  await project.write('file', `${await project.read('file')}mine\n`);
  await project.write('later', 'mine');
  expect(await diff(machine, 'b')).toEqual([
    'deleted .env (ignored)',
    'modified .gitignore',
    'deleted d/x',
    'modified file',
    'added hidden (ignored)',
  ]);

  const edited = snapshot(project.path);
  await vitrine.ok(['undo', 'b']);
  expect(await project.list()).toEqual(['.env', '.git', '.gitignore', 'build', 'd', 'file', 'later']);
  expect(await project.read('file')).toBe(`${numberedLines(20)}mine\n`);
  expect(await diff(machine, 'b')).toEqual([]);
  await vitrine.ok(['apply', 'b']);
  expect(snapshot(project.path)).toEqual(edited);

  await work(machine, 'again', 'true', 'live');
  expect((await work(machine, 'third', 'rm file', 'live')).stderr).toContain(' 0 B new');
  await vitrine.ok(['rm', 'b', 'again']);
  await vitrine.ok(['undo', 'third']);
  expect(snapshot(project.path)).toEqual(edited);
  await work(machine, 'unapplied', 'echo x > x');
  expect(await vitrine.json(['disk', '--prune'])).toMatchObject([{ name: 'unapplied', kept: 'unapplied' }]);
});

test('undo never removes the only copy of what the box moved out of an ignored folder', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ '.gitignore': 'data\ncache\n', tracked: 'tracked' });
  await project.write('data/results', 'irreplaceable');
  await project.write('cache/file', 'cached');
  await work(machine, 'b', 'mv data moved; mv tracked moved; echo new > moved/new; rm -r cache; ln -s / cache', 'live');
  expect(await diff(machine, 'b')).toContain('modified cache (ignored)');
  expect((await vitrine.ok(['undo', 'b'])).stderr).toContain('moved from outside the checkpoint: moved/results');
  expect([await project.list('moved'), await project.read('tracked')]).toEqual([['results'], 'tracked']);
});

test('forks are compared by a check that leaves no trace, and one is kept', async ({
  machine,
  box,
  project,
  vitrine,
}) => {
  await project.write('answer', '0\n');
  const hidden = ['--deny-read', await project.write('private', '2 is private\n')];
  const run = await box.sh('echo $VITRINE_FORK > answer; cat answer; test $VITRINE_FORK != 3', [
    '--forks',
    '3',
    '--name',
    'try',
    ...hidden,
  ]);
  expect([run.code, run.stdout.split('\n').sort()]).toEqual([1, ['', 'try-1 | 1', 'try-2 | 2', 'try-3 | 3']]);
  const forks = await vitrine.ok([
    'compare',
    'try-1',
    '--json',
    '--',
    'sh',
    '-c',
    'touch litter; cat private 2>/dev/null; grep 2 answer',
  ]);
  expect(
    forks.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { name: 'try-1', exitCode: 0, totals: { files: 1, linesAdded: 1 }, check: { exitCode: 1 } },
    { name: 'try-2', exitCode: 0, totals: { files: 1 }, check: { exitCode: 0, output: '2\n' } },
    { name: 'try-3', exitCode: 1, totals: { files: 1 }, check: { exitCode: 1 } },
  ]);
  const why = await vitrine.ok(['compare', 'try', '--', 'sh', '-c', 'echo "got $(cat answer)"; grep -q [12] answer']);
  expect(why.stderr).toBe('vitrine: the check on try-3 ended with:\n  got 3\n');
  expect(await diff(machine, 'try-2')).toEqual(['modified answer']);
  await vitrine.ok(['keep', 'try-2']);
  expect([await project.list(), await project.read('answer')]).toEqual([['answer', 'private'], '2\n']);
  expect((await vitrine.json(['disk'])).map(({ name }) => name)).toEqual(['try-2']);
});

test('an apply under way is rolled back by the next broker, once its own has died', async ({
  machine,
  project,
  vitrine,
}) => {
  for (const name of ['a', 'b', 'c']) await project.write(name, 'old');
  await work(machine, 'x', 'for name in a b c; do printf new > $name; done');
  const contents = () => Promise.all(['a', 'b', 'c'].map((name) => project.read(name)));
  const applying = await vitrine(['apply', 'x'], dyingAt(3, { VITRINE_DIE_ON: '^rename .*\\.new ' }));
  expect(applying).toMatchObject({ code: 1, stderr: expect.stringContaining('The broker has gone') });
  expect(await contents()).toEqual(['new', 'new', 'old']);

  await project.write('b', 'mine');
  await vitrine.ok(['ls']);
  expect([await contents(), await project.list()]).toEqual([
    ['old', 'mine', 'old'],
    ['a', 'b', 'c'],
  ]);
  await vitrine.ok(['apply', 'x', 'a', 'c']);
  expect(await contents()).toEqual(['new', 'mine', 'new']);
});

test('forks that want the same thing raise one prompt', async ({ machine, box, broker, origin }) => {
  const site = await origin.http('example.com', 'hi\n');
  const run = box.start(`curl -s ${site.url}`, ['--forks', '3']);
  machine.adoptEnv();
  const client = await connectToBroker();
  machine.defer(() => client.close());
  await until(async () => (await client.call('prompts.list', {}))[0]?.boxes.length === 3);
  expect(await broker.prompts()).toHaveLength(1);
  await broker.answer(await broker.nextPrompt(), 'allow', ['--scope', 'box']);
  expect((await run.done).stdout.match(/hi/g)).toHaveLength(3);
});
