import { readdirSync, readFileSync } from 'node:fs';
import { win32 } from 'node:path';
import * as mxc from '@microsoft/mxc-sdk/v1';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { accessAt, below, inPlace } from '../../electron/backends/in-place/plan.ts';
import { cmdLine, processLine } from '../../electron/backends/mxc/command-line.ts';
import { processRequest, PROVISION, sessionRequest, shortfalls } from '../../electron/backends/mxc/requests.ts';
import { nativeFolders, NO_TELEMETRY, takesHandles } from '../../electron/backends/mxc/sdk.ts';
import { dice, randomPlan } from '../support/in-place.ts';
import { capableWindows, parsed, parsedOnLinux, SESSION_ID } from '../support/mxc.ts';

const HOME = 'C:\\Users\\Ada L';
const PROXY = 'http://vitrine:0123abcd@127.0.0.1:50123';
const machine = {
  paths: win32,
  env: { SystemRoot: 'C:\\Windows', ProgramFiles: 'C:\\Program Files', AWS_SECRET_ACCESS_KEY: 'secret' },
  exists: () => true,
};
const RANDOM = Array.from({ length: 60 }, (_, seed) => {
  const { plan, granted, samples } = randomPlan(seed, win32, HOME, ['a b', '%PATH%', 'é日本', '(x)&y^']);
  const placed = inPlace(plan, granted, { paths: win32, hidden: [`${HOME}\\state`], isFile: () => false });
  return { placed, samples, request: processRequest(placed, machine, PROXY, plan.terminal !== null) };
});
const { request: GOOD, placed: PLACED } = RANDOM[0]!;

test("the SDK's parser accepts the requests of random plans", async () => {
  await parsed(mxc.validateProvision(PROVISION, NO_TELEMETRY));
  for (const { placed, request } of RANDOM) {
    await parsedOnLinux(request);
    await parsed(mxc.validateProcess(SESSION_ID, sessionRequest(placed, win32), NO_TELEMETRY));
  }
  for (const validate of [mxc.validateStart, mxc.validateStop, mxc.validateDeprovision]) {
    await parsed(validate(SESSION_ID, NO_TELEMETRY));
  }
});

test("the SDK's parser rejects requests that are known to be bad", async () => {
  const bad = [
    () => parsedOnLinux({ ...GOOD, network: { ...GOOD.network, egress: { default: 'allow' } } }),
    () => parsedOnLinux({ ...GOOD, network: { ...GOOD.network, ingress: { default: 'deny' } } }),
    () => mxc.validateProvision({ ...PROVISION, network: { egress: { default: 'deny' } } as never }, NO_TELEMETRY),
    () =>
      mxc.validateProcess(SESSION_ID, { ...sessionRequest(PLACED, win32), workingDirectory: 7 as never }, NO_TELEMETRY),
  ];
  for (const attempt of bad) await expect(parsed(attempt())).rejects.toMatchObject({ code: 'malformed_request' });
});

test("by the longest listed path, a request gives the plan's access, and none of the broker's secrets", () => {
  for (const { placed, request, samples } of RANDOM) {
    const { readwritePaths = [], readonlyPaths = [], deniedPaths = [] } = request.filesystem!;
    const listed = Object.entries({ write: readwritePaths, read: readonlyPaths, none: deniedPaths })
      .flatMap(([access, paths]) => paths.map((path) => ({ path, access })))
      .sort((a, b) => b.path.length - a.path.length);
    expect(new Set(listed.map(({ path }) => path)).size).toBe(listed.length);
    for (const sample of [...samples, ...placed.closed.map(({ path }) => path), 'C:\\other']) {
      const access = listed.find(({ path }) => below(win32, path, sample) !== null)?.access ?? 'none';
      expect(access, sample).toBe(accessAt(win32, placed, sample));
    }
    expect(request.environment).toMatchObject({
      SystemRoot: 'C:\\Windows',
      USERPROFILE: placed.home,
      HTTPS_PROXY: PROXY,
    });
    expect(request.environment).not.toHaveProperty('AWS_SECRET_ACCESS_KEY');
  }
});

test("every folder above an open path can be listed or is denied by name, and the drive's files stay shut", () => {
  for (const { request } of RANDOM) {
    const { readwritePaths = [], readonlyPaths = [], deniedPaths = [] } = request.filesystem!;
    const { enumeratePaths } = (request.containment as any).config.filesystem;
    const open = [...readwritePaths, ...readonlyPaths];
    for (let path of open) {
      while (path !== (path = win32.dirname(path))) {
        const isOpen = open.some((outer) => below(win32, outer, path) !== null);
        expect(enumeratePaths.includes(path), path).toBe(!isOpen && !deniedPaths.includes(path));
      }
    }
    expect(enumeratePaths).toContain('C:\\');
    expect(open).not.toContain('C:\\');
  }
});

