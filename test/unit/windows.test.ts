// Windows' rules that are plain functions, and that Wine cannot show: owners, short names, junctions.
import type { symlinkSync } from 'node:fs';
import { win32 } from 'node:path';
import { expect, test } from 'vitest';
import { linuxCommand } from '../../electron/backends/hosted/linux-paths.ts';
import { inPlace } from '../../electron/backends/in-place/plan.ts';
import { behindShim } from '../../electron/backends/mxc/command-line.ts';
import { isAdministrators } from '../../electron/rules/windows-owner.ts';
import { toolBackends } from '../../electron/broker/launch/tool-box.ts';
import { foreignShare } from '../../electron/system/shares.ts';
import { isAlias, makeWindowsLink, NeedsDeveloperMode, portableTarget } from '../../electron/system/files/windows.ts';
import { bind, planAt } from '../support/in-place.ts';

const SOMEONE = 'S-1-5-21-1-2-3-1001';
/** What ProgramData hands down to a file, and to a folder. */
const FILE = 'D:AI(A;ID;FA;;;SY)(A;ID;FA;;;BA)(A;ID;0x1200a9;;;BU)';
const FOLDER =
  'D:AI(A;OICIID;FA;;;SY)(A;OICIID;FA;;;BA)(A;OICIIOID;GA;;;CO)(A;OICIID;0x1200a9;;;BU)(A;CIID;DCLCRPCR;;;BU)';

test.for<[string, 'file' | 'folder', string, boolean]>([
  ["an administrator's", 'file', `O:BAG:${SOMEONE}${FILE}`, true],
  ["a management service's", 'file', `O:SYG:SY${FILE}`, true],
  ["an administrator's", 'folder', `O:BAG:SY${FOLDER}`, true],
  ['a partly denied', 'file', `O:BA${FILE}(D;;FW;;;WD)`, true],
  ["another account's read-only", 'file', `O:${SOMEONE}G:SY${FILE}`, false],
  ["another account's", 'folder', `O:${SOMEONE}G:SY${FOLDER}`, false],
  ['a writable', 'file', `O:BA${FILE}(A;;0x1301bf;;;AU)`, false],
  ['an appendable', 'file', `O:BA${FILE}(A;;LC;;;BU)`, false],
  ['a regrantable', 'file', `O:BA${FILE}(A;;WD;;;${SOMEONE})`, false],
  ['an emptiable', 'folder', `O:BA${FOLDER}(A;;DT;;;BU)`, false],
  ['a renamable', 'folder', `O:BA${FOLDER}(A;CIOI;SD;;;BU)`, false],
  ['an unguarded', 'file', 'O:BAG:SYD:NO_ACCESS_CONTROL', false],
  ['a listless', 'file', 'O:BAG:SY', false],
  ['a conditionally writable', 'file', `O:BA${FILE}(XA;;FW;;;WD;(@User.Title=="PM"))`, false],
  ['an unintelligible', 'file', `O:BA${FILE}(A;;ZZ;;;BU)`, false],
])("%s %s as the administrator's policy", ([, kind, descriptor, isTrusted]) => {
  expect(isAdministrators(descriptor, kind)).toBe(isTrusted);
});

test('a name is refused only where it would reach another file', () => {
  const names = ['.git', 'a~1', 'aux.c', 'notes'];
  const answersTo = [...names, 'GIT~1', 'git~1', 'notes.', 'nul'];
  const folder = { names: () => names, has: (name: string) => answersTo.includes(name) };
  const asked = ['a~1', 'b~2.txt', 'aux.c', 'notes', 'GIT~1', 'git~1', 'notes.', 'nul', 'notes:stream', '..\\up'];
  expect(asked.filter((name) => !isAlias(name, folder))).toEqual(['a~1', 'b~2.txt', 'aux.c', 'notes']);
});

