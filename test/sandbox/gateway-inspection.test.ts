import { spawnSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import https from 'node:https';
import { buffer, text } from 'node:stream/consumers';
import tls from 'node:tls';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { WebSocket, WebSocketServer } from 'ws';
import { Vault } from '../../electron/gateway/secrets/vault.ts';
import { startGateway, Wire } from '../support/gateway.ts';
import type { Machine } from '../support/machine.ts';
import { certificateFor, type Origin } from '../support/origins.ts';
import { expect, test, until } from '../support/sandbox.ts';

const KEY = 'sk-made-up-0123456789abcdef';
const MASKED = '*'.repeat(KEY.length);

async function inspected(machine: Machine, site: Origin, rule: 'allow' | 'read-only', subject: object) {
  const started = await startGateway(machine, subject);
  started.authority.set(`connect ${site.target}`, rule);
  const open = async (options: https.RequestOptions) => {
    const socket = await started.secured(site);
    return https.request({ host: site.host, defaultPort: 443, createConnection: () => socket, ...options });
  };
  const ask = async (options: https.RequestOptions = {}, body?: string | Buffer) => {
    const [response] = await once((await open(options)).end(body), 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  };
  return { ...started, open, ask };
}

async function withKey(machine: Machine, site: Origin, clientEnv = {}) {
  const modelKeys = [{ variable: 'KEY', from: ['KEY'], header: 'x-api-key', hosts: [site.target] }];
  const started = await inspected(machine, site, 'allow', { modelKeys, clientEnv: { KEY, ...clientEnv } });
  return { ...started, headers: { 'x-api-key': started.box.env.KEY! } };
}

test('the value goes into its own header and nowhere else', async ({ machine, origin }) => {
  const site = await origin.https('api.example');
  const { ask, headers } = await withKey(machine, site);
  const placeholder = headers['x-api-key'];
  expect((await ask({ path: `/${placeholder}`, headers: { ...headers, 'x-note': placeholder } })).status).toBe(200);
  await ask();
  expect(site.requests[0]).toMatchObject({
    url: `/${placeholder}`,
    headers: { 'x-api-key': KEY, 'x-note': placeholder },
  });
  expect(site.requests[1]!.headers).not.toHaveProperty('x-api-key');
});

test('another’s credential, Host or server name is refused on a bound host', async ({ machine, origin }) => {
  const site = await origin.https('api.example');
  const { ask, headers, secured, authority } = await withKey(machine, site);
  for (const options of [
    { headers: { 'x-api-key': 'theirs' } },
    { headers: { 'x-api-key': [headers['x-api-key'], 'theirs'] } },
    { headers: { ...headers, authorization: 'Bearer theirs' } },
    { headers: { cookie: 'session=theirs' } },
    { path: '/?k%65y=theirs' },
    { headers: { ...headers, host: 'other.example' } },
    { headers, path: 'https://other.example/' },
  ]) {
    expect(await ask(options)).toMatchObject({ status: 403, body: expect.stringContaining('Vitrine refused') });
  }
  await once(await secured(site, { servername: 'other.example' }), 'error');
  expect(authority.refusals).toHaveLength(8);
  expect(site.connections).toHaveLength(0);
  expect((await ask({ headers })).status).toBe(200);
});

test('the value is not sent to a server with the wrong certificate, nor in clear unless the person chose that', async ({
  machine,
  origin,
}) => {
  let requests = 0;
  const impostor = https.createServer(certificateFor('other.example'), (_request, response) =>
    response.end(`${++requests}`),
  );
  const site = await origin.listen(impostor, 'api.example', { port: 443 });
  machine.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';
  const { ask, headers, captured } = await withKey(machine, site);
  expect(await ask({ headers })).toMatchObject({ status: 502, body: expect.stringContaining('certificate') });
  const plain = `GET / HTTP/1.1\r\nx-api-key: ${headers['x-api-key']}\r\n\r\n`;
  await (await captured(site)).send(plain).sees('never sent without TLS');
  expect(requests).toBe(0);
});

test('a base URL that the person set to http:// gets the key', async ({ machine, origin }) => {
  const site = await origin.http('model.example', undefined, { port: 8080 });
  const { headers, captured, proxied } = await withKey(machine, site, { MODEL_BASE_URL: `${site.url}/v1` });
  const request = (url: string) => `GET ${url} HTTP/1.1\r\nx-api-key: ${headers['x-api-key']}\r\n\r\n`;
  await (await captured(site)).send(request('/')).sees('hello');
  await proxied().send(request(site.url)).sees('hello');
  expect(site.requests.map((seen) => seen.headers['x-api-key'])).toEqual([KEY, KEY]);
});

test('an echo is masked in headers, across chunks and under compression', async ({ machine, origin }) => {
  let rest = () => {};
  const site = await origin.https('api.example', ({ url, headers }, response) => {
    const key = headers['x-api-key'] as string;
    const coding = url!.slice(1);
    response.writeHead(200, key, { 'x-echo': key, 'set-cookie': 'a=b', ...(coding && { 'content-encoding': coding }) });
    if (coding) return void response.end((coding === 'br' ? brotliCompressSync : gzipSync)(`<${key}>`));
    response.write(`<${key.slice(0, 9)}`);
    rest = () => response.end(`${key.slice(9)}>`);
  });
  const { ask, open, headers } = await withKey(machine, site);
  const [response] = await once((await open({ headers })).end(), 'response');
  await once(response, 'readable');
  rest();
  expect(await text(response)).toBe(`<${MASKED}>`);
  expect([response.statusMessage, response.headers['x-echo'], response.headers['set-cookie']]).toEqual([
    MASKED,
    MASKED,
    undefined,
  ]);
  for (const path of ['/gzip', '/br']) expect((await ask({ headers, path })).body).toBe(`<${MASKED}>`);
  expect(await ask({ headers, path: '/unknown' })).toMatchObject({ status: 502 });
});

test('a WebSocket works, and an echo across its fragments is masked', async ({ machine, origin }) => {
  const site = await origin.https('api.example');
  new WebSocketServer({ server: site.server as any, perMessageDeflate: true }).on(
    'connection',
    (socket, { headers }) => {
      const key = headers['x-api-key'] as string;
      socket.send(key.slice(0, 5), { fin: false });
      socket.ping(key);
      socket.send(key.slice(5), { fin: true });
      socket.on('message', (data) => socket.send(data));
    },
  );
  const { secured, headers } = await withKey(machine, site);
  const socket = await secured(site);
  const client = new WebSocket('wss://api.example', { headers, createConnection: () => socket });
  const [[ping], [message]] = await Promise.all([once(client, 'ping'), once(client, 'message')]);
  expect([`${ping}`, `${message}`]).toEqual([MASKED, MASKED]);
  const large = randomBytes(3 << 20);
  client.send(large);
  expect((await once(client, 'message'))[0].equals(large)).toBe(true);
  client.close(1000);
  expect((await once(client, 'close'))[0]).toBe(1000);
});

test('large bodies pass both ways, a cut-off one does not look whole, and the connection is kept', async ({
  machine,
  origin,
}) => {
  const site = await origin.https('api.example', (request, response) => {
    if (request.url === '/cut') response.write('half', () => response.destroy());
    else request.pipe(response);
  });
  const { open, ask, headers, secured } = await withKey(machine, site);
  const body = randomBytes(16 << 20);
  const [response] = await once((await open({ method: 'PUT', headers })).end(body), 'response');
  const sum = (bytes: Buffer) => createHash('sha1').update(bytes).digest('hex');
  expect(sum(await buffer(response))).toBe(sum(body));
  await expect(ask({ path: '/cut' })).rejects.toThrow();

  const before = site.connections.length;
  const wire = new Wire(await secured(site));
  for (const word of ['one', 'two']) await wire.send(`PUT / HTTP/1.1\r\nContent-Length: 3\r\n\r\n${word}`).sees(word);
  expect(site.connections).toHaveLength(before + 1);
});

test('200 inspected connections at once all succeed', async ({ machine, origin }) => {
  const site = await origin.https('api.example');
  const { ask, headers } = await withKey(machine, site);
  const answers = await Promise.all(Array.from({ length: 200 }, () => ask({ headers })));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
});

test('a read-only host puts everything but a plain GET or HEAD as a send', async ({ machine, origin }) => {
  const site = await origin.https('docs.example');
  const { ask, authority } = await inspected(machine, site, 'read-only', {});
  const json = { method: 'POST', path: '/graphql', headers: { 'content-type': 'application/json' } };
  expect([(await ask()).status, (await ask({ method: 'HEAD' })).status]).toEqual([200, 200]);
  await ask({ method: 'PUT', path: '/package?x=1' }, 'data');
  await ask({ headers: { 'content-length': 4 } }, 'data');
  await ask({ headers: { 'x-http-method-override': 'DELETE' } });
  await ask(json, JSON.stringify({ query: '{ viewer { login } }' }));
  await ask(json, JSON.stringify({ query: 'mutation { star }' }));
  const sends = authority.requests
    .filter(({ kind }) => kind === 'send')
    .map(({ http }) => `${http!.method} ${http!.path}`);
  expect(sends).toEqual(['PUT /package', 'GET+body /', 'GET+override /', 'QUERY /graphql', 'POST /graphql']);
  expect(site.requests.map(({ method }) => method)).toEqual(['GET', 'HEAD']);
});

test('a held send resumes with its body, and is dropped if its client has gone', async ({ machine, origin }) => {
  const site = await origin.https('docs.example', (request, response) => request.pipe(response));
  const { ask, open, authority } = await inspected(machine, site, 'read-only', {});
  authority.set(`send ${site.target}`, 'ask');
  const abandoned = (await open({ method: 'POST' })).on('error', () => {}).end('never');
  await until(() => authority.held.size === 1);
  abandoned.destroy();
  await until(() => authority.held.size === 0);
  const answer = ask({ method: 'POST' }, 'x'.repeat(1 << 20));
  await until(() => authority.held.size === 1);
  authority.set(`send ${site.target}`, 'allow');
  expect((await answer).body).toHaveLength(1 << 20);
  expect(site.requests).toHaveLength(1);
});

test('on a read-only host, any other protocol is a send', async ({ machine, origin }) => {
  const plain = await origin.tcp('db.example');
  const secure = await origin.listen(
    tls.createServer(certificateFor('db.example'), (socket) => socket.pipe(socket)),
    'db.example',
  );
  const { authority, captured, secured } = await startGateway(machine);
  for (const { target } of [plain, secure]) {
    authority.set(`connect ${target}`, 'read-only');
    authority.set(`send ${target}`, 'ask');
  }
  const wire = (await captured(plain)).send('\x00ping');
  const lost = new Wire(await secured(secure)).send('\x00ping');
  await until(() => authority.held.size === 2);
  expect([...plain.connections, ...secure.connections]).toHaveLength(0);
  for (const { target } of [plain, secure]) authority.set(`send ${target}`, 'allow');
  await Promise.all([wire.sees('ping'), lost.ended]);
  await new Wire(await secured(secure)).send('\x00ping').sees('ping');
});

test('a vault secret asks before sending, and revoking it reaches a running box', async ({ machine, origin }) => {
  const site = await origin.https('git.example');
  const vault = new Vault(machine.stateDir);
  await vault.set({ name: 'TOKEN', hosts: [site.host], value: KEY });
  vault.setGranted('TOKEN', machine.project.path, true);
  const { ask, box, authority } = await inspected(machine, site, 'allow', {});
  const headers = { authorization: `token ${box.env.TOKEN}` };
  expect((await ask({ headers })).status).toBe(200);
  expect((await ask({ headers, method: 'DELETE' })).status).toBe(403);
  expect(authority.requests.at(-1)).toMatchObject({ kind: 'send', concern: 'credential', http: { method: 'DELETE' } });
  vault.setGranted('TOKEN', machine.project.path, false);
  expect((await ask({ headers })).body).toContain('no longer granted');
  expect(site.requests.map((seen) => seen.headers.authorization)).toEqual([`token ${KEY}`]);
});

test('the inspector cannot reach the store, the control socket or the network, and is replaced when it dies', async ({
  machine,
  origin,
}) => {
  const site = await origin.https('api.example');
  const { ask, headers, gateway } = await withKey(machine, site);
  await ask({ headers });
  const children = (pid: string): string[] =>
    spawnSync('ps', ['-o', 'pid=', '--ppid', pid], { encoding: 'utf8' })
      .stdout.match(/\d+/g)
      ?.flatMap((child) => [child, ...children(child)]) ?? [];
  const commandOf = (pid: string) => spawnSync('cat', [`/proc/${pid}/cmdline`], { encoding: 'utf8' }).stdout;
  const pid = children(`${process.pid}`).findLast((child) => /^[^\0]*node\0--permission/.test(commandOf(child)))!;
  const root = `/proc/${pid}/root`;
  expect(readdirSync(root)).not.toContain('home');
  expect(readdirSync(`${root}/tmp`, { recursive: true }).filter((name) => name.includes('.'))).toEqual([
    expect.stringMatching(/inspect-\w+\.sock$/),
  ]);
  expect(readFileSync(`/proc/${pid}/net/dev`, 'utf8').match(/\w+:/g)).toEqual(['lo:']);
  expect(readFileSync(`/proc/${pid}/environ`, 'utf8')).not.toContain('HOME');
  const filtersOf = (who: string) =>
    Number(/Seccomp_filters:\s+(\d+)/.exec(readFileSync(`/proc/${who}/status`, 'utf8'))![1]);
  expect(filtersOf(pid)).toBe(filtersOf('self') + 2);
  expect((await gateway.notes({})).join()).not.toContain('parses TLS');

  process.kill(Number(pid), 'SIGKILL');
  await until(async () => (await ask({ headers }).catch(() => null))?.status === 200);
});

test('requests sent ahead are answered in order, and an origin that hangs up while idle is dialled again', async ({
  machine,
  origin,
}) => {
  const site = await origin.https('api.example', ({ url }, response) => response.end(`<${url}>`));
  let upstream!: tls.TLSSocket;
  site.server.on('secureConnection', (socket) => (upstream = socket));
  const { secured } = await withKey(machine, site);
  const get = (path: string) => `GET ${path} HTTP/1.1\r\nHost: api.example\r\n\r\n`;
  const wire = new Wire(await secured(site)).send(get('/1') + get('/2') + get('/3'));
  await wire.sees('</3>');
  await once(upstream.end(), 'close');
  await wire.send(get('/4')).sees('</4>');
  expect(wire.text.match(/<.*?>/g)).toEqual(['</1>', '</2>', '</3>', '</4>']);
});

test('port 80 of a bound host is no way round the checks', async ({ machine, origin }) => {
  const [site, plain] = [await origin.https('api.example'), await origin.http('api.example')];
  const { captured, authority, headers } = await withKey(machine, site);
  authority.set(`connect ${plain.target}`, 'allow');
  const wire = await captured(plain);
  for (const key of ['theirs', headers['x-api-key'], '']) wire.send(`GET / HTTP/1.1\r\nx-api-key: ${key}\r\n\r\n`);
  expect((await wire.sees('hello')).match(/(?<=HTTP\/1.1 )\d+/g)).toEqual(['403', '403', '200']);
});
