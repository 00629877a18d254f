import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { knownTargets } from '../../electron/rules/known-paths.ts';
import { packageRoot } from '../../electron/system/installation.ts';
import { Marks } from '../../electron/broker/asking/marks.ts';
import { Desk } from '../support/policies.ts';

const post = (path: string, method = 'POST') => ({ http: { method, path } });

describe('the order of deciding', () => {
  test("no grant opens Vitrine's state or lets its program be changed", () => {
    using desk = new Desk();
    const box = desk.box({ allowWrite: ['/', desk.state, packageRoot] });
    expect(box.decide('read', join(desk.state, 'vitrine.db'))).toMatchObject({ effect: 'deny', rule: 'vitrine' });
    expect(box.effect('write', join(packageRoot, 'dist/cli.cjs'))).toBe('deny');
    expect(box.effect('read', join(packageRoot, 'dist/cli.cjs'))).toBe('allow');
    expect(box.policy.exceptionsBeneath('read', desk.path('~/.local/state'))).toEqual([desk.state]);
  });

  test('write implies read, and a denial of reading denies writing', () => {
    using desk = new Desk();
    const denial = desk.add('deny', 'read', '~/notes/private');
    desk.add('deny', 'write', '~/notes/kept');
    const box = desk.box({ allowWrite: ['~/notes'], allowRead: ['~/books'] });
    expect(box.decide('read', '~/notes/a')).toMatchObject({ grant: { root: desk.path('~/notes') } });
    expect(box.effect('read', '~/notes-2')).toBe('ask');
    expect(box.effect('write', '~/books/a')).toBe('ask');
    expect(box.decide('write', '~/notes/private/a')).toMatchObject({ remedy: `vitrine rules remove ${denial.id}` });
    expect(box.effect('read', '~/notes/kept')).toBe('allow');
    const beneath = (kind: 'read' | 'write') => box.policy.exceptionsBeneath(kind, desk.path('~/notes'));
    expect(beneath('read')).toEqual([desk.path('~/notes/private')]);
    expect(beneath('write')).toEqual(['~/notes/kept', '~/notes/private'].map(desk.path));
  });

  test('a denial wins over the project and over a narrower grant', () => {
    using desk = new Desk();
    const box = desk.box({ denyRead: ['~/notes', '.env'], allowRead: ['~/notes/a'] });
    expect(box.effect('write', '~/code/app/a')).toBe('allow');
    expect(box.effect('read', '~/code/app/.env')).toBe('deny');
    expect(box.effect('read', '~/notes/a')).toBe('deny');
    expect(box.policy.fileGrants()).toEqual([]);
    expect(box.policy.notices.join()).toContain('overruled');
    desk.add('deny', 'write', '~/code');
    expect([box.effect('read', '~/code/app/a'), box.effect('write', '~/code/app/a')]).toEqual(['allow', 'deny']);
    const { id } = desk.add('deny', 'read', '~/code', { scope: 'everywhere' });
    expect(box.effect('read', '~/code/app/a')).toBe('deny');
    expect(() => desk.box()).toThrow(new RegExp(`cannot be a project.*vitrine rules remove ${id}`));
  });

  test('denying a card for a folder above the project leaves the project', () => {
    using desk = new Desk();
    for (const box of [desk.box(), desk.box()]) box.card('write', '~/code', { isFolder: true }).deny();
    const box = desk.box();
    expect([box.effect('write', '~/code/app/a'), box.effect('write', '~/code/a')]).toEqual(['allow', 'deny']);
  });

  test('rules apply only within their scope, and a box takes its own with it', () => {
    using desk = new Desk();
    const [first, second, elsewhere] = [desk.box(), desk.box(), desk.box({ project: '~/code/other' })];
    desk.add('allow', 'connect', 'box.test', { scope: 'box', box: first.id });
    desk.add('allow', 'connect', 'project.test');
    desk.add('allow', 'connect', 'all.test', { scope: 'everywhere' });
    const reach = (box: typeof first) =>
      ['box', 'project', 'all'].filter((name) => box.effect('connect', `${name}.test:443`) === 'allow');
    expect([first, second, elsewhere].map(reach)).toEqual([['box', 'project', 'all'], ['project', 'all'], ['all']]);
    first.policy.close();
    expect(desk.policies.records.rules.all()).toHaveLength(2);
  });
});

