import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as ws from 'ws';
import type { Header } from '../../electron/gateway/http/headers.ts';
import { describeSending, holdsOnlyQueries } from '../../electron/gateway/http/reading.ts';
import { findCredentials } from '../../electron/gateway/secrets/credentials.ts';
import type { Keychain } from '../../electron/gateway/secrets/keychain.ts';
import { Scrubber, spellingsOf } from '../../electron/gateway/secrets/scrubber.ts';
import { Vault } from '../../electron/gateway/secrets/vault.ts';
import { WebSocketScrubber } from '../../electron/gateway/secrets/websocket-scrubber.ts';
import { BoxTrust } from '../../electron/gateway/trust/box-trust.ts';
import { createCa, createLeaf } from '../../electron/gateway/trust/certificates.ts';

const seeded = { seed: 20_260_102, numRuns: 1000 };
const VALUE = 'made/up+value?0123456789';

function folder() {
  const path = mkdtempSync(join(tmpdir(), 'vitrine-secrets-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

function cut(bytes: Buffer, sizes: number[]) {
  const pieces = [];
  for (let at = 0, turn = 0; at < bytes.length; turn++)
    pieces.push(bytes.subarray(at, (at += sizes[turn % sizes.length]!)));
  return pieces;
}
const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });

describe('scrubbing', () => {
  // Two letters make matches overlap and nearly happen all the time.
  const word = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom('a', 'b'), minLength, maxLength, size: 'max' });
  const masked = (text: string, needles: string[]) =>
    [...text]
      .map((letter, at) =>
        needles.some((needle) => [...needle].some((_, back) => at >= back && text.startsWith(needle, at - back)))
          ? '*'
          : letter,
      )
      .join('');

  test('masks every match and nothing else, wherever the chunks are cut', async () => {
    const property = fc.property(
      word(0, 60),
      fc.array(word(2, 7), { minLength: 1, maxLength: 3 }),
      sizes,
      (text, needles, sizes) => {
        const scrubber = new Scrubber(needles.map((needle) => Buffer.from(needle)));
        const pieces = cut(Buffer.from(text), sizes).map((piece) => scrubber.push(piece));
        expect(Buffer.concat([...pieces, scrubber.end()]).toString()).toBe(masked(text, needles));
      },
    );
    await fc.assert(property, seeded);
  });

  test('holds nothing back from an event that cannot start the value', () => {
    expect(`${new Scrubber([Buffer.from(VALUE)]).push(Buffer.from('data: made\n\n'))}`).toBe('data: made\n\n');
  });

  test('knows the value in a URL, in JSON and at any offset of base64', () => {
    const scrubber = new Scrubber(spellingsOf(VALUE).map((text) => Buffer.from(text)));
    const encoded = ['', 'a', 'ab'].flatMap((before) =>
      (['base64', 'base64url'] as const).map((kind) => Buffer.from(`${before}${VALUE}!`).toString(kind)),
    );
    for (const text of [encodeURIComponent(VALUE), VALUE.replace('/', '\\/'), ...encoded]) {
      expect(`${scrubber.whole(Buffer.from(text))}`).toMatch(/^.{0,3}\*{24,}.{0,4}$/);
    }
  });

  test('gives a WebSocket library the same messages, masked', async () => {
    const { Sender, Receiver } = ws as any;
    const property = fc.property(
      fc.array(word(1, 300), { maxLength: 3 }),
      word(3, 6),
      sizes,
      sizes,
      (messages, needle, fragments, chunks) => {
        const frames = messages.flatMap((message) =>
          cut(
            Buffer.from(message),
            fragments.map((size) => size ** 3),
          ).flatMap((data, index, all) => [
            ...Sender.frame(data, { opcode: index === 0 ? 1 : 0, fin: index === all.length - 1 }),
            ...Sender.frame(Buffer.from(needle), { opcode: 9, fin: true }),
          ]),
        );
        const received: string[] = [];
        const receiver = new Receiver().on('message', (data: Buffer) => received.push(`${data}`));
        receiver.on('ping', (data: Buffer) => expect(`${data}`).toBe('*'.repeat(needle.length)));
        const scrubber = new WebSocketScrubber([Buffer.from(needle)]);
        receiver.write(Buffer.concat(cut(Buffer.concat(frames), chunks).map((chunk) => scrubber.push(chunk))));
        expect(received).toEqual(messages.map((message) => masked(message, [needle])));
      },
    );
    await fc.assert(property, { ...seeded, numRuns: 200 });
  });

  test('refuses a compressed WebSocket frame, and survives noise', async () => {
    expect(() => new WebSocketScrubber([]).push(Buffer.of(0xc1, 1, 0))).toThrow('cannot be checked');
    const property = fc.property(fc.uint8Array(), (noise) => {
      try {
        return new WebSocketScrubber([Buffer.from('ab')]).push(Buffer.from(noise)).length <= noise.length;
      } catch (error) {
        return /cannot be checked/.test(`${error}`);
      }
    });
    await fc.assert(property, seeded);
  });
});

