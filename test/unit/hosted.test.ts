// The parts of WSL and Apple container that only Windows or macOS would run, here with Windows's path rules.
import { expect, test, vi } from 'vitest';
import { planSteps } from '../../electron/backends/linux/layout.ts';
import { withoutExceptions, withoutHostPrograms } from '../../electron/backends/hosted/foreign-host.ts';
import { linuxCommand, linuxPath } from '../../electron/backends/hosted/linux-paths.ts';
import { lastWords } from '../../electron/backends/hosted/tool.ts';
import { treeOf } from '../../electron/backends/hosted/tree.ts';
import type { Mask, Mount, Plan } from '../../electron/backends/plan.ts';

vi.mock('node:path', async (original) => {
  const { win32 } = await original<typeof import('node:path')>();
  return { ...win32, default: win32 };
});

const [HOME, PROJECT] = ['C:\\Users\\Ada', 'D:\\my work\\app'];
const mount = (path: string, access: Mount['access']): Mount => ({
  source: { kind: 'bind', path },
  target: path,
  access,
  isFolder: true,
});
const denied = (path: string): Mask => ({ path, isFolder: false, access: 'none' });
const plan = {
  command: ['cat', `${PROJECT}\\a.txt`, 'a\\b'],
  cwd: `${PROJECT}\\src`,
  env: { HOME, PATH: 'C:\\Program Files\\nodejs;C:\\Windows', URL: 'http://c:/x' },
  user: { name: 'ada', uid: 1000, gid: 1000 },
  home: { source: { kind: 'bind', path: 'C:\\state\\home' }, target: HOME },
  project: mount(PROJECT, 'write'),
  git: { gitDir: `${PROJECT}\\.git`, commonDir: `${PROJECT}\\.git` },
  mounts: [mount('C:\\Program Files\\nodejs', 'read'), mount(`${HOME}\\.claude\\skills`, 'read')],
  links: [],
  masks: [],
} as unknown as Plan;

test.for([
  ['C:\\', '/mnt/c'],
  ['d:/my work\\Zoë\\', '/mnt/d/my work/Zoë'],
  ['\\\\?\\E:\\long', '/mnt/e/long'],
  ['/Users/ada/a\\b', '/Users/ada/a\\b'],
])('%s is %s in the box', ([path, expected]) => expect(linuxPath(path!)).toBe(expected));

test.for(['\\\\server\\share\\app', '\\\\wsl.localhost\\Ubuntu\\home', 'C:relative'])('%s is refused', (path) =>
  expect(() => linuxPath(path)).toThrow('is not on a drive'),
);

test("the command, folder and variables are in the box's terms, without Windows's programs", () => {
  const inside = linuxCommand(withoutHostPrograms(plan));
  expect(inside).toMatchObject({
    command: ['cat', '/mnt/d/my work/app/a.txt', 'a\\b'],
    cwd: '/mnt/d/my work/app/src',
    env: { HOME: '/mnt/c/Users/Ada', PATH: '/usr/local/bin:/usr/bin:/bin', SHELL: '/bin/bash', URL: 'http://c:/x' },
    mounts: [{ target: `${HOME}\\.claude\\skills` }],
  });
});

test('a Windows plan shares only its own folders, and bubblewrap sees only Linux paths', () => {
  const surroundings = { hostname: 'x', tmpBytes: 1, systemMasks: [], files: { mounts: [], masks: [] } };
  const steps = planSteps(withoutHostPrograms(plan), surroundings);
  const tree = treeOf(steps, HOME, (path) => (/worktree|commondir/.test(path) ? null : 'folder'));
  expect(tree.shares).toEqual([
    { path: 'C:\\state\\home', at: '/mnt/vitrine/0', writable: true },
    { path: PROJECT, at: '/mnt/vitrine/1', writable: true },
    { path: `${HOME}\\.claude\\skills`, at: '/mnt/vitrine/2', writable: false },
  ]);
  expect(tree.mountPoints).toEqual(['C:\\state\\home\\.claude\\skills']);
  expect(tree.arguments.join('|')).toContain('--ro-bind|/mnt/vitrine/1/.git/hooks|/mnt/d/my work/app/.git/hooks');
  expect(tree.arguments.filter((word) => /[\\:]/.test(word))).toEqual([]);
});

test('where a name has many spellings, a folder with a denial in it is never shared', () => {
  const notices: string[] = [];
  const access = { mounts: [mount('E:\\notes', 'read'), mount('E:\\open', 'read')], masks: [denied('E:\\notes\\key')] };
  expect(withoutExceptions(plan, access, (text) => notices.push(text)).access.mounts).toEqual([access.mounts[1]]);
  expect(notices).toEqual([expect.stringContaining('E:\\notes is left out')]);
  const withSecret = { ...plan, masks: [denied(`${PROJECT}\\.env`)] };
  expect(() => withoutExceptions(withSecret, access, () => undefined)).toThrow('another spelling');
});

test.for([Buffer.from('\ufeffВерсия WSL: 2.6.1\r\n', 'utf16le'), Buffer.from('Версия WSL: 2.6.1\r\n')])(
  'output is UTF-8 unless a byte-order mark says otherwise (%#)',
  (bytes) => expect(lastWords(bytes)).toBe('Версия WSL: 2.6.1'),
);

test('a zero byte does not make output UTF-16', () => expect(lastWords(Buffer.from('a\0b'))).toBe('a\0b'));
