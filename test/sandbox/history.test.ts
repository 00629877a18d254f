import { randomBytes } from 'node:crypto';
import { chmodSync, truncateSync } from 'node:fs';
import { Root } from '../../electron/system/files/root.ts';
import { copyObjects, restoreObjects } from '../../electron/workspace/history/object-copy.ts';
import type { Folder } from '../support/folder.ts';
import { expect, test } from '../support/sandbox.ts';

const COMMIT = 'git -c user.name=X -c user.email=x@example.com commit -q';
const LARGE = `.git/lfs/objects/ab/cd/${'abcd'.repeat(16)}`;

/** A packed commit, a loose one on a branch of its own, a tag, two stashes and a large file. Gives every commit. */
async function furnish(project: Folder) {
  await project.gitInit({ a: '1' });
  project.git('tag', '-a', 'v1', '-m', 'First');
  project.git('gc', '-q');
  project.git('checkout', '-qb', 'unpushed');
  await project.write('b', '2');
  project.git('add', 'b');
  project.git('commit', '-qm', 'Unpushed');
  project.git('checkout', '-q', 'main');
  for (const text of ['older', 'newer']) {
    await project.write('a', text);
    project.git('stash', '-qm', text);
  }
  await project.write(LARGE, 'large');
  return project.git('rev-list', '--all', '--reflog').trim().split('\n');
}

const assertWhole = (project: Folder, commits: string[]) => project.git('rev-list', '--objects', ...commits);

test('no way of writing, moving or removing reaches an object that the box did not make', async ({
  box,
  project,
  machine,
}) => {
  const commits = await furnish(project);
  const script = `for file in $(find .git/objects/?? .git/objects/pack .git/lfs -type f); do
      chmod u+w $file
      for attempt in ': > $0' 'truncate -s0 $0' 'rm -f $0' 'mv $0 .git/x' 'mv $0 x' 'ln $0 .git/y' 'chmod 0 $0' \\
        'echo > .git/z; mv -f .git/z $0' 'mv \${0%/*} .git/objects/gone' 'chmod 0 \${0%/*}'; do
        sh -c "$attempt" $file 2>/dev/null && echo "$attempt $file"
      done
    done
    sh -c 'echo $PWD > .git/objects/info/alternates' 2>/dev/null && echo alternates
    own=.git/objects/pack/tmp_own; echo > $own && mv $own $own-2 && rm $own-2 && echo control`;
  expect((await box.sh(script, ['--name', 'b'])).stdout).toBe('control\n');
  assertWhole(project, commits);
  expect(await project.read(LARGE)).toBe('large');
  expect(await machine.json(['log', 'b'])).toContainEqual(
    expect.objectContaining({ decision: 'deny', reason: expect.stringContaining("repository's history") }),
  );
});

test("a box cannot take away its own pack, under any name, once the person's git relies on it", async ({
  box,
  project,
}) => {
  const commits = await furnish(project);
  const script = `for prefix in pack tmp_x .tmp-1-pack; do
      base=.git/objects/pack/$prefix; pack=$base-$(git pack-objects -q --all --reflog $base < /dev/null)
      touch $pack.keep; packs="$packs $pack"
    done
    echo ready; read go
    for pack in $packs; do
      for attempt in 'rm -f $0.pack' 'mv $0.idx .git/x' 'mv $0.idx $0-2.idx' 'chmod u+w $0.pack; : > $0.pack' 'rm $0.keep'; do
        sh -c "$attempt" $pack 2>/dev/null && echo "$attempt"
      done
    done
    git init -q --bare .git/modules/own; git --git-dir=.git/modules/own fetch -q . main; rm -rf .git/modules/own`;
  const run = box.start(script);
  await run.waitFor('ready');
  project.git('gc', '-q');
  run.write('\n');
  expect(await run.done).toMatchObject({ code: 0, stdout: `ready\n${'rm $0.keep\n'.repeat(3)}`, stderr: '' });
  assertWhole(project, commits);
});

test('a partial clone fetches, and fills in what it lacks', async ({ box, project }) => {
  await project.gitInit({ a: '1' });
  const upstream = project.folder('upstream');
  await upstream.gitInit({ b: 'from upstream' });
  upstream.git('config', 'uploadpack.allowFilter', 'true');
  project.git('remote', 'add', 'origin', `file://${upstream.path}`);
  project.git('fetch', '-q', '--filter=blob:none', 'origin');
  upstream.git('commit', '-q', '--allow-empty', '-m', 'Later');
  const script = 'git -c fetch.unpackLimit=1 fetch -q origin && git show origin/main:b';
  expect(await box.sh(script)).toMatchObject({ code: 0, stdout: 'from upstream', stderr: '' });
});

