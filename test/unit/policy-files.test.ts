import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { BACKEND_NAMES } from '../../electron/contract/backends.ts';
import { parsePolicyFile } from '../../electron/policy/policy-file.ts';
import { exportRules } from '../../electron/policy/rule-files.ts';
import { decodeText } from '../../electron/policy/settings-text.ts';
import { logAsCsv, logAsJson } from '../../renderer/insights/log-file.ts';
import { Desk } from '../support/policies.ts';

const CLEAN = '{\n"allow": { "connect": ["example.com"], "read": ["~/nötes"] },\n"deny": { "read": ["./.env"] }\n}\n';
const parse = (content: string | Buffer) =>
  parsePolicyFile(decodeText(Buffer.from(content), 'p.json'), 'p.json', 'person').entries;

describe('a policy file', () => {
  test.each<[string, string | Buffer]>([
    ['a byte-order mark', `\uFEFF${CLEAN}`],
    ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le').swap16()],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['comments and trailing commas', CLEAN.replaceAll(']', ', /* more */ ]').replace('\n}', ', // done\n}')],
    ['an upper-case host', CLEAN.replace('example.com', ' EXAMPLE.Com. ')],
    ['a pasted URL', CLEAN.replace('example.com', 'https://Example.com/docs?q=a@b#top')],
  ])('means the same with %s', (_, content) => {
    expect(parse(content)).toEqual([
      { effect: 'allow', kind: 'connect', target: 'example.com', line: 2 },
      { effect: 'allow', kind: 'read', target: '~/nötes', line: 2 },
      { effect: 'deny', kind: 'read', target: './.env', line: 3 },
    ]);
  });

  test.each<[string | Buffer, string]>([
    ['{\n  "alow": {} }', 'line 2, column 3: unknown key "alow"'],
    [Buffer.from(CLEAN, 'utf16le'), 'save it as UTF-8'],
    ['{ "deny": {},\r\n "deny": {} }', 'line 2, column 2: the key "deny" is repeated'],
    ['{ "deny": { "read": ["a" "b"] } }', 'line 1, column 26: expected a comma'],
    ['{ "deny": { "read": "a" } }', 'line 1, column 21: expected a list'],
    ['{ "deny": { "read": [""] } }', 'column 22: this entry is empty'],
    ['{ "allow": { "connect": ["a b"] } }', 'column 26: "a b" is not a host'],
    ['{ "future": 1, "version": 2 }', 'reads version 1 only'],
    ['{ "__proto__": {} }', 'unknown key "__proto__"'],
    ['[]', 'expected an object'],
    ['', 'the file is empty'],
    [Buffer.from(CLEAN, 'latin1'), 'line 2, column 53: this is not UTF-8'],
  ])('refuses %j', (content, message) => expect(() => parse(content)).toThrow(message));

  test('refuses endless nesting', () => expect(() => parse('['.repeat(100_000))).toThrow('nested too deeply'));

  test('takes paths from its own folder, literally', () => {
    using desk = new Desk();
    const box = desk.box({ policy: desk.write('~/policies/p.json', '{ "allow": { "read": ["../notes", "*.md"] } }') });
    const paths = ['~/notes/a', '~/policies/*.md', '~/policies/a.md'];
    expect(paths.map((path) => box.effect('read', path))).toEqual(['allow', 'allow', 'ask']);
  });

  test('is accepted by the published schema exactly when Vitrine accepts its shape', () => {
    const schema = JSON.parse(readFileSync('policy.schema.json', 'utf8'));
    const ajv = new Ajv2020({ strict: false }).addSchema(schema, 'policy');
    const lists = { connect: ['a.test'], read: ['a'], write: ['b'] };
    const samples = [
      {},
      { $schema: 'x', version: 1 },
      { version: 2 },
      { allow: { ...lists, send: ['a.test'] } },
      { deny: lists },
      { permit: lists },
      { permit: { send: [] } },
      { deny: { read: 'a' } },
      { deny: { read: [' '] } },
      { deny: { run: [] } },
      ...[...BACKEND_NAMES, 'docker'].map((weakestBackend) => ({ weakestBackend })),
    ];
    for (const [author, reference] of [
      ['person', 'policy'],
      ['administrator', 'policy#/$defs/administrator'],
    ] as const) {
      for (const sample of samples) {
        const read = expect(() => parsePolicyFile(JSON.stringify(sample), 'p', author), JSON.stringify(sample));
        if (ajv.validate(reference, sample)) read.not.toThrow();
        else read.toThrow();
      }
    }
  });
});

