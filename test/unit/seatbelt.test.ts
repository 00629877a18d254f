import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { accessAt, inPlace } from '../../electron/backends/in-place/plan.ts';
import type { FixedAccess, Plan } from '../../electron/backends/plan.ts';
import { baseProfile } from '../../electron/backends/seatbelt/backend.ts';
import { parseDenial } from '../../electron/backends/seatbelt/denials.ts';
import { seatbeltProfile } from '../../electron/backends/seatbelt/profile.ts';
import { allows, bind, parseProfile, planAt, randomPlan, type Form } from '../support/in-place.ts';

const HOME = '/Users/ada';
const AWKWARD = ['q"))(allow default)', 'back\\slash', 'new\nline', 'é 日本;=', 'long'.repeat(60)];
const base = baseProfile();

function profileOf(plan: Plan, granted: FixedAccess = { mounts: [], masks: [] }) {
  const placed = inPlace(plan, granted, { paths: posix, hidden: [`${HOME}/state`], isFile: () => false });
  const { text, parameters } = seatbeltProfile(base, {
    ...placed,
    listed: [HOME],
    absent: [`${HOME}/package.json`],
    proxyPort: 50123,
    sockets: ['/private/tmp/v/open'],
    socketFolders: ['/private/tmp/v/tmp'],
    repository: plan.git?.commonDir ?? null,
    tag: 'tag',
  });
  const rules = parseProfile(text);
  const may = (operation: string, path: string) => {
    const answer = allows(rules, parameters, operation, path, false);
    expect(allows(rules, parameters, operation, path, true), `${operation} ${path}`).toBe(answer);
    return answer;
  };
  return { placed, text, parameters, rules, may };
}

const RANDOM = Array.from({ length: 100 }, (_, seed) => randomPlan(seed, posix, HOME, AWKWARD));
const symbols = (form: Form): string[] =>
  Array.isArray(form) ? form.flatMap(symbols) : typeof form === 'string' ? [form] : [];