test("a path that leads to a stranger's share is known without touching it, through links too", () => {
  const links: Record<string, string> = {
    'C:\\app\\out': '\\\\host\\share',
    'C:\\app\\hop': '..\\app\\out\\a',
    'C:\\app\\near': 'D:\\store',
    'C:\\app\\loop': 'loop',
  };
  const read = (path: string) => (expect(path).not.toContain('host'), links[path] ?? null);
  const reached = (path: string) => foreignShare(path, ['C:\\app', '\\\\office\\homes\\ada'], read);
  for (const path of ['//host/share/a/b', 'C:\\app\\out\\a\\b', 'C:\\app\\hop\\b'])
    expect(reached(path)).toBe('\\\\host\\share\\a\\b');
  for (const path of [
    '\\\\?\\UNC\\host\\share',
    '\\\\.\\pipe\\host',
    '\\\\host@80\\a',
    '\\\\office\\other',
    'C:\\app\\loop',
  ])
    expect(reached(path), path).not.toBeNull();
  for (const path of ['C:\\', 'C:\\app\\a', 'C:\\app\\near\\a', '\\\\OFFICE\\homes\\ada\\notes'])
    expect(reached(path), path).toBeNull();
});

/** Makes a link as an account without Developer Mode, or with it, and gives what was made. */
function linked(link: string, target: string, { isFile = false, mayLink = false } = {}) {
  let made: unknown[] = [];
  const symlink: typeof symlinkSync = (to, _, kind) => {
    if (kind !== 'junction' && !mayLink) throw Object.assign(new Error('no privilege'), { code: 'EPERM' });
    made = [kind, to];
  };
  makeWindowsLink(link, target, isFile, symlink);
  return made;
}

test("pnpm's junctions lead within the copy, and within the project again once applied", () => {
  const [project, copy, link] = ['C:\\code\\app', 'D:\\state\\tree', 'node_modules/a'];
  const read = portableTarget(project, link, 'c:\\CODE\\app\\node_modules\\.pnpm\\a@1\\');
  expect(read).toBe('.pnpm/a@1');
  const inCopy = `${copy}\\node_modules\\.pnpm\\a@1`;
  expect(linked(`${copy}/${link}`, read)).toEqual(['junction', inCopy]);
  expect(portableTarget(copy, link, inCopy)).toBe(read);
  for (const outside of ['C:\\code\\app2\\x', 'E:\\store', '\\\\server\\share'])
    expect(portableTarget(project, link, outside)).toBe(outside);
});

test('a link that no junction can stand for names Developer Mode', () => {
  expect(() => linked('C:\\app/a', 'b.txt', { isFile: true })).toThrow(NeedsDeveloperMode);
  expect(() => linked('C:\\app/a', '\\\\server\\share\\x')).toThrow(NeedsDeveloperMode);
  expect(linked('C:\\app/a', 'b.txt', { isFile: true, mayLink: true })).toEqual(['file', 'b.txt']);
  expect(linked('C:\\app/a', 'b', { mayLink: true })).toEqual(['dir', 'b']);
});

test("npm's .cmd files are seen through, and others are left to cmd.exe", () => {
  const script =
    'SET dp0=%~dp0\r\n  SET "_prog=node"\r\ntitle %COMSPEC% & "%_prog%"  "%dp0%\\node_modules\\a\\a.js" %*\r\n';
  expect(behindShim(script)).toEqual({ target: 'node_modules\\a\\a.js', needsNode: true });
  expect(behindShim('SET dp0=%~dp0\r\n"%dp0%\\a\\a.exe"   %*\r\n')).toEqual({ target: 'a\\a.exe', needsNode: false });
  expect(behindShim(script.replace('=node', '=python'))).toBeNull();
  expect(behindShim(script.replace('"  "', '" --flag "'))).toBeNull();
  expect(behindShim(`@SET MODE=x\r\n${script}`)).toBeNull();
});

test("a flag that quotes the project's path names it as the box sees it", () => {
  const flag = (path: string) => `projects={${JSON.stringify(path)}={trust_level="trusted"}}`;
  const project = bind('C:\\state\\tree', 'write', 'C:\\Ada\\project');
  const plan = planAt(win32, 'C:\\Ada', { command: ['codex', flag(project.target)], project });
  const settled = inPlace(plan, { mounts: [], masks: [] }, { paths: win32, hidden: [], isFile: () => false });
  expect(settled.command[1]).toBe(flag('C:\\state\\tree'));
  expect(linuxCommand(plan).command[1]).toBe(flag('/mnt/c/Ada/project'));
});

test("Vitrine's own git never falls back to a weaker back end", () => {
  expect(toolBackends('mxc-process', 'wsl')).toEqual(['wsl']);
  expect(toolBackends('mxc-process', 'mxc-session')).toEqual(['mxc-process', 'wsl']);
  expect(toolBackends('bubblewrap', undefined)).toEqual(['bubblewrap']);
});
