import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { apiOf } from '../support/api.ts';
import { cli } from '../support/checkout.ts';
import { expect, test, until } from '../support/sandbox.ts';

const sh = (script: string) => ['sh', '-c', script];
const paths = (changes: { path: string }[]) => changes.map(({ path }) => path).sort();

test('a command streams, times out or is cancelled, and its box stays up', async ({ machine, project }) => {
  await project.write('sub/a.txt', 'a');
  await machine.ok(['project', 'setup', 'sleep 0.3; echo done > /tmp/set-up']);
  const vitrine = await machine.sdk();
  {
    await using box = await vitrine.create({ project: project.path });
    const seen = await box.exec(sh('cat /tmp/set-up a.txt -; echo $A >&2'), {
      cwd: 'sub',
      env: { A: 'b' },
      input: 'é',
    });
    expect(seen).toEqual({
      boxId: box.id,
      exitCode: 0,
      reason: 'exited',
      stdout: 'done\naé',
      stderr: 'b\n',
      truncated: false,
    });
    expect(await box.exec(['sleep', '600'], { timeout: 0.1 })).toMatchObject({ exitCode: 124, reason: 'timeout' });
    const cancel = new AbortController();
    const waiting = box.exec(sh('echo begun; sleep 600'), { signal: cancel.signal, onStdout: () => cancel.abort() });
    await expect(waiting).rejects.toMatchObject({ code: 'cancelled' });
    await expect(box.exec('ls')).rejects.toMatchObject({ code: 'usage' });
    await expect(box.exec(['ls'], { timeOut: 1 })).rejects.toMatchObject({
      message: expect.stringContaining('timeOut'),
    });

    await box.writeFile('live.txt', 'at once');
    expect([await project.read('live.txt'), paths(await box.diff())]).toEqual(['at once', ['live.txt']]);
    await using twin = await box.fork();
    await twin.writeFile('live.txt', 'drafted');
    expect(await project.read('live.txt')).toBe('at once');
  }
  expect(await vitrine.ls()).toEqual([]);

  await machine.ok(['project', 'setup', 'echo no such package >&2; false']);
  await expect(vitrine.create({ project: project.path })).rejects.toMatchObject({
    message: expect.stringContaining('no such package'),
  });
  expect(await vitrine.ls()).toEqual([]);
});

test("files are read and written under the box's rules", async ({ machine, project, home }) => {
  await home.write('diary.txt', 'private');
  await project.write('.env', 'secret');
  const vitrine = await machine.sdk();
  await using box = await vitrine.create({ project: project.path, workspace: 'draft', denyRead: project.join('.env') });
  for (const name of ['-', '-rf', 'a b/$(id) \'"é']) {
    await box.writeFile(name, name);
    expect((await box.readFile(name)).toString()).toBe(name);
  }
  await box.exec(sh('ln -s ~/diary.txt link; truncate -s 300M large'));
  const failureOf = (call: Promise<unknown>) => call.then(String, ({ code }) => code);
  const reads = ['link', '../diary.txt', '.env', 'missing', 'large', 'a b', ''];
  expect(await Promise.all(reads.map((path) => failureOf(box.readFile(path))))).toEqual([
    'refused',
    'refused',
    'refused',
    'not-found',
    'limit',
    'failed',
    'usage',
  ]);
  expect(await failureOf(box.writeFile('link', 'changed'))).toBe('refused');
  expect(await home.read('diary.txt')).toBe('private');
  await box.exec(['rm', 'large']);
  await using twin = await box.fork();
  expect(await failureOf(twin.readFile('.env'))).toBe('refused');
});

test.for(['draft', 'copy'])(
  "a fork has its source's commits, home and base: %s",
  async (workspace, { machine, project }) => {
    await project.gitInit({ 'a.txt': 'a\n', 'mine.txt': 'old\n' });
    const vitrine = await machine.sdk();
    const box = await vitrine.create({ project: project.path, workspace });
    const commit = 'git -c user.name=A -c user.email=a@example.com commit -qam';
    await box.exec(sh(`echo b >> a.txt; ${commit} first; mkdir -p ~/.cache; echo cached > ~/.cache/x`));
    await project.write('mine.txt', 'edited meanwhile\n');
    const [twin, other] = await Promise.all([box.fork({ name: 'twin' }), box.fork()]);
    await Promise.all([box.destroy(), other.destroy()]);
    const seen = await twin.exec(sh('cat ~/.cache/x mine.txt; git status -s; git log -1 --format=%s'));
    expect(seen.stdout, seen.stderr).toBe('cached\nold\nfirst\n');
    expect(paths(await twin.diff())).toEqual(['a.txt']);

    // A client that goes leaves its draft for the person.
    await vitrine.close();
    await until(async () => (await machine.json(['ls']))[0].state === 'ended', 'the box to end');
    await machine.ok(['apply', 'twin']);
    expect([await project.read('a.txt'), await project.read('mine.txt')]).toEqual(['a\nb\n', 'edited meanwhile\n']);
    expect(project.git('log', '-1', '--format=%s').trim()).toBe('first');
    await machine.ok(['rm', 'twin']);
    expect(readdirSync(join(machine.stateDir, 'workspaces')).filter((name) => !name.startsWith('.'))).toEqual([]);
  },
);