describe('hosts', () => {
  test.each([
    ['example.com', 'example.com:80', 'example.com:8080'],
    ['example.com', 'example.com:443', 'www.example.com:443'],
    ['*.example.com', 'a.b.example.com:443', 'example.com:443'],
    ['*.example.com:8443', 'a.example.com:8443', 'aexample.com:8443'],
    ['example.com:*', 'example.com:22', 'example.com.evil.test:22'],
    ['localhost:5432', '127.0.0.1:5432', '127.0.0.1:5433'],
    ['127.0.0.1:5432', 'localhost:5432', '127.0.0.2:5432'],
    ['2001:DB8:0::1', '[2001:db8::1]:443', '[2001:db8::2]:443'],
    ['*.localhost:*', 'a.localhost:80', '127.0.0.1:80'],
  ])('%s covers %s and not %s', (rule, inside, outside) => {
    using desk = new Desk();
    const box = desk.box({ allowNet: [rule] });
    expect([box.effect('connect', inside), box.effect('connect', outside)]).toEqual(['allow', 'ask']);
  });

  test.each([
    '*',
    '*.0.1',
    'a b',
    'a.com:0',
    'a.com:70000',
    '10.0.0.0/8',
    'a.*.com',
    'https://a.com\\@b.com',
    'a.com%2eb',
  ])('%s is refused as a host', (text) => {
    using desk = new Desk();
    expect(() => desk.box({ allowNet: [text] })).toThrow(/Write a host as/);
  });

  test('only loopback ports that stand are listed', () => {
    using desk = new Desk();
    desk.add('allow', 'connect', 'pack:local-models');
    desk.add('allow', 'connect', '127.0.0.1:6379');
    desk.add('deny', 'connect', 'localhost:6379');
    expect(desk.box({ allowNet: ['localhost:5432', 'a.test:1'] }).policy.hostLoopbackPorts()).toEqual([5432, 11434]);
  });

  test("a read-only host takes a pack's reads and asks for anything else", () => {
    using desk = new Desk();
    desk.add('allow', 'connect', 'pack:github');
    const box = desk.box();
    expect(box.decide('connect', 'github.com:443')).toMatchObject({ grant: { readOnly: true, byWildcard: false } });
    expect(box.effect('send', 'github.com:443', post('/a/b.git/git-upload-pack'))).toBe('allow');
    expect(box.effect('send', 'api.github.com:443', post('/graphql', 'QUERY'))).toBe('allow');
    for (const path of [
      '/a/b.git/git-receive-pack',
      '/graphql',
      '/a/%2e%2e/git-upload-pack',
      '/gists;/b/git-upload-pack',
    ]) {
      expect(box.effect('send', 'api.github.com:443', post(path))).toBe('ask');
    }
    expect(box.effect('send', 'github.com:443')).toBe('ask');
  });

  test('a denial of sending makes a whole grant read-only, and a denied host cannot be opened in a browser', () => {
    using desk = new Desk();
    desk.add('deny', 'send', 'a.test');
    desk.add('deny', 'connect', 'c.test');
    desk.add('allow', 'open-url', 'https://c.test');
    desk.add('allow', 'open-url', 'https://b.test/login');
    const box = desk.box({ allowNet: ['a.test', 'b.test'] });
    expect(box.decide('connect', 'a.test:443')).toMatchObject({ grant: { readOnly: true } });
    expect(box.decide('connect', 'b.test:443')).toMatchObject({ grant: { readOnly: false } });
    const urls = ['https://c.test./x', 'https://b.test/login?state=1', 'https://b.test/other'];
    expect(urls.map((url) => box.effect('open-url', url))).toEqual(['deny', 'allow', 'ask']);
  });
});

describe('concerns', () => {
  test('a private address needs a rule that names the host, and a credential needs a send rule', () => {
    using desk = new Desk();
    const box = desk.box({ allowNet: ['*.corp.test'] });
    expect(box.decide('connect', 'a.corp.test:443')).toMatchObject({ grant: { byWildcard: true } });
    box.card('connect', 'a.corp.test:443', { concern: 'private-address' }).allow();
    expect(box.effect('connect', 'a.corp.test:443', { concern: 'private-address' })).toBe('allow');
    const push = { ...post('/x'), concern: 'credential' } as const;
    expect(box.effect('send', 'a.corp.test:443', post('/x'))).toBe('allow');
    box.card('send', 'a.corp.test:443', push).allow();
    expect(box.effect('send', 'a.corp.test:443', push)).toBe('allow');
    expect(desk.box().effect('send', 'a.corp.test:443', push)).toBe('ask');
  });

  test('an answer about what the host will run holds for that one change', () => {
    using desk = new Desk();
    const box = desk.box({ allowWrite: ['~/code'] });
    const config = '~/code/app/.git/config';
    const change = (detail: string) => ({ concern: 'runs-on-host', detail }) as const;
    const card = box.card('write', config, change('core.pager = less'));
    expect(card).toMatchObject({ scopes: ['box'], suggested: config });
    card.allow();
    box.card('write', config, change('core.pager = evil')).deny();
    expect(box.effect('write', config, change('core.pager = less'))).toBe('allow');
    expect(box.effect('write', config, change('core.pager = evil'))).toBe('deny');
    expect(box.effect('write', config)).toBe('allow');
  });
});