describe("the project's .vitrine.json", () => {
  const FILE = '~/code/app/.vitrine.json';
  const approve = { effect: 'allow', target: '', scope: 'project' } as const;

  test('tightens at once, in running boxes too, and deleting it loosens nothing until approved', () => {
    using desk = new Desk();
    const running = desk.box();
    desk.write(FILE, '{ "deny": { "read": ["./.env"] } }');
    desk.policies.refresh();
    expect(running.effect('read', '~/code/app/.env')).toBe('deny');
    rmSync(desk.path(FILE));
    const next = desk.box({}, desk.broker());
    expect(next.effect('read', '~/code/app/.env')).toBe('deny');
    const [offer] = next.policy.launchOffers();
    expect(offer).toMatchObject({ kind: 'policy', detail: 'stop denying read ./.env' });
    offer!.settle(approve);
    expect(next.effect('read', '~/code/app/.env')).toBe('allow');
  });

  test('an approval is bound to the content that was shown', () => {
    using desk = new Desk();
    desk.write(FILE, '{ "allow": { "connect": ["good.test"] } }');
    const box = desk.box();
    expect(box.policy.notices.join()).toContain('vitrine rules approve');
    const [offer] = box.policy.launchOffers();
    desk.write(FILE, '{ "allow": { "connect": ["good.test", "evil.test"] } }');
    expect(() => offer!.settle(approve)).toThrow(/not the version/);
    expect(box.effect('connect', 'good.test:443')).toBe('ask');
    desk.write(FILE, '// reformatted\n{ "allow": { "connect": ["GOOD.test"] } }');
    offer!.settle(approve);
    expect([box.effect('connect', 'good.test:443'), box.effect('connect', 'evil.test:443')]).toEqual(['allow', 'ask']);
    desk.write(FILE, '{}');
    expect(desk.box().effect('connect', 'good.test:443')).toBe('ask');
  });

  test('an approved path does not follow a link that is later moved, and never opens a secret', () => {
    using desk = new Desk();
    const link = desk.path('~/code/app/link');
    symlinkSync(desk.write('~/notes.txt'), link);
    desk.write(FILE, '{ "allow": { "read": ["./link", "~/.aws"] } }');
    desk.box().policy.launchOffers()[0]!.settle(approve);
    expect([desk.box().effect('read', '~/notes.txt'), desk.box().effect('read', '~/.aws/config')]).toEqual([
      'allow',
      'ask',
    ]);
    rmSync(link);
    symlinkSync(desk.write('~/diary.txt'), link);
    expect(desk.box().effect('read', '~/diary.txt')).toBe('ask');
  });

  test('a declined version is not offered again', () => {
    using desk = new Desk();
    desk.write(FILE, '{ "allow": { "connect": ["a.test"] } }');
    desk
      .box()
      .policy.launchOffers()[0]!
      .settle({ ...approve, effect: 'deny' });
    expect(desk.box().policy.launchOffers()).toEqual([]);
  });

  test.each<[string, (desk: Desk, path: string) => unknown]>([
    ['it is a link', (desk, path) => symlinkSync(desk.write('~/real.json', '{}'), path)],
    ['not a regular file', (_, path) => execFileSync('mkfifo', [path])],
    ['larger than', (desk, path) => desk.write(path, ' '.repeat(300_000))],
    ['line 1, column 2', (desk, path) => desk.write(path, '{')],
  ])('refuses a launch with "%s"', (message, make) => {
    using desk = new Desk();
    make(desk, desk.path(FILE));
    expect(() => desk.box()).toThrow(message);
  });
});

