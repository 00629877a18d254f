import { expect, test } from '../support/sandbox.ts';

test('the shell’s variables are offered by name, once, and a remembered one reaches this project only', async ({
  box,
  home,
  machine,
  vitrine,
}) => {
  Object.assign(machine.env, { DATABASE_URL: 'postgres://first', API_TOKEN: 'made-up-token' });
  const look = (flags: string[] = []) => box.sh('echo "$DATABASE_URL,$API_TOKEN,$MODE"', flags);
  const first = await look();
  expect([first.stdout, first.stderr]).toEqual([',,\n', expect.stringContaining('API_TOKEN, DATABASE_URL.')]);
  expect((await look()).stderr).toBe('');

  await vitrine.ok(['project', 'env', 'DATABASE_URL', 'MODE=a=b']);
  machine.env.DATABASE_URL = 'postgres://second';
  expect((await look()).stdout).toBe('postgres://second,,a=b\n');
  expect((await look(['--env', 'MODE=flag'])).stdout).toBe('postgres://second,,flag\n');
  expect((await look(['--project', home.folder('other').path])).stdout).toBe(',,\n');
  expect(await vitrine.json(['project', 'show'])).toMatchObject([
    { variables: { DATABASE_URL: null, MODE: 'a=b' }, shell: [{ name: 'API_TOKEN', looksSecret: true }] },
  ]);
  expect((await machine.exec(['grep', '-rl', '--exclude-dir=screens', 'postgres://', machine.stateDir])).stdout).toBe(
    '',
  );

  delete machine.env.DATABASE_URL;
  expect((await look()).stderr).toMatch(/DATABASE_URL.*not set/);
  await vitrine.ok(['project', 'env', '--forget', 'DATABASE_URL', 'MODE']);
  expect(await look()).toMatchObject({ stdout: ',,\n', stderr: '' });
});

test('bad settings are refused with their cause, and nothing of the call is kept', async ({ vitrine }) => {
  const refusals = [
    [['env', 'GOOD=1', '1BAD=1'], /letters, digits and underscores/],
    [['env', 'HOME=/x'], /a HOME of its own/],
    [['env', 'GH_TOKEN=ghp_madeUp0123456789'], /looks like a secret/],
    [['env', '--forget', 'NEVER'], /does not remember NEVER/],
    [['args', 'nobody', '--', '-x'], /no profile named nobody/],
    [['setup', ' '], /line of shell/],
  ] as const;
  for (const [words, cause] of refusals) expect((await vitrine(['project', ...words])).stderr).toMatch(cause);
  expect(await vitrine.json(['project', 'show'])).toMatchObject([{ variables: {}, arguments: {}, setupCommand: null }]);
});

test('an agent starts with its remembered arguments, before those that are typed', async ({
  vitrine,
  home,
  machine,
}) => {
  await home.write('tools/claude', '#!/bin/sh\nprintf "[%s]" "$@"\n', 0o755);
  machine.env.PATH = `${home.join('tools')}:${machine.env.PATH}`;
  await vitrine.ok(['project', 'args', 'claude', '--', '--model', 'a b']);
  expect((await vitrine(['run', 'claude', 'hi'])).stdout).toMatch(/\[--model\]\[a b\]\[hi\]$/);
  expect((await vitrine(['run', '--profile', 'claude', 'echo', 'hi'])).stdout).toBe('hi\n');
});

test('the set-up command runs in the box, once for each folder, and leaves the pipes alone', async ({
  box,
  home,
  project,
  vitrine,
}) => {
  await project.gitInit({ 'docs/a': 'a' });
  await vitrine.ok(['project', 'setup', 'cat; echo noise; echo "${VITRINE_BOX:+boxed}" >> runs']);
  const first = await box.sh('cat; cat ../runs; exit 3', [], { stdin: 'input\n', cwd: project.join('docs') });
  expect(first).toMatchObject({ code: 3, stdout: 'input\nboxed\n', stderr: expect.stringContaining('noise') });
  expect(await box.sh('cat runs')).toMatchObject({ stdout: 'boxed\n', stderr: '' });
  project.git('worktree', 'add', '../feature');
  expect((await box.sh('cat runs', [], { cwd: home.join('feature') })).stdout).toBe('boxed\n');
  expect((await box.sh('cat runs', ['--workspace', 'worktree'])).stdout).toBe('boxed\n');
});

test('a set-up command that fails stops the command, and is tried again', async ({ box, project, vitrine }) => {
  await vitrine.ok(['project', 'setup', 'test -e ready']);
  expect(await box.sh('echo ran')).toMatchObject({
    code: 125,
    stdout: '',
    stderr: expect.stringContaining('status 1'),
  });
  await project.write('ready', '');
  expect((await box.sh('echo ran')).stdout).toBe('ran\n');
});