describe('sensitive and quiet paths', () => {
  test('only a grant that names a sensitive path opens it', () => {
    using desk = new Desk();
    expect(desk.box({ allowWrite: ['~'] }).decide('read', '~/.aws/credentials')).toMatchObject({
      effect: 'ask',
      sensitive: true,
    });
    const named = desk.box({ allowRead: ['~/.ssh'] });
    expect(named.decide('read', '~/.ssh/config')).toMatchObject({ effect: 'allow', sensitive: true });
    const card = desk.box().card('read', '~/.ssh/id_ed25519');
    expect(card).toMatchObject({ choices: [{}], scopes: ['box'], suggested: '~/.ssh/id_ed25519' });
  });

  test('what the host will run is readable under a wide grant and not writable', () => {
    using desk = new Desk();
    const box = desk.box({ allowWrite: ['~', '~/.config/autostart'] });
    expect(box.effect('read', '~/.config/systemd/user/a.service')).toBe('allow');
    expect(box.effect('write', '~/.config/systemd/user/a.service')).toBe('ask');
    expect(box.effect('write', '~/.bashrc')).toBe('absent');
    expect(box.decide('write', '~/.config/autostart/a')).toMatchObject({ effect: 'allow', sensitive: false });
  });

  test('a secret stays sensitive where a link or a variable has put it', () => {
    using desk = new Desk();
    desk.write('~/dotfiles/aws/credentials');
    desk.write('~/.ssh/known_hosts');
    symlinkSync('dotfiles/aws', desk.path('~/.aws'));
    symlinkSync(desk.write('~/dotfiles/key'), desk.path('~/.ssh/id_rsa'));
    const box = desk.box({ allowRead: ['~/dotfiles'], clientEnv: { KUBECONFIG: desk.path('~/dotfiles/kube') } });
    const shut = ['~/dotfiles/aws', '~/dotfiles/key', '~/dotfiles/kube'].map(desk.path);
    expect(box.policy.exceptionsBeneath('read', desk.path('~/dotfiles'))).toEqual(shut);
    expect([...shut, '~/dotfiles/README'].map((path) => box.effect('read', path))).toEqual([
      'ask',
      'ask',
      'ask',
      'allow',
    ]);
  });

  test("probes, caches and the agent's state and telemetry look absent until a rule names them", () => {
    using desk = new Desk();
    const probes = ['~/.netrc', '~/.npmrc', '~/.ssh/config', '~/.cache/uv', '~/.claude/plans/a', '~/code/CLAUDE.md'];
    const box = desk.box({ profile: 'claude', allowNet: ['*.anthropic.com'] });
    expect(new Set(probes.map((path) => box.effect('read', path)))).toEqual(new Set(['absent']));
    expect(box.effect('connect', 'mcp-proxy.anthropic.com:443')).toBe('absent');
    const wide = desk.box({ profile: 'claude', allowRead: ['~'] });
    expect(probes.filter((path) => wide.effect('read', path) !== 'absent')).toEqual(['~/code/CLAUDE.md']);
    const named = desk.box({ profile: 'claude', allowRead: probes, allowNet: ['mcp-proxy.anthropic.com'] });
    expect(new Set(probes.map((path) => named.effect('read', path)))).toEqual(new Set(['allow']));
    expect(named.effect('connect', 'mcp-proxy.anthropic.com:443')).toBe('allow');
  });

  test.each([
    ['linux', '~/.config/google-chrome'],
    ['darwin', '~/Library/Keychains'],
    ['win32', '~/AppData/Local/Microsoft/Edge'],
  ] as const)('the data for %s lists %s', (platform, path) => {
    expect(knownTargets(platform).sensitive.map(({ target }) => target)).toEqual(
      expect.arrayContaining([path, '~/.ssh']),
    );
  });
});

