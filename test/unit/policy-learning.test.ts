import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { summarise } from '../../electron/rules/insights.ts';
import { loadPublicSuffixes } from '../../electron/rules/surroundings.ts';
import { Desk } from '../support/policies.ts';

const DAY = 86_400_000;
const folder = { isFolder: true };

beforeAll(loadPublicSuffixes);
afterEach(() => void vi.useRealTimers());

describe('the card for a file', () => {
  test('suggests the enclosing repository, else the folder, and never write from read', () => {
    using desk = new Desk();
    desk.write('~/code/lib/.git/HEAD');
    const box = desk.box();
    const card = box.card('read', '~/code/lib/src/a.ts');
    expect(card.choices.map(({ label }) => label)).toEqual([
      'read ~/code/lib/src/a.ts',
      'read everything in ~/code/lib/src',
      'read the repository ~/code/lib',
    ]);
    expect(card.suggestion).toEqual({ target: desk.path('~/code/lib'), scope: 'project' });
    card.allow();
    expect([box.effect('read', '~/code/lib/b'), box.effect('write', '~/code/lib/b')]).toEqual(['allow', 'ask']);
    expect(box.card('read', '~/notes/work/a.md').suggested).toBe('~/notes/work');
  });

  test.each([
    '~/a.txt',
    '~/code/a.txt',
    '~/Downloads/a.pdf',
    '~/.config/a.conf',
    '~/clients/list.txt',
    '/mnt/a.txt',
    '~/.cargo/env',
  ])('offers nothing wider than %s', (path) => {
    using desk = new Desk();
    desk.write('~/clients/a/site/.git/HEAD');
    desk.write('~/clients/b/package.json');
    expect(desk.box().card('read', path)).toMatchObject({ suggested: path, choices: [{ broad: false }] });
  });

  test('does not suggest a version manager, though it is a repository: every shell runs it', () => {
    using desk = new Desk();
    desk.write('~/.nvm/.git/HEAD');
    expect(desk.box().card('write', '~/.nvm/alias/default').suggested).toBe('~/.nvm/alias');
  });

  test('suggests only the names in home or a folder of many projects', () => {
    using desk = new Desk();
    const box = desk.box();
    const card = box.card('read', '~/code', folder);
    expect(card).toMatchObject({ suggested: 'list:~/code', choices: [{ broad: true }, { broad: false }] });
    card.allow();
    expect(box.decide('read', '~/code', folder)).not.toHaveProperty('grant.root');
    expect([box.effect('read', '~/code', folder), box.effect('read', '~/code/other', folder)]).toEqual([
      'allow',
      'ask',
    ]);
    box.card('read', '~', folder).deny();
    expect([box.effect('read', '~', folder), box.effect('read', '~/notes', folder)]).toEqual(['deny', 'ask']);
  });

  test('suggests the common parent after repeated approvals nearby, for the same kind only', () => {
    using desk = new Desk();
    const box = desk.box();
    box.card('read', '~/notes/a/1.md').allow();
    expect(box.card('read', '~/notes/b/1.md').suggested).toBe('~/notes/b');
    box.card('read', '~/notes/b/1.md').allow();
    expect(box.card('read', '~/notes/c/1.md')).toMatchObject({
      suggested: '~/notes',
      because: 'You allowed 2 other places in ~/notes',
    });
    expect(box.card('write', '~/notes/c/1.md').suggested).toBe('~/notes/c');
  });

  test('shows which past requests each choice would have covered', () => {
    using desk = new Desk();
    const entry = {
      box: 'b',
      project: desk.project,
      kind: 'read',
      decision: 'deny',
      rule: null,
      reason: '',
      via: null,
      asked: true,
    } as const;
    for (const path of ['~/notes/a/old', '~/notes/b/old', '~/other'])
      desk.policies.records.store.log.append({ ...entry, target: desk.path(path) });
    expect(
      desk
        .box()
        .card('read', '~/notes/a/new')
        .choices.map(({ covers }) => covers.count),
    ).toEqual([0, 1, 2]);
  });
});

describe('the card for a host', () => {
  test('suggests its pack, which reads and does not send', () => {
    using desk = new Desk();
    const box = desk.box();
    const card = box.card('connect', 'api.github.com:443');
    expect(card.choices.at(-1)).toMatchObject({ target: 'pack:github', label: 'read from GitHub', readOnly: true });
    card.allow();
    expect(desk.box().effect('connect', 'github.com:443')).toBe('allow');
    expect(box.effect('connect', 'evil.github.io:443')).toBe('ask');
    expect(box.card('send', 'github.com:443').suggested).toBe('github.com:443');
  });

  const afterSiblings = (parent: string) => {
    using desk = new Desk();
    const box = desk.box();
    for (const name of ['a', 'b']) {
      const card = box.card('connect', `${name}.${parent}:443`);
      expect(card.suggested).toBe(`${name}.${parent}:443`);
      card.allow();
    }
    return box.card('connect', `c.${parent}:443`);
  };

  test.each(['example.com', 'eu.example.co.uk'])('suggests *.%s after several siblings', (parent) => {
    expect(afterSiblings(parent).suggested).toBe(`*.${parent}:443`);
  });

  test.each([
    'com',
    'co.uk',
    'github.io',
    'me.github.io',
    's3.amazonaws.com',
    'googleapis.com',
    'workers.dev',
    'atlassian.net',
  ])('never offers *.%s', (parent) => expect(afterSiblings(parent).choices).toHaveLength(1));

  test('suggests everywhere once the rule was made in several projects, unless it was revoked', () => {
    using desk = new Desk();
    const cardIn = (name: string) => desk.box({ project: `~/code/${name}` }).card('connect', 'example.com:443');
    cardIn('a').allow();
    expect(cardIn('b').suggestion.scope).toBe('project');
    cardIn('b').allow();
    expect(cardIn('c')).toMatchObject({
      suggestion: { scope: 'everywhere' },
      because: expect.stringContaining('2 other'),
    });
    desk.policies.records.remove('r1');
    expect(cardIn('c').suggestion.scope).toBe('project');
  });
});

