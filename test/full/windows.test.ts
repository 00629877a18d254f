// The broker, planning and policy as Windows runs them. test/support/windows says what Wine does and does not show.
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { checker } from '../support/checkers.ts';
import { parsedOnLinux } from '../support/mxc.ts';
import { jsonLines } from '../support/process.ts';
import { until } from '../support/wait.ts';
import { Windows } from '../support/windows/index.ts';

const windows = new Windows();
beforeAll(() => windows.boot(checker('windows-node')));
afterAll(() => windows.close());

const UNTESTED = { UNTESTED: '1' };
const NPM = 'AppData/Roaming/npm';
type Person = ReturnType<Windows['person']>;

async function ok({ vitrine }: Person, args: string[], env?: Record<string, string>) {
  const { code, stdout, stderr } = await vitrine(args, env);
  expect(code, stderr).toBe(0);
  return stdout;
}

/** Installs a script as npm does on Windows: a `.cmd` file that starts it, beside a shell script that cannot run. */
async function installed({ home }: Person, name: string, script: string) {
  await home.write(`${NPM}/node_modules/${name}/cli.js`, script);
  await home.write(`${NPM}/${name}`, '#!/bin/sh\n');
  await home.write(
    `${NPM}/${name}.cmd`,
    `@ECHO off\r\nSET dp0=%~dp0\r\nSET "_prog=node"\r\n"%_prog%"  "%dp0%\\node_modules\\${name}\\cli.js" %*\r\n`,
  );
}

const AGENT = `const { readFileSync: read } = require('fs'), { env } = process;
console.log(JSON.stringify({ args: process.argv.slice(2), cwd: process.cwd(), env,
  trusted: Object.keys(JSON.parse(read(require('os').homedir() + '/.claude.json')).projects),
  git: read(env.HOME + '/.config/git/config', 'utf8'), roots: env.SSL_CERT_FILE && read(env.SSL_CERT_FILE).length }))`;

test('a broker is found through its pipe; once it is killed, commands run without it and clear up', async () => {
  const ada = windows.person();
  const broker = ada.start(['serve'], UNTESTED);
  await until(
    () => broker.output().includes('ready'),
    () => 'the broker',
  );
  expect((await ada.vitrine(['serve'])).stderr).toMatch(/`vitrine serve` \(process \d+\) is already running/);
  await ok(ada, ['run', '--detach', '--name', 'idle', '--', 'node', '-e', 'process.stdin.resume()']);
  expect(jsonLines(await ok(ada, ['ls', '--json']))).toMatchObject([{ state: 'running', project: ada.paths.project }]);
  await broker.kill();
  expect(jsonLines(await ok(ada, ['ls', '--json']))).toMatchObject([{ name: 'idle', state: 'ended' }]);
});

test('a back end that confines nothing fails its self-test, and the command does not run', async () => {
  const run = await windows.person().vitrine(['run', '--', 'node', '-p', '6 * 7']);
  expect(run).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('failed its self-test') });
});

test('rules match every spelling of a path, and the key to the pipe is never granted', async () => {
  const ada = windows.person();
  const { home } = ada.paths;
  await ada.home.write('Notes/a.txt', '');
  const explain = async (path: string) => jsonLines(await ok(ada, ['rules', 'explain', 'read', path, '--json']))[0];
  await ok(ada, ['rules', 'add', 'allow', 'read', '~']);
  await ok(ada, ['rules', 'add', 'deny', 'read', '..\\NOTES']);
  expect(await explain(`${home}\\other.txt`)).toMatchObject({ decision: 'allow' });
  expect(await explain(`${home.toLowerCase().replaceAll('\\', '/')}/notes/new.txt`)).toMatchObject({
    decision: 'deny',
  });
  expect(await explain(`${home}\\appdata\\local\\VITRINE\\run\\a\\control.pipe`)).toMatchObject({ decision: 'deny' });
  expect(await explain(`${home}\\.SSH\\id_rsa`)).not.toMatchObject({ decision: 'allow' });

  await ok(ada, ['run', '--', 'node', '-e', '0'], UNTESTED);
  const [{ filesystem }] = jsonLines(await ada.home.read('requests'));
  expect(filesystem.readonlyPaths).toContain(home);
  expect(filesystem.deniedPaths).toEqual(
    expect.arrayContaining([`${home}\\Notes`, `${home}\\AppData\\Local\\Vitrine`]),
  );
});

