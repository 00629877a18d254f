import { execFile } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join, posix, win32 } from 'node:path';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { closedHost } from '../../electron/backends/closed-host.ts';
import { accessAt, inPlace } from '../../electron/backends/in-place/plan.ts';
import { openProxyPort } from '../../electron/backends/in-place/proxy-port.ts';
import { settle } from '../../electron/backends/in-place/settle.ts';
import { bind, planAt } from '../support/in-place.ts';

const NOTHING = { mounts: [], masks: [] };

test.for([
  [posix, '/Users/ada'],
  [win32, 'C:\\Users\\ada'],
] as const)('a draft runs at its copy, and its home at the private one %#', ([paths, home]) => {
  const at = (...names: string[]) => paths.join(home, ...names);
  const plan = planAt(paths, home, {
    command: ['agent', at('project', 'a'), at('project-two')],
    cwd: at('project', 'src'),
    project: bind(at('state', 'draft'), 'write', at('project')),
    mounts: [bind(at('.nvm'), 'read'), bind(at('state', 'trust'), 'read', '/run/vitrine/trust')],
    masks: [{ path: at('project', '.env'), isFolder: false, access: 'none' }],
    env: {
      HOME: home,
      PATH: [at('.nvm', 'bin'), at('project', 'bin'), at('other')].join(paths.delimiter),
      GOPATH: at('.cache', 'go'),
      CA: '/run/vitrine/trust/ca.pem',
      NOTES: at('notes'),
      LANG: 'C',
    },
  });
  const granted = { mounts: [bind(home, 'write')], masks: [] };
  const placed = inPlace(plan, granted, { paths, hidden: [at('state')], isFile: (path) => path === at('notes') });
  const plain = inPlace(plan, NOTHING, { paths, hidden: [at('state')], isFile: (path) => path === at('notes') });
  expect(plain.env).toEqual({
    HOME: at('state', 'private'),
    PATH: [at('.nvm', 'bin'), at('state', 'draft', 'bin'), at('state', 'private', 'other'), at('other')].join(
      paths.delimiter,
    ),
    GOPATH: at('state', 'private', '.cache', 'go'),
    CA: at('state', 'trust', 'ca.pem'),
    NOTES: at('notes'),
    LANG: 'C',
  });
  expect(placed.cwd).toBe(at('state', 'draft', 'src'));
  expect(placed.command).toEqual(['agent', at('state', 'draft', 'a'), at('project-two')]);
  const access = (...names: string[]) => accessAt(paths, placed, at(...names));
  expect([access('state', 'draft', 'a'), access('notes'), access('.nvm', 'x')]).toEqual(['write', 'write', 'read']);
  expect([access('state', 'draft', '.env'), access('project', 'a'), access('state', 'db')]).toEqual([
    'none',
    'none',
    'none',
  ]);
});

test("the private home gets links to the person's instructions, through no link that a box left", () => {
  const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'in-place-')));
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  const at = (name: string) => join(home, name);
  for (const name of ['state/private/.b', 'state/git', 'project', 'elsewhere'])
    fs.mkdirSync(at(name), { recursive: true });
  fs.writeFileSync(at('rules.md'), 'rules');
  fs.writeFileSync(at('state/git/config'), 'excludesfile = "/run/vitrine/git/ignore"');
  fs.writeFileSync(at('state/private/.b/own'), 'kept');
  fs.symlinkSync(at('elsewhere'), at('state/private/.c'));
  fs.symlinkSync(at('elsewhere/x'), at('state/private/.b/stale'));
  const shown = ['.a/deep/new', '.b/own', '.b/stale', '.c/led'].map((name) =>
    bind(at('rules.md'), 'read', at(name), false),
  );
  const plan = planAt(posix, home, { mounts: [...shown, bind(at('state/git'), 'read', '/run/vitrine/git')] });
  plan.env.CONFIG = '/run/vitrine/git/config';
  const notices: string[] = [];
  const { env } = settle(plan, NOTHING, [], at('own'), { ...closedHost, notice: (text) => notices.push(text) });
  const read = (name: string) => fs.readFileSync(join(env.HOME!, name), 'utf8');
  expect(['.a/deep/new', '.b/own', '.b/stale'].map(read)).toEqual(['rules', 'kept', 'rules']);
  expect(fs.readdirSync(at('elsewhere'))).toEqual([]);
  expect(notices).toEqual([expect.stringContaining('~/.c/led')]);
  expect(fs.readFileSync(env.CONFIG!, 'utf8')).toBe(`excludesfile = "${at('own/git/ignore')}"`);
});

/** A proxy port whose gateway sends back all that it was given, once the client has finished. */
async function echoingPort() {
  const streams: Duplex[] = [];
  const proxy = await openProxyPort((stream) => {
    streams.push(stream);
    stream.pipe(stream);
  });
  onTestFinished(() => proxy.close());
  const { password } = new URL(proxy.url);
  const send = async (pieces: (string | Buffer)[], host = '127.0.0.1') => {
    const socket = connect({ host, port: proxy.port, noDelay: true });
    const reply = buffer(socket).catch(() => Buffer.of());
    for (const piece of pieces) await new Promise((resolve) => socket.write(piece, resolve));
    socket.end();
    return (await reply).toString('latin1');
  };
  return { proxy, password, send, streams };
}

const head = (password: string) =>
  `CONNECT a:1 HTTP/1.1\r\nproxy-AUTHORIZATION: Basic ${btoa(`x:${password}`)}\r\nHost: a\r\n\r\n`;
const socks = (password: string) => `\x05\x02\x00\x02\x01\x01x${String.fromCharCode(password.length)}${password}`;

test('the token is checked and taken out, however the bytes are cut', async () => {
  const { password, send } = await echoingPort();
  const body = 'x'.repeat(1 << 20);
  expect(await send([head(password) + body])).toBe(`CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n${body}`);
  expect(await send([...head(password)])).toBe('CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n');
  // The gateway is given a greeting of three bytes, and its answer of two is dropped.
  for (const pieces of [[`${socks(password)}rest`], [...socks(password), 'rest']]) {
    expect(await send(pieces)).toBe('\x05\x02\x01\x00\x00rest');
  }
});

test("nothing reaches the gateway without this box's token", async () => {
  const [{ send, streams }, other] = [await echoingPort(), await echoingPort()];
  expect(await send([head(other.password)])).toMatch(/^HTTP\/1.1 407/);
  expect(await send(['GET http://a/ HTTP/1.1\r\n\r\n'])).toMatch(/^HTTP\/1.1 407/);
  expect(await send([socks(other.password)])).toBe('\x05\x02\x01\x01');
  expect(await send(['\x05\x01\x00'])).toBe('\x05\xff');
  expect(await send(['\x05'])).toBe('');
  expect(await send(['x'.repeat(100_000)])).toBe('');
  expect(streams).toEqual([]);
});

test('curl answers the challenge, and closing the port ends its connections', async () => {
  const proxy = await openProxyPort((stream) =>
    stream.once('data', () => stream.write('HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi')),
  );
  const { stdout } = await promisify(execFile)(
    'curl',
    ['-sS', '--proxy-anyauth', '-x', proxy.url, 'http://a.invalid/'],
    { env: { PATH: process.env.PATH } },
  );
  expect(stdout).toBe('hi');
  const idle = connect(proxy.port, '127.0.0.1').on('error', () => undefined);
  await once(idle, 'connect');
  proxy.close();
  await new Promise((resolve) => idle.resume().on('close', resolve));
  await expect(once(connect(proxy.port, '127.0.0.1'), 'connect')).rejects.toThrow('ECONNREFUSED');
});
