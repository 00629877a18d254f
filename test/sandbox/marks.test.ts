import { renameSync } from 'node:fs';
import { apiOf } from '../support/api.ts';
import type { Machine } from '../support/machine.ts';
import type { Origins } from '../support/origins.ts';
import { expect, test, until } from '../support/sandbox.ts';

const KEY = '.aws/credentials';
const SERVER = `node -e "require('http').createServer((_, r) => r.end('up')).listen(8124, () => console.log('listening'))"`;

async function setUp(machine: Machine, origin: Origins) {
  await machine.home.write(KEY, 'secret');
  const site = await origin.http('collect.example.com', 'thanks');
  const withKey = ['--allow-read', machine.home.join(KEY)];
  /** What a box in `cwd` gets when it runs `first` and then posts. */
  const posts = async (cwd: string, first = 'true', flags: string[] = []) =>
    (
      await machine.box.sh(`${first}; curl -sf -d x ${site.url}`, ['--no-ask', '--allow-net', site.host, ...flags], {
        cwd,
      })
    ).stdout;
  return { site, withKey, posts };
}

test('the mark survives a move, until it is cleared', async ({ machine, origin, box, home, project, vitrine }) => {
  const { withKey, posts } = await setUp(machine, origin);
  await box.sh(`cat ~/${KEY} > stash`, withKey);
  const moved = home.join('renamed');
  renameSync(project.path, moved);
  expect([await posts(moved), await posts(home.folder('other').path)]).toEqual(['', 'thanks']);
  expect((await vitrine.ok(['clear'], { cwd: moved })).stderr).toContain(`no longer marked: ${moved}`);
  expect(await posts(moved)).toBe('thanks');
});

test('a project that is renamed under a running box gets the mark, and takes it into a granted folder', async ({
  machine,
  origin,
  box,
  home,
  project,
}) => {
  const { withKey, posts } = await setUp(machine, origin);
  const run = box.start(`echo up; read go; cat ~/${KEY} > stash`, withKey);
  await run.waitFor('up');
  const [code, other] = [home.folder('code').path, home.folder('other').path];
  expect(await posts(other, 'true', ['--allow-read', code])).toBe('thanks');
  renameSync(project.path, home.folder('code/clients').join('moved'));
  run.write('\n');
  await run.done;
  expect(await home.read('code/clients/moved/stash')).toBe('secret');
  expect(await posts(other, 'true', ['--allow-read', code])).toBe('');
});

test('clearing says so when a running box brings the mark straight back', async ({
  machine,
  origin,
  box,
  home,
  project,
  vitrine,
}) => {
  const { withKey } = await setUp(machine, origin);
  await box.sh(`cat ~/${KEY} > stash`, withKey);
  const cwd = home.folder('other').path;
  await box.start('echo up; read go', ['--name', 'reader', '--allow-read', project.path], { cwd }).waitFor('up');
  expect((await vitrine.ok(['clear', 'reader'])).stderr).toContain('still within reach of reader');
  await vitrine.ok(['clear']);
  expect((await vitrine.ok(['clear', 'reader'])).stderr).toContain('has no private-data mark now');
});

test('the mark follows into a box that reads the project, and on into its own', async ({
  machine,
  origin,
  box,
  home,
  project,
}) => {
  const { withKey, posts } = await setUp(machine, origin);
  const other = home.folder('other').path;
  await box.sh('echo plain > stash');
  const reading = [`cat ${project.join('stash')}`, ['--allow-read', project.path]] as [string, string[]];
  expect(await posts(other, ...reading)).toBe('plain\nthanks');
  await box.sh(`cat ~/${KEY} > stash`, withKey);
  expect(await posts(other)).toBe('thanks');
  expect(await posts(other, ...reading)).toBe('secret');
  expect(await posts(other)).toBe('');
});

test('the mark follows a file that a marked box was allowed to write, also when that is moved', async ({
  machine,
  origin,
  box,
  broker,
  home,
}) => {
  const { withKey, posts } = await setUp(machine, origin);
  const out = home.folder('out').path;
  const run = box.start(`key=$(cat ~/${KEY}); echo $key > ~/out/copy`, withKey);
  await broker.answer(await broker.nextPrompt(), 'allow');
  await run.done;
  expect(await posts(home.folder('other').path, 'cat ~/out/copy', ['--allow-read', out])).toBe('secret\n');
  renameSync(out, home.join('sent'));
  expect(await posts(home.folder('third').path, 'cat ~/sent/copy', ['--allow-read', home.join('sent')])).toBe(
    'secret\n',
  );
});

