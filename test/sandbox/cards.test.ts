import { setTimeout as delay } from 'node:timers/promises';
import { apiOf } from '../support/api.ts';
import { expect, test, until } from '../support/sandbox.ts';

test('a card shows the command line, and says when its client has gone', async ({ machine, box, broker, origin }) => {
  const site = await origin.http('shop.example', 'ok');
  const api = await apiOf(machine);
  const run = box.start(`curl -s -d ORDER ${site.url} & read go; kill $!; read go`);
  await broker.nextPrompt();
  const card = async () => (await api.call('prompts.list', {}))[0]!;
  expect(await card()).toMatchObject({ via: 'curl', command: `curl -s -d ORDER ${site.url}`, abandoned: false });
  run.write('\n');
  await until(async () => (await card()).abandoned);
});

test('a read and a write of one path that wait together are one card', async ({ machine, box, broker, home }) => {
  const api = await apiOf(machine);
  await home.write('notes/a.txt', 'note\n');
  const run = box.start('cat ~/notes/a.txt | head -1 & read go; echo more >> ~/notes/a.txt; wait');
  await broker.nextPrompt();
  run.write('\n');
  const write = await broker.nextPrompt();
  expect(await api.call('prompts.list', {})).toMatchObject([{ kind: 'write', alsoReads: true }]);
  await broker.answer(write, 'allow');
  expect((await run.done).stdout).toBe('note\n');
  expect(await home.read('notes/a.txt')).toBe('note\nmore\n');
});

test('a card says so when one more denial would last, and Explain names the box that differs', async ({
  machine,
  box,
  broker,
  origin,
  project,
}) => {
  const site = await origin.http('ads.example', 'ad');
  const api = await apiOf(machine);
  for (const name of ['one', 'two']) box.start(`curl -s ${site.url}; read go`, ['--name', name]);
  const [first] = [await broker.nextPrompt(), await broker.nextPrompt()];
  expect(await api.call('prompts.list', {})).toMatchObject([{ denialLasts: false }, { denialLasts: false }]);
  await broker.answer(first, 'deny');
  expect(await api.call('prompts.list', {})).toMatchObject([{ denialLasts: true }]);

  await machine.ok(['rules', 'add', 'allow', 'connect', site.target]);
  const { name } = await api.call('boxes.get', { box: first.box });
  expect(
    await api.call('rules.explain', { kind: 'connect', target: site.target, project: project.path }),
  ).toMatchObject({
    decision: 'allow',
    exceptions: [{ box: name, decision: 'deny' }],
  });
  const rows = (await machine.json(['rules', 'access', name])).filter(({ target }) => target === site.target);
  expect(rows).toMatchObject([
    { effect: 'deny', overruled: null },
    { effect: 'deny', overruled: expect.stringContaining('Denied by') },
  ]);
});

test("Access and New box show the project's denials and its secrets", async ({
  machine,
  box,
  broker,
  project,
  home,
}) => {
  const api = await apiOf(machine);
  await project.write('.vitrine.json', '{"deny": {"connect": ["a.example"]}}');
  for (const host of ['a.example', 'b.example']) await machine.ok(['rules', 'add', 'allow', 'connect', host]);
  const { reach } = await api.call('boxes.preview', { cwd: project.path, command: ['sh'] });
  expect(reach.find(({ topic }) => topic === 'network')!.text).toMatch(/^Reaches b\.example\..*denied a\.example\./);

  for (const name of ['ONE', 'TWO'])
    await machine.ok(['secret', 'set', name, '--host', 'b.example'], { stdin: 'real-value' });
  await box.start('echo up; read go', ['--name', 'running', '--secret', 'ONE']).waitFor('up');
  expect((await machine.ok(['secret', 'grant', 'TWO'])).stderr).toContain('until they start again: running');
  expect((await api.call('rules.access', { box: 'running' })).secrets).toEqual([
    { name: 'ONE', hosts: ['b.example:443'], asksToSend: true },
  ]);
  const next = await api.call('boxes.preview', { cwd: project.path, command: ['sh'] });
  expect(next.reach.filter(({ text }) => text.includes('secret'))).toMatchObject([
    { text: expect.stringContaining('secret TWO with b.example') },
  ]);
  const explained = async (...flags: string[]) =>
    (await machine.ok(['rules', 'explain', 'send', 'b.example', ...flags])).stdout;
  expect(await explained()).toMatch(/^allow.*with your TWO asks first/s);
  expect(await explained('--box', 'running')).toMatch(/^allow.*with your ONE asks first/s);
  expect((await broker.boxes())[0]).toMatchObject({ state: 'running' });

  await home.write('code/app/.git/HEAD', '');
  expect((await machine.vitrine(['secret', 'grant', 'TWO', '--project', home.join('code')])).stderr).toContain(
    'not a project',
  );
});

