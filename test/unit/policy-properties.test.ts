import * as fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { knownTargets } from '../../electron/rules/known-paths.ts';
import { loadPublicSuffixes } from '../../electron/rules/surroundings.ts';
import type { Request } from '../../electron/contract/requests.ts';
import { ClauseIndex, type Clause } from '../../electron/policy/clauses.ts';
import { decide, exceptionsBeneath, type Policy } from '../../electron/policy/decide.ts';
import { normaliseHost } from '../../electron/policy/host.ts';
import type { Platform } from '../../electron/policy/path-key.ts';
import { parsePolicyFile } from '../../electron/policy/policy-file.ts';
import { hostPattern } from '../../electron/policy/targets.ts';
import { Desk } from '../support/policies.ts';

const SEEDED = { seed: 20260301, numRuns: 1000 };

// Few names, so that rules and requests often meet.
const names = (...from: string[]) => fc.array(fc.constantFrom(...from), { minLength: 1, maxLength: 3 });
const path = names('a', 'ab', 'é').map((parts) => `/${parts.join('/')}`);
const host = names('a', 'ba').map((parts) => `${parts.join('.')}.test`);
const fileKind = fc.constantFrom('read' as const, 'write' as const);
const hostKind = fc.constantFrom('connect' as const, 'send' as const);
const pattern = fc
  .tuple(fc.constantFrom('', '*.'), host, fc.constantFrom('', ':443', ':22', ':*'))
  .map((parts) => parts.join(''));
const request: fc.Arbitrary<Request> = fc.oneof(
  fc.record({ kind: fileKind, target: path }),
  fc.record({ kind: hostKind, target: fc.tuple(host, fc.constantFrom(80, 443, 22)).map((parts) => parts.join(':')) }),
);
const clause = fc
  .tuple(
    fc.oneof(fc.record({ kind: fileKind, target: path }), fc.record({ kind: hostKind, target: pattern })),
    fc.record({
      effect: fc.constantFrom('allow' as const, 'allow' as const, 'deny' as const),
      readOnly: fc.boolean(),
      madeForBox: fc.option(fc.nat(9), { nil: undefined }),
    }),
  )
  .map(([what, how]): Clause => ({ ...what, ...how, rule: JSON.stringify([what, how]), why: '', personal: true }));
const clauses = fc.array(clause, { maxLength: 12, size: 'max' });
const mark = fc.option(fc.nat(9));

function policyOf(rules: Clause[], more: Partial<Policy> = {}, platform: Platform = 'linux'): Policy {
  const none = { own: new ClauseIndex([], platform), ceiling: null, sensitive: [], quiet: [], withheld: [] };
  return {
    platform,
    ...none,
    rules: [new ClauseIndex(rules, platform)],
    modelKeys: new Set(),
    isRead: () => false,
    ...more,
  };
}

/** The documented meaning of a target, written without the index. */
function reaches({ target }: Clause, asked: Request) {
  if (target.startsWith('/')) return `${asked.target}/`.startsWith(`${target}/`);
  const [name = '', port] = target.split(':');
  const [askedName = '', askedPort = ''] = asked.target.split(':');
  const ports = port === undefined ? ['80', '443'] : [port === '*' ? askedPort : port];
  return ports.includes(askedPort) && (name.startsWith('*.') ? askedName.endsWith(name.slice(1)) : askedName === name);
}

const forbids = (each: Clause, asked: Request) =>
  each.effect === 'deny' &&
  reaches(each, asked) &&
  [asked.kind, asked.kind === 'write' ? 'read' : 'connect'].includes(each.kind);

test('a deny always wins, and nothing else denies', async () => {
  const outcomes = new Set<string>();
  const property = fc.property(clauses, request, mark, (rules, asked, markedAt) => {
    const { effect } = decide(policyOf(rules), asked, markedAt);
    outcomes.add(effect);
    expect(effect === 'deny').toBe(rules.some((each) => forbids(each, asked)));
    if (effect === 'allow') expect(rules.some((each) => each.effect === 'allow' && reaches(each, asked))).toBe(true);
  });
  await fc.assert(property, SEEDED);
  expect(outcomes.size).toBe(3);
});

