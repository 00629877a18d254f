import { randomBytes } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { cli } from '../support/checkout.ts';
import { expect, test, until } from '../support/sandbox.ts';

test('pipes are byte-clean, and Vitrine adds nothing to either', async ({ box }) => {
  const stdin = randomBytes(5_000_000);
  const run = await box.sh('cat; printf oops >&2', [], { stdin });
  expect(run.stdoutBytes.equals(stdin)).toBe(true);
  expect([run.stderr, run.code]).toEqual(['oops', 0]);
});

test('through a running broker too', async ({ box, broker }) => {
  const stdin = randomBytes(5_000_000);
  const run = await box.sh('cat; exit 3', [], { stdin });
  expect(run.stdoutBytes.equals(stdin)).toBe(true);
  expect(await broker.boxes()).toMatchObject([{ name: 'project', profile: 'plain', state: 'ended', exitCode: 3 }]);
});

test.for([
  { command: ['sh', '-c', 'exit 42'], code: 42, reason: 'exited' },
  { command: ['sh', '-c', 'kill -USR1 $$'], code: 138, reason: 'signal' },
  { command: ['no-such-program'], code: 127, reason: 'exited' },
  { command: ['/etc/passwd'], code: 126, reason: 'exited' },
  { command: ['--timeout', '0.2', 'sleep', '60'], code: 124, reason: 'timeout' },
])('run $command exits $code', async ({ command, code, reason }, { vitrine, home }) => {
  const run = await vitrine(['run', '--json-status', home.join('status.json'), ...command]);
  expect(run.code).toBe(code);
  expect(JSON.parse(await home.read('status.json'))).toEqual({ boxId: expect.any(String), exitCode: code, reason });
});

test.for([
  { flags: ['--project', 'missing'], says: /missing does not exist/ },
  { flags: ['--project', '..'], says: /is your home folder/ },
  { flags: ['--project', '/home'], says: /contains your home folder/ },
  { flags: ['--profile', 'nobody'], says: /no profile named nobody.*claude/ },
  { flags: ['--backend', 'seatbelt'], says: /seatbelt|macOS/ },
  { flags: ['--memory', 'lots'], says: /--memory takes a size/ },
  { flags: ['--policy', 'missing.json'], says: /missing\.json/ },
  { flags: ['--no-such-flag'], says: /unknown option/ },
])(
  'run $flags is refused in one message, and the command does not run',
  async ({ flags, says }, { box, project, vitrine }) => {
    const run = await box.sh('touch ran', flags);
    expect(run.code).toBe(125);
    expect(run.stderr).toMatch(says);
    expect(run.stderr.match(/^vitrine:/gm)).toHaveLength(1);
    expect(await project.list()).toEqual([]);
    expect(await vitrine.json(['ls'])).toEqual([]);
  },
);

test('a broken store refuses the launch', async ({ box, home, project }) => {
  await home.write('.local/state/vitrine/vitrine.db', 'garbage '.repeat(100));
  const run = await box.sh('touch ran');
  expect([run.code, run.stderr]).toEqual([125, expect.stringMatching(/vitrine\.db is damaged/)]);
  expect(await project.list()).toEqual([]);
});

test('rm and stop carry on past a bad name, then fail', async ({ box, vitrine }) => {
  await box.sh('true', ['--name', 'one']);
  const two = box.start('echo up; cat', ['--name', 'two']);
  await two.waitFor('up');
  const failure = { code: 1, stderr: expect.stringMatching(/^vitrine: There is no box nope.*\n$/) };
  expect(await vitrine(['stop', 'nope', 'two'])).toMatchObject(failure);
  await two.done;
  expect(await vitrine(['rm', 'one', 'nope', 'two'])).toMatchObject(failure);
  expect(await vitrine.json(['ls'])).toEqual([]);
});

test('other commands exit 1 on failure and 2 on bad usage', async ({ vitrine }) => {
  expect(await vitrine(['stop', 'nobody'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/no box nobody/) });
  expect((await vitrine(['stop'])).code).toBe(2);
  expect((await vitrine(['nonsense'])).code).toBe(2);
  expect((await vitrine(['--help'])).code).toBe(0);
});

test("the command's flags are its own, without --", async ({ vitrine }) => {
  expect((await vitrine(['run', 'echo', '--name', '--help'])).stdout).toBe('--name --help\n');
});

test('a run with no flags, which skips the parser, ends as one with a flag does', async ({ vitrine }) => {
  for (const words of [['--'], ['echo', '--', '-h'], ['--', '--help']]) {
    const [short, long] = await Promise.all([vitrine(['run', ...words]), vitrine(['run', '--no-ask', ...words])]);
    expect(short).toMatchObject({ code: long.code, stdout: long.stdout, stderr: long.stderr });
  }
});

