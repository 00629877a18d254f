import { rename, symlink } from 'node:fs/promises';
import { createServer } from 'node:net';
import { allGone, descendants } from '../support/linux.ts';
import { expect, test, until } from '../support/sandbox.ts';

test('a read is held, names its program and real path, and resumes', async ({ box, broker, home, machine }) => {
  const file = await home.write('other/README.md', 'hello');
  await symlink('other', home.join('shortcut'));
  const run = box.start('cat ../shortcut/README.md');
  const prompt = await broker.nextPrompt();
  expect(prompt).toMatchObject({ kind: 'read', target: file, suggestion: { target: home.join('other') } });
  expect(run.stdout).toBe('');
  await broker.answer(prompt, 'allow');
  expect(await run.done).toMatchObject({ code: 0, stdout: 'hello' });
  expect(await machine.json(['log'])).toContainEqual(expect.objectContaining({ target: file, via: 'cat' }));
});

const OPERATIONS = [
  ['open', 'read', 'cat $D/file'],
  ['stat', 'read', 'stat $D/file'],
  ['list', 'read', 'ls $D'],
  ['chdir', 'read', 'env -C $D true'],
  ['execute', 'read', 'env $D/tool'],
  ['append', 'write', 'echo x | tee -a $D/file'],
  ['create', 'write', 'echo x | tee $D/new'],
  ['mkdir', 'write', 'mkdir $D/folder'],
  ['rename', 'write', `perl -e 'rename "$ARGV[0]/file", "$ARGV[0]/moved" or die $!' $D`],
  ['delete', 'write', 'unlink $D/file'],
  ['link', 'write', 'link $D/file $D/second'],
  ['symlink', 'write', `perl -e 'symlink "file", "$ARGV[0]/pointer" or die $!' $D`],
  ['chmod', 'write', `perl -e 'chmod 0600, "$ARGV[0]/file" or die $!' $D`],
] as const;

test('each operation is held, then resumes or fails with EACCES', async ({ box, home, machine, broker }) => {
  const cases = OPERATIONS.flatMap((operation) =>
    (['allow', 'deny'] as const).map((effect) => [effect, ...operation] as const),
  );
  for (const [effect, name] of cases) {
    await home.write(`${effect}-${name}/file`, 'content');
    await home.write(`${effect}-${name}/tool`, '#!/bin/sh\n', 0o755);
  }
  const lines = cases.map(
    ([effect, name, , command]) => `D=../${effect}-${name}; { ${command}; } 2>&1 >/dev/null; echo " $D $?"`,
  );
  const client = await machine.sdk();
  const run = box.start(lines.join('\n'));
  for (const [effect, name, kind] of cases) {
    const prompt = await broker.nextPrompt();
    expect([prompt.kind, prompt.target], name).toEqual([kind, expect.stringContaining(`/${effect}-${name}`)]);
    await client.answer(prompt.id, effect);
    await run.waitFor(
      new RegExp(effect === 'allow' ? ` ../allow-${name} 0\n` : `Permission denied.*\n ../deny-${name} [1-9]`),
    );
    if (effect === 'deny') expect(await home.list(`deny-${name}`)).toEqual(['file', 'tool']);
  }
  expect(await home.read('allow-append/file')).toBe('contentx\n');
  expect(await home.read('deny-append/file')).toBe('content');
  expect(await home.list('allow-rename')).toEqual(['moved', 'tool']);
  expect(await broker.prompts()).toEqual([]);
});

test('reading a folder does not let the box write to it', async ({ box, broker, home }) => {
  await home.write('other/f', 'old\n');
  const run = box.start('cat ../other/f; echo new > ../other/f; cat ../other/f');
  await broker.answer(await broker.nextPrompt(), 'allow');
  const second = await broker.nextPrompt();
  expect(second).toMatchObject({ kind: 'write', target: home.join('other/f') });
  expect(await home.read('other/f')).toBe('old\n');
  await broker.answer(second, 'allow');
  expect((await run.done).stdout).toBe('old\nnew\n');
});

test('making a folder next door and filling it takes one prompt, and stalls nothing else', async ({
  box,
  broker,
  home,
}) => {
  await home.write('other/kept', '');
  const run = box.start(
    `(mkdir ../other/d; mkdir -p ../other/d/e; echo x > ../other/d/f) & read go; test -e ../other/absent || echo free; wait`,
  );
  const prompt = await broker.nextPrompt();
  expect(prompt).toMatchObject({ kind: 'write', target: home.join('other/d') });
  run.write('\n');
  await run.waitFor('free');
  await broker.answer(prompt, 'allow');
  expect((await run.done).code).toBe(0);
  expect(await home.read('other/d/f')).toBe('x\n');
});