describe('fewer cards', () => {
  test('a site is offered with its sub-domains for reading, and preselected once the person has chosen one', () => {
    using desk = new Desk();
    const box = desk.box();
    expect(box.card('connect', 'api.example.org:443').suggested).toBe('api.example.org:443');
    expect(box.card('connect', 'www.me.github.io:443').choices).toHaveLength(1);
    const card = box.card('connect', 'www.example.org:443');
    expect(card).toMatchObject({ suggested: 'www.example.org:443', choices: [{}, { target: 'site:example.org' }, {}] });
    card.allow({ target: 'site:example.org' });
    const suggested = ['docs', 'api'].map((name) => box.card('connect', `${name}.example.net:443`).suggested);
    expect(suggested).toEqual(['site:example.net', 'api.example.net:443']);
    const hosts = ['example.org:443', 'a.b.example.org:80', 'example.org:22', 'badexample.org:443'];
    expect(hosts.map((host) => box.effect('connect', host))).toEqual(['allow', 'allow', 'ask', 'ask']);
    expect(box.effect('send', 'www.example.org:443')).toBe('ask');
  });

  test('any public web page is offered after three unrelated sites, with a warning, and never preselected', () => {
    using desk = new Desk();
    const box = desk.box();
    const web = (host: string) =>
      box.card('connect', `${host}:443`).choices.find(({ target }) => target === 'web:public');
    for (const host of ['a.one.org', 'b.one.org', 'two.org', 'three.org']) {
      expect(web(host)).toBeUndefined();
      box.card('connect', `${host}:443`).allow();
    }
    expect(web('four.org')?.caution).toContain('A URL can carry data out');
    const card = box.card('connect', 'four.org:443');
    expect(card.suggested).toBe('four.org:443');
    card.allow({ target: 'web:public' });
    const hosts = ['five.org:443', 'five.org:22', '203.0.113.9:443', 'localhost:80', 'intranet:80'];
    expect(hosts.map((host) => box.effect('connect', host))).toEqual(['allow', 'ask', 'ask', 'ask', 'ask']);
  });

  test('a read-only pack is suggested for every project in the second one', () => {
    using desk = new Desk();
    desk.box().card('connect', 'github.com:443').allow();
    expect(desk.box({ project: '~/code/b' }).card('connect', 'github.com:443').suggestion.scope).toBe('everywhere');
  });

  test("one part of a tool's folder, or a project beside this one, is read as a whole, and never the tool's top", () => {
    using desk = new Desk();
    const box = desk.box();
    const paths = ['~/.tool/plugins/a/b.js', '~/.config/tool/skills/a/b.md', '~/code/lib/src/deep/a.ts'];
    expect(paths.map((path) => box.card('read', path).suggested)).toEqual([
      '~/.tool/plugins',
      '~/.config/tool/skills',
      '~/code/lib',
    ]);
    expect(box.card('write', '~/.tool/plugins/a/b.js').suggested).toBe('~/.tool/plugins/a');
  });
});

test('two denials stop the asking in that project, until the person allows it', () => {
  using desk = new Desk();
  const deny = (group?: string) => desk.box({ group }).card('connect', 'ads.test:443').deny();
  deny('forks');
  deny('forks');
  deny();
  expect(desk.box().decide('connect', 'ads.test:443')).toMatchObject({
    effect: 'deny',
    reason: expect.stringContaining('twice'),
  });
  expect(desk.box({ project: '~/code/other' }).effect('connect', 'ads.test:443')).toBe('ask');
  desk.add('allow', 'connect', 'ads.test:443');
  expect(desk.box().effect('connect', 'ads.test:443')).toBe('allow');
});

test('two denials give way to a grant that names the target, and to no wider one', () => {
  using desk = new Desk();
  for (const box of [desk.box(), desk.box()]) {
    box.card('connect', 'ads.example.com:443').deny();
    box.card('read', '~/notes/a.md').deny();
  }
  const effects = (allowNet: string[], allowRead: string[]) => {
    const box = desk.box({ allowNet, allowRead });
    return [box.effect('connect', 'ads.example.com:443'), box.effect('read', '~/notes/a.md')];
  };
  expect(effects(['*.example.com'], ['~/notes'])).toEqual(['deny', 'deny']);
  expect(effects(['ads.example.com'], ['~/notes/a.md'])).toEqual(['allow', 'allow']);
  desk.add('allow', 'connect', 'ads.example.com');
  expect(effects([], [])).toEqual(['allow', 'deny']);
});