test('random profiles parse, deny by default, put denials last and hold no path of the plan', () => {
  for (const { plan, granted } of RANDOM) {
    const { text, parameters, rules } = profileOf(plan, granted);
    expect(rules[0]).toEqual(['version', '1']);
    expect(rules[1]!.slice(0, 2)).toEqual(['deny', 'default']);
    const order = rules.slice(parseProfile(base.defaults).length).map(([action]) => action);
    expect(order.join(' ')).toMatch(/^(allow )+(deny ?)+$/);
    for (const word of [HOME, '/private/tmp', ...AWKWARD]) expect(text).not.toContain(word);
    const used = new Set([...text.matchAll(/\(param "(\w+)"\)/g)].map(([, name]) => name));
    expect(used).toEqual(new Set([...Object.keys(parameters), 'TTY', 'MARK']));
    expect(text.match(/\(remote (?!unix-socket).*/g)).toEqual(['(remote tcp "localhost:50123")']);
  }
  expect(() => parseProfile('(allow (subpath "a"b"))')).toThrow();
});

test('random profiles give each path the access that their plan does', () => {
  const seen = new Set<string>();
  for (const { plan, granted, samples } of RANDOM) {
    const { placed, may } = profileOf(plan, granted);
    for (const path of [...samples, ...placed.closed.map((closing) => closing.path)]) {
      const access = may('file-write-data', path) ? 'write' : may('file-read-data', path) ? 'read' : 'none';
      const planned = accessAt(posix, placed, path);
      expect(access, path).toBe(path === HOME && planned === 'none' ? 'read' : planned);
      seen.add(access);
    }
    expect(may('file-read-data', `${HOME}/state/vitrine.db`)).toBe(false);
    expect(may('file-write-create', `${placed.home}/new`)).toBe(true);
    expect(may('file-write-create', `${plan.project.target}/new`)).toBe(plan.git !== null);
  }
  expect(seen.size).toBe(3);
});

/** The rules in programs that are installed here, and that ship them for macOS. Text outside a form does not count. */
function installedRules() {
  const text = (path: string) => readFileSync(`node_modules/${path}`, 'latin1');
  const runtime = text('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js').replace(
    /\/\*\*[^]*?\*\/|^\s*\/\/.*/gm,
    '',
  );
  const claude = readFileSync('node_modules/@anthropic-ai/claude-code/bin/claude.exe');
  const inClaude = [
    "(if (defined? 'file-clone)",
    '(deny file-link ',
    '(vnode-type SYMLINK)',
    '(extension "com.apple.sandbox.pty")',
  ];
  return [
    runtime,
    text('@google/gemini-cli/bundle/sandbox-macos-strict-proxied.sb').replace(/;.*/g, ''),
    // sandbox-runtime builds some rules from lists of operations.
    ...[...runtime.matchAll(/renderRule\('\w+', \[(.*?)\]/g)].map(([, list]) => `(${list!.replace(/[',]/g, '')})`),
    ...inClaude.filter((form) => claude.includes(form)).map((form) => form.replace("? '", ' ')),
  ];
}

/** For the names that no installed program uses: a rule of a published profile, and where it is. */
const PUBLISHED_RULES = {
  'WebKit/WebKit@343067960d5b Source/WebKit/NetworkProcess/mac/com.apple.WebKit.NetworkProcess.sb.in': [
    '(deny nvram*)',
    '(deny file-read-xattr file-write-xattr',
  ],
  'openai/codex 0.177.3, the build for macOS, which test/full/seatbelt-peers.test.ts reads': [
    '(allow file-test-existence (local-name',
    '(allow ipc-posix-shm-read* ipc-posix-shm-read-data ipc-posix-shm-write-create ipc-posix-shm-write-unlink (ipc-posix-name',
  ],
  'openai/codex@04e4d2b40ffd codex-rs/sandboxing/src/seatbelt.rs': ['(deny system-fcntl (fcntl-command 80 110))'],
};

/** In no profile that is at hand. The first run on a Mac shows whether they compile. */
const UNCITED = ['ENOENT', 'errno', 'preference-domain'];

test('every operation and filter is one that a profile running on macOS uses', () => {
  const namesIn = (texts: string[]) =>
    new Set(
      texts.flatMap((text) => [...text.matchAll(/(?<![\w)])\(([\w* -]+)/g)].flatMap(([, words]) => words!.split(' '))),
    );
  const [installed, published] = [namesIn(installedRules()), namesIn(Object.values(PUBLISHED_RULES).flat())];
  const used = new Set(RANDOM.flatMap(({ plan, granted }) => symbols(profileOf(plan, granted).rules)));
  const others = [...used].filter((name) => !installed.has(name) && !/^\d+$/.test(name)).sort();
  expect(others.filter((name) => !published.has(name))).toEqual(UNCITED);
  expect(used.size).toBeGreaterThan(40);
  expect(installed.has('file-write-rename')).toBe(false);
});

test("git's hooks and settings are read-only, and nothing above a protected path can be moved", () => {
  const [project, git] = [`${HOME}/project`, `${HOME}/project/.git`];
  const masks = [{ path: `${project}/a/b/.env`, isFolder: false, access: 'none' as const }];
  const { may } = profileOf(planAt(posix, HOME, { git: { gitDir: git, commonDir: git }, masks }));
  for (const name of ['hooks/pre-commit', 'config', 'commondir', 'modules/x/config', 'worktrees/x/commondir']) {
    expect([may('file-read-data', `${git}/${name}`), may('file-write-create', `${git}/${name}`)]).toEqual([
      true,
      false,
    ]);
  }
  for (const path of [project, git, `${project}/a`, `${project}/a/b`])
    expect(may('file-write-unlink', path)).toBe(false);
  for (const path of [`${git}/index`, `${project}/a/b/other`]) expect(may('file-write-unlink', path)).toBe(true);
  for (const operation of ['file-read-data', 'file-link', 'file-clone']) {
    expect([masks[0]!.path, `${HOME}/diary`, `${project}/x`].map((path) => may(operation, path))).toEqual([
      false,
      false,
      true,
    ]);
  }
});

test("a linked worktree writes to its own part of the repository, and not to another's", () => {
  const commonDir = `${HOME}/main/.git`;
  const git = { commonDir, gitDir: `${commonDir}/worktrees/own` };
  const { may } = profileOf(planAt(posix, HOME, { git, mounts: [bind(commonDir, 'write')] }));
  expect(may('file-write-create', `${git.gitDir}/index`)).toBe(true);
  for (const path of [`${git.gitDir}/commondir`, `${commonDir}/worktrees/other/HEAD`, `${HOME}/project/.git`]) {
    expect(may('file-write-data', path)).toBe(false);
  }
});

test("only the box's own terminal is open", () => {
  const { rules } = profileOf(planAt(posix, HOME));
  const may = (path: string) => allows(rules, { TTY: '/dev/ttys004' }, 'file-read-data', path, false);
  expect([may('/dev/ttys004'), may('/dev/ttys005')]).toEqual([true, false]);
});

test("Homebrew's programs can load their libraries, and its services' data and settings stay shut", () => {
  const { may } = profileOf(planAt(posix, HOME));
  const readable = (name: string) => may('file-read-data', `/opt/homebrew/${name}`);
  const needed = ['Cellar/libuv/1.51.0/lib/libuv.1.dylib', 'etc/openssl@3/openssl.cnf', 'etc/gitconfig'];
  expect([...needed, 'var/postgresql@17/pg_hba.conf', 'etc/npmrc'].filter(readable)).toEqual(needed);
  expect(may('file-write-create', '/opt/homebrew/bin/git')).toBe(false);
});

test('too many paths are refused by name', () => {
  const mounts = Array.from({ length: 2001 }, (_, at) => bind(`/data/${at}`, 'read'));
  expect(() => profileOf(planAt(posix, HOME), { mounts, masks: [] })).toThrow(/Seatbelt takes 2000/);
});

const line = (message: string, processID = 0) => JSON.stringify({ processID, eventMessage: message });

test('a denial in the log becomes a request', () => {
  expect(parseDenial(line('Sandbox: cat(7) deny(1) file-read-data /Users/ada/my notes\ntag'), 'tag')).toEqual({
    kind: 'read',
    target: '/Users/ada/my notes',
    via: 'cat',
  });
  const write = line('Sandbox: sh(7) deny(1) file-write-create /System/Volumes/Data/Users/ada/x\ntag');
  expect(parseDenial(write, 'tag')).toMatchObject({ kind: 'write', target: '/Users/ada/x' });
});

test.for([
  ['not from the kernel', line('Sandbox: cat(7) deny(1) file-read-data /a\ntag', 7)],
  ["another box's", line('Sandbox: cat(7) deny(1) file-read-data /a\ntag\nother')],
  ['a second line', line('Sandbox: cat(7) deny(1) file-read-data /a\n/b\ntag')],
  ['an escape sequence', line('Sandbox: cat(7) deny(1) file-read-data /a\x1b[2J\ntag')],
  ['a path that climbs', line('Sandbox: cat(7) deny(1) file-read-data /a/../b\ntag')],
  ['no file', line('Sandbox: cat(7) deny(1) mach-lookup /a\ntag')],
  ['null', 'null'],
  ['the header', 'Filtering the log data using "tag"'],
])('a log line that is %s is passed over', ([, text]) => {
  expect(parseDenial(text!, 'tag')).toBeNull();
});