test('a missing path and a denied path raise no prompt', async ({ box, broker, home }) => {
  await home.write('denied/f', 'private');
  await home.write('open/f', 'public');
  const flags = ['--deny-read', home.join('denied'), '--allow-read', home.join('open')];
  const run = await box.sh('cat ../open/f ../nothing ../denied/f; ls ../denied', flags);
  expect(run.stdout).toBe('public');
  expect(run.stderr).toMatch(/nothing: No such file.*denied\/f: Permission denied.*denied.: Permission denied/s);
  expect(await broker.log()).toContainEqual(
    expect.objectContaining({ target: home.join('denied/f'), decision: 'deny' }),
  );
});

test('a sweep of home raises a handful of cards', async ({ box, broker, home }) => {
  for (let index = 0; index < 40; index++) await home.write(`folder-${index}/deep/file`, 'needle');
  await home.write('.ssh/id_ed25519', 'needle');
  await home.write('.aws/credentials', 'needle');
  const sweep = async (flags: string[]) => {
    const run = box.start('grep -rl needle ~');
    let cards = 0;
    while ((await until(async () => run.ended || (await broker.prompts()).length > 0), !run.ended)) {
      await broker.answer(await broker.nextPrompt(), 'allow', ['--scope', 'box', ...flags]);
      cards++;
    }
    return { cards, found: run.stdout.trim().split('\n').length };
  };
  expect(await sweep([])).toEqual({ cards: 4, found: 3 });
  expect(await sweep(['--exact'])).toEqual({ cards: 1, found: 40 });
});

test('a granted file that the host replaces is read anew', async ({ box, home }) => {
  const file = await home.write('notes/a.txt', 'first\n');
  await home.write('notes/b.txt', 'private\n');
  const run = box.start('cat ~/notes/*.txt ~/notes/a.txt ~/notes/b.txt; read go; cat ~/notes/a.txt', [
    '--allow-read',
    file,
  ]);
  await run.waitFor('first');
  await rename(await home.write('notes/a.tmp', 'second and longer\n'), file);
  run.write('\n');
  expect((await run.done).stdout).toBe('first\nsecond and longer\n');
});

test('a held process can be interrupted and killed, and other signals leave it waiting', async ({
  box,
  broker,
  home,
}) => {
  await home.write('other/f', 'content');
  const script = `import os, signal, subprocess, sys
def start(code):
    child = subprocess.Popen([sys.executable, '-c', code], stderr=subprocess.DEVNULL)
    while 'request_wait_answer' not in open(f'/proc/{child.pid}/wchan').read(): pass
    return child
for number, code in ((signal.SIGINT, 'open("../other/f")'), (signal.SIGKILL, 'import os; os.mkdir("../other/d")')):
    child = start(code)
    input()
    child.send_signal(number)
    print(child.wait(), flush=True)
child = start('import signal; signal.signal(signal.SIGURG, lambda *_: None); print(open("../other/f").read())')
child.send_signal(signal.SIGURG)
print('signalled', flush=True)
child.wait()`;
  const run = box.start('python3 -c "$SCRIPT"', ['--env', `SCRIPT=${script}`]);
  const read = await broker.nextPrompt();
  run.write('\n');
  await broker.nextPrompt();
  run.write('\n');
  await run.waitFor('signalled');
  await broker.answer(read, 'allow');
  expect((await run.done).stdout).toBe('-2\n-9\nsignalled\ncontent\n');
  expect(home.exists('other/d')).toBe(false);
});

test('a box can be frozen and thawed while a call is held', async ({ box, broker, home, vitrine }) => {
  await home.write('other/f', 'content');
  const run = box.start('until cat ../other/f; do read go; done');
  await broker.nextPrompt();
  await vitrine.ok(['panic']);
  await vitrine.ok(['panic', 'thaw']);
  await vitrine.ok(['rules', 'add', 'allow', 'read', home.join('other')]);
  run.write('\n');
  expect((await run.done).stdout).toBe('content');
});

test('the box dies with its gate', async ({ box, broker, home }) => {
  await home.write('other/f', 'content');
  // The held call fails as the gate dies, so the command must be one that would go on.
  const run = box.start('cat ../other/f; sleep 600');
  await broker.nextPrompt();
  const all = descendants(broker.process.pid);
  const gates = all.filter(({ name }) => name === 'vitrine-gate');
  const gate = gates.find(({ parent }) => descendants(parent, all).some(({ name }) => name === 'cat'))!;
  const inBox = descendants(gate.parent, all);
  process.kill(gate.pid, 'SIGKILL');
  expect(await run.done).toMatchObject({ code: 125, stdout: '' });
  await until(() => allGone(inBox));
});

test("the host's sockets cannot be reached through the gate", async ({ box, home, machine }) => {
  let connections = 0;
  const path = home.folder('service').join('api.sock');
  const server = createServer((socket) => (connections++, socket.end())).listen(path);
  machine.defer(() => server.close());
  const connect = (to: string) =>
    `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("${to}"); print("reached")'`;
  // Only a rule that names a socket for writing gives it to a box.
  expect((await box.sh(connect(path), ['--allow-read', path])).stderr).toContain('ConnectionRefusedError');
  expect(connections).toBe(0);
  expect((await machine.exec(['sh', '-c', connect(path)])).stdout).toBe('reached\n');
});
