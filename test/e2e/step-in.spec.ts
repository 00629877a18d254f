import type { Page } from '@playwright/test';
import { chmodSync } from 'node:fs';
import { expect, test } from '../support/e2e.ts';
import { PICTURE } from '../support/picture.ts';
import type { AppWindow } from '../support/window.ts';

/** Where some text is on the terminal's screen. */
function placeOf({ terminal }: AppWindow, text: string) {
  return terminal.evaluate((rows, text) => {
    const row = [...rows.children].findLast((each) => each.textContent.includes(text))!;
    const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    let at = row.textContent.indexOf(text);
    for (
      let node = walker.nextNode() as Text | null;
      node;
      at -= node.length, node = walker.nextNode() as Text | null
    ) {
      if (at >= 0 && at < node.length) range.setStart(node, at);
      if (at + text.length > 0 && at + text.length <= node.length) range.setEnd(node, at + text.length);
    }
    const { left, right, top, height } = range.getBoundingClientRect();
    return { left: left + 1, right: right - 1, y: top + height / 2 };
  }, text);
}

async function clickLink(window: AppWindow, text: string) {
  await expect(window.terminal).toContainText(text);
  const { left, y } = await placeOf(window, text);
  await window.page.mouse.move(left + 30, y + 200);
  await window.page.mouse.move(left + 20, y, { steps: 3 });
  await expect(window.page.locator('.xterm-cursor-pointer')).toBeVisible();
  await window.page.mouse.click(left + 20, y);
}

async function dragAndCopy(window: AppWindow, text: string) {
  const { mouse, keyboard } = window.page;
  const { left, right, y } = await placeOf(window, text);
  await mouse.move(left, y);
  await mouse.down();
  await mouse.move(right, y, { steps: 4 });
  await mouse.up();
  await mouse.move(right + 60, y + 40, { steps: 4 });
  await keyboard.press('Control+Shift+C');
  await expect.poll(() => window.app.evaluate(({ clipboard }) => clipboard.readText())).toBe(text);
}

function copyPicture({ app }: AppWindow) {
  return app.evaluate(
    ({ clipboard, nativeImage }, base64) =>
      (clipboard as any).writeImage(nativeImage.createFromDataURL(`data:image/png;base64,${base64}`)),
    PICTURE.toString('base64'),
  );
}

async function find(page: Page, text: string) {
  await page.keyboard.press('Control+Shift+F');
  await page.getByRole('textbox', { name: 'Find in terminal' }).fill(text);
  await expect(page.getByRole('search')).toContainText('1 of 1');
}

test('the whole history is there after a visit to the wall, and after the app has been killed', async ({ open }) => {
  const window = await open();
  const box = await window.run('echo the first line; seq 5000; read _');
  await expect(window.terminal).toContainText('5000');
  await window.go('Wall');
  await window.showBox(box.name);
  await expect(window.terminal).toContainText('5000');
  await find(window.page, 'the first line');

  await window.call('boxes.stop', { box: box.id });
  await window.call('terminal.text', { box: box.id });
  window.app.process().kill('SIGKILL');
  await window.app.waitForEvent('close');
  const again = await open();
  await again.showBox(box.name);
  await expect(again.terminal).toContainText('5000');
  await find(again.page, 'the first line');
});

test('a program that has the mouse still gets clicks, while a drag selects, and it is told when the theme changes', async ({
  open,
  project,
}) => {
  const window = await open();
  await window.page.emulateMedia({ colorScheme: 'light' });
  await window.run(
    String.raw`stty raw -echo; printf '\033[?1049h\033[?1003;1006;2031h\033[3;5Hsome words to copy ⎿ ⏵⏵'; cat > typed`,
  );
  await expect(window.terminal).toContainText('some words');
  await dragAndCopy(window, 'words to');
  expect(await project.read('typed')).not.toContain('\x1b[<0;');
  const { left, y } = await placeOf(window, 'some');
  await window.page.mouse.click(left + 2, y);
  await expect.poll(() => project.read('typed')).toContain('\x1b[<0;5;3M\x1b[<0;5;3m');
  await window.page.emulateMedia({ colorScheme: 'dark' });
  await expect.poll(() => project.read('typed')).toContain('\x1b[?997;1n');
  await find(window.page, 'to copy');
  const fonts = () => window.page.evaluate(() => [...document.fonts].map(({ status }) => status));
  await expect.poll(fonts).toEqual(['loaded', 'loaded']);
  await window.screenshot('terminal-full-screen');
});