test('a learned rule lapses after 90 days without use, and an added one does not', () => {
  using desk = new Desk();
  vi.useFakeTimers({ toFake: ['Date'] });
  for (const host of ['used.test:443', 'unused.test:443']) desk.box().card('connect', host).allow();
  desk.add('allow', 'connect', 'added.test');
  const standing = (days: number) => {
    vi.setSystemTime(Date.now() + days * DAY);
    const box = desk.box();
    return ['used', 'unused', 'added'].filter((name) => box.effect('connect', `${name}.test:443`) === 'allow');
  };
  expect(standing(89)).toEqual(['used', 'unused', 'added']);
  desk.box().policy.used('r1');
  expect(standing(2)).toEqual(['used', 'added']);
  expect(standing(89)).toEqual(['added']);
});

test('a request allowed for one box again and again becomes a pending suggestion', () => {
  using desk = new Desk();
  const pending = () => summarise(desk.policies.records.store, desk.policies, 0).suggestions;
  for (let round = 0; round < 2; round++) {
    expect(pending()).toEqual([]);
    desk.box().card('connect', 'example.com:443').allow({ scope: 'box' });
    desk.box().card('read', '~/.aws/credentials').allow();
  }
  expect(pending()).toMatchObject([{ target: 'example.com:443', scope: 'project', project: desk.project }]);
  desk.add('allow', 'connect', 'example.com');
  expect(pending()).toEqual([]);
});

describe('packs', () => {
  test("are offered once at launch for the project's files, and never to the plain profile", () => {
    using desk = new Desk();
    desk.write('~/code/app/.git/config', '[remote "origin"]\n\turl = git@github.com:a/b.git\n');
    expect(desk.box({ profile: 'shell' }).policy.launchOffers()).toEqual([]);
    desk.write('~/code/app/Cargo.toml');
    desk.write('~/code/app/Gemfile');
    expect(desk.box().policy.launchOffers()).toEqual([]);
    const box = desk.box({ profile: 'shell' });
    const offers = box.policy.launchOffers();
    expect(offers).toMatchObject([{ reason: 'This project has a git remote on github.com, Gemfile and Cargo.toml' }]);
    expect(offers[0]!.offer.choices.map(({ target }) => target)).toEqual([
      'pack:github pack:ruby pack:rust',
      'pack:github',
      'pack:ruby',
      'pack:rust',
    ]);
    offers[0]!.settle({ effect: 'allow', target: 'pack:rust', scope: 'project' });
    expect([box.effect('connect', 'rubygems.org:443'), box.effect('connect', 'static.crates.io:443')]).toEqual([
      'ask',
      'allow',
    ]);
    expect(desk.box({ profile: 'shell' }).policy.launchOffers()).toEqual([]);
  });

  test("follow the person's mirror without its credentials, and never the project's", () => {
    using desk = new Desk();
    desk.write(
      '~/.npmrc',
      '; registry=https://old.test\r\nregistry = "https://me:secret@mirror.test:8443/npm/"\r\n//mirror.test/:_authToken=secret\r\n',
    );
    desk.write('~/.config/pip/pip.conf', '[global]\nindex-url = https://me:secret@pip.test/simple\n');
    desk.write('~/code/app/.npmrc', 'registry=https://evil.test');
    desk.add('allow', 'connect', 'pack:node');
    const box = desk.box();
    expect(box.policy.env).toMatchObject({
      npm_config_registry: 'https://mirror.test:8443/npm/',
      PIP_INDEX_URL: 'https://pip.test/simple',
    });
    expect(JSON.stringify(box.policy.env)).not.toContain('secret');
    const send = (method: string, path: string) => box.effect('send', 'mirror.test:8443', { http: { method, path } });
    expect([send('POST', '/npm/-/npm/v1/security/advisories/bulk'), send('PUT', '/npm/left-pad')]).toEqual([
      'allow',
      'ask',
    ]);
    expect(['evil.test:443', 'old.test:443'].map((host) => box.effect('connect', host))).toEqual(['ask', 'ask']);
    const redirected = desk.box({ clientEnv: { NPM_CONFIG_USERCONFIG: desk.path('~/code/app/.npmrc') } });
    expect(redirected.effect('connect', 'evil.test:443')).toBe('ask');
  });

  test("take npm's default registry from npm's own files", () => {
    using desk = new Desk();
    desk.write('~/node/bin/npm');
    desk.write(
      '~/node/bin/node_modules/npm/node_modules/@npmcli/config/lib/definitions/definitions.js',
      "registry: new Definition('registry', {\n default: 'https://default.test/',",
    );
    expect(
      desk.box({ clientEnv: { PATH: desk.path('~/node/bin') } }).card('connect', 'default.test:443').suggested,
    ).toBe('pack:node');
  });
});