test("undoing a fork's apply leaves what its source applied before it", async ({ machine, project }) => {
  await project.gitInit({ 'a.txt': 'a\n' });
  const vitrine = await machine.sdk();
  const box = await vitrine.create({ project: project.path, workspace: 'draft' });
  const commit = 'git add .; git -c user.name=A -c user.email=a@example.com commit -qm';
  await box.exec(sh(`echo 1 >> a.txt; echo kept > new.txt; ${commit} first`));
  await box.apply();
  const twin = await box.fork();
  expect(await twin.diff()).toEqual([]);
  await twin.exec(sh(`echo 2 >> a.txt; ${commit} second`));
  await twin.apply();
  const seen = async () => [
    await project.read('a.txt'),
    project.exists('new.txt'),
    project.git('log', '-1', '--format=%s'),
  ];
  expect(await seen()).toEqual(['a\n1\n2\n', true, 'second\n']);
  await vitrine.undo(twin.id);
  expect(await seen()).toEqual(['a\n1\n', true, 'first\n']);
  await expect(vitrine.undo(twin.id)).rejects.toThrow('nothing to undo');
});

test('a fork of a marked box is marked', async ({ machine, project, home, origin }) => {
  await home.write('.aws/credentials', 'secret');
  const site = await origin.http('collect.example.com', 'thanks');
  const vitrine = await machine.sdk();
  const options = { project: project.path, workspace: 'draft', freshHome: true, allowNet: site.host };
  await using box = await vitrine.create({ ...options, allowRead: home.join('.aws/credentials') });
  await using before = await box.fork();
  await box.exec(sh('cat ~/.aws/credentials > stash'));
  await using after = await box.fork();
  const post = async (each: typeof box) => (await each.exec(['curl', '-sf', '-d', 'x', site.url])).stdout;
  expect([await post(before), await post(after)]).toEqual(['thanks', '']);
});

test('an MCP client works in boxes of its own, within the bounds that the person set', async ({
  machine,
  project,
  origin,
}) => {
  await project.gitInit({ 'a.txt': 'a' });
  const [allowed, other] = [
    await origin.http('docs.example.com', 'docs'),
    await origin.http('other.example.com', 'no'),
  ];
  const theirs = (await machine.ok(['run', '--detach', 'cat'])).stdout.trim();
  const client = new Client({ name: 'test', version: '1' });
  const args = [cli, 'mcp', '--allow-net', allowed.host];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: project.path, env: machine.env }),
  );
  machine.defer(() => client.close());
  const call = async (name: string, input: object): Promise<any> => {
    const { isError, structuredContent, content } = await client.callTool({ name, arguments: { ...input } });
    return isError ? JSON.stringify(content) : structuredContent;
  };
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toEqual(['create', 'exec', 'read_file', 'write_file', 'fork', 'diff', 'apply', 'destroy']);

  expect(await call('create', { allowNet: other.host })).toContain('allowNet');
  expect(await call('exec', { box: theirs, command: ['true'] })).toContain('no such box');
  const { box } = await call('create', {});
  const fetched = await call('exec', { box, command: sh(`curl -sf ${allowed.url}; curl -sf ${other.url}`) });
  expect(fetched).toMatchObject({ stdout: 'docs', exitCode: 22 });
  await call('write_file', { box, path: 'b.bin', content: '/wA=', encoding: 'base64' });
  await call('write_file', { box, path: '.vscode/tasks.json', content: '{}' });
  expect(await call('read_file', { box, path: 'b.bin' })).toContain('not UTF-8');
  const twin = await call('fork', { box });
  expect(await call('read_file', { ...twin, path: 'b.bin', encoding: 'base64' })).toEqual({ content: '/wA=' });
  expect(paths((await call('diff', twin)).changes)).toEqual(['.vscode/tasks.json', 'b.bin']);
  expect(await call('apply', twin)).toMatchObject({ files: 1, held: ['.vscode/tasks.json'] });
  expect([project.exists('b.bin'), project.exists('.vscode/tasks.json')]).toEqual([true, false]);
  await call('destroy', twin);
  expect(await call('write_file', { box, path: '~/notes', content: '' })).toContain('cannot begin with ~');

  await client.close();
  const states = async () => (await machine.json(['ls'])).map(({ id, state }) => [id, state]);
  await expect.poll(states).toEqual([
    [theirs, 'running'],
    [box, 'ended'],
  ]);
});

