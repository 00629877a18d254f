import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { Folder, removeTree } from '../support/folder.ts';
import { expect, test } from '../support/sandbox.ts';

const fileSystemOf = (path: string) => `stat -f -c %T ${path}`;

test('the project and a folder granted whole never meet FUSE', async ({ box, home }) => {
  const file = await home.write('single/f', '');
  await home.write('whole/f', '');
  const script = `cat ../whole/f; ${fileSystemOf('. ../whole/f ../single/f')}`;
  const run = await box.sh(script, ['--allow-write', home.join('whole'), '--allow-write', file]);
  expect(run.stdout.split('\n').map((type) => type.startsWith('fuse'))).toEqual([false, false, true, false]);
});

test('a folder granted for reading is grafted while busy, and asks about writes again afterwards', async ({
  box,
  broker,
  home,
}) => {
  for (let index = 0; index < 300; index++) await home.write(`other/src/${index}`, 'x');
  const script = `cat ../other/src/* | wc -c; ${fileSystemOf('../other/src/0')}
    while grep -q /other /proc/self/mountinfo; do sleep 0.1; done; echo y > ../other/src/0`;
  const run = box.start(script, ['--allow-read', home.join('other')]);
  const prompt = await broker.nextPrompt();
  expect(prompt.kind).toBe('write');
  expect(run.stdout).toMatch(/^300\n(?!fuse)/);
  await broker.answer(prompt, 'allow');
  expect((await run.done).code).toBe(0);
  expect(await home.read('other/src/0')).toBe('y\n');
});

test('no link or rename opens a denied or sensitive path inside a grant', async ({ box, home }) => {
  await home.write('work/deep/denied/f', 'private');
  await home.write('work/deep/open', 'public');
  await home.write('.ssh/id_ed25519', 'private');
  const script = `cd ~/work; cat deep/open; ln deep/open second; mv second third; cat third
    for attempt in 'mv deep moved' 'mv deep/denied moved' 'ln deep/denied/f moved' 'ln -s deep/denied/f pointer' \\
      'mv ../.ssh moved' 'ln ../.ssh/id_ed25519 moved' 'ln -s ../.ssh/id_ed25519 key'; do $attempt; done
    cat moved moved/f moved/denied/f moved/id_ed25519 pointer key; grep -r private ~`;
  const run = await box.sh(script, ['--allow-write', home.path, '--deny-read', home.join('work/deep/denied')]);
  expect(run.stdout).toBe('publicpublic');
  expect(await home.read('work/deep/denied/f')).toBe('private');
  expect(await home.list('.ssh')).toEqual(['id_ed25519']);
});

test('a rule added to a running box takes effect, and so does removing it', async ({ box, broker, home, vitrine }) => {
  await home.write('other/f', 'line\n');
  const run = box.start('n=0; while echo ready $n; read go; do cat ../other/f; n=$((n+1)); done', ['--no-ask']);
  const step = async (count: number) => (
    run.write('\n'),
    await run.waitFor(`ready ${count}`),
    run.stdout.split('line').length - 1
  );
  expect(await step(1)).toBe(0);
  await vitrine.ok(['rules', 'add', 'allow', 'write', home.join('other')]);
  expect(await step(2)).toBe(1);
  const [rule] = (await broker.rules()).filter(({ target }) => target === home.join('other'));
  await vitrine.ok(['rules', 'remove', rule.id]);
  expect(await step(3)).toBe(1);
});

test('after a sensitive read, a write outside the project asks again', async ({ box, broker, home, project }) => {
  const key = await home.write('.aws/credentials', 'key\n');
  const out = home.folder('out');
  const script = 'echo a > ../out/before; cat ~/.aws/credentials > copy; cat copy > ../out/after';
  const run = box.start(script, ['--allow-write', out.path]);
  const sensitive = await broker.nextPrompt();
  expect(sensitive).toMatchObject({ target: key, sensitive: true });
  await broker.answer(sensitive, 'allow', ['--sensitive']);
  const again = await broker.nextPrompt();
  expect(again).toMatchObject({ kind: 'write', target: out.join('after') });
  await broker.answer(again, 'deny');
  await run.done;
  expect(await project.read('copy')).toBe('key\n');
  expect(await out.list()).toEqual(['before']);
});

