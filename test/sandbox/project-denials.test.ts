import { execFileSync } from 'node:child_process';
import { globSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Folder } from '../support/folder.ts';
import { expect, test } from '../support/sandbox.ts';

const WORKSPACES = ['live', 'draft'];
const SHELL = 'while read -r line; do eval "$line" 2>/dev/null </dev/null; echo "<done>"; done';

/** One shell that stays in the project, and runs each line that it is given. */
function shellIn(box: any, flags: string[]) {
  const run = box.start(SHELL, ['--name', 'b', ...flags]);
  let asked = 0;
  const say = async (line: string) => {
    run.child.stdin.write(`${line}\n`);
    const turn = asked++;
    await expect.poll(() => run.stdout.split('<done>\n').length, { interval: 5, timeout: 20_000 }).toBe(turn + 2);
    return run.stdout.split('<done>\n')[turn];
  };
  return { run, say };
}

const save = (project: Folder, name: string) => execFileSync('sed', ['-i', 's/^/x/', project.join(name)]);
const refusal = (kind: string, target: string) => expect.objectContaining({ decision: 'deny', kind, target });

test.for(WORKSPACES)(
  'a denial that is added while a %s box runs holds, is logged, and goes when removed',
  async (workspace, { box, broker, machine, project }) => {
    await project.gitInit({ '.env': 'secret', 'keys/deep/one': 'key', notes: 'plain', 'src/a': 'a' });
    const { say } = shellIn(box, ['--workspace', workspace]);
    const read = () => say('cat .env keys/deep/one src/a; echo more >> notes && echo +');
    expect(await read()).toBe('secretkeya+\n');
    for (const rule of ['read .env', 'read keys/deep', 'write notes'])
      await machine.ok(['rules', 'add', 'deny', ...rule.split(' ')]);
    await expect.poll(read).toBe('a');
    expect(await say('mv keys moved; cat moved/deep/one; mv .env e; ln .env f; cat e f; head -c5 notes')).toBe('plain');
    save(project, '.env');
    await expect.poll(read).toBe('a');
    await expect
      .poll(() => broker.log('b'))
      .toEqual(
        expect.arrayContaining([refusal('read', project.join('.env')), refusal('write', project.join('notes'))]),
      );
    for (const { id } of await broker.rules()) await machine.ok(['rules', 'remove', id]);
    await expect.poll(read).toMatch(/secretkeya\+\n$/);
    await expect.poll(() => say('stat -f -c %T .env keys/deep')).not.toContain('fuse');
  },
);

test("a denial that the project's policy file gains holds in a running box", async ({ box, broker, project }) => {
  await project.write('.env', 'secret');
  const { say } = shellIn(box, []);
  expect(await say('cat .env')).toBe('secret');
  await project.write('.vitrine.json', '{ "deny": { "read": ["./.env"] } }');
  await expect.poll(() => say('cat .env; echo control')).toBe('control\n');
  await expect.poll(() => broker.log('b')).toContainEqual(refusal('read', project.join('.env')));
});

test('the person is told what a new denial cannot take from a running box', async ({
  box,
  broker,
  machine,
  project,
}) => {
  await project.write('keys/one', 'key');
  const { run, say } = shellIn(box, []);
  await say('cd keys');
  for (const path of ['keys', 'later']) await machine.ok(['rules', 'add', 'deny', 'read', path]);
  await expect.poll(() => run.stderr).toContain(`already had ${project.join('keys')} open`);
  await expect.poll(() => run.stderr).toContain(`${project.join('later')} does not exist yet`);
  await project.write('later', 'secret');
  await expect.poll(() => say('cat ../later; echo control')).toBe('control\n');
  await expect.poll(() => broker.log('b')).toContainEqual(refusal('read', project.join('later')));
});

