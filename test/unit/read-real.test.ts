import { mkdtempSync, realpathSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { readReal } from '../../electron/setup/exposure.ts';

test('a file that was read before shows an edit, and a link in its place is refused', async ({ onTestFinished }) => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'read-')));
  const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  onTestFinished(() => (later.mockRestore(), rmSync(folder, { recursive: true })));
  const file = join(folder, 'settings');
  writeFileSync(file, 'one');
  expect(readReal(file, 1)).toBe(readReal(file, 1));
  await delay(20);
  writeFileSync(file, 'two');
  expect(readReal(file, 1).toString()).toBe('two');
  renameSync(file, `${file}.moved`);
  symlinkSync(`${file}.moved`, file);
  expect(() => readReal(file, 1)).toThrow();
});