test.for(['claude', '--workspace draft Claude.cmd'])('`run %s` starts the agent as npm installs it', async (typed) => {
  const words = typed.split(' ');
  const ada = windows.person();
  await installed(ada, 'claude', AGENT);
  await ada.project.gitInit({ 'a.txt': 'a' });
  await ada.home.write('.gitconfig', '[user]\r\n\tname = Ada\r\n');
  await windows.drive.write('Program Files/Git/etc/gitconfig', '[core]\r\n\tautocrlf = true\r\n');
  const task = 'Fix "it" & 100%PATH%\nthen stop\\';
  const seen = JSON.parse(
    await ok(ada, ['run', '--task', task, ...words], { ...UNTESTED, ANTHROPIC_API_KEY: 'made-up' }),
  );
  expect([seen.args[0], ...seen.args.slice(-2)]).toEqual(['--dangerously-skip-permissions', '--', task]);
  expect(JSON.parse(seen.args[seen.args.indexOf('--settings') + 1]).sandbox).toEqual({ enabled: false });
  expect(seen.trusted).toContain(seen.cwd.replaceAll('\\', '/'));
  expect(seen.cwd === ada.paths.project).toBe(words.length === 1);
  expect(seen.env.USERPROFILE).toMatch(/\\Vitrine\\(homes|workspaces)\\/);
  expect(JSON.stringify(seen.env)).not.toContain('made-up');
  expect(seen.git).toMatch(/autocrlf = "true".*name = "Ada"/s);
  expect(seen.env.CLAUDE_CODE_USE_POWERSHELL_TOOL).toBe('1');
  expect(seen.roots).toBeGreaterThan(0);

  const [request] = jsonLines(await ada.home.read('requests'));
  await parsedOnLinux(request);
  expect(request.filesystem.readonlyPaths).toContain(`${ada.paths.home}\\AppData\\Roaming\\npm`);
  expect(request.filesystem.readonlyPaths.join()).not.toMatch(/system32|nodejs/i);
});

test("a session's copy of the project is trusted by the agent too", async () => {
  const ada = windows.person();
  await installed(ada, 'claude', AGENT);
  const seen = JSON.parse(await ok(ada, ['run', '--backend', 'mxc-session', '--open-network', 'claude'], UNTESTED));
  expect(seen.cwd).toContain('\\session\\');
  expect(seen.trusted).toContain(seen.cwd.replaceAll('\\', '/'));
});

test('the gateway reads each request, through the pipes to its inspector', async ({ onTestFinished }) => {
  const site = createServer((_, reply) => reply.end('hello')).listen(0, '127.0.0.1');
  onTestFinished(() => void site.close());
  await once(site, 'listening');
  const target = `127.0.0.1:${(site.address() as AddressInfo).port}`;
  const ada = windows.person();
  await ok(ada, ['rules', 'add', 'allow', 'connect', target, '--read-only']);
  const script = `const { hostname: host, port, username, password } = new URL(process.env.HTTP_PROXY);
    const head = [process.argv[1] + ' http://${target}/ HTTP/1.1', 'Host: ${target}', 'Connection: close',
      'Proxy-Authorization: Basic ' + btoa(username + ':' + password), '', ''];
    require('net').connect({ host, port }).on('data', (bytes) => process.stdout.write(bytes)).write(head.join('\\r\\n'))`;
  const ask = (method: string) => ok(ada, ['run', '--', 'node', '-e', script, method], UNTESTED);
  expect(await ask('GET')).toMatch(/^HTTP\/1.1 200.*hello/s);
  expect(await ask('POST')).toMatch(/^HTTP\/1.1 403/);
});