describe('credentials on a bound host', () => {
  const ours = 'vitrine_placeholder_0123456789abcdef';
  const find = (headers: Header[], path = '/') =>
    findCredentials([{ header: 'authorization', placeholder: ours }], headers, path);

  test.each([
    [`Bearer ${ours}`, 'Bearer real'],
    [`token ${ours}`, 'token real'],
    [ours, 'real'],
    [`Basic ${btoa(`x-access-token:${ours}`)}`, `Basic ${btoa('x-access-token:real')}`],
    [`Basic ${btoa(`${ours}:`)}`, `Basic ${btoa('real:')}`],
  ])('%s is filled in', (given, sent) =>
    expect(find([['Authorization', given]]).uses[0]!.fill('real').header).toBe(sent),
  );

  test.each<Header>([
    ['Authorization', `Bearer theirs, Bearer ${ours}`],
    ['Authorization', `Basic ${btoa(`ghp_${'x'.repeat(36)}:${ours}`)}`],
    ['X_Api_Key', 'theirs'],
    ['Private-Token', 'theirs'],
    ['Cookie', `a=theirs; b=${ours}`],
    ['Sec-WebSocket-Protocol', 'realtime, openai-insecure-api-key.theirs'],
  ])('%s: %s is foreign', (...header) => expect(find([header]).foreign).not.toBeNull());

  test('what only looks like one is let through, and a placeholder elsewhere stays one', () => {
    const headers = Object.entries({
      'Idempotency-Key': 'a',
      'Sec-WebSocket-Key': 'a',
      session_id: 'a',
      'X-Api-Key': ours,
    });
    expect(find(headers, '/?pageToken=a&keyword=b')).toEqual({ uses: [], foreign: null });
    expect(find([], '/?a=1;Access_Token=theirs').foreign).toContain('access_token');
  });
});

describe('reading', () => {
  const described = (method: string, path: string) =>
    describeSending({ method, path, headers: [], hasBody: false, upgrade: false })?.method;

  test.each([
    ['GET', '/@scope%2fname', undefined],
    ['GET', '/?_method=DELETE', 'GET+override'],
    ['GET', '/graphql?query=mutation%7Bx%7D', 'GET+mutation'],
    ['QUERY', '/graphql', 'QUERY+unchecked'],
    ['POST', '/a.git/git-upload-pack', 'POST'],
    ['POST', '/upload;/git-upload-pack', 'POST+unusual-path'],
    ['POST', '/upload%3f/git-upload-pack', 'POST+unusual-path'],
    ['POST', '/audit/../publish', 'POST+unusual-path'],
    ['POST', '/audit/%2E%2E/publish', 'POST+unusual-path'],
  ])('%s %s is %s', (method, path, as) => expect(described(method, path)).toBe(as));

  test('a GraphQL body counts only if nothing in it could be a mutation', async () => {
    expect(holdsOnlyQueries(Buffer.from('{"query":"query A { viewerSubscription }","variables":{"a":":\\"{"}}'))).toBe(
      true,
    );
    for (const body of [
      '{"query":"mutation { a }","query":"{ a }"}',
      '{"query":"query A { a } mutation B { b }","operationName":"B"}',
      '{"query":"\\u006dutation { a }"}',
      '{"query":"{ a }","extensions":{"persistedQuery":{}}}',
      '[{"query":"{ a }"}]',
      'null',
    ]) {
      expect([body, holdsOnlyQueries(Buffer.from(body))]).toEqual([body, false]);
    }
    const property = fc.property(fc.jsonValue(), (variables) =>
      holdsOnlyQueries(Buffer.from(JSON.stringify({ query: '{ a }', variables }))),
    );
    await fc.assert(property, seeded);
  });
});

