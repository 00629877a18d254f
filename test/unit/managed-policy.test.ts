// macOS's managed preferences, with Python's plistlib in the part of plutil. test/full/windows.test.ts has the registry.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Administrator } from '../../electron/rules/admin.ts';
import { exportedValue, managedPreferences, registry } from '../../electron/rules/managed-policy.ts';

const python = (script: string, ...args: string[]) =>
  execFileSync('python3', ['-c', script, ...args], { encoding: 'utf8' });

/** As macOS does, this writes each payload of the profile as a binary property list that is named after its type. */
const INSTALL = `import plistlib, sys
for payload in plistlib.load(open('packaging/managed/Vitrine.mobileconfig', 'rb'))['PayloadContent']:
  settings = {key: value for key, value in payload.items() if not key.startswith('Payload')}
  plistlib.dump(settings, open(f"{sys.argv[1]}/{payload['PayloadType']}.plist", 'wb'), fmt=plistlib.FMT_BINARY)`;

function managedMac() {
  const top = mkdtempSync(join(tmpdir(), 'vitrine-managed-'));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const [folder, plutil, file] = ['preferences', 'plutil', 'policy.json'].map((name) => join(top, name)) as [
    string,
    string,
    string,
  ];
  mkdirSync(folder, { mode: 0o755 });
  const script = 'import plistlib, sys\nprint(plistlib.load(open(sys.argv[-1], "rb"))[sys.argv[2]])';
  writeFileSync(plutil, `#!${python('import sys; print(sys.executable)')}${script}`, { mode: 0o755 });
  writeFileSync(file, '{ "weakestBackend": "gvisor" }', { mode: 0o644 });
  const owner = userInfo().uid;
  const administrator = new Administrator(top, { file, owner, managed: managedPreferences({ folder, plutil, owner }) });
  const plist = join(folder, 'app.vitrine.Vitrine.plist');
  const install = () => (python(INSTALL, folder), chmodSync(plist, 0o644));
  return { administrator, folder, file, plist, install };
}

test('the sample profile takes the place of the file, for as long as it is installed', () => {
  const { administrator, file, plist, install } = managedMac();
  install();
  expect(administrator.changed()).toBe(true);
  expect(administrator.describe()).toMatchObject({ file: plist, state: 'in-force', weakestBackend: null });
  expect(administrator.ceiling!.index.clauses).toContainEqual(
    expect.objectContaining({ effect: 'deny', target: '*.paste.example:*', why: expect.stringContaining(plist) }),
  );
  rmSync(plist);
  expect(administrator.changed()).toBe(true);
  expect(administrator.describe()).toMatchObject({ file, weakestBackend: 'gvisor' });
});

test('a managed preference that others could have written, or that is damaged, stops every launch', () => {
  const { administrator, folder, plist, install } = managedMac();
  const launch = () => (administrator.changed(), administrator.assertLaunchable('qemu', false));
  install();
  expect(launch).not.toThrow();
  chmodSync(folder, 0o777);
  install();
  expect(launch).toThrow(/must be owned by root/);
  chmodSync(folder, 0o755);
  writeFileSync(plist, 'not a property list');
  expect(launch).toThrow(/whose key "Policy" is a string/);
});

test("the template sets the machine's value that is read, and names only what its language file defines", () => {
  const facts = python(`import re, xml.etree.ElementTree as tree
template = 'packaging/managed/Vitrine.admx'
policy = tree.parse(template).find('.//{*}policy')
defined = {each.get('id') or each.get('refId') for each in tree.parse('packaging/managed/en-US/Vitrine.adml').iter()}
box = policy.find('.//{*}multiText')
used = {box.get('id'), *re.findall(r'\\$\\(\\w+\\.(\\w+)\\)', open(template).read())}
print(policy.get('class'), policy.get('key'), box.get('valueName'), len(used), sorted(used - defined))`);
  expect(facts).toBe('Machine SOFTWARE\\Policies\\Vitrine Policy 5 []\n');
});

test("a registry export gives the key's own value, and never a subkey's", () => {
  const key = 'Windows Registry Editor Version 5.00\r\n\r\n[HKEY_LOCAL_MACHINE\\SOFTWARE\\Policies\\Vitrine]\r\n';
  expect(exportedValue(`${key}"Policy"="{\\"a\\": \\"C:\\\\\\\\new\\"}"\r\n`)).toBe('{"a": "C:\\\\new"}');
  expect(exportedValue(`${key}"Policy"=hex(7):7b,00,00,00,\\\r\n  e9,00,00,00,00,00\r\n`)).toBe('{\né\n\n');
  expect(
    exportedValue(`${key}\r\n[HKEY_LOCAL_MACHINE\\SOFTWARE\\Policies\\Vitrine\\Old]\r\n"Policy"="{}"\r\n`),
  ).toBeNull();
  expect(() => exportedValue(`${key}"Policy"=dword:00000001\r\n`)).toThrow(/must be a string/);
});

test('nothing waits for the registry: no box starts before its first answer, and the last one stands', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const asked: PromiseWithResolvers<string | null>[] = [];
  const managed = registry(() => asked[asked.push(Promise.withResolvers()) - 1]!.promise);
  const administrator = new Administrator('/home/ada', { file: '/missing/policy.json', owner: 0, managed });
  const launch = () => (administrator.changed(), administrator.assertLaunchable('bubblewrap', false));
  expect(launch).toThrow(/not been read yet/);
  asked[0]!.resolve(null);
  await administrator.ready();
  expect(launch).not.toThrow();

  for (let minute = 0; minute < 3; minute++) {
    vi.advanceTimersByTime(60_000);
    expect(launch).not.toThrow();
  }
  expect(asked).toHaveLength(2);
  asked[1]!.resolve('{ "weakestBackend": "gvisor" }');
  await vi.waitFor(() => expect(launch).toThrow(/weaker than .*HKLM/));

  vi.advanceTimersByTime(60_000);
  administrator.changed();
  asked[2]!.reject(new Error('Access is denied.'));
  await vi.waitFor(() => expect(launch).toThrow(/no box can start.*Access is denied/));
});
