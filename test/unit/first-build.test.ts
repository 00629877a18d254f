import { expect, test } from 'vitest';
import { zigFolders } from '../../electron/system/first-build.ts';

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