test('a reader that goes away ends a writer as it would outside', async ({ machine }) => {
  const pipeline = '"$0" "$1" run yes | head -1; echo "${PIPESTATUS[0]}"';
  expect((await machine.exec(['bash', '-c', pipeline, process.execPath, cli])).stdout).toBe('y\n141\n');
});

test('a reader that goes away ends each fork at its next write', async ({ machine, home }) => {
  const pipeline = '"$0" "$1" run --forks 2 --json-status ~/status yes | head -1; echo "${PIPESTATUS[0]}"';
  expect((await machine.exec(['bash', '-c', pipeline, process.execPath, cli])).stdout).toMatch(/^fork-. \| y\n141\n$/);
  expect(JSON.parse(await home.read('status'))).toMatchObject({ exitCode: 141 });
});

test.for([
  ['true', 0, 'exited'],
  ['test $VITRINE_FORK = 1 || sleep 60', 124, 'timeout'],
] as const)(
  'the status file of forks that run `%s` has %i and %s',
  async ([script, exitCode, reason], { box, home }) => {
    await box.sh(script, ['--forks', '2', '--timeout', '3', '--json-status', home.join('status')]);
    expect(JSON.parse(await home.read('status'))).toEqual({ boxId: null, exitCode, reason });
  },
);

test('output that a full disk loses is a failure', async ({ machine }) => {
  for (const [words, code] of [
    ['run echo hi', 125],
    ['rules export', 1],
    ['completions bash', 1],
  ] as const) {
    const into = (file: string) => machine.exec(['sh', '-c', `"$0" "$1" ${words} > ${file}`, process.execPath, cli]);
    expect(await into('/dev/full')).toMatchObject({ code, stderr: expect.stringMatching(/^vitrine: .*ENOSPC.*\n$/) });
    expect((await into('/dev/null')).code).toBe(0);
  }
});

test('the status file is not written through a link that the box leaves', async ({ box, home, project }) => {
  await home.write('precious', 'mine');
  const [plant, flags] = ['ln -sf ../precious status.json', ['--json-status', 'status.json']] as const;
  for (const script of [plant, 'seq 1000 > status.json', 'rm status.json']) {
    await box.sh(`${script}; exit 3`, [...flags]);
    expect(JSON.parse(await project.read('status.json'))).toMatchObject({ exitCode: 3 });
  }
  await box.sh(plant);
  expect(await box.sh('true', [...flags])).toMatchObject({ code: 125, stderr: expect.stringContaining('is a link') });
  expect(await home.read('precious')).toBe('mine');
});

test("a box has only the variables it is given, and they are the client's, not the broker's", async ({
  machine,
  box,
}) => {
  await machine.serve({ env: { LC_TIME: 'broker', PASSED: 'broker' } });
  const env = { PRIVATE: 'no', PASSED: 'client' };
  const run = await box.sh(
    'echo "$PRIVATE|$PASSED|$SET|$LC_TIME|$VITRINE_HOME"',
    ['--env', 'PASSED', '--env', 'SET=a=b'],
    { env },
  );
  expect(run.stdout).toBe('|client|a=b||\n');
});

test('the project is the enclosing worktree, and the command starts where it was typed', async ({
  box,
  project,
  vitrine,
}) => {
  await project.gitInit({ 'src/a.txt': 'a', 'top.txt': 'top' });
  symlinkSync(project.join('src'), project.join('../shortcut'));
  const run = await box.sh('pwd; cat ../top.txt', [], { cwd: project.join('../shortcut') });
  expect(run.stdout).toBe(`${project.join('src')}\ntop`);
  expect(await vitrine.json(['ls'])).toMatchObject([{ project: project.path }]);
});

test('a name in use is refused until its box is removed', async ({ box, vitrine }) => {
  expect((await box.sh('true', ['--name', 'one'])).code).toBe(0);
  expect(await box.sh('true', ['--name', 'one'])).toMatchObject({
    code: 125,
    stderr: expect.stringMatching(/named one exists/),
  });
  await vitrine.ok(['rm', 'one']);
  expect((await box.sh('true', ['--name', 'one'])).code).toBe(0);
});