test("a denial in the system's folders that a running box cannot obey is reported", async ({
  machine,
  box,
  broker,
}) => {
  const run = box.start('echo up; read go', ['--name', 'running']);
  await run.waitFor('up');
  for (const path of ['/usr/share/doc', '/opt']) await machine.ok(['rules', 'add', 'deny', 'read', path]);
  const { stderr } = await machine.ok(['rules', 'access', 'running']);
  expect(stderr).toContain('can read /usr/share/doc until it starts again');
  expect(stderr).toContain('in /opt, which cannot be denied whole');
  expect((await machine.ok(['rules', 'explain', 'read', '/usr/share/doc/a'])).stdout).toMatch(
    /in running.*until it starts again/,
  );
  expect(await broker.boxes()).toMatchObject([{ state: 'running' }]);
});

test('the time to answer stands still while the box is frozen', async ({ machine, box, broker, origin }) => {
  const site = await origin.http('slow.example', 'ok');
  const api = await apiOf(machine);
  const run = box.start(`curl -s ${site.url}`, ['--ask-timeout', '4']);
  const [prompt] = await until(async () => {
    const prompts = await api.call('prompts.list', {});
    return prompts.length > 0 && prompts;
  });
  await api.call('boxes.panic', { action: 'freeze' });
  await delay(4200);
  expect(await api.call('prompts.list', {})).toMatchObject([{ paused: true }]);
  await api.call('boxes.panic', { action: 'thaw' });
  await api.call('prompts.answer', { prompt: prompt!.id, effect: 'allow' });
  expect((await run.done).stdout).toBe('ok');
  expect(await broker.prompts()).toEqual([]);
});

test('the digest offers what each card would have, and such a run is not counted as quiet', async ({
  machine,
  box,
  broker,
  origin,
  home,
  project,
}) => {
  const api = await apiOf(machine);
  await project.gitInit({ README: '' });
  const site = await origin.https('api.example', 'ok');
  await machine.ok(['secret', 'set', 'TOKEN', '--host', site.host], { stdin: 'real-secret-value' });
  await machine.ok(['away', 'on']);
  await box.sh(
    `ls ~; echo x > .git/hooks/pre-commit; curl -s https://github.com; curl -s -H "Authorization: $TOKEN" -d x ${site.url}`,
    ['--secret', 'TOKEN', '--allow-net', site.host],
  );
  const refused = (await api.call('refusals.list', {})).map(({ box, project, kind, target }) => ({
    box,
    project,
    kind,
    target,
  }));
  expect(await Promise.all(refused.map((each) => api.call('refusals.remedy', each)))).toMatchObject([
    { suggestion: { target: `list:${home.path}` } },
    { action: 'none', allowed: false },
    { suggestion: { target: 'pack:github' } },
    { choices: [{ caution: 'It would act as you.' }] },
  ]);
  await expect(api.call('refusals.allow', { ...refused[3]!, choice: site.target, scope: 'project' })).rejects.toThrow(
    'act as you',
  );
  await api.call('refusals.allow', { ...refused[2]!, choice: 'pack:github', scope: 'project' });
  expect(await broker.rules()).toMatchObject([{ target: 'pack:github', readOnly: true }]);
  expect(await api.call('insights.summary', {})).toMatchObject({ runs: 1, quietRuns: 0 });
});

test('any public web page is a plain GET of a public name, until the box is marked', async ({
  machine,
  box,
  origin,
  home,
}) => {
  const site = await origin.https('news.example', 'page');
  const inside = await origin.https('wiki.corp.example', 'page', { at: 'private' });
  await home.write('.aws/credentials', 'secret');
  await machine.ok(['rules', 'add', 'allow', 'connect', 'web:public']);
  const tries = [
    site.url,
    `-d x ${site.url}`,
    `-X GET -d x ${site.url}`,
    `-u me:word ${site.url}`,
    `${site.url}/?${'a'.repeat(600)}`,
    `-H 'X-Note: ${'a'.repeat(3000)}' ${site.url}`,
    inside.url,
  ].map((words) => `curl -sf ${words} || printf ' no'`);
  const flags = ['--no-ask', '--allow-read', home.join('.aws/credentials')];
  const { stdout } = await box.sh([...tries, 'cat ~/.aws/credentials > /dev/null', tries[0]].join('\n'), flags);
  expect(stdout).toBe(`page${' no'.repeat(7)}`);
  expect([site.requests.length, inside.connections.length]).toEqual([1, 0]);
});

test('import warns of risky rules, shows them first on request, and still works in a script', async ({
  machine,
  home,
  broker,
}) => {
  await home.write('p.json', '{"allow": {"read": ["~/.ssh"], "write": ["/"], "connect": ["*.com", "a.example"]}}');
  const { stderr } = await machine.ok(['rules', 'import', home.join('p.json'), '--dry-run']);
  expect(stderr).toMatch(/\.ssh.*sensitive[^]*write \/ .*broad[^]*\*\.com.*Strangers[^]*Would add 4 rules/);
  expect(await broker.rules()).toEqual([]);
  expect(await machine.json(['rules', 'import', home.join('p.json')])).toMatchObject([
    { added: 4, unchanged: 0, skipped: [] },
  ]);
  expect((await machine.ok(['rules', 'add', 'allow', 'read', '~/.aws'])).stderr).toContain('It is sensitive');
});
