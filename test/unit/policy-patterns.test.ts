import { mkdirSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { PathPattern } from '../../electron/policy/path-pattern.ts';
import { imaginedBox } from '../../electron/rules/explain.ts';
import { Desk } from '../support/policies.ts';

const APP = '~/code/app';

test.each([
  ['**/.env*', ['.env', '.env.local', 'a/b/.env', '.envs/key'], ['env', 'a.env', 'a/x.env']],
  ['*.pem', ['key.pem', '.pem'], ['a/key.pem', 'key.pem.txt']],
  ['**.pem', ['key.pem', 'a/b/key.pem'], ['key.pub']],
  ['config/*/secret*', ['config/a/secrets.json'], ['config/secret', 'config/a/b/secret']],
  ['keys/**', ['keys', 'keys/a/b'], ['keys2']],
  ['[id]/*.{a,b}?', ['[id]/x.{a,b}?'], ['i/x.a1', '[id]/x.a']],
])('the denial %s matches as written, from a rule, a flag and the project file', (pattern, denied, allowed) => {
  for (const source of ['rule', 'flag', 'file']) {
    using desk = new Desk();
    if (source === 'rule') desk.add('deny', 'read', pattern);
    if (source === 'file') desk.write(`${APP}/.vitrine.json`, JSON.stringify({ deny: { read: [pattern] } }));
    const box = desk.box({ denyRead: source === 'flag' ? [pattern] : [] });
    for (const name of denied) expect(box.effect('write', `${APP}/${name}`), name).toBe('deny');
    for (const name of allowed) expect(box.effect('read', `${APP}/${name}`), name).toBe('allow');
  }
});

test('a pattern for everywhere, or from the administrator, holds in each project', () => {
  using desk = new Desk();
  desk.add('deny', 'read', '**/.env*', { scope: 'everywhere' });
  desk.write(desk.adminFile, '{"deny": {"write": ["**/*.lock"]}}');
  mkdirSync(desk.path('~/code/other'));
  for (const project of [APP, '~/code/other']) {
    const box = desk.box({ project });
    expect(box.effect('read', `${project}/a/.env`)).toBe('deny');
    expect(box.effect('write', `${project}/a/x.lock`)).toBe('deny');
    expect(box.effect('read', `${project}/a/x.lock`)).toBe('allow');
    const roots = (kind: 'read' | 'write') => box.policy.patternsBeneath(kind, desk.home).map(({ root }) => root);
    expect(roots('read')).toEqual([desk.path(project)]);
    expect(roots('write')).toHaveLength(2);
    expect(box.policy.patternsBeneath('write', '/usr')).toEqual([]);
  }
});

test("a repository's denials hold in its linked worktrees", () => {
  using desk = new Desk();
  desk.add('deny', 'read', '.env');
  desk.add('deny', 'read', '**/*.pem');
  const folder = desk.path('~/code/app-feature');
  const policy = desk.policies.hypothetical(imaginedBox({ folder, repository: desk.project }));
  const effects = ['.env', 'a/k.pem', 'a.txt'].map(
    (name) => policy.decide({ kind: 'read', target: `${folder}/${name}` }, null).effect,
  );
  expect(effects).toEqual(['deny', 'deny', 'allow']);
  expect(policy.exceptionsBeneath('read', folder)).toEqual([`${folder}/.env`]);
});

test('a star in a name that the box asked for is no pattern', () => {
  using desk = new Desk();
  const box = desk.box();
  box.card('read', '~/notes/*').deny();
  expect([box.effect('read', '~/notes/*'), box.effect('read', '~/notes/a')]).toEqual(['deny', 'ask']);
});

test.each([
  ['deny', '$HOME/x', /not expanded/],
  ['deny', './.env ', /space/],
  ['deny', '*/../x', /\.\. after/],
  ['deny', 'a**b', /inside a name/],
  ['deny', '/**/x', /whole disk/],
] as const)('%s read %j is refused, in a rule and in a file', (effect, target, why) => {
  using desk = new Desk();
  expect(() => desk.add(effect, 'read', target)).toThrow(why);
  desk.write(`${APP}/.vitrine.json`, JSON.stringify({ [effect]: { read: [target] } }));
  expect(() => desk.box()).toThrow(why);
});

test('a pattern in a grant is refused in a rule, and reported in a flag', () => {
  using desk = new Desk();
  expect(() => desk.add('allow', 'read', '~/notes/*.md')).toThrow('only a denial');
  expect(desk.box({ allowRead: ['~/notes/*.md'] }).policy.notices.join()).toContain('allows nothing');
});

test('an odd name that is really on the disk can be denied', () => {
  using desk = new Desk();
  const file = desk.write(`${APP}/.env `);
  expect(desk.add('deny', 'read', './.env ').target).toBe(file);
});

test('patterns ignore case where the file system does', () => {
  expect(new PathPattern('/p/**/.env*', '', 'darwin').covers('/P/a/.ENV')).toBe(true);
  expect(new PathPattern('C:\\p\\**\\*.pem', '', 'win32').covers('c:\\P\\a\\K.PEM')).toBe(true);
  expect(new PathPattern('/p/**/.env*', '', 'linux').covers('/p/a/.ENV')).toBe(false);
});

test('a pattern covers what the same regular expression does, and reaches into each folder on the way', async () => {
  const word = (letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 3 });
  const name = word(['a', 'b', 'a*', '*b']).filter((text) => !text.includes('**'));
  const names = fc.array(fc.oneof(name, fc.constant('**')), { maxLength: 3 });
  const path = fc.array(word(['a', 'b']), { minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.property(names, name, path, (first, last, parts) => {
      const all = [...first, last];
      fc.pre(all.join().includes('*'));
      const source = all.map((each) => (each === '**' ? '(/[^/]+)*' : `/${each.replaceAll('*', '[^/]*')}`)).join('');
      const pattern = new PathPattern(`/p/${all.join('/')}`, '', 'linux');
      const isCovered = new RegExp(`^${source}(/|$)`).test(`/${parts.join('/')}`);
      expect(pattern.covers(`/p/${parts.join('/')}`)).toBe(isCovered);
      if (isCovered) expect(pattern.reachesInto(['/p', ...parts.slice(0, -1)].join('/'))).toBe(true);
    }),
    { seed: 16, numRuns: 2000 },
  );
});