test.for(['live', 'draft'])(
  'a service that fails is restarted, and keeps its port: %s',
  async (workspace, { machine, project }) => {
    await project.write(
      'server.js',
      `const fs = require('fs'); fs.appendFileSync('runs', 'x'); console.log('run ' + fs.statSync('runs').size);
    require('http').createServer(({ url }, r) => url === '/' ? r.end(fs.readFileSync('runs')) : process.exit(Number(url.slice(1)))).listen(8125)`,
    );
    const flags = ['--restart', 'on-failure', '--name', 'service', '--workspace', workspace, '--publish', '18125:8125'];
    expect(await machine.vitrine(['run', ...flags, 'true'])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('--detach'),
    });
    await machine.ok(['run', '--detach', ...flags, 'node', 'server.js']);
    const get = (path = '') => fetch(`http://127.0.0.1:18125/${path}`).then((answer) => answer.text(), String);
    const isHeld = () =>
      new Promise((resolve) => {
        const socket = connect(18125, '127.0.0.1', () => (socket.destroy(), resolve(true))).on('error', () =>
          resolve(false),
        );
      });
    await expect.poll(() => get()).toBe('x');
    await get('1');
    await until(async () => (expect(await isHeld()).toBe(true), (await get()) === 'xx'), 'the second run');
    await get('0');
    await expect.poll(async () => (await machine.json(['ls']))[0]).toMatchObject({ state: 'ended', exitCode: 0 });
    expect(await isHeld()).toBe(false);
    expect((await machine.ok(['screen', 'service'])).stdout).toMatch(/run 1\nrun 2/);
  },
);

test('a service that keeps failing can be stopped between its runs', async ({ machine, project }) => {
  await machine.ok(['run', '--detach', '--restart', 'on-failure', '--name', 'service', ...sh('echo >> runs; exit 1')]);
  await until(async () => project.exists('runs') && (await project.read('runs')).length >= 3, 'three runs');
  await machine.ok(['stop', 'service']);
  expect((await machine.json(['ls']))[0]).toMatchObject({ state: 'ended' });
});

test('a service that is resumed without --detach says that it is not restarted', async ({ machine }) => {
  await machine.ok(['run', '--detach', '--restart', 'on-failure', '--name', 'service', 'true']);
  const api = await apiOf(machine);
  const service = () => api.call('boxes.get', { box: 'service' });
  const ended = () => until(async () => (await service()).state === 'ended', 'its end');
  await ended();
  await machine.ok(['resume', 'service', '--detach']);
  await ended();
  expect((await service()).notices.join()).not.toContain('not restarted');
  expect((await machine.ok(['resume', 'service'])).stderr).toContain('It is not restarted if it fails this time');
});

test('a service that is frozen between its runs waits to be thawed or stopped', async ({ machine, project }) => {
  const api = await apiOf(machine);
  await machine.ok(['run', '--detach', '--restart', 'on-failure', '--name', 'service', ...sh('echo >> runs; exit 1')]);
  const service = () => api.call('boxes.get', { box: 'service' });
  const runs = async () => (await project.read('runs')).length;
  const freezeInPause = async (seconds: number) => {
    await until(async () => (await service()).detail?.includes(`after ${seconds} s`), 'the pause');
    await api.call('boxes.panic', { action: 'freeze' });
  };
  await freezeInPause(1);
  await delay(1500);
  expect([await runs(), (await service()).state]).toEqual([3, 'frozen']);
  await api.call('boxes.panic', { action: 'thaw' });
  await freezeInPause(2);
  expect(await api.call('boxes.stop', { box: 'service' })).toMatchObject({ state: 'ended', reason: 'stopped' });
  expect(await runs()).toBe(4);
});

test('an MCP server makes boxes again after its broker has gone', async ({ machine, project }) => {
  const client = new Client({ name: 'test', version: '1' });
  const options = { command: process.execPath, args: [cli, 'mcp'], cwd: project.path, env: machine.env };
  await client.connect(new StdioClientTransport(options));
  machine.defer(() => client.close());
  await machine.stopBroker();
  const made = await client.callTool({ name: 'create', arguments: {} });
  expect(made).toMatchObject({ structuredContent: { box: expect.any(String) } });
});