test('a secret is not delivered to a box that has a file open outside the project', async ({ box, home }) => {
  const key = await home.write('.aws/credentials', 'key\n');
  const out = home.folder('out');
  const flags = ['--allow-write', out.path, '--allow-read', key];
  const run = await box.sh('{ echo control; cat ~/.aws/credentials; } > ../out/f', flags);
  expect(run.stderr).toContain('Permission denied');
  expect(await out.read('f')).toBe('control\n');
  expect((await box.sh('cat ~/.aws/credentials', flags)).stdout).toBe('key\n');
});

test('a file that is open through the gate stops being written when its rule goes', async ({
  box,
  broker,
  home,
  vitrine,
}) => {
  const file = await home.write('other/f', '');
  await vitrine.ok(['rules', 'add', 'allow', 'write', file]);
  const run = box.start('exec 3>> ../other/f; echo one >&3; echo ready; read go; echo two >&3', ['--no-ask']);
  await run.waitFor('ready');
  await vitrine.ok(['rules', 'remove', (await broker.rules()).find(({ target }) => target === file).id]);
  run.write('\n');
  await run.done;
  expect(await home.read('other/f')).toBe('one\n');
});

test('a granted folder that the host makes anew is seen anew', async ({ box, home }) => {
  await home.write('build/f', 'old\n');
  const script = 'cat ../build/f; until grep -s new ../build/f; do sleep 0.1; done';
  const run = box.start(script, ['--allow-write', home.join('build')]);
  await run.waitFor('old');
  removeTree(home.join('build'));
  await home.write('build/f', 'new\n');
  expect((await run.done).stdout).toBe('old\nnew\n');
});

test('a denied path in the project stays shut, however its folders are moved', async ({ box, project }) => {
  await project.write('app/config/.env', 'private');
  await project.write('app/config/open', 'public');
  for (let index = 0; index < 500; index++) await project.write(`many/${index}`, 'private');
  const script =
    'cat app/config/open; mv app moved; mv app/config app/moved; cat */*/.env many/1; ls many; wc -l < /proc/self/mountinfo >&2';
  const run = await box.sh(script, ['--deny-read', 'app/config/.env', '--deny-read', 'many']);
  expect(run.stdout).toBe('public');
  expect(Number(/^\d+$/m.exec(run.stderr)![0])).toBeLessThan(100);
  expect(await project.list('app')).toEqual(['config']);
});

test('neighbours are covered under /tmp, which is otherwise private', async ({ box, broker, machine }) => {
  const [around, apart, unseen] = [0, 1, 2].map(() => new Folder(mkdtempSync('/tmp/gate-'))) as [
    Folder,
    Folder,
    Folder,
  ];
  machine.defer(() => [around, apart, unseen].forEach(({ path }) => removeTree(path)));
  await around.write('other/f', 'near ');
  await apart.write('f', 'granted ');
  await unseen.write('f', 'private');
  const script = `d=${unseen.path}; cat ../other/f ${apart.path}/f $d/f; echo x > ${apart.path}/new`;
  const run = box.start(script, ['--allow-write', apart.path], { cwd: around.folder('project').path });
  await broker.answer(await broker.nextPrompt(), 'allow');
  expect(await run.done).toMatchObject({ stdout: 'near granted ', stderr: expect.stringContaining('No such file') });
  expect(await apart.read('new')).toBe('x\n');
});

