import { expect, test } from 'vitest';
import { DialogScreen } from '../../electron/cli/terminal/dialog.ts';
import { findHotKey } from '../../electron/cli/terminal/keys.ts';
import { findFileReferences } from '../../renderer/terminal/file-references.ts';
import { until } from '../support/wait.ts';

test.each(['\x1c', '\x1b[92;5u', '\x1b[92;133:1u', '\x1b[27;5;92~', '\x1b[220;43;28;1;8;1_'])(
  'the hot key is found as %j',
  (key) => {
    expect(findHotKey(Buffer.from(`ab${key}`), ['card'])).toEqual({
      key: 'card',
      before: Buffer.from('ab'),
      bytes: Buffer.from(key),
    });
  },
);

test.each(['\x1b[92;5R', '\x1b[?92;5u', '\x1b[92;5:3u', '\x1b[200~\x1c\x1b[201~'])('%j is not the hot key', (input) => {
  expect(findHotKey(Buffer.from(input), ['card'])).toBeNull();
});

test('a dialog counts as seen only when all of it has been on the screen for a while', async () => {
  let seen = false;
  const dialog = {
    subject: 1,
    view: () => ({ body: ['漢'.repeat(100)], keys: '' }),
    press: (_: string, is: boolean) => (seen = is),
  };
  const screen = new DialogScreen(dialog);
  const press = (key: string) => (screen.input(Buffer.from(key)), seen);
  expect(screen.draw({ cols: 40, rows: 8 })).toContain('too long');
  await until(() => press('d'));
  expect(press('a')).toBe(false);
  expect(screen.draw({ cols: 40, rows: 9 })).toContain('漢');
  expect(press('a')).toBe(false);
  await until(() => press('a'));
  dialog.subject = 2;
  screen.draw({ cols: 40, rows: 9 });
  expect(press('a')).toBe(false);
});

test.each([
  ['at run (/home/a/p/src/app.ts:12:5)', { path: '/home/a/p/src/app.ts', line: 12, column: 5 }],
  ['see `README.md:3`.', { path: 'README.md', line: 3 }],
  ['src/é.ts(4,2): error', { path: 'src/é.ts', line: 4, column: 2 }],
  ['File "app/main.py", line 7, in f', { path: 'app/main.py', line: 7 }],
])('%s names a line of a file', (text, file) => {
  expect(findFileReferences(text)).toMatchObject([file]);
});

test.each(['12:30:45', 'example.com:443', '127.0.0.1:8000', 'http://a.test:80/b.js:1', 'error:12'])(
  '%s names none',
  (text) => {
    expect(findFileReferences(text)).toEqual([]);
  },
);