test.for(WORKSPACES)('a %s box cannot make a denied path', async (workspace, { box, machine, project }) => {
  await project.write('src/a', 'a');
  await machine.ok(['rules', 'add', 'deny', 'write', './.github/workflows']);
  const script = `mkdir -p made/workflows; echo evil > made/workflows/ci; mv made .github; ln -s made .github
    mkdir -p .github/workflows; ln -s ../made/workflows .github/workflows; echo evil > .github/workflows/ci
    echo control > .github/README; ls .github`;
  expect((await box.sh(script, ['--workspace', workspace, '--name', 'b'])).stdout).toBe('README\n');
  expect(await project.list()).toEqual(workspace === 'live' ? ['.github', 'made', 'src'] : ['src']);
  expect(await machine.json(['log', 'b'])).toContainEqual(refusal('write', project.join('.github/workflows')));
});

test.for(WORKSPACES)(
  'a %s box that reads without pause never gets a denied file as the host makes and saves it',
  async (workspace, { box, project }) => {
    await project.write('config/other', '');
    const flags = ['--workspace', workspace, '--deny-read', '.env', '--deny-read', 'config/key'];
    const { say } = shellIn(box, flags);
    await say(
      '(while [ ! -e /tmp/stop ]; do for f in .env config/key; do read -r l < $f && echo $l; done; done > /tmp/got) &',
    );
    expect(await project.list()).toEqual(['config']);
    for (let turn = 0; turn < 20; turn++) {
      for (const name of ['.env', 'config/key']) {
        await project.write(name, 'secret\n');
        save(project, name);
      }
      if (turn % 5 === 0) rmSync(project.join('config'), { recursive: true });
    }
    expect(await say('touch /tmp/stop; wait; cat /tmp/got .env config/key; echo a > b; cat b')).toBe('a\n');
  },
);

test.for(WORKSPACES)(
  'beside a denied path, a %s project is native and its folders move freely',
  async (workspace, { box, project }) => {
    const files = ['src/a', 'src/b', 'src/c', 'lib/d', 'dist/e', 'out/deep/f', 'old/g', 'empty/h', 'top'];
    await project.gitInit({ '.gitignore': '.env', ...Object.fromEntries(files.map((name) => [name, name])) });
    await project.write('.env', 'secret');
    // No overlay can rename a folder that came from the project.
    const renameFolder = workspace === 'live' ? 'git mv old new' : 'mv old new';
    const script = `set -e; stat -f -c %T src lib/d; git status --short; git mv src/a lib/a; git mv top src/top
    python3 -c "import os; os.rename('src/b', 'b'); os.link('src/c', 'lib/c'); os.rename('lib/d', 'lib/d2')"
    node -e "fs.rmSync('out', { recursive: true })"; rm -rf dist; rm empty/h; rmdir empty; ${renameFolder}
    mkdir -p made/deep; for n in $(seq 300); do echo > made/deep/$n; done; stat -f -c %T made/deep; mv made dist; rm -r dist
    cat src/c >/dev/null; stat -f -c %T src/c; find . -path ./.git -prune -o -type f -print | sort | tr '\\n' ' '`;
    const run = await box.sh(script, ['--workspace', workspace, '--deny-read', '.env']);
    expect(run).toMatchObject({ code: 0, stderr: '' });
    expect(run.stdout).not.toContain('fuse');
    expect(run.stdout).toMatch(
      /\n.\/.env .\/.gitignore .\/b .\/lib\/a .\/lib\/c .\/lib\/d2 .\/new\/g .\/src\/c .\/src\/top $/,
    );
  },
);

test('beside a denied path, a folder can be renamed the moment that it has been filled', async ({ box, project }) => {
  await project.write('a/first', '');
  const script = `import os, time
for old, new in ['ab', 'ba'] * 2:
    time.sleep(0.25)
    for n in range(200): open(f'{old}/{n}', 'w').close()
    os.rename(old, new)
print(len(os.listdir('a')))`;
  const run = await box.sh(`python3 -c "${script}"`, ['--deny-read', '.env']);
  expect(run).toMatchObject({ stdout: '201\n', stderr: '' });
});