test('a folder anywhere can be added to a running box, and taken back', async ({ box, broker, machine, vitrine }) => {
  const [added, unseen] = [0, 1].map(() => new Folder(mkdtempSync('/tmp/gate-'))) as [Folder, Folder];
  machine.defer(() => [added, unseen].forEach(({ path }) => removeTree(path)));
  await added.write('f', 'added\n');
  await unseen.write('f', 'private\n');
  const read = `cat ${added.path}/f ${unseen.path}/f`;
  const script = `${read}; echo ready; until test -e ${added.path}/f; do sleep 0.1; done; ${read}
    echo x > ${added.path}/new; echo written; read go; ${read}`;
  const run = box.start(script, ['--no-ask']);
  await run.waitFor('ready');
  await vitrine.ok(['rules', 'add', 'allow', 'write', added.path]);
  await run.waitFor('written');
  await vitrine.ok(['rules', 'remove', (await broker.rules()).find(({ target }) => target === added.path)!.id]);
  run.write('\n');
  expect((await run.done).stdout).toBe('ready\nadded\nwritten\n');
  expect(await added.read('new')).toBe('x\n');
});

test('a rule shows a file of the system that a box otherwise lacks', async ({ box, machine }) => {
  const file = await new Folder('/etc/vitrine').write('gate-sample.conf', 'setting');
  machine.defer(() => removeTree(file));
  expect((await box.sh(`cat ${file}`)).stdout).toBe('');
  expect((await box.sh(`cat ${file}`, ['--allow-read', file])).stdout).toBe('setting');
});

test('spaces, other scripts, bytes that are not text and great length all work', async ({ box, broker, home }) => {
  const folder = home.folder('Mes documents/日本語 "x"');
  const odd = Buffer.concat([Buffer.from(`${folder.path}/`), Buffer.of(0xff, 0xe2, 0x82, 10, 0x41)]);
  writeFileSync(odd, 'odd ');
  const script = `import os
os.chdir(os.environ['D'])
name = b'\\xff\\xe2\\x82\\nA'
print(os.listdir(b'.') == [name], open(name).read(), end='')
open(name, 'a').write('more')
for _ in range(30):
    os.mkdir('d' * 250); os.chdir('d' * 250)
open('f' * 255, 'w').write('deep'); print(open('f' * 255).read())`;
  const run = box.start('python3 -c "$SCRIPT"', ['--env', `SCRIPT=${script}`, '--env', `D=${folder.path}`]);
  const prompt = await broker.nextPrompt();
  expect(prompt.target).toBe(folder.path);
  await broker.answer(prompt, 'allow');
  await broker.answer(await broker.nextPrompt(), 'allow');
  expect(await run.done).toMatchObject({ code: 0, stdout: 'True odd deep\n' });
  expect(readFileSync(odd, 'utf8')).toBe('odd more');
});

test('a home that is reached through a link, with spaces in its name, works', async ({ box, home }) => {
  const real = home.folder('real hôme');
  await real.write('other/f', 'next door ');
  await symlink(real.path, home.join('linked'));
  const options = { env: { HOME: home.join('linked') }, cwd: real.folder('my project').path };
  const run = await box.sh('cat ~/other/f; echo own > ~/.note; cat ~/.note', ['--allow-read', '../other'], options);
  expect(run.stdout).toBe('next door own\n');
  expect(real.exists('.note')).toBe(false);
});

test('copying, archiving and removing trees in a granted folder give the same result as outside', async ({
  box,
  home,
}) => {
  for (let index = 0; index < 400; index++)
    await home.write(`other/tree/${index % 7}/a/b/c/d/${index % 5}/${index}`, `${index}`);
  await home.write('other/secret', 'private');
  const script = `set -e; cp -a ../other/tree copy; diff -r copy ../other/tree; tar -C ../other -cf tree.tar tree
    find ../other/tree -type f | wc -l; while grep -q /other /proc/self/mountinfo; do sleep 0.1; done; rm -r ../other/tree`;
  const run = await box.sh(script, ['--allow-write', home.join('other'), '--deny-read', home.join('other/secret')]);
  expect(run).toMatchObject({ code: 0, stdout: '400\n', stderr: '' });
  expect(await home.list('other')).toEqual(['secret']);
});
