import { closeSync, ftruncateSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { diff, fillWithFiles, liveAgent, work } from '../support/drafts.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';
import { numberedLines, snapshot } from '../support/trees.ts';

const authors = async (machine: Machine, ...args: string[]) =>
  Object.fromEntries((await machine.json(['diff', ...args])).map(({ path, by }) => [path, by]));

test('what changes while the agent is not working is shown apart, and undone only when chosen', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ mine: 'old\n', shared: 'old\n', its: 'old\n' });
  const agent = await liveAgent(machine, 'b');
  await project.write('mine', 'edited\n');
  await agent.turn('echo box > its; echo box >> shared');
  await project.write('pulled', 'pulled\n');
  await project.write('shared', 'old\nbox\nperson\n');
  // A box that lies about its state hides nothing by it.
  await agent.act('echo secret > sneaked', 'idle');
  const expected = { its: 'box', mine: 'outside', pulled: 'outside', shared: 'both', sneaked: 'outside' };
  expect(await authors(machine, 'b')).toEqual(expected);
  await vitrine.ok(['stop', 'b']);
  expect(await authors(machine, 'b')).toEqual(expected);

  expect((await vitrine.ok(['undo', 'b'])).stderr).toMatch(/to undo: its\n[^]*4 paths left until chosen/);
  expect(await Promise.all(['its', 'mine', 'shared'].map((name) => project.read(name)))).toEqual([
    'old\n',
    'edited\n',
    'old\nbox\nperson\n',
  ]);
  await vitrine.ok(['undo', 'b', 'sneaked']);
  expect([project.exists('sneaked'), project.exists('pulled')]).toEqual([false, true]);
  await vitrine.ok(['undo', 'b', '--all']);
  expect(project.git('status', '--short')).toBe('');
});

for (const when of ['runs', 'has ended']) {
  test(`one turn is reviewed and rewound while the box ${when}, and the others stay`, async ({
    machine,
    project,
    vitrine,
  }) => {
    await project.write('a', numberedLines(20));
    const agent = await liveAgent(machine, 'b');
    await agent.turn('sed -i "1s/.*/one/" a; echo 1 > first');
    await agent.turn('sed -i "10s/.*/two/" a; rm first; echo 2 > second');
    await agent.turn('echo three >> a');
    if (when === 'has ended') await vitrine.ok(['stop', 'b']);
    expect(await vitrine.json(['diff', 'b', '--turns'])).toMatchObject(
      [2, 3, 1].map((files, at) => ({ number: at + 1, files })),
    );
    expect((await vitrine.ok(['diff', 'b', '--turn', '2', '--patch', 'a'])).stdout.match(/^[+-]\w.*/gm)).toEqual([
      '-line 10',
      '+two',
    ]);

    await vitrine.ok(['undo', 'b', '--turn', '2']);
    expect([await project.list(), await project.read('a')]).toEqual([
      ['a', 'first'],
      `${numberedLines(20).replace('line 1\n', 'one\n')}three\n`,
    ]);
    expect(await authors(machine, 'b', '--turn', '2')).toEqual({});
    expect(await authors(machine, 'b')).toEqual({ a: 'box', first: 'box' });
    await vitrine.ok(['undo', 'b']);
    expect([await project.list(), await project.read('a')]).toEqual([['a'], numberedLines(20)]);
  });
}

test("undoing one of two live boxes leaves the other's file, and what cannot be told is said to be so", async ({
  machine,
  project,
  vitrine,
}) => {
  const [one, two] = [await liveAgent(machine, 'one'), await liveAgent(machine, 'two')];
  await one.turn('echo 1 > first');
  await two.turn('echo 2 > second');
  await one.act('true', 'working');
  await two.turn('echo 3 > together');
  await one.act('true', 'done');
  expect(await authors(machine, 'one')).toEqual({ first: 'box', second: 'other-box', together: 'unknown' });
  await vitrine.ok(['undo', 'one']);
  expect(await project.list()).toEqual(['second', 'together']);
});

