import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { zigFolders } from '../../electron/system/first-build.ts';
import { Folder } from '../support/folder.ts';

/** A copy installed on a Mac, whose build script is `script`. */
async function installedOnMac(script: string) {
  const root = new Folder(mkdtempSync(join(tmpdir(), 'vitrine-installed-')));
  const { platform } = process;
  onTestFinished(() => {
    Object.defineProperty(process, 'platform', { value: platform });
    vi.unstubAllEnvs();
    rmSync(root.path, { recursive: true });
  });
  await Promise.all([root.write('scripts/lifecycle.js', script), root.write('package.json', '{}')]);
  const native = root.folder('dist/native');
  vi.resetModules();
  vi.doMock('../../electron/system/installation.ts', () => ({
    packageRoot: root.path,
    nativeHelper: (name: string) => native.join(name),
  }));
  const { ensureGuestHelper } = await import('../../electron/system/first-build.ts');
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  return { native, ensureGuestHelper };
}

test("the guest's helper is built once, without the person's PATH or keys", async () => {
  const { native, ensureGuestHelper } = await installedOnMac(
    `require('fs').appendFileSync('dist/native/vitrine-guest-arm64', JSON.stringify({ step: process.argv[2], ...process.env }))`,
  );
  vi.stubEnv('MADE_UP_KEY', 'private');
  await ensureGuestHelper();
  await ensureGuestHelper();
  const given = JSON.parse(await native.read('vitrine-guest-arm64'));
  expect(given).toMatchObject({ step: 'guest', PATH: zigFolders('darwin', {}) });
  expect(given).not.toHaveProperty('MADE_UP_KEY');
});

test("a guest's helper that does not build says why", async () => {
  const { ensureGuestHelper } = await installedOnMac("console.error('vitrine: no room'); process.exitCode = 1");
  await expect(ensureGuestHelper()).rejects.toThrow(/not built: no room$/);
});

test('Zig is sought where packages are installed, and never in a project that is on PATH', () => {
  const onMac = zigFolders('darwin', { PATH: '/Users/ada/app/.venv/bin:/opt/homebrew/bin' });
  expect(onMac.split(':')).toContain('/opt/homebrew/bin');
  expect(onMac).not.toContain('ada');

  const [ProgramFiles, LOCALAPPDATA] = ['C:\\Program Files', 'C:\\Users\\ada\\AppData\\Local'];
  const installed = [`${LOCALAPPDATA}\\Microsoft\\WinGet\\Links`, 'c:\\program files\\zig'];
  const others = ['C:\\Users\\ada\\app\\.venv\\Scripts', '.', `${ProgramFiles}\\..\\app`];
  const PATH = [...others, ...installed].join(';');
  expect(zigFolders('win32', { ProgramFiles, LOCALAPPDATA, PATH })).toBe(installed.join(';'));
});