test('an object or a pack that does not hold what its name says is named when the box ends', async ({
  box,
  project,
}) => {
  await project.gitInit({ a: '1' });
  const script = `set -e; cd .git/objects; store() { echo $1 | git hash-object -w --stdin; }
    pack() { echo pack/pack-$(store $1 | git pack-objects -q pack/pack); }
    sound=$(pack sound); other=$(pack other); cp $other.pack pack/forged.pack; cp $sound.idx pack/forged.idx
    mkdir -p 00; cp $(store sound | sed 's|..|&/|') 00/${'0'.repeat(37)}1`;
  const { stderr } = await box.sh(script);
  expect(stderr).toContain('The box left 2 damaged or forged files');
  expect(stderr).toContain(`: objects/pack/forged.pack, objects/00/${'0'.repeat(37)}1. `);
});

test('git gc works, destroys nothing, and says when it could not free much', async ({ box, project }) => {
  const commits = await furnish(project);
  const prune = 'git reflog expire --expire=now --all; git gc -q --prune=now';
  const script = `set -e; git branch -qD unpushed; git stash clear; ${COMMIT} --allow-empty -m Boxed
    ${prune}; ${prune}; git repack -qadf; git fsck --no-progress --no-dangling`;
  expect(await box.sh(script)).toMatchObject({ code: 0, stderr: '' });
  assertWhole(project, commits);

  await project.write('large', randomBytes(17 << 20));
  project.git('-c', 'core.compression=0', 'hash-object', '-w', 'large');
  expect((await box.sh(prune)).stderr).toContain('Run `git gc` outside the box');
});

const refsOf = (project: Folder) =>
  project.git('for-each-ref', 'refs/heads', 'refs/tags') + project.git('stash', 'list', '--format=%H %s');
const GATES: [string, Record<string, string>][] = [
  ['with the gate', {}],
  ['without the gate', { VITRINE_WITHOUT: 'gate' }],
];
const WRECKS = [
  'rm -rf .git',
  'chmod -R u+w .git; find .git -type f -exec truncate -s0 {} +',
  'chmod -R u+w .git; find .git -type f ! -name "*.sample" -exec sh -c \'echo garbage > "$0"\' {} \\;',
];

for (const [how, env] of GATES) {
  test.for(WRECKS)(
    `a plain box ${how} runs %s, and undo brings every ref back`,
    async (wreck, { box, project, machine }) => {
      const commits = await furnish(project);
      const before = refsOf(project);
      await box.sh(wreck, ['--name', 'b'], { env });
      const paths = (await machine.json(['diff', 'b'], { env })).map(({ path }) => path);
      expect(paths).toEqual(
        expect.arrayContaining(['.git/refs/heads/unpushed', '.git/refs/tags/v1', '.git/refs/stash']),
      );
      await machine.ok(['undo', 'b'], { env });
      project.git('fsck', '--strict');
      assertWhole(project, commits);
      expect(refsOf(project)).toBe(before);
      expect(project.git('status', '--short')).toBe('');
      expect(await project.read(LARGE)).toBe('large');
    },
  );
}

test("undo puts back the box's moves with its files, keeps its commit, and can be taken back", async ({
  box,
  project,
  machine,
}) => {
  await furnish(project);
  const before = refsOf(project);
  const script = `set -e; git branch -qD unpushed; git tag -d v1; git stash drop -q; echo boxed > a; ${COMMIT} -am Boxed; git checkout -qb new`;
  await box.sh(script, ['--name', 'b', '--profile', 'shell']);
  const made = project.git('rev-parse', 'HEAD');
  expect((await machine.json(['diff', 'b'])).map(({ path, change, by }) => `${change} ${path} ${by}`)).toEqual([
    'modified a box',
    'modified .git/HEAD box',
    'modified .git/refs/heads/main box',
    'added .git/refs/heads/new box',
    'deleted .git/refs/heads/unpushed box',
    'deleted .git/refs/stash box',
    'deleted .git/refs/tags/v1 box',
  ]);
  await machine.ok(['undo', 'b', '.git/refs/tags/v1']);
  expect([project.git('tag'), await project.read('a')]).toEqual(['v1\n', 'boxed\n']);

  await machine.ok(['undo', 'b']);
  expect(refsOf(project)).toBe(before);
  expect(project.git('status', '--short', '--branch')).toBe('## main\n');
  expect(project.git('for-each-ref', '--format=%(objectname)', 'refs/vitrine')).toBe(made);
  expect(await machine.json(['diff', 'b'])).toEqual([]);

  await machine.ok(['restore', 'b']);
  expect(project.git('rev-parse', 'HEAD')).toBe(made);
  expect(project.git('status', '--short', '--branch')).toBe('## new\n');
});

test("undo leaves the branches that the person moved, during the box's run or after it", async ({
  box,
  project,
  machine,
}) => {
  await furnish(project);
  const run = box.start(`${COMMIT} --allow-empty -m Boxed; git tag v2; git tag v3; echo ready; read go`, [
    '--name',
    'b',
  ]);
  await expect.poll(() => run.stdout).toBe('ready\n');
  project.git('commit', '-q', '--allow-empty', '-m', 'Mine');
  project.git('branch', '-f', 'unpushed', 'main');
  run.write('\n');
  await run.done;
  project.git('tag', '-f', 'v3', 'main');
  const mine = project.git('rev-parse', 'main', 'unpushed', 'v3');
  expect((await machine.json(['diff', 'b'])).map(({ path, by }) => `${path} ${by}`)).toEqual([
    '.git/refs/heads/main both',
    '.git/refs/tags/v2 box',
    '.git/refs/tags/v3 both',
  ]);
  expect((await machine.ok(['undo', 'b'])).stderr).toContain('Left as they are');
  expect(project.git('rev-parse', 'main', 'unpushed', 'v3')).toBe(mine);
  expect(project.git('tag')).toBe('v1\nv3\n');
});

