import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { heardWith, runner, saying } from '../support/conversations.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';
import { until } from '../support/wait.ts';

const stored = ({ stateDir }: Machine) =>
  readdirSync(stateDir)
    .filter((name) => name.startsWith('vitrine.db'))
    .map((name) => readFileSync(join(stateDir, name), 'latin1'))
    .join();

test("a draft's conversation lasts as long as the draft, and reaches the project only when it is applied", async ({
  machine,
  model,
  project,
}) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  const mock = await model('claude', [{ shell: 'echo more >> README.md' }]);
  const vitrine = runner(machine, mock);
  const inLastingHomes = () =>
    readdirSync(join(machine.stateDir, 'homes'), { recursive: true }).filter((path) =>
      /projects.*jsonl$/.test(String(path)),
    );
  await vitrine('run', '--workspace', 'draft', '--name', 'd', 'claude', '-p', 'code-first-word');
  await vitrine('run', '--resume', 'd', '--name', 'e', 'claude', '-p', '--continue', 'code-second-word');
  expect(heardWith(mock, 'code-second-word')).toContain('code-first-word');
  await vitrine('resume', 'e', '--task', 'code-third-word');
  expect(heardWith(mock, 'code-third-word')).toHaveLength(3);
  expect(inLastingHomes()).toEqual([]);

  await vitrine('apply', 'e');
  await vitrine('rm', 'd', 'e');
  await vitrine('run', 'claude', '-p', '--continue', 'code-live-word');
  expect(heardWith(mock, 'code-live-word')).toHaveLength(4);
});

test('a command is resumed with its draft, limits and denials, and its keys are found again but never stored', async ({
  machine,
  project,
  vitrine,
}) => {
  await project.write('hidden', 'private');
  const script = 'echo run >> count; cat count hidden; echo "$MODE $API_TOKEN $PASSED"; sleep ${NAP:-0}';
  const flags = [
    '--name',
    'job',
    '--workspace',
    'draft',
    '--deny-read',
    'hidden',
    '--timeout',
    '5',
    '--env',
    'MODE=fast',
  ];
  const secrets = ['--env', 'API_TOKEN=made-up-first', '--env', 'PASSED'];
  await machine.box.sh(script, [...flags, ...secrets], { env: { PASSED: 'made-up-passed' } });
  await machine.stopBroker();
  expect(stored(machine)).not.toContain('made-up-');

  const again = await vitrine(['resume', 'job'], { env: { PASSED: 'found' }, cwd: machine.home.path });
  expect(again).toMatchObject({ code: 0, stdout: 'run\nrun\nfast  found\n' });
  expect(again.stderr).toContain('It runs without API_TOKEN');
  expect(await vitrine(['resume', 'job', '--env', 'NAP=60'])).toMatchObject({ code: 124 });
  expect(existsSync(project.join('count'))).toBe(false);
  expect((await vitrine(['resume', 'job', '--task', 'Go on'])).stderr).toContain('does not run an agent');
});

test('an agent is resumed with its model and each remembered argument once, and no key in its settings is stored', async ({
  machine,
  home,
  vitrine,
}) => {
  const program = '#!/bin/sh\nprintf "[%s]" "$@" "$ANTHROPIC_DEFAULT_OPUS_MODEL" "$MAX_THINKING_TOKENS"\n';
  for (const name of ['claude', 'opencode']) await home.write(`tools/${name}`, program, 0o755);
  machine.env.PATH = `${home.join('tools')}:${machine.env.PATH}`;
  await machine.ok(['project', 'args', 'claude', '--', '--effort', 'high']);
  const env = { ANTHROPIC_DEFAULT_OPUS_MODEL: 'claude-opus-4-1-20250805', MAX_THINKING_TOKENS: '9000' };
  await machine.ok(['run', '--name', 'talk', 'claude', '-p'], { env });
  const { stdout } = await machine.ok(['resume', 'talk']);
  expect(stdout.match(/\[--effort\]\[high\]/g)).toHaveLength(1);
  expect(stdout).toMatch(/\[claude-opus-4-1-20250805\]\[9000\]$/);

  const OPENCODE_CONFIG_CONTENT = '{"provider":{"a":{"options":{"apiKey":"made-up-key"}}}}';
  await machine.ok(['brought', '--allow', 'secret:OPENCODE_CONFIG_CONTENT']);
  await machine.ok(['run', 'opencode'], { env: { OPENCODE_CONFIG_CONTENT } });
  await machine.box.sh('true', ['--name', 'other', '--profile', 'claude']);
  expect((await vitrine(['resume', 'other', '--task', 'Go on'])).stderr).toContain('does not run an agent');
  await machine.stopBroker();
  expect(stored(machine)).toContain('claude-opus-4-1-20250805');
  expect(stored(machine)).not.toContain('made-up-key');
});

test('after a crash, a box has the denials that were written for it, and none of its grants', async ({
  machine,
  broker,
  home,
  project,
  vitrine,
}) => {
  await project.write('hidden', 'private ');
  await home.write('notes/plan', 'granted ');
  const run = machine.box.start('echo up; read go; cat hidden ~/notes/plan; echo end; read go', [
    '--name',
    'job',
    '--no-ask',
  ]);
  await run.waitFor('up');
  await machine.ok(['rules', 'add', 'deny', 'read', 'hidden', '--box', 'job']);
  await machine.ok(['rules', 'add', 'allow', 'read', home.join('notes'), '--box', 'job']);
  expect((await vitrine(['exec', 'job', 'cat', 'hidden', home.join('notes/plan')])).stdout).toBe('granted ');
  process.kill(broker.process.pid, 'SIGKILL');
  await run.done;

  expect((await vitrine(['resume', 'job'])).stdout).toBe('up\nend\n');
  expect(await vitrine.json(['rules', 'list'])).toMatchObject([{ effect: 'deny' }]);
  await machine.ok(['rm', 'job']);
  expect(await vitrine.json(['rules', 'list'])).toEqual([]);
});