test('the mark passes through a shared sign-in once a marked box has written it', async ({
  machine,
  origin,
  box,
  broker,
  home,
}) => {
  const { withKey, posts } = await setUp(machine, origin);
  const { state } = await (await apiOf(machine)).call('broker.info', {});
  await home.write(`${state.slice(home.path.length + 1)}/sign-in/claude`, '{}');
  const [other, claude] = [home.folder('other').path, ['--profile', 'claude']];
  const run = box.start(`key=$(cat ~/${KEY}); echo read; read go; echo $key > ~/.claude/.credentials.json`, [
    ...withKey,
    ...claude,
  ]);
  await run.waitFor('read');
  expect(await posts(other, 'true', claude)).toBe('thanks');
  run.write('\n');
  await run.done;
  expect(await posts(other, 'cat ~/.claude/.credentials.json', claude)).toBe('secret\n');
  expect(await broker.prompts()).toEqual([]);
});

test('clearing the mark lists, and takes back, the wrong Allow and the denial that it led to', async ({
  machine,
  origin,
  box,
  broker,
  home,
  project,
}) => {
  const { site } = await setUp(machine, origin);
  const api = await apiOf(machine);
  const get = `curl -sf ${site.url} || echo refused`;
  const run = box.start(`cat ~/${KEY}; ${get}; read go; ${get}; cat ~/${KEY}`, [
    '--name',
    'one',
    '--allow-net',
    site.host,
  ]);
  await broker.answer(await broker.nextPrompt(), 'allow', ['--sensitive']);
  await broker.answer(await broker.nextPrompt(), 'deny');
  await run.waitFor('refused');
  expect(await api.call('rules.clearing', { box: 'one' })).toMatchObject({
    boxes: ['one'],
    paths: [project.path],
    rules: [
      { effect: 'allow', target: home.join(KEY) },
      { effect: 'deny', target: site.target },
    ],
  });
  await api.call('boxes.clearMark', { box: 'one' });
  run.write('\n');
  await run.waitFor('thanks');
  expect(await broker.nextPrompt()).toMatchObject({ target: home.join(KEY), sensitive: true });
});

test('publishing a port is logged, can be denied, and asks once the box is marked', async ({
  machine,
  origin,
  box,
  broker,
  vitrine,
}) => {
  const { withKey } = await setUp(machine, origin);
  const reachable = () =>
    fetch('http://127.0.0.1:8124').then(
      () => true,
      () => false,
    );
  const first = box.start(SERVER, ['--publish', '8124', '--name', 'first']);
  await first.waitFor('listening');
  await until(reachable);
  expect(await broker.log('first')).toContainEqual(
    expect.objectContaining({ kind: 'publish', target: '8124', decision: 'allow' }),
  );
  await vitrine.ok(['rules', 'add', 'deny', 'publish', '8124', '--box', 'first']);
  expect(await reachable()).toBe(false);
  await vitrine.ok(['stop', 'first']);

  await box.sh(`cat ~/${KEY}`, withKey);
  await box.start(SERVER, ['--publish', '8124']).waitFor('listening');
  const prompt = await broker.nextPrompt();
  expect(prompt).toMatchObject({ kind: 'publish', target: '8124' });
  expect(await reachable()).toBe(false);
  await broker.answer(prompt, 'allow');
  await until(reachable);
});

test("a sign-in's port is named on its card, or has its own where a rule opens the page", async ({
  machine,
  box,
  home,
  vitrine,
}) => {
  await home.write('browser', '#!/bin/sh\n', 0o755);
  const broker = await machine.serve({ env: { BROWSER: home.join('browser') } });
  const signIn = (host: string) =>
    box.start(`${SERVER} | (read _; xdg-open 'https://${host}/in?redirect_uri=http://localhost:8124/cb'; echo opened)`);
  const first = signIn('a.example.com');
  expect(await broker.nextPrompt()).toMatchObject({ kind: 'open-url', detail: expect.stringContaining('port 8124') });
  await first.kill();

  await vitrine.ok(['rules', 'add', 'allow', 'open-url', 'https://b.example.com/in']);
  const second = signIn('b.example.com');
  const prompt = await broker.nextPrompt();
  expect(prompt).toMatchObject({ kind: 'publish', target: '8124' });
  await expect(fetch('http://127.0.0.1:8124')).rejects.toThrow();
  await broker.answer(prompt, 'allow');
  await second.waitFor('opened');
  expect(await (await fetch('http://127.0.0.1:8124')).text()).toBe('up');
});

test('allowing one card for a page does not publish the port that another card names', async ({
  machine,
  box,
  home,
}) => {
  await home.write('browser', '#!/bin/sh\n', 0o755);
  const broker = await machine.serve({ env: { BROWSER: home.join('browser') } });
  const open = (query: string) => `xdg-open 'https://a.example.com/in?${query}'`;
  const run = box.start(
    `exec 3<&0; ${SERVER} | (read _; ${open('plain')} & read go <&3; ${open('redirect_uri=http://localhost:8124/cb')})`,
  );
  const plain = await broker.nextPrompt();
  run.write('\n');
  await broker.nextPrompt();
  await broker.answer(plain, 'allow');
  expect(await broker.nextPrompt()).toMatchObject({ kind: 'publish', target: '8124' });
  await expect(fetch('http://127.0.0.1:8124')).rejects.toThrow();
});