test('a detached box outlives run, replays on attach, and needs --force to remove', async ({
  box,
  broker,
  vitrine,
}) => {
  const id = (await box.sh('echo hello; read line; echo "got $line"; sleep 600', ['--detach'])).stdout.trim();
  const terminal = await vitrine.terminal(['attach', id]);
  await terminal.waitFor('hello');
  terminal.type('typed\r');
  await terminal.waitFor('got typed');
  terminal.type('\x1d');
  expect((await terminal.done).code).toBe(0);

  expect(await broker.boxes()).toMatchObject([{ id, state: 'running' }]);
  expect((await vitrine(['rm', id])).stderr).toMatch(/still running/);
  await vitrine.ok(['rm', id, '--force']);
  expect(await broker.boxes()).toEqual([]);
});

test.for(['SIGTERM', 'SIGKILL'] as const)('ending run with %s ends its box', async (signal, { box, broker }) => {
  const run = box.start('trap "" TERM; echo up; sleep 600');
  await run.waitFor('up');
  await run.kill(signal);
  await until(async () => (await broker.boxes())[0].state === 'ended');
});

test('SIGINT reaches the command, which decides what it means', async ({ box }) => {
  const run = box.start('trap "echo caught; exit 7" INT; echo up; while :; do sleep 0.05; done');
  await run.waitFor('up');
  expect(await run.kill('SIGINT')).toMatchObject({ code: 7, stdout: 'up\ncaught\n' });
});

test("one command stops and lists another's box, with no broker running", async ({ box, vitrine }) => {
  const run = box.start('echo up; sleep 600', ['--name', 'theirs']);
  await run.waitFor('up');
  expect(await vitrine.json(['ls'])).toMatchObject([{ name: 'theirs', state: 'running' }]);
  await vitrine.ok(['stop', 'theirs']);
  expect((await run.done).code).toBe(143);
  expect(await vitrine.json(['ls'])).toMatchObject([{ state: 'ended', reason: 'stopped' }]);
});

test('many commands may make one state folder at once', async ({ box, vitrine }) => {
  const runs = await Promise.all(Array.from({ length: 8 }, (_, index) => box.sh(`echo ${index}`)));
  expect(runs.map((run) => run.stdout + run.stderr).join('')).toBe('0\n1\n2\n3\n4\n5\n6\n7\n');
  expect(new Set((await vitrine.json(['ls'])).map((listed) => listed.name)).size).toBe(8);
});

test('a second broker is refused, naming the first', async ({ broker, vitrine }) => {
  const second = await vitrine(['serve']);
  expect(second.code).toBe(1);
  expect(second.stderr).toContain(`\`vitrine serve\` (process ${broker.process.pid}) is already running`);
});

test("terminal injection: a box cannot reach the clipboard of the person's terminal", async ({ vitrine }) => {
  const terminal = await vitrine.terminal(['run', 'printf', String.raw`\033]52;c;aGk=\007\033[31mred\033[0m\033[21t`]);
  await terminal.done;
  expect(terminal.output).toContain('\x1b[31mred\x1b[0m');
  expect(terminal.output).not.toMatch(/\x1b\]|aGk=|21t/);
  expect(terminal.text).toContain('tried to use your clipboard');
});

test('terminal injection: nor can a fork, on either channel', async ({ vitrine }) => {
  const print = String.raw`printf '\033]52;c;aGk=\007\033[31mred\033[0m\033[21t\n'`;
  const terminal = await vitrine.terminal(['run', '--forks', '2', 'sh', '-c', `${print}; ${print} >&2`]);
  await terminal.done;
  const lines = terminal.output.split('\r\n').filter((line) => line.includes(' | '));
  expect(lines.sort()).toEqual([1, 1, 2, 2].map((fork) => `fork-${fork} | \x1b[31mred\x1b[0m`));
});

test("terminal injection: nor can a file's name in an exported rule", async ({ vitrine, home }) => {
  const name = '\x9d52;c;aGk=\x9c';
  await vitrine.ok(['rules', 'add', 'deny', 'read', home.join(name)]);
  const { stdout } = await vitrine.ok(['rules', 'export']);
  expect(stdout).not.toContain('\x9d');
  expect(JSON.stringify(JSON.parse(stdout))).toContain(name);
});

test('a state folder that cannot be made is named', async ({ box }) => {
  const run = await box.sh('true', [], { env: { VITRINE_HOME: '/proc/vitrine/state' } });
  expect(run).toMatchObject({ code: 125, stderr: expect.stringContaining('Set VITRINE_HOME') });
});

test('attach ends when the command that runs the box is killed', async ({ box, vitrine }) => {
  const run = box.start('echo up; cat', ['--name', 'doomed']);
  await run.waitFor('up');
  const viewer = vitrine.spawn(['attach', 'doomed']);
  await viewer.waitFor('up');
  run.kill('SIGKILL');
  expect((await viewer.done).stderr).toContain('doomed has ended with status 137');
});