test('a draft with awkward names is compared, applied, undone and removed', async () => {
  const ada = windows.person();
  const files = { 'a~1': 'old', 'aux.c': 'old', 'gone/x': 'old', 'kept.txt': 'old' };
  for (const [name, text] of Object.entries(files)) await ada.project.write(name, text);
  const script = `const fs = require('fs'); for (const name of ['a~1', 'aux.c', 'b~2.txt']) fs.writeFileSync(name, 'new');
    fs.writeFileSync('sealed', 'new', { mode: 0o444 }); fs.rmSync('gone', { recursive: true })`;
  await ok(ada, ['run', '--workspace', 'draft', '--name', 'try', '--', 'node', '-e', script], UNTESTED);
  const changed = jsonLines(await ok(ada, ['diff', 'try', '--json'])).map(({ path }) => path);
  expect(changed.sort()).toEqual(['a~1', 'aux.c', 'b~2.txt', 'gone/x', 'sealed'].sort());
  await ok(ada, ['apply', 'try', '.\\aux.c']);
  expect([await ada.project.read('aux.c'), await ada.project.read('a~1')]).toEqual(['new', 'old']);
  await ok(ada, ['apply', 'try']);
  expect(await ada.project.list()).toEqual(['aux.c', 'a~1', 'b~2.txt', 'kept.txt', 'sealed']);
  expect(fs.statSync(ada.project.join('sealed')).mode & 0o222).toBe(0);
  await ok(ada, ['undo', 'try']);
  expect(await ada.project.list()).toEqual(['aux.c', 'a~1', 'gone', 'kept.txt']);
  await ok(ada, ['rm', 'try', '--force']);
  expect(await ada.home.list('AppData/Local/Vitrine/workspaces')).toEqual(['.applying', '.projects']);
});

test('a live run is checkpointed and undone', async () => {
  const ada = windows.person();
  await installed(ada, 'claude', `require('fs').writeFileSync('src/a.txt', 'new')`);
  await ada.project.write('src/a.txt', 'old');
  await ok(ada, ['run', '--name', 'live', 'claude'], UNTESTED);
  expect(await ada.project.read('src/a.txt')).toBe('new');
  await ok(ada, ['undo', 'live', 'src\\a.txt']);
  expect(await ada.project.read('src/a.txt')).toBe('old');
});

test('wsl passes its self-test, and applies the commits of its draft with no other back end', async () => {
  const ada = windows.person();
  await ada.project.gitInit({ 'a.txt': 'a\n' });
  await ada.home.write('.gitconfig', '[user]\n\tname = Ada\n\temail = ada@example.com\n');
  await installed(ada, 'claude', '');
  await ok(ada, ['setup', 'wsl']);
  const script = 'echo b > b.txt && git add . && git commit -qm Work && pwd && cat ~/.claude.json';
  const flags = ['--backend', 'wsl', '--workspace', 'draft', '--profile', 'claude', '--name', 'try'];
  const output = await ok(ada, ['run', ...flags, '--', 'sh', '-c', script]);
  const inBox = `/mnt/c/${ada.paths.project.slice(3).replaceAll('\\', '/')}`;
  expect(output.split('\n')[0]).toBe(inBox);
  expect(JSON.parse(output.slice(inBox.length)).projects).toHaveProperty([inBox]);
  await ok(ada, ['apply', 'try']);
  expect(ada.project.git('log', '--format=%s by %an', '-1')).toBe('Work by Ada\n');
  expect(ada.project.git('status', '--porcelain')).toBe('');
  expect(ada.home.exists('requests')).toBe(false);
});