test('the ceiling always holds', async () => {
  const property = fc.property(clauses, clauses, request, mark, (limits, rules, asked, markedAt) => {
    const ceiling = {
      file: 'f',
      index: new ClauseIndex(limits, 'linux'),
      limited: { connect: 1, write: 1 },
      weakestBackend: null,
    };
    const list = asked.kind === 'send' ? 'connect' : asked.kind;
    const permitted =
      list === 'read' || limits.some((each) => each.effect === 'allow' && each.kind === list && reaches(each, asked));
    const named: Clause = { ...asked, effect: 'allow', rule: 'flag', why: '', personal: true, madeForBox: 10 };
    const policy = policyOf([...rules.filter(({ effect }) => effect === 'allow'), named], { ceiling });
    const isRefused = !permitted || limits.some((each) => forbids(each, asked));
    expect(decide(policy, asked, markedAt).effect).toBe(isRefused ? 'deny' : 'allow');
  });
  await fc.assert(property, SEEDED);
});

test('the order of rules is irrelevant', async () => {
  const shuffled = clauses.chain((rules) =>
    fc.tuple(fc.constant(rules), fc.shuffledSubarray(rules, { minLength: rules.length })),
  );
  const property = fc.property(shuffled, request, mark, ([rules, reordered], asked, markedAt) => {
    expect(decide(policyOf(reordered), asked, markedAt)).toEqual(decide(policyOf(rules), asked, markedAt));
  });
  await fc.assert(property, SEEDED);
});

test('whatever a mounted folder does not open is among its exceptions', async () => {
  const property = fc.property(clauses, path, fileKind, path, path, (rules, secret, kind, folder, rest) => {
    const sensitive = [
      new ClauseIndex([{ effect: 'deny', kind: 'read', target: secret, rule: 'sensitive', why: '' }], 'linux'),
    ];
    const policy = policyOf(rules, { sensitive });
    const isOpen = (target: string) => decide(policy, { kind, target }, null).effect === 'allow';
    const isExcepted = exceptionsBeneath(policy, kind, folder).some((each) =>
      `${folder}${rest}/`.startsWith(`${each}/`),
    );
    if (isOpen(folder) && !isExcepted) expect(isOpen(folder + rest)).toBe(true);
  });
  await fc.assert(property, SEEDED);
});

const SPELLINGS: Record<Platform, ((path: string) => string)[]> = {
  linux: [(text) => `${text}/`, (text) => text.replaceAll('/', '//'), (text) => `/x/..${text}/.`],
  darwin: [(text) => text.toUpperCase(), (text) => text.normalize('NFD'), (text) => `/System/Volumes/Data${text}`],
  win32: [
    (text) => text.toUpperCase(),
    (text) => `\\\\?\\${text.replaceAll('/', '\\')}`,
    (text) => `${text}. `,
    (text) => `${text}::$DATA`,
  ],
};

test.each(['linux', 'darwin', 'win32'] as const)(
  'two spellings of one path get one decision on %s',
  async (platform) => {
    const spelling = fc.constantFrom(...SPELLINGS[platform]);
    const rooted = (text: string) => (platform === 'win32' ? `c:${text}` : text);
    const property = fc.property(
      clauses,
      fileKind,
      path,
      spelling,
      spelling,
      (all, kind, target, ofRules, ofRequest) => {
        const rules = all.filter((each) => each.target.startsWith('/'));
        const respelt = policyOf(
          rules.map((each) => ({ ...each, target: ofRules(rooted(each.target)) })),
          {},
          platform,
        );
        expect(decide(respelt, { kind, target: ofRequest(rooted(target)) }, null).effect).toBe(
          decide(policyOf(rules), { kind, target }, null).effect,
        );
      },
    );
    await fc.assert(property, SEEDED);
  },
);

test('case matters on Linux, and the drive on Windows', () => {
  const effect = (platform: Platform, rule: string, target: string) =>
    decide(
      policyOf([{ effect: 'allow', kind: 'read', target: rule, rule: 'r', why: '' }], {}, platform),
      { kind: 'read', target },
      null,
    ).effect;
  expect([effect('linux', '/a', '/A'), effect('win32', 'C:\\a', 'D:\\a'), effect('win32', 'C:\\', 'c:\\a')]).toEqual([
    'ask',
    'ask',
    'allow',
  ]);
});