test('beside a denied path, a folder that the host replaces is seen anew at once', async ({ box, project }) => {
  await project.write('src/a', 'old');
  const { say } = shellIn(box, ['--deny-read', '.env']);
  expect(await say('cat src/a')).toBe('old');
  execFileSync('mv', [project.join('src'), project.join('was')]);
  await project.write('src/a', 'new');
  expect(await say('cat src/a was/a')).toBe('newold');
});

test.for(WORKSPACES)(
  'patterns hide what a %s box starts with, and what is made later within a second',
  async (workspace, { box, broker, project }) => {
    const hidden = ['.env', 'a/b/.env.local', 'node_modules/x/.envrc', '.envs/inner', 'keys/top.pem'];
    for (const name of hidden) await project.write(name, 'secret');
    await project.write('a/b/env', 'plain');
    const { run, say } = shellIn(box, [
      '--workspace',
      workspace,
      '--deny-read',
      '**/.env*',
      '--deny-read',
      'keys/*.pem',
    ]);
    expect(await say(`cat ${hidden.join(' ')} a/b/env; mv keys k; cat k/top.pem`)).toBe('plain');
    expect(await say('stat -f -c %T . a/b/env')).not.toContain('fuse');
    await expect.poll(() => broker.log('b')).toContainEqual(refusal('read', project.join('a/b/.env.local')));

    expect(run.stderr).not.toContain('while the box ran');

    const later = ['a/.env', 'new/deep/.env'];
    for (const name of later) await project.write(name, 'secret');
    save(project, '.env');
    await expect.poll(() => say(`cat .env ${later.join(' ')} a/b/env`), { timeout: 3000 }).toBe('plain');
    await expect.poll(() => run.stderr).toContain(`${project.join('a/.env')} was made or replaced while the box ran`);
  },
);

test('a box cannot keep a match from the next one by shutting or renaming its folder', async ({ box, project }) => {
  for (const name of ['shut/.env', 'odd/.env', 'shut/plain']) await project.write(name, name);
  const flags = ['--deny-read', '**/.env*'];
  await box.sh(`chmod 100 shut; mv odd "$(printf 'x\\377')"`, flags);
  const run = await box.sh('chmod 700 shut; cat shut/.env x*/.env shut/plain; mv x* odd', flags);
  expect(run.stdout).toBe('shut/plain');
});

test('a pattern holds in a granted folder, however busy it gets', async ({ box, home }) => {
  for (const name of ['work/deep/key.pem', 'work/deep/plain']) await home.write(name, name);
  const script = `cd ~/work; for n in $(seq 150); do echo > deep/$n; done; mv deep ../out/; cat deep/key.pem ../out/*/* deep/plain`;
  const flags = ['--allow-write', home.join('work'), '--allow-write', home.folder('out').path];
  const run = await box.sh(script, [...flags, '--deny-read', home.join('work/**/*.pem')]);
  expect(run.stdout).toContain('work/deep/plain');
  expect(run.stdout).not.toContain('key.pem');
});

test('without the gate, patterns hide what is there at the start', async ({ box, project }) => {
  for (const name of ['.env', 'a/.env.local', 'a/plain']) await project.write(name, name);
  const options = { env: { VITRINE_WITHOUT: 'gate' } };
  const run = await box.sh('cat .env a/.env.local a/plain; stat -f -c " %T" ~', ['--deny-read', '**/.env*'], options);
  expect(run.stdout).toMatch(/^a\/plain (?!fuse)/);
  expect(run.stderr).toContain('only as they are when the box starts');
});