describe('importing', () => {
  const imported = (desk: Desk, content: string) => desk.import(content);
  const exported = (desk: Desk) => exportRules(desk.policies.records.rules.all(), desk.home);

  test('an export gives the same rules in another home, once', () => {
    using desk = new Desk();
    using other = new Desk();
    desk.add('allow', 'connect', 'a.test', { readOnly: true, scope: 'everywhere' });
    desk.add('allow', 'connect', 'pack:go', { readOnly: true });
    desk.add('allow', 'read', 'list:~/code');
    desk.add('deny', 'read', '~/notes');
    desk.add('allow', 'read', '~/one-box', { scope: 'box', box: 'b' });
    expect(imported(other, exported(desk))).toMatchObject({ added: 4, unchanged: 0 });
    expect(imported(other, exported(desk))).toMatchObject({ added: 0, unchanged: 4 });
    expect(exported(other)).toBe(exported(desk));
    expect(other.box().effect('read', '~/notes/a')).toBe('deny');
  });

  test('one bad rule imports nothing', () => {
    using desk = new Desk();
    const rules = ['a.test', 'not a host'].map((target) => ({
      effect: 'allow',
      kind: 'connect',
      target,
      scope: 'everywhere',
    }));
    expect(() => imported(desk, JSON.stringify({ format: 'vitrine-rules', version: 1, rules }))).toThrow(
      /line 1: "not a host"/,
    );
    expect(() => imported(desk, '{ "format": "vitrine-rules", "version": 2 }')).toThrow(/version 1 only/);
    expect(desk.policies.records.rules.all()).toEqual([]);
  });

  test("sandbox-runtime's settings say what did not carry over", () => {
    using desk = new Desk();
    const settings = {
      network: {
        allowedDomains: ['*.example.com'],
        deniedDomains: ['bad.example.com'],
        allowUnixSockets: ['/run/a.sock'],
        allowLocalBinding: false,
      },
      filesystem: {
        denyRead: ['~/notes/**', '**/*.pem', '~'],
        allowWrite: ['.', '/tmp', '../build'],
        denyWrite: ['.env'],
      },
      enableWeakerNestedSandbox: true,
    };
    const { added, skipped } = imported(desk, JSON.stringify(settings));
    expect(added).toBe(6);
    expect(skipped.map(({ item }) => item).sort()).toEqual([
      'allow write .',
      'allow write /tmp',
      'deny read ~',
      'enableWeakerNestedSandbox',
      'network.allowUnixSockets',
    ]);
    const box = desk.box();
    expect([box.effect('connect', 'a.example.com:443'), box.effect('connect', 'bad.example.com:22')]).toEqual([
      'allow',
      'deny',
    ]);
    expect([box.effect('write', '~/code/build/a'), box.effect('write', '~/code/app/.env')]).toEqual(['allow', 'deny']);
    expect(box.effect('read', '~/code/app/a/b.pem')).toBe('deny');
  });
});

test('text from a box stays text in an exported log', () => {
  const hostile = { target: '/a;=1+1,"@b"', reason: '\x1b[2J\r\n\u202e\u{e0041}', via: ' =cmd()' };
  const entry = {
    time: 't',
    box: 'b',
    project: '/p',
    kind: 'read',
    decision: 'deny',
    rule: null,
    asked: false,
    ...hostile,
  } as const;
  const [, row] = logAsCsv([{ id: '1', ...entry }]).split('\r\n');
  expect(row).toBe(
    String.raw`"t","b","/p","read","/a;'=1+1,'""@b""","deny","","\u{1b}[2J\u{d}\u{a}\u{202e}\u{e0041}","' =cmd()","false"`,
  );
  const json = logAsJson([{ id: '1', ...entry }]);
  expect(JSON.parse(json)).toEqual([entry]);
  expect(json).toMatch(/^[\n -~]*$/);
});