test('a box that reports nothing is not blamed for what came while another ran', async ({
  machine,
  box,
  project,
  vitrine,
}) => {
  const run = box.start('echo 1 > first; echo ready; read go', ['--name', 'one', '--profile', 'shell']);
  await run.waitFor('ready');
  await box.sh('echo 2 > second');
  run.write('\n');
  await run.done;
  expect(await authors(machine, 'one')).toEqual({ first: 'box', second: 'unknown' });
  await vitrine.ok(['undo', 'one']);
  expect(await project.list()).toEqual(['second']);
});

test('what undo took is listed, comes back file by file, and is neither pruned nor removed unasked', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ '.gitignore': 'data\n', a: 'old\n', b: 'old\n' });
  await project.write('data/results', 'irreplaceable');
  await work(machine, 'x', 'echo box > a; echo box > b; tar cf data.tar data; rm -r data', 'live');
  await vitrine.ok(['undo', 'x']);
  await project.write('a', 'mine\n');
  const undone = async () => (await vitrine.json(['restore', 'x', '--list'])).map(({ path }) => path);
  expect(await undone()).toEqual(['a', 'b', 'data.tar']);
  expect(await vitrine.json(['disk', '--prune'])).toMatchObject([{ kept: 'undone' }]);
  expect((await vitrine(['rm', 'x'])).stderr).toContain('only copy');

  await vitrine.ok(['restore', 'x', 'data.tar']);
  expect([await project.read('data.tar'), await project.read('b')]).toEqual([
    expect.stringContaining('irreplaceable'),
    'old\n',
  ]);
  expect((await vitrine.ok(['restore', 'x'])).stderr).toMatch(/still kept to be restored.*: a\./);
  expect([await project.read('a'), await project.read('b'), await undone()]).toEqual(['mine\n', 'box\n', ['a']]);
  await vitrine.ok(['discard', 'x']);
  expect(await vitrine.json(['disk'])).toEqual([]);
});

test('ignored media neither crowds source out of a checkpoint nor is copied whole', async ({
  machine,
  project,
  vitrine,
}) => {
  for (let number = 0; number < 300; number++) await project.write(`src/${number}.js`, `source ${number}\n`);
  await project.gitInit({ '.gitignore': '*.png\n.env\n' });
  await project.write('.env', 'KEY=mine\n');
  for (const folder of ['a-videos', 'videos']) {
    for (let number = 0; number < 1025; number++) {
      const file = openSync(project.folder(folder).join(`${number}.png`), 'w');
      ftruncateSync(file, 1_000_000);
      closeSync(file);
    }
  }
  const run = await work(machine, 'b', 'for file in src/* .env; do echo broken > $file; done', 'live');
  expect(run.stderr).toMatch(/6\d MB new/);
  await vitrine.ok(['undo', 'b']);
  expect([project.git('status', '--short'), await project.read('.env')]).toEqual(['', 'KEY=mine\n']);
});

test('a tracked file in an ignored folder is shown and restored', async ({ machine, project, vitrine }) => {
  await project.write('build/deep/kept.txt', 'tracked\n');
  await project.gitInit();
  await project.write('.gitignore', 'build\n');
  await work(machine, 'b', 'echo box > build/deep/kept.txt', 'live');
  expect(await diff(machine, 'b')).toEqual(['modified build/deep/kept.txt']);
  await vitrine.ok(['undo', 'b']);
  expect(await project.read('build/deep/kept.txt')).toBe('tracked\n');
});

for (const version of ['2', '4']) {
  test(`a large repository's checkpoint copies only what git lacks, with index version ${version}`, async ({
    machine,
    project,
    vitrine,
  }) => {
    fillWithFiles(project);
    await project.gitInit({
      '.gitattributes': '*.txt text\n',
      'crlf.txt': 'one\r\ntwo\n',
      dirty: 'committed\n',
      'é/ü': 'name\n',
    });
    project.git('update-index', '--index-version', version);
    await project.write('dirty', 'uncommitted\n');
    const before = snapshot(project.path, /^\.git$/);
    await work(machine, 'b', 'echo box | tee crlf.txt dirty many/7 é/ü; touch many/8; rm many/9 .git/index', 'live');
    const [{ bytes }] = await vitrine.json(['disk']);
    expect((await vitrine.ok(['diff', 'b'])).stderr).toMatch(/3,1\d\d files, \d+ ms, \d\d kB new/);
    expect(bytes).toBeLessThan(1_000_000);
    expect(await diff(machine, 'b')).toEqual([
      'modified crlf.txt',
      'modified dirty',
      'modified many/7',
      'deleted many/9',
      'modified é/ü',
      'deleted .git/index',
    ]);
    // An ended box needs nothing of the repository.
    await machine.exec(['rm', '-rf', project.join('.git/objects')]);
    await vitrine.ok(['undo', 'b']);
    expect(snapshot(project.path, /^\.git$/)).toEqual(before);
  });
}