test('a draft that holds only a conversation does not age out', async ({ machine, home }) => {
  await home.write('tools/claude', '#!/bin/sh\n', 0o755);
  machine.env.PATH = `${home.join('tools')}:${machine.env.PATH}`;
  const draft = ['run', '--detach', '--workspace', 'draft', '--name'];
  await machine.ok([...draft, 'talk', '--task', 'Explain this', 'claude']);
  await machine.ok([...draft, 'empty', 'true']);
  await until(async () => (await machine.json(['ls'])).every(({ state }) => state === 'ended'));
  await machine.stopBroker();
  using store = new DatabaseSync(join(machine.stateDir, 'vitrine.db'));
  store.exec('UPDATE boxes SET ended = 1');
  expect(await machine.json(['ls'])).toMatchObject([{ name: 'talk' }]);
});

test('a live box keeps what it changed in every run, and a running one is not resumed', async ({
  machine,
  project,
  vitrine,
}) => {
  await machine.box.sh('touch "file-$(ls | wc -l)"; echo up; read go', ['--name', 'job', '--profile', 'shell']);
  const second = machine.spawn(['resume', 'job']);
  await second.waitFor('up');
  expect(await vitrine(['resume', 'job'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('running already'),
  });
  await machine.ok(['stop', 'job']);
  expect((await machine.json(['diff', 'job'])).map(({ path }) => path)).toEqual(['file-0', 'file-1']);
  await machine.ok(['undo', 'job']);
  expect(readdirSync(project.path)).toEqual([]);
});

test('what has gone is named, a fresh start is offered, and the box stays as it was', async ({
  machine,
  model,
  project,
  vitrine,
  home,
}) => {
  const mock = await model('claude');
  const run = runner(machine, mock);
  await run('run', '--name', 'talk', '--', ...saying('claude', 'code-old-word'));
  await run('reset');
  const refused = await vitrine(['resume', 'talk', '--task', 'Go on'], { env: mock.env });
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/conversation of talk is no longer stored.*--fresh/),
  });
  await run('resume', 'talk', '--fresh', '--task', 'code-new-word');
  expect(heardWith(mock, 'code-new-word')).toEqual(['code-new-word']);

  await machine.box.sh('ls; touch made', ['--name', 'draft', '--workspace', 'draft']);
  await run('discard', 'draft');
  expect((await vitrine(['resume', 'draft'])).stderr).toMatch(/draft of draft has been discarded.*--fresh/);
  expect((await run('resume', 'draft', '--fresh')).stdout).toBe('');

  const before = await machine.json(['ls']);
  renameSync(project.path, home.join('moved'));
  expect((await vitrine(['resume', 'talk'], { cwd: home.path })).stderr).toContain('has been moved or deleted');
  expect(await machine.json(['ls'], { cwd: home.path })).toEqual(before);
});

test('a resume that is refused as it starts loses neither the box nor its draft', async ({ machine, vitrine }) => {
  await machine.ok(['secret', 'set', 'API', '--host', 'api.example.com'], { stdin: 'made-up-value' });
  await machine.box.sh('touch made', ['--name', 'job', '--workspace', 'draft', '--secret', 'API']);
  await machine.ok(['secret', 'remove', 'API']);
  const before = await machine.json(['ls']);
  expect(await vitrine(['resume', 'job'])).toMatchObject({ code: 1, stderr: expect.stringContaining('API') });
  expect(await machine.json(['ls'])).toEqual(before);
  expect(await machine.json(['diff', 'job'])).toMatchObject([{ path: 'made' }]);
});

test('a title is one bounded line of text, and the branch follows the box', async ({ machine, project }) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  await machine.box.sh('git switch -qc feature', ['--name', 'job', '--workspace', 'draft']);
  await machine.ok(['rename', 'job', `\n \x1b[31mred\u202e ${'word '.repeat(100)}\nsecond line`]);
  const [{ title, branch }] = await machine.json(['ls']);
  expect(title).toMatch(/^\[31mred( word)+…$/);
  expect(title.length).toBeLessThanOrEqual(80);
  expect(branch).toBe('feature');
  expect((await machine.ok(['ls'])).stdout).toMatch(/ACTIVITY.*BRANCH.*TITLE\n.*feature.*red word/);
});

test('a box that ends while the store takes no writes is listed as ended, and is stored once it does', async ({
  machine,
  broker,
}) => {
  const run = machine.box.start('echo up; read go', ['--name', 'job']);
  await run.waitFor('up');
  using store = new DatabaseSync(join(machine.stateDir, 'vitrine.db'), { timeout: 10_000 });
  const storedEnd = () => store.prepare('SELECT ended FROM boxes').get()!.ended;
  store.exec("CREATE TRIGGER refuse BEFORE UPDATE ON boxes BEGIN SELECT RAISE(FAIL, 'the disk is full'); END");
  await machine.ok(['stop', 'job']);
  expect(await broker.boxes()).toMatchObject([{ state: 'ended' }]);
  expect(storedEnd()).toBeNull();
  store.exec('DROP TRIGGER refuse');
  await until(storedEnd, 'the end to be stored');
});