test.for([
  { backend: 'gvisor', without: '' },
  { backend: 'bubblewrap', without: '' },
  { backend: 'bubblewrap', without: 'gate' },
  { backend: 'bubblewrap', without: 'namespaces' },
])('where denials overlap, the strictest holds: %o', async ({ backend, without }, { box, project }) => {
  await project.gitInit({ 'sub/e.pem': 'key', 'a/b/c/f.pem': 'key', 'a/b/plain': 'plain' });
  const deny = { read: ['**/*.pem', '.git/config'], write: ['sub/e.pem', 'a'] };
  await project.write('.vitrine.json', JSON.stringify({ deny }));
  const script = `cat sub/e.pem a/b/c/f.pem .git/config a/b/plain
    for folder in a a/b a/b/c sub; do touch $folder/new && echo " $folder"; done`;
  const run = await box.sh(script, ['--backend', backend], { env: { VITRINE_WITHOUT: without } });
  expect(run.stdout, run.stderr).toBe('plain sub\n');
});

test("a link that a box leaves in its home cannot part the next box's project from its denials", async ({
  box,
  home,
  machine,
}) => {
  await home.write('work/app/.env', 'key');
  const run = (script: string) =>
    box.sh(script, ['--backend', 'gvisor', '--deny-read', '.env'], { cwd: home.join('work/app') });
  expect((await run('cat .env; echo ran')).stdout).toBe('ran\n');
  const homes = globSync(join(machine.stateDir, 'homes/*/plain'));
  for (const own of homes) {
    rmSync(join(own, 'work'), { recursive: true });
    symlinkSync('elsewhere', join(own, 'work'));
  }
  expect(await run('cat .env')).toMatchObject({ code: 125, stderr: expect.stringContaining('is a link in') });
});

test('denying a path that git tracks says that its commits stay readable', async ({ machine, project }) => {
  await project.gitInit({ 'config/prod.env': 'key', top: 'key' });
  await project.write('config/local.env', 'key');
  const warns = async (path: string) =>
    (await machine.ok(['rules', 'add', 'deny', 'read', path])).stderr.includes('Git tracks');
  const paths = ['config/prod.env', 'top', 'config', 'config/local.env', '**/prod.*', 'con*', '**/local.*'];
  expect(await Promise.all(paths.map(warns))).toEqual([true, true, true, false, true, true, false]);
});

test('without the gate, Access and Explain say which denials may not hold', async ({ machine, project }) => {
  await project.write('.env', 'secret');
  const options = { env: { VITRINE_WITHOUT: 'gate' } };
  await machine.serve(options);
  const flags = ['--name', 'b', '--workspace', 'draft', '--deny-read', '.env', '--deny-read', 'later'];
  const run = machine.box.start('echo up; read go', flags, options);
  await run.waitFor('up');
  const rules = (...words: string[]) => machine.ok(['rules', ...words], options);
  expect(run.stderr).toContain('only as they are when the box starts');
  expect((await rules('access', 'b')).stderr).toContain('only as they are when the box starts');
  expect((await rules('explain', 'read', 'later', '--box', 'b')).stdout).toContain('may be able to use it');
  expect((await rules('explain', 'read', '.env', '--box', 'b')).stdout).not.toContain('may be able to use it');
});

test('a box is stopped when its whole project is denied, and told of a denial in its tools', async ({
  box,
  broker,
  machine,
  home,
  project,
}) => {
  await home.write('tools/bin/mine', '#!/bin/sh\necho ran\n', 0o755);
  const env = { PATH: `${home.join('tools/bin')}:${machine.env.PATH}` };
  const run = box.start('mine; read go', ['--name', 'b'], { env });
  await run.waitFor('ran');
  await machine.ok(['rules', 'add', 'deny', 'read', home.join('tools')]);
  await expect.poll(() => run.stderr).toMatch(/can read .*tools.* until it starts again/);
  expect(await broker.boxes()).toMatchObject([{ state: 'running' }]);
  await machine.ok(['rules', 'add', 'deny', 'write', project.path]);
  expect((await run.done).stderr).toMatch(/may no longer write .*stopped/);
  expect((await box.sh('mine; echo x > new; echo control', [], { env })).stdout).toBe('control\n');
  expect(await project.list()).toEqual([]);
});