test("Vitrine's own git passes over a back end that fails its self-test, for one that passes", async () => {
  const ada = windows.person();
  await ada.project.gitInit({ 'a.txt': 'a' });
  const script = "require('fs').writeFileSync('a.txt', 'b')";
  await ok(ada, ['run', '--workspace', 'draft', '--name', 'try', '--', 'node', '-e', script], UNTESTED);
  const apply = ['apply', 'try', '--branch', 'kept'];
  expect((await ada.vitrine(apply)).stderr).toMatch(/mxc-process: .*failed its self-test.* wsl: .*vitrine setup wsl/s);
  await ok(ada, ['setup', 'wsl']);
  await ok(ada, apply);
  expect(ada.project.git('show', 'kept:a.txt')).toBe('b');
});

test('a Node that is too old for a back end is named before any self-test', async () => {
  const { vitrine } = windows.person();
  const old = { AS_NODE: '24.14.0', AS_LIBUV: '1.51.0' };
  for (const [backend, words] of Object.entries({ 'mxc-process': 'Node 24.21', wsl: 'libuv 1.52' })) {
    const run = await vitrine(['run', '--backend', backend, '--', 'node', '-p', '6 * 7'], old);
    expect(run).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining(words) });
  }
});

test("no path that a box can write makes the broker look at another machine's share", async () => {
  const ada = windows.person();
  const { home, project } = ada.paths;
  const share = windows.share('ada', home);
  const looks = async (...args: string[]) => {
    await ada.home.write('looks', '');
    await ok(ada, ['rules', 'explain', 'read', ...args], { NOTE_LOOKS: `${home}\\looks` });
    return ada.home.read('looks');
  };
  expect(await looks(`${share}\\typed`)).toContain('typed');

  await ada.project.write('.git', `gitdir: ${share}\\main\\.git\\worktrees\\app`);
  await ada.project.write(
    '.vitrine.json',
    JSON.stringify({ deny: { read: [`${share}\\a`] }, allow: { read: [`${share}\\b`] } }),
  );
  expect(await looks(project)).not.toContain(share);

  await ada.project.write('.git', `gitdir: ${home}\\main\\.git\\worktrees\\app`);
  await ada.home.write('main/.git/worktrees/app/gitdir', `${share}\\My App\\.git`);
  await ada.home.write('main/.git/worktrees/app/config', `worktree = ${share}\\My App`);
  const seen = await looks(project);
  expect(seen).toContain('worktrees\\app');
  expect(seen).not.toContain(share);
});

test("an administrator's policy whose owner cannot be learnt stops every launch", async ({ onTestFinished }) => {
  const file = await windows.drive.write('ProgramData/Vitrine/policy.json', '{}', 0o444);
  onTestFinished(() => fs.rmSync(file));
  const run = await windows.person().vitrine(['run', '--', 'node', '-p', '6 * 7'], UNTESTED);
  expect(run).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('Cannot tell who owns') });
});

test("the machine's registry sets the administrator's policy, and the person's own does not", async () => {
  const key = 'SOFTWARE\\Policies\\Vitrine';
  const lines = ['{ "deny": {', '"connect": ["paste.example"], "read": ["~/Café 日本"] } }'].join('\\0');
  const set = (hive: string) =>
    windows.reg('add', `${hive}\\${key}`, '/v', 'Policy', '/t', 'REG_MULTI_SZ', '/d', lines);
  const explain = async (person: Person, ...request: string[]) =>
    jsonLines(await ok(person, ['rules', 'explain', ...request, '--json']))[0];
  set('HKCU');
  expect(await explain(windows.person(), 'connect', 'paste.example:443')).toMatchObject({ decision: 'ask' });
  set('HKLM');
  onTestFinished(() => windows.reg('delete', `HKLM\\${key}`));
  const ada = windows.person();
  const refusal = { decision: 'deny', reason: expect.stringContaining(`HKLM\\${key}`) };
  expect(await explain(ada, 'connect', 'paste.example:443')).toMatchObject(refusal);
  expect(await explain(ada, 'read', `${ada.paths.home}\\Café 日本\\a`)).toMatchObject(refusal);
});