test('two spellings of one host get one decision', async () => {
  const spelling = fc.constantFrom<(text: string) => string>(
    (text) => text.toUpperCase(),
    (text) => text.replace('.test', '.test.'),
    (text) => text.replace('.test', '。ｔｅｓｔ'),
  );
  const property = fc.property(clauses, request, spelling, spelling, (all, asked, ofRules, ofRequest) => {
    fc.pre(!asked.target.startsWith('/'));
    const rules = all.filter((each) => !each.target.startsWith('/'));
    const respelt = policyOf(rules.map((each) => ({ ...each, target: hostPattern(ofRules(each.target)) })));
    expect(decide(respelt, { ...asked, target: ofRequest(asked.target) }, null).effect).toBe(
      decide(policyOf(rules), asked, null).effect,
    );
  });
  await fc.assert(property, SEEDED);
  const addresses = ['3405803777', '0xcb.0.113.1', '0313.0.0161.1', '[::ffff:203.0.113.1]', '203.0.113.1.'];
  expect(new Set(addresses.map(normaliseHost))).toEqual(new Set(['203.0.113.1']));
});

test('a normalised host is its own normal form, and holds nothing that could be read two ways', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'aZ09x.-_:[]%@/\\\0\t ß。０\u00ad'), maxLength: 10 });
  const property = fc.property(text, (given) => {
    const normal = normaliseHost(given);
    if (normal === null) return;
    expect(normal).toMatch(/^([a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f:]+)$/);
    expect(normaliseHost(normal)).toBe(normal);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 10_000 });
});

test('a damaged policy file is read or refused with its place, and never crashes the parser', async () => {
  const clean = '{ "allow": { "connect": ["a.test:1"] }, /* c */ "deny": { "read": ["./x"] } }';
  const property = fc.property(fc.nat(clean.length), fc.nat(4), fc.string({ maxLength: 3 }), (at, cut, junk) => {
    try {
      parsePolicyFile(clean.slice(0, at) + junk + clean.slice(at + cut), 'p', 'person');
    } catch (error) {
      expect(String(error)).toMatch(/^VitrineError: p, line \d+, column \d+: /);
    }
  });
  await fc.assert(property, SEEDED);
});

beforeAll(loadPublicSuffixes);

test('a suggestion covers its request and nothing sensitive', async () => {
  const secrets = knownTargets('linux').sensitive.filter(
    ({ kind, target }) => kind === 'read' && target.startsWith('~/'),
  );
  const place = names('code', 'notes', 'a', '.config', '.cargo', '.local', 'share', '.claude').map(
    (parts) => `~/${parts.join('/')}`,
  );
  const asked: fc.Arbitrary<Request> = fc.oneof(
    fc.record({
      kind: fc.constant('read' as const),
      target: fc.oneof(place, fc.constant('~')),
      isFolder: fc.constant(true),
    }),
    fc.record({ kind: fileKind, target: place.map((folder) => `${folder}/file`) }),
    fc.record({
      kind: hostKind,
      target: fc
        .tuple(names('a', 'b'), fc.constantFrom('example.com', 'github.io'))
        .map(([parts, domain]) => `${parts.join('.')}.${domain}:443`),
    }),
  );
  const property = fc.property(fc.array(asked, { minLength: 15, maxLength: 15 }), (requests) => {
    using desk = new Desk();
    const box = desk.box();
    for (const { kind, target, isFolder } of requests) {
      if (box.effect(kind, target, { isFolder }) !== 'ask') continue;
      const card = box.card(kind, target, { isFolder });
      card.allow();
      expect(box.effect(kind, target, { isFolder })).toBe('allow');
      expect(secrets.filter((secret) => `${secret.target}/`.startsWith(`${card.suggested}/`))).toEqual([]);
    }
    const shut = [...secrets.map(({ target }) => target), '~/code/other/file', '~/diary'];
    expect(shut.filter((target) => box.effect('read', target) === 'allow')).toEqual([]);
    expect(box.effect('connect', 'stranger.github.io:443')).toBe('ask');
  });
  await fc.assert(property, { ...SEEDED, numRuns: 20 });
}, 120_000);
