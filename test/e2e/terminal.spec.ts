import { expect, test } from '../support/e2e.ts';

test('a reload or a crash of the page loses nothing, and a closed window stops nothing', async ({
  open,
  vitrine,
  machine,
}) => {
  const window = await open();
  const { page, app } = window;
  const paint = String.raw`seq 200; printf '\033[1;31mred\033[0m 漢字 \033[42mgreen\033[0m\n\033[3;20Hplaced\033[999;1H'`;
  const box = await window.run(`read _; ${paint}; while read word; do echo "got $word"; done`);
  await page.keyboard.type('\nfirst\n');
  await expect(window.terminal).toContainText('got first');
  // xterm corrects its spacing by hundredths of a pixel, according to when it measured the font.
  const screen = () =>
    window.terminal.evaluate((rows) =>
      [...rows.children].map((row) =>
        [...row.querySelectorAll('span')].map(({ textContent, className, style }) => [
          textContent,
          className.replace(/ ?xterm-cursor[\w-]*/g, ''),
          style.color,
        ]),
      ),
    );
  const before = await screen();
  expect(JSON.stringify(before)).toContain('placed');

  await page.reload();
  await expect.poll(screen).toEqual(before);
  await page.keyboard.type('second\n');
  await expect(window.terminal).toContainText('got second');

  // Playwright gives up on a page that has crashed, so from here the main process looks for us.
  const shown = () =>
    app.evaluate(({ BrowserWindow }) => {
      const contents = BrowserWindow.getAllWindows()[0]?.webContents;
      return !contents || contents.isCrashed() || contents.isLoading()
        ? ''
        : contents.executeJavaScript('document.body.innerText');
    });
  await app.evaluate(async ({ BrowserWindow }) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]!;
    const gone = new Promise((resolve) => webContents.once('render-process-gone', resolve));
    process.kill(webContents.getOSProcessId(), 'SIGKILL');
    await gone;
  });
  await expect.poll(shown).toContain(box.name);

  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0]!.close());
  await expect.poll(() => app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows().length)).toBe(0);
  expect(await vitrine.json(['ls'])).toMatchObject([{ id: box.id, state: 'running' }]);

  const [program, folder] = await app.evaluate(({ app }) => [process.execPath, app.getAppPath()]);
  const second = await machine.exec([program!, folder!], { env: { DISPLAY: process.env.DISPLAY! } });
  expect(second.code).toBe(0);
  await expect.poll(shown).toContain(box.name);
});

test('the terminal resizes, searches, copies, pastes safely, answers a query once and survives a flood', async ({
  open,
  project,
}) => {
  const window = await open();
  const { page, app } = window;
  await project.write(
    'main.sh',
    String.raw`
    sh -c 'trap "printf size\ ; stty size" WINCH; echo listening; until [ -e next ]; do sleep 0.1; done'
    stty raw -echo
    printf '\033]11;?\007\033[6n\033[c\033[?2004$p\033[?2004hasked\r\n'
    IFS= read -rd '!' typed; printf %s "$typed" > typed
    stty sane; seq 400000; echo needle one; echo needle two
    printf '\033]8;;https://example.com/%d\007\033]8;;\007' $(seq 3000)
    printf '\033]8;;https://bücher.example/a?b\033\\https://example.com\033]8;;\033\\\n'; read _`,
  );
  await window.run('exec bash main.sh');
  await expect(window.terminal).toContainText('listening');

  await window.resize(1100, 600);
  await expect(async () =>
    expect(await window.terminal.innerText()).toContain(`size ${await window.terminal.locator('> div').count()} `),
  ).toPass();
  await project.write('next', '');

  await expect(window.terminal).toContainText('asked');
  await app.evaluate(({ clipboard }) => clipboard.writeText('safe\x1b[201~rm -rf .'));
  await page.keyboard.press('Control+Shift+V');
  await page.evaluate(() => (window as any).vitrine.call('shell.paste', {}));
  await page.keyboard.type('!');
  await expect(window.terminal).toContainText('needle two', { timeout: 90_000 });
  expect(await project.read('typed')).toMatch(
    /^\x1b\]11;rgb:[\da-f/]{14}\x1b\\\x1b\[\d+;\d+R\x1b\[\?[\d;]+c\x1b\[\?2004;2\$y\x1b\[200~safe␛\[201~rm -rf \.\x1b\[201~$/,
  );

  await page.keyboard.press('Control+Shift+F');
  await page.getByRole('textbox', { name: 'Find in terminal' }).fill('needle');
  await expect(page.getByRole('search')).toContainText('1 of 2');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('search')).toContainText('2 of 2');
  await page.keyboard.press('Escape');
  await page.keyboard.press('Control+Shift+C');
  await expect.poll(() => app.evaluate(({ clipboard }) => clipboard.readText())).toBe('needle');

  const link = (await window.terminal.getByText('https://example.com').boundingBox())!;
  const follow = async () => {
    await page.mouse.move(link.x + 30, link.y + 5, { steps: 3 });
    await expect(page.locator('.xterm-cursor-pointer')).toBeVisible();
    await page.mouse.click(link.x + 30, link.y + 5);
  };
  await follow();
  await expect
    .poll(() => window.desktop())
    .toMatchObject({ messages: [expect.stringContaining('https://xn--bcher-kva.example/a?b')], opened: [] });
  await window.willChoose({ button: 'Open' });
  await follow();
  await expect.poll(async () => (await window.desktop()).opened).toEqual(['https://xn--bcher-kva.example/a?b']);
});

test('a sequence with a huge count does not freeze the window', async ({ open }) => {
  const window = await open();
  await window.run(String.raw`read _; printf 'x\033[2000000000b\033[2000000000S'; echo "still $((6 * 7))"; read _`);
  await window.page.keyboard.press('Enter');
  await expect(window.terminal).toContainText('still 42');
});