test('shell tabs share the box, survive a reload, and take a dropped file', async ({ open, home }) => {
  const window = await open();
  const { page } = window;
  await window.run('echo shared > /tmp/note; echo main here; read _');
  await window.button('New shell').click();
  await expect(window.terminal).toContainText('$');
  await page.keyboard.type('cat /tmp/note\n');
  await expect(window.terminal).toContainText('shared');
  await page.keyboard.type('cat ');

  await home.write('Desktop/a note.txt', 'dropped words\n');
  const devtools = await page.context().newCDPSession(page);
  const data = { items: [], files: [home.join('Desktop/a note.txt')], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const)
    await devtools.send('Input.dispatchDragEvent', { type, x: 600, y: 300, data });
  await expect(window.terminal).toContainText('a-note.txt');
  await page.keyboard.press('Enter');
  await expect(window.terminal).toContainText('dropped words');
  await window.screenshot('terminal-shell');
  await window.expectAccessible('a shell tab');

  await page.reload();
  await expect(window.terminal).toContainText('main here');
  await window.button('Shell 1').click();
  await expect(window.terminal).toContainText('dropped words');
  await page.keyboard.type('exit\n');
  await expect(window.terminal).toContainText('main here');
  await expect(window.button('Shell 1')).toBeHidden();
});

test("a link opens the box's own server at that page, and a file's line opens in the editor after a warning", async ({
  open,
  home,
  project,
}) => {
  await project.gitInit({ 'src/app.ts': 'a\nb\n', 'docs/index.html': 'the docs' });
  await home.write('bin/code', `#!/bin/sh\necho "$@" >> ${home.join('opened')}\n`);
  chmodSync(home.join('bin/code'), 0o755);
  const window = await open();
  await window.call('settings.set', { editor: home.join('bin/code') });
  const lines = 'http://0.0.0.0:8123/docs/?t=1 http://localhost:8124/ src/app.ts:2:1 src/outside.ts:1';
  const serve = 'python3 -m http.server 8123 >/dev/null 2>&1 &';
  const script = `${serve} ln -s /etc/passwd src/outside.ts; printf '%s\\n' ${lines}; read _; mkdir .vscode; echo {} > .vscode/tasks.json; echo planted; read _`;
  await window.run(script, { profile: 'shell' });
  await expect.poll(async () => (await window.call('boxes.list', {}))[0]!.ports).toHaveLength(1);

  await clickLink(window, 'http://0.0.0.0:8123/docs/?t=1');
  await expect.poll(async () => (await window.desktop()).opened).toEqual(['http://127.0.0.1:8123/docs/?t=1']);
  expect(await (await fetch('http://127.0.0.1:8123/docs/?t=1')).text()).toBe('the docs');
  await clickLink(window, 'http://localhost:8124/');
  await expect(window.page.getByText('Nothing in this box listens on port 8124.')).toBeVisible();

  await clickLink(window, 'src/outside.ts:1');
  await expect(window.page.getByText('leads outside the box’s project')).toBeVisible();
  await window.page.keyboard.press('Enter');
  await expect(window.terminal).toContainText('planted');
  await clickLink(window, 'src/app.ts:2:1');
  await expect(window.page.getByRole('alertdialog')).toContainText('.vscode/tasks.json');
  await window.screenshot('editor-warning');
  await expect(home.read('opened')).rejects.toThrow();
  await window.button('Open anyway').click();
  await expect.poll(() => home.read('opened').catch(() => '')).toBe(`--goto ${project.join('src/app.ts')}:2:1\n`);

  await window.tab(/^Changes/);
  await window.button('Open in your editor').click();
  await expect.poll(() => home.read('opened')).toContain(`--goto ${project.join('.vscode/tasks.json')}:1:1`);
});