test("a large checkpoint outlasts the person's own git gc, and an index that names the wrong content", async ({
  machine,
  box,
  project,
  vitrine,
}) => {
  fillWithFiles(project);
  await project.gitInit({ a: 'good\n', b: 'only here\n', evil: 'evil\n' });
  project.git('gc', '--quiet');
  await work(machine, 'first', 'true', 'live');
  const [good, evil] = ['a', 'evil'].map((name) => Buffer.from(project.git('rev-parse', `:${name}`).trim(), 'hex'));
  const index = readFileSync(project.join('.git/index'));
  const honest = Buffer.from(index);
  evil!.copy(index, index.indexOf(good!));
  writeFileSync(project.join('.git/index'), index);

  const run = box.start('echo ready; read go; echo evil > a; echo box > b', ['--name', 'b', '--profile', 'shell']);
  await run.waitFor('ready');
  writeFileSync(project.join('.git/index'), honest);
  project.git('rm', '--cached', 'b');
  project.git('commit', '--amend', '-m', 'Without b');
  project.git('reflog', 'expire', '--expire=now', '--all');
  project.git('gc', '--quiet', '--prune=now');
  run.write('\n');
  await run.done;
  await vitrine.ok(['undo', 'b']);
  expect([await project.read('a'), await project.read('b')]).toEqual(['good\n', 'only here\n']);
});

test("a turn that wipes out the person's edits is named, and they can be had back", async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'old\n' });
  const agent = await liveAgent(machine, 'b');
  await project.write('a', 'mine\n');
  await project.write('notes', 'mine\n');
  await agent.turn('echo x > own');
  await agent.turn('git checkout -q .; git clean -qf');
  await vitrine.ok(['stop', 'b']);
  expect((await vitrine.ok(['diff', 'b'])).stderr).toContain(
    "turn 2 wiped out changes that were not the box's own: a, notes\n",
  );
  await vitrine.ok(['undo', 'b', '--turn', '2', 'a', 'notes']);
  expect([await project.read('a'), await project.read('notes')]).toEqual(['mine\n', 'mine\n']);
  expect((await vitrine.ok(['diff', 'b'])).stderr).not.toContain('wiped');
});

test("a box cannot fold a file away through git's exclude file, and undo removes no large file's content", async ({
  machine,
  project,
  vitrine,
}) => {
  await project.gitInit({ a: 'a\n' });
  await project.write('.git/info/exclude', 'mine\n');
  const large = `.git/lfs/objects/ab/cd/${'abcd'.repeat(16)}`;
  const store = `mkdir -p $(dirname ${large}); echo large > ${large}`;
  await work(machine, 'b', `echo hidden >> .git/info/exclude; echo x | tee hidden mine; ${store}`, 'live');
  expect(await diff(machine, 'b')).toEqual(['added hidden', 'added mine (ignored)']);
  await vitrine.ok(['undo', 'b']);
  expect([await project.list(), await project.read(large)]).toEqual([['.git', 'a'], 'large\n']);
});

test('files of several megabytes come back whole, and a turn that never was is refused', async ({
  machine,
  project,
  vitrine,
}) => {
  const [a, b] = [numberedLines(300_000), numberedLines(200_000).toUpperCase()];
  await project.write('a', a);
  await project.write('b', b);
  await work(machine, 'l', 'rm a b', 'live');
  expect(await vitrine(['undo', 'l', '--turn', '9'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No turn 9'),
  });
  await vitrine.ok(['undo', 'l']);
  expect([(await project.read('a')) === a, (await project.read('b')) === b]).toEqual([true, true]);
});