test('a marked box asks at each way out but its model, until it is answered again', () => {
  using desk = new Desk();
  desk.add('allow', 'open-url', 'https://a.test');
  desk.add('allow', 'sign', 'SHA256:k');
  const box = desk.box({ profile: 'claude', allowNet: ['a.test'], allowWrite: ['~/notes'] });
  const earlier = desk.policies.records.rules.add(
    desk.rule('allow', 'connect', 'b.test', { scope: 'box', box: box.id }),
    // The clock has stepped back since: the rule looks newer than the mark.
    Date.now() + 60_000,
  );
  desk.policies.refresh();
  const ways = [
    ['connect', 'a.test:443'],
    ['connect', `${earlier.target}:443`],
    ['send', 'a.test:443'],
    ['open-url', 'https://a.test/'],
    ['sign', 'SHA256:k'],
    ['write', '~/notes/a'],
  ] as const;
  for (const [kind, target] of ways) expect(box.effect(kind, target)).toBe('allow');
  const marks = new Marks(desk.policies.records.store);
  marks.add(['box'], box.id, { kind: 'read', target: desk.path('~/.aws') });
  box.markedAt = marks.markedAt(['box']);
  for (const [kind, target] of ways) expect(box.decide(kind, target)).toMatchObject({ effect: 'ask', afterMark: true });
  expect(box.effect('send', 'api.anthropic.com:443')).toBe('allow');
  expect([box.effect('write', '~/code/app/a'), box.effect('read', '~/notes/a')]).toEqual(['allow', 'allow']);
  expect(box.effect('write', '~/.cache/a')).toBe('absent');
  for (const [kind, target] of ways.toReversed()) {
    if (kind === 'send') continue;
    const card = box.card(kind, target);
    expect(card).toMatchObject({ choices: [{}], scopes: ['box'] });
    card.allow();
    expect(box.effect(kind, target)).toBe('allow');
  }
});

describe("the administrator's ceiling", () => {
  test('refuses by line, whatever allows, and permits without granting', () => {
    using desk = new Desk();
    desk.write(
      desk.adminFile,
      '{\n"deny": { "connect": ["bad.corp.test"] },\n"permit": { "connect": ["*.corp.test"],\n"write": ["~/code"] } }',
    );
    const box = desk.box({ allowNet: ['bad.corp.test', 'good.corp.test', 'other.test'], allowWrite: ['~'] });
    expect(box.decide('connect', 'bad.corp.test:443').reason).toContain(`${desk.adminFile}, line 2`);
    expect(box.decide('connect', 'other.test:443').reason).toContain('line 3');
    expect(box.decide('write', '~/notes').reason).toContain('line 4');
    expect(['good', 'new'].map((name) => box.effect('connect', `${name}.corp.test:443`))).toEqual(['allow', 'ask']);
    expect(box.decide('write', '~/code/b')).toMatchObject({ grant: { root: desk.path('~/code') } });
    expect(box.policy.fileGrants()).toEqual([{ kind: 'read', path: desk.home }]);
    expect(() => desk.box({ project: '~/notes' })).toThrow(/cannot write .* line 4/);
    expect(() => desk.box({ openNetwork: true })).toThrow(/cannot be open/);
  });

  test('can forbid remotes, and counts one as the weakest back end', () => {
    using desk = new Desk();
    const onRemote = () => desk.policies.administrator.assertLaunchable('ssh', false);
    desk.write(desk.adminFile, '{ "remotes": true }');
    desk.box();
    expect(onRemote).not.toThrow();
    desk.write(desk.adminFile, '{\n"remotes": false }');
    expect(desk.box().effect('read', desk.project)).toBe('allow');
    expect(onRemote).toThrow(/Remotes are forbidden .* line 2/);
    desk.write(desk.adminFile, '{ "weakestBackend": "gvisor" }');
    desk.box({ backend: 'qemu' });
    expect(onRemote).toThrow(/ssh is weaker/);
  });

  test('names the weakest back end', () => {
    using desk = new Desk();
    desk.write(desk.adminFile, '{ "weakestBackend": "gvisor" }');
    expect(() => desk.box()).toThrow(/bubblewrap is weaker .* line 1/);
    expect(desk.box({ backend: 'qemu' }).effect('read', desk.project)).toBe('allow');
  });

  test('stops launches when untrusted or broken, and running boxes keep the last good one', () => {
    using desk = new Desk();
    desk.write(desk.adminFile, '{ "deny": { "connect": ["a.test"] } }');
    const box = desk.box({ allowNet: ['a.test'] });
    expect(() => desk.box({}, desk.broker(process.getuid!() + 1))).toThrow(/owned by root/);
    chmodSync(desk.adminFile, 0o666);
    expect(() => desk.box()).toThrow(/writable by nobody else/);
    chmodSync(desk.adminFile, 0o644);
    desk.write(desk.adminFile, '{ "deny": ');
    expect(() => desk.box()).toThrow(/line 1, column/);
    expect(box.effect('connect', 'a.test:443')).toBe('deny');
    expect(desk.policies.administrator.describe()).toMatchObject({ state: 'refused', text: '{ "deny": ' });
  });
});