test(
  'Claude Code gets a pasted picture, follows the theme, can be searched and copied, and keeps its answer when stopped',
  { tag: '@slow' },
  async ({ open, model, project }) => {
    await project.gitInit({ 'README.md': 'A project\n' });
    const answer = ['An early remark.', ...Array.from({ length: 80 }, (_, n) => `Line ${n}.`), 'The last answer.'].join(
      '\n\n',
    );
    const mock = await model('claude', [{ shell: 'echo hello' }, { text: answer }]);
    const window = await open({ env: mock.env });
    const { page } = window;
    await page.emulateMedia({ colorScheme: 'light' });
    await window.runAgent();
    await expect(window.terminal).toContainText('bypass permissions on', { timeout: 60_000 });
    await copyPicture(window);
    await page.keyboard.press('Control+v');
    await expect(window.terminal).toContainText('[Image');
    await page.keyboard.type('What is this?');
    await expect(async () => {
      await page.keyboard.press('Enter');
      await expect(window.terminal).toContainText('The last answer.', { timeout: 2000 });
    }).toPass();
    expect(mock.requests.some(({ body }) => /"type":"image".{0,100}"iVBOR/.test(body))).toBe(true);

    await dragAndCopy(window, 'last answer');
    await find(page, 'An early remark');
    await window.screenshot('claude-find');
    await page.keyboard.press('Escape');
    await page.keyboard.type('x');
    const footer = window.terminal.getByText('bypass permissions on');
    await page.emulateMedia({ colorScheme: 'dark' });
    await expect(footer).toHaveAttribute('style', /#ff6b80|255, 107, 128/);
    await page.emulateMedia({ colorScheme: 'light' });
    await expect(footer).toHaveAttribute('style', /#ab003f|171, 0, 63/);

    await window.button('Stop').click();
    await expect.poll(async () => (await window.call('boxes.list', {}))[0]!.state).toBe('ended');
    await expect(window.terminal).toContainText('The last answer.');
    await expect(window.terminal).not.toContainText('--resume');
    await window.screenshot('claude-stopped');
  },
);

test("a program that reports as an agent does is not given the clipboard's picture at Ctrl+V", async ({ open }) => {
  const window = await open();
  await window.run(String.raw`stty raw -echo; printf '\033]7501;state=idle\033\\'; head -c1 | od -An -tx1; cat`);
  await expect(window.page.getByRole('option')).toContainText('Idle');
  await copyPicture(window);
  await window.page.keyboard.press('Control+v');
  await expect(window.terminal).toContainText('16');
  await expect(window.terminal).not.toContainText('pasted.png');
  await window.page.keyboard.press('Control+Shift+V');
  await expect(window.terminal).toContainText('pasted.png');
});

test('a shell on an ended draft changes that draft, below what the box last showed', async ({
  open,
  project,
  vitrine,
}) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  const window = await open();
  const box = await window.run('echo one > first; echo last words', { workspace: 'draft' });
  await window.button('Open a shell on this draft').click();
  await expect(window.terminal).toContainText(/last words.*\$/s);
  await window.terminal.click({ force: true });
  await window.page.keyboard.type('cp first second; exit\n');
  await expect(window.button('Open a shell on this draft')).toBeVisible();
  await window.screenshot('terminal-ended-draft');
  expect(await vitrine.json(['diff', box.id])).toMatchObject([{ path: 'first' }, { path: 'second' }]);
  expect(await vitrine.json(['ls'])).toHaveLength(1);
  await expect(project.read('second')).rejects.toThrow();
});

test('the history follows the screen and can be scrolled, and a try for the clipboard is explained', async ({
  open,
}) => {
  const window = await open();
  await window.run('seq -f "line %g." 3000; read _; xsel -b 2>/dev/null; read _');
  await expect(window.terminal).toContainText('line 3000.');
  await window.page.reload();
  await expect(window.terminal).toContainText('line 3000.');
  await window.page.locator('.terminal-host').hover();
  await expect(async () => {
    await window.page.mouse.wheel(0, -300);
    await expect(window.terminal).not.toContainText('line 3000.', { timeout: 300 });
  }).toPass();
  await expect(window.terminal).toContainText(/line 29\d\d\./);
  await window.page.keyboard.press('Enter');
  await expect(window.page.getByText('A box cannot use your clipboard.')).toBeVisible();
  await find(window.page, 'line 7.');
});