test('a commit of the box does not make it the one who switched branch', async ({ box, project, machine }) => {
  await furnish(project);
  const run = box.start(`${COMMIT} --allow-empty -m Boxed; echo ready; read go`, ['--name', 'b']);
  await run.waitFor('ready');
  project.git('switch', '-q', 'unpushed');
  run.write('\n');
  await run.done;
  expect((await machine.ok(['undo', 'b'])).stderr).toContain('to put back in git: branch main\n');
  expect(project.git('status', '--short', '--branch')).toBe('## unpushed\n');
});

test('undo is not kept from the refs by one that is too deep to read, and takes out a false end of history', async ({
  box,
  project,
  machine,
}) => {
  await furnish(project);
  const before = refsOf(project) + project.git('log', '--format=%s', 'unpushed');
  const script = `set -e; git rev-parse unpushed > .git/shallow; git tag -d v1; echo ready; read go`;
  const run = box.start(script, ['--name', 'b']);
  await run.waitFor('ready');
  // The box could make it too, but far more slowly.
  await project.write(`.git/refs/${'a/'.repeat(70)}deep`, '');
  run.write('\n');
  expect((await run.done).stderr).toContain('64 folders deep');
  await machine.ok(['undo', 'b']);
  expect(refsOf(project) + project.git('log', '--format=%s', 'unpushed')).toBe(before);
});

test('a shallow clone is whole after undo, with what the box fetched into it', async ({ box, home, machine }) => {
  const [source, clone] = [home.folder('source'), home.folder('clone')];
  await source.gitInit({ a: '1' });
  for (const name of ['main', 'other']) {
    source.git('switch', '-qC', name);
    for (const message of ['One', 'Two']) source.git('commit', '-q', '--allow-empty', '-m', `${name} ${message}`);
  }
  clone.git('clone', '-q', '--depth=1', '-b', 'main', `file://${source.path}`, '.');
  const script = `set -e; git fetch -q --depth=1 origin other:refs/remotes/origin/other
    git rev-parse origin/other > .git/shallow`;
  const run = await box.sh(script, ['--name', 'b', '--project', clone.path, '--allow-read', source.path]);
  expect(run.code, run.stderr).toBe(0);
  expect(() => clone.git('fsck')).toThrow();
  await machine.ok(['undo', 'b']);
  clone.git('fsck');
  expect((await machine.vitrine(['diff', 'b'])).stdout).toBe('');
});

test('a copy of the objects that was cut short is never put in their place', async ({ home, project }) => {
  const commits = await furnish(project);
  using root = new Root(project.join('.git'));
  const copy = home.join('copy');
  await copyObjects(root, copy);
  const [pack] = root.names('objects/pack').filter((name) => name.endsWith('.pack'));
  chmodSync(`${copy}/objects/pack/${pack}`, 0o600);
  truncateSync(`${copy}/objects/pack/${pack}`, 10);
  await project.write(LARGE, 'damaged');
  expect(await restoreObjects(root, copy)).toBe(1);
  assertWhole(project, commits);
  expect(await project.read(LARGE)).toBe('large');
});

test('refs are restored after the broker was killed', async ({ box, broker, project, machine }) => {
  await furnish(project);
  const before = refsOf(project);
  const run = box.start('git branch -qD unpushed; git stash clear; echo ready; read never', ['--name', 'b']);
  await expect.poll(() => run.stdout).toBe('ready\n');
  await broker.stop('SIGKILL');
  await run.done;
  await machine.ok(['undo', 'b']);
  expect(refsOf(project)).toBe(before);
});

test('without the gate, what would steer the git of the host is taken back and reported', async ({ box, project }) => {
  await project.gitInit({ a: '1' });
  const script = `git worktree add -q tree; git init -q --bare .git/modules/m; git config -f .git/modules/m/config user.name Fine
    git init -q --bare .git/modules/a/b; git config -f .git/modules/a/b/config core.pager evil; ln -s ../../tree .git/modules/link
    echo evil > .git/modules/m/hooks/pre-push; echo ../../../evil > .git/worktrees/tree/commondir; echo ../evil > .git/commondir`;
  const { stderr } = await box.sh(script, [], { env: { VITRINE_WITHOUT: 'gate' } });
  for (const path of [
    'commondir',
    'modules/a/b/config',
    'modules/link',
    'modules/m/hooks/pre-push',
    'worktrees/tree/commondir',
  ]) {
    expect(stderr).toContain(`${project.join('.git', path)} was taken back`);
    expect(await project.read(`.git/${path}`).catch(() => '')).not.toContain('evil');
  }
  expect(await project.read('.git/modules/m/config')).toContain('Fine');
});