test('a packaged app finds the native code of the SDK where the package puts it, outside the archive', () => {
  const { extraResources } = parse(readFileSync('electron-builder.yml', 'utf8')).win;
  expect(nativeFolders('/app/resources/app.asar', 'x64')).toEqual({
    MXC_BIN_DIR: '/app/resources/mxc',
    MXC_FFI_DIR: `/app/resources/${extraResources[0].to.replace('${arch}', 'x64')}`,
  });
  expect(readdirSync(extraResources[0].from.replace('${arch}', 'x64'))).toContain('wxc-exec.exe');
  expect(nativeFolders('/usr/lib/node_modules/vitrine', 'x64')).toEqual({});
});

test('Node is refused exactly where the SDK could not give it streams', async () => {
  const bindings = new URL('../bindings/native-stdio.js', import.meta.resolve('@microsoft/mxc-sdk/v1'));
  const { supportsNativeStdio } = await import(bindings.href);
  for (const node of ['24.3.0', '24.20.9', '24.21.0', '24.100.0', '25.9.0', '26.7.1', '26.8.0', '26.10.0', '27.0.0'])
    expect(takesHandles(node), node).toBe(supportsNativeStdio('win32', node));
});

test("Claude Code is told to offer PowerShell, unless the person's own variable says otherwise", () => {
  const name = 'CLAUDE_CODE_USE_POWERSHELL_TOOL';
  expect(GOOD.environment).toHaveProperty(name, '1');
  expect(processRequest({ ...PLACED, env: { [name]: '0' } }, machine, PROXY, false).environment).toHaveProperty(
    name,
    '0',
  );
});

test('a request too long for a terminal is refused by name', () => {
  const long = { ...PLACED, env: { LONG: 'x'.repeat(24_000) } };
  expect(() => processRequest(long, machine, PROXY, true)).toThrow(/Shorten PATH/);
  expect(processRequest(long, machine, PROXY, false).environment).toHaveProperty('LONG');
});

test.for<[RegExp, (answer: mxc.ProbeOutput) => unknown]>([
  [/appcontainer-dacl/, (answer) => (answer.tier = 'appcontainer-dacl')],
  [/permissions/, (answer) => (answer.needsDaclAugmentation = true)],
  [/broken/, (answer) => (answer.error = 'broken')],
  [/keep a box/, ({ probes }) => (probes.baseContainerSupportsIdentitylessLoopbackProxy = false)],
  [/deny a path/, ({ probes }) => (probes.baseContainerSupportsDenyPaths = false)],
  [/above a script/, ({ probes }) => (probes.baseContainerSupportsEnumeratePaths = false)],
  [/clipboard/, ({ probes }) => (probes.uiCapabilities.canBlockClipboardRead = false)],
  [/typing/, ({ probes }) => (probes.uiCapabilities.canBlockInputInjection = false)],
])('the probe refuses a machine: %s', ([why, weaken]) => {
  const [request, answer] = [{ ...GOOD, filesystem: { deniedPaths: ['C:\\a'] } }, capableWindows()];
  expect(shortfalls(request, answer)).toEqual([]);
  weaken(answer);
  expect(shortfalls(request, answer)).toEqual([expect.stringMatching(why)]);
});

/** The C runtime's documented rules. */
function argumentsOf(line: string) {
  const words: string[] = [];
  let [word, isQuoted]: [string | null, boolean] = [null, false];
  for (const [piece, slashes] of line.matchAll(/(\\*)"|[^]/g)) {
    if (slashes !== undefined) {
      word = (word ?? '') + '\\'.repeat(slashes.length >> 1) + (slashes.length % 2 ? '"' : '');
      if (slashes.length % 2 === 0) isQuoted = !isQuoted;
    } else if (isQuoted || !/[ \t]/.test(piece)) word = (word ?? '') + piece;
    else if (word !== null) word = (words.push(word), null);
  }
  return word === null ? words : [...words, word];
}

/** One pass of cmd.exe, for a line in which it must find nothing to act on. */
function throughCmd(line: string) {
  expect(line.replace(/\^./g, '')).not.toMatch(/["%!&|<>()^]/);
  return line.replace(/\^(.)/g, '$1');
}

test('arguments survive the C runtime, cmd.exe and a batch file', () => {
  const roll = dice(1);
  const pieces = ['\\', '"', ' ', '\t', 'a', '%PATH%', '&', '|', '^', '!', '<', ')', 'é'];
  for (let round = 0; round < 300; round++) {
    const args = Array.from({ length: 3 }, () =>
      Array.from({ length: roll(6) }, () => pieces[roll(pieces.length)]).join(''),
    );
    expect(argumentsOf(processLine(['C:\\a b\\x.exe', ...args], 'C:\\Windows'))).toEqual(['C:\\a b\\x.exe', ...args]);
    expect(argumentsOf(throughCmd(cmdLine(['x.exe', ...args])))).toEqual(['x.exe', ...args]);
    const [, inner] = /^"C:\\Windows\\System32\\cmd.exe" \/d \/v:off \/s \/c "(.*)"$/.exec(
      processLine(['x.CMD', ...args], 'C:\\Windows'),
    )!;
    expect(argumentsOf(throughCmd(throughCmd(inner!)))).toEqual(['x.CMD', ...args]);
  }
  expect(() => cmdLine(['x.cmd', 'a\nb'])).toThrow(/line break/);
  expect(() => cmdLine(['x.cmd', 'a'.repeat(9000)])).toThrow(/8191/);
});