describe('the vault', () => {
  const locked = () => Promise.reject(new Error('no keychain'));
  const none: Keychain = { get: locked, set: locked, remove: locked };
  const input = {
    name: 'TOKEN',
    hosts: ['https://API.example/v1', 'http://local.example:8080'],
    value: `${VALUE}\r\n`,
  };

  test('without a keychain keeps the value in a private file, and never lists it', async () => {
    const vault = new Vault(folder(), none);
    expect(await vault.set(input)).toMatchObject({
      storage: 'file',
      hosts: ['api.example:443', 'http://local.example:8080'],
    });
    expect(statSync(join(vault.folder, 'TOKEN.json')).mode & 0o777).toBe(0o600);
    expect(await vault.value('TOKEN')).toBe(VALUE);
    expect(JSON.stringify(vault.list())).not.toContain(VALUE);
  });

  test.each([
    { name: `TOKEN=${VALUE}` },
    { name: '../TOKEN' },
    { name: 'PATH' },
    { hosts: ['*.example'] },
    { hosts: [`me:${VALUE}@a.example`] },
    { header: `Authorization: Bearer ${VALUE}` },
    { header: 'Host' },
    { value: `${VALUE}\nX-More: 1` },
    { value: '' },
  ])('refuses %j without quoting the value', async (wrong) => {
    const vault = new Vault(folder(), none);
    await expect(vault.set({ ...input, ...wrong })).rejects.toMatchObject({
      code: 'usage',
      message: expect.not.stringContaining('made'),
    });
    expect(vault.list()).toEqual([]);
  });

  test.each([
    ['{"format":2}', 'newer Vitrine'],
    [`{"value":"${VALUE}`, /^(?!.*made).*damaged/],
  ])('leaves %s untouched', async (content, message) => {
    const vault = new Vault(folder(), none);
    await vault.set(input);
    const file = join(vault.folder, 'TOKEN.json');
    writeFileSync(file, content);
    await expect(vault.set(input)).rejects.toThrow(message);
    expect(readFileSync(file, 'utf8')).toBe(content);
  });
});

describe('the CA', () => {
  test('makes certificates that OpenSSL accepts at its strictest', async () => {
    const [at, ca] = [folder(), await createCa()];
    writeFileSync(join(at, 'ca.pem'), ca.cert);
    const long = `${'a'.repeat(60)}.`.repeat(4) + 'example';
    for (const [name, check] of [
      [long, ['-verify_hostname', long]],
      ['203.0.113.9', ['-verify_ip', '203.0.113.9']],
      ['2001:db8::7', ['-verify_ip', '2001:db8::7']],
    ] as const) {
      const { cert } = await createLeaf(ca, name);
      const args = ['verify', '-x509_strict', '-purpose', 'sslserver', '-CAfile', join(at, 'ca.pem'), ...check];
      expect(execFileSync('openssl', args, { input: cert, encoding: 'utf8' })).toContain('OK');
      expect(new X509Certificate(cert).verify(new X509Certificate((await createCa()).cert).publicKey)).toBe(false);
    }
  });

  test('is one for a state folder, and a box gets it and the company’s with no key', async () => {
    const [state, company] = [folder(), await createCa()];
    writeFileSync(join(state, 'company.pem'), company.key + company.cert);
    vi.stubEnv('NODE_EXTRA_CA_CERTS', join(state, 'company.pem'));
    onTestFinished(() => void vi.unstubAllEnvs());
    const { path } = (await new BoxTrust(state).forBox(process.env)).mount.source as { path: string };
    const { ca } = await new BoxTrust(state).forBox({});
    const files = readdirSync(path).map((name) => readFileSync(join(path, name), 'utf8'));
    expect(files.filter((text) => text.includes(ca.cert) && text.includes(company.cert))).toHaveLength(2);
    expect(files.join()).not.toContain('PRIVATE KEY');
  });
});
