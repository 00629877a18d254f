import { beforeAll, expect, test } from 'vitest';
import { exportRules } from '../../electron/policy/rule-files.ts';
import { findKeyFiles } from '../../electron/rules/key-files.ts';
import { loadPublicSuffixes } from '../../electron/rules/surroundings.ts';
import { Desk } from '../support/policies.ts';

beforeAll(loadPublicSuffixes);

const exported = (desk: Desk) => exportRules(desk.policies.records.rules.all(), desk.home);

const CLAUDE = JSON.stringify({
  model: 'opus',
  permissions: {
    allow: ['WebFetch(domain:docs.example.com)', 'Bash(npm test)', 'Read(~/notes/**)', 'Edit(./**)'],
    deny: ['Read(./.env)', 'Read(*.pem)', 'Edit(/migrations/**)', 'Read(//srv/payroll/**)', 'Read(key-[0-9])'],
    ask: ['Bash(git push:*)'],
  },
  sandbox: { enabled: true, network: { allowedDomains: ['api.example.com'] } },
});

test.each(['project', 'everywhere'] as const)(
  "Claude Code's settings become rules for %s, with a list of the rest",
  (scope) => {
    using desk = new Desk();
    const { format, skipped } = desk.import(CLAUDE, scope);
    expect(format).toBe('claude-code');
    expect(skipped.map(({ item }) => item)).toEqual([
      'model',
      'permissions.allow: Bash(npm test)',
      'permissions.ask: Bash(git push:*)',
      'sandbox.enabled',
      'allow write ./**',
      'deny read **/key-[0-9]',
    ]);
    const box = desk.box();
    const reads = ['.env', 'a/b.pem', 'migrations/1.sql'].map((name) => `~/code/app/${name}`);
    expect([...reads, '/srv/payroll/a', '~/notes/a'].map((path) => box.effect('read', path))).toEqual([
      'deny',
      'deny',
      'allow',
      'deny',
      'allow',
    ]);
    expect(box.effect('write', reads[2]!)).toBe('deny');
    expect(box.effect('connect', 'docs.example.com:443')).toBe('allow');
    expect(['docs', 'api'].map((name) => box.effect('send', `${name}.example.com:443`))).toEqual(['ask', 'allow']);
  },
);

test('an older export does not take away a limit, and says so', () => {
  using desk = new Desk();
  desk.add('allow', 'connect', 'a.test');
  const older = exported(desk);
  desk.add('allow', 'connect', 'a.test', { readOnly: true });
  const newer = exported(desk);
  expect(desk.import(older)).toMatchObject({
    changes: [],
    skipped: [{ why: expect.stringContaining('reading only') }],
  });
  expect(desk.box().effect('send', 'a.test:443')).toBe('ask');
  desk.add('allow', 'connect', 'a.test');
  expect(desk.import(newer)).toMatchObject({ added: 0, changes: [{ change: 'changed', readOnly: true }] });
});

test('a denial that was learned is still one after a round trip, and a pattern is still a pattern', () => {
  using desk = new Desk();
  using other = new Desk();
  for (const box of [desk.box(), desk.box()]) box.card('connect', 'ads.test:443').deny();
  desk.add('deny', 'read', '**/.env*');
  desk.add('deny', 'read', '**/*.pem', { scope: 'everywhere' });
  other.import(exported(desk));
  expect(exported(other)).toBe(exported(desk));
  expect([[], ['ads.test']].map((allowNet) => other.box({ allowNet }).effect('connect', 'ads.test:443'))).toEqual([
    'deny',
    'allow',
  ]);
  expect(['a/.env', 'a/b.pem'].map((name) => other.box().effect('read', `~/code/app/${name}`))).toEqual([
    'deny',
    'deny',
  ]);
});

test("a denial written with Windows' separator is listed as not carried over", () => {
  using desk = new Desk();
  const { added, skipped } = desk.import(
    JSON.stringify({ permissions: { deny: ['Read(.\\keys\\a)', 'Read(./b)'] } }),
    'project',
  );
  expect([added, skipped.map(({ why }) => why)]).toEqual([1, [expect.stringContaining('Write / between')]]);
});

test('key files are found by name and content, and samples are left alone', async () => {
  using desk = new Desk();
  const files = {
    '.env': 'A=1',
    '.env.example': 'A=',
    'certs/ca.pem': '-----BEGIN CERTIFICATE-----',
    'certs/server.pem': '-----BEGIN EC PRIVATE KEY-----',
    'node_modules/a/.env': '',
  };
  for (const [name, text] of Object.entries(files)) desk.write(`~/code/app/${name}`, text);
  expect(await findKeyFiles(desk.project, (path) => path.endsWith('.env'))).toEqual({
    complete: true,
    files: [
      { path: `${desk.project}/.env`, hidden: true, tracked: false },
      { path: `${desk.project}/certs/server.pem`, hidden: false, tracked: false },
    ],
  });
});
