// What the command line says to someone who is new to it, or mistypes.
import { symlinkSync } from 'node:fs';
import { cli } from '../support/checkout.ts';
import { expect, test } from '../support/sandbox.ts';

test('a mistake is named, with the way on', async ({ vitrine }) => {
  const mistakes: [string[], RegExp][] = [
    [['claude'], /unknown command 'claude'\n.*vitrine run PROGRAM/],
    [['help', 'rules', 'nope'], /no command nope/],
    [['rules', 'add', 'allow', 'read'], /'target'\n.*Usage: vitrine rules add .*<target>/],
    [['run', '--backend', 'docker', 'true'], /backend: must be one of bubblewrap, runc, gvisor/],
    [['run', '--name', '', 'true'], /name: must not be empty/],
    [['run', '--ask-timeout', '9999999', 'true'], /: --ask-timeout: must be at most/],
    [['run', '--publish', '0', 'true'], /: --publish takes PORT/],
    [['publish', 'any', '0'], /: publish takes PORT/],
    [['run', '--forks', '100', 'true'], /at most 32 forks/],
    [['run', 'echo hi'], /vitrine run sh -c 'echo hi'/],
  ];
  for (const [words, said] of mistakes) expect((await vitrine(words)).stderr).toMatch(said);
  expect((await vitrine.ok(['help', 'rules', 'add'])).stdout).toMatch(/Examples:\n +vitrine rules add allow/);
});

test('discard points to undo only where there is a checkpoint', async ({ box, vitrine }) => {
  await box.sh('true', ['--name', 'without']);
  await box.sh('true', ['--name', 'with', '--profile', 'shell']);
  expect((await vitrine(['discard', 'without'])).stderr).toMatch(/no draft\. Nor has it a checkpoint/);
  expect((await vitrine(['discard', 'with'])).stderr).toMatch(/no draft\. Undo/);
});

test('tables name a box, where JSON gives its id', async ({ box, broker, vitrine }) => {
  box.start('curl -s http://example.net', ['--name', 'api-server']);
  const prompt = await broker.nextPrompt();
  expect((await vitrine.ok(['prompts'])).stdout).toMatch(/ api-server +connect/);
  await broker.answer(prompt, 'deny');
  expect((await vitrine.ok(['log'])).stdout).toMatch(/ api-server +deny/);
  expect(await broker.log()).toMatchObject([{ box: (await broker.boxes())[0].id }]);
});

test('bash completes commands, options, their values and boxes', async ({ machine, box, home }) => {
  symlinkSync(cli, home.folder('bin').join('vitrine'));
  await box.sh('true', ['--name', 'api server']);
  const lines = ['doc', 'run --name a --allow-n', 'run --workspace d', 'rules add allow s', 'diff a', 'run ls --n'];
  const script = `PATH=~/bin:$PATH; source <(vitrine completions bash)
    for line; do COMP_LINE="vitrine $line"; COMP_WORDS=(vitrine $line); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _vitrine; echo "\${COMPREPLY[*]}"; done`;
  expect((await machine.exec(['bash', '-c', script, 'bash', ...lines])).stdout.split('\n')).toEqual([
    'doctor',
    '--allow-net',
    'draft',
    'send sign',
    String.raw`api\ server`,
    '',
    '',
  ]);
});

test('bash completes after a colon or an equals sign, where it splits words', async ({ machine, home }) => {
  symlinkSync(cli, home.folder('bin').join('vitrine'));
  const startup = await home.write('startup', `PATH=~/bin:$PATH; source <(vitrine completions bash); PS1='ready> '`);
  const bash = await machine.terminalOf(['bash', '--rcfile', startup, '-i'], { cols: 200 });
  await bash.waitFor('ready>');
  for (const [typed, added] of [
    ['run --allow-net a.com:443 --work', 'space'],
    ['run --env A=b --work', 'space'],
    ['run --workspace=d', 'raft'],
    ['run --env A= --workspace=copy --backend=bub', 'blewrap'],
  ]) {
    bash.type(`vitrine ${typed}\t`);
    await bash.waitFor(`vitrine ${typed}${added}`);
    bash.type('\x01#\r');
  }
});
