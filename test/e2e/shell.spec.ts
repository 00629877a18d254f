import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '../support/e2e.ts';

test('the page is sandboxed, reaches nothing, and has one checked way to the broker', async ({
  open,
  origin,
  machine,
}) => {
  const site = await origin.http('page.example.com', 'hello');
  const window = await open();
  const { page, app } = window;

  expect(await page.evaluate(() => [typeof require, typeof process, Object.keys((globalThis as any).vitrine)])).toEqual(
    ['undefined', 'undefined', ['platform', 'call', 'pathOf', 'onEvent']],
  );
  const renderer = await app.evaluate(({ BrowserWindow }) =>
    BrowserWindow.getAllWindows()[0]!.webContents.getOSProcessId(),
  );
  expect((await machine.exec(['cat', `/proc/${renderer}/status`])).stdout).toMatch(/Seccomp:\s+2/);
  expect(await app.evaluate(({ app }) => app.getPath('userData'))).toBe(join(machine.stateDir, 'window'));

  const attempts = await page.evaluate(async (url) => {
    document.head.append(Object.assign(document.createElement('script'), { textContent: 'globalThis.ran = true' }));
    return {
      inlineScript: 'ran' in globalThis,
      fetch: await fetch(url, { mode: 'no-cors' }).then(
        () => true,
        () => false,
      ),
      image: await Object.assign(new Image(), { src: url })
        .decode()
        .then(
          () => true,
          () => false,
        ),
      popup: globalThis.open(url) !== null,
      permission: (await Notification.requestPermission()) === 'granted',
    };
  }, site.url);
  expect(attempts).toEqual({ inlineScript: false, fetch: false, image: false, popup: false, permission: false });

  const served = await app.evaluate(({ net }) =>
    Promise.all(
      ['main.js', 'main.js.map', '%2e%2e/preload.cjs'].map(async (name) =>
        net.fetch(`app://vitrine/${name}`).then(
          ({ ok }) => ok,
          () => false,
        ),
      ),
    ),
  );
  expect(served).toEqual([true, false, false]);

  await expect(window.call('constructor' as any, {})).rejects.toThrow('no such method');
  await expect(window.call('boxes.list', { extra: 1 } as any)).rejects.toThrow('extra');
  await expect(window.call('shell.saveFile' as any, { name: 'a', content: '', path: '/tmp/a' })).rejects.toThrow(
    'path',
  );
  await expect(window.call('shell.openLink' as any, { url: `file://${machine.home.path}` })).rejects.toThrow(
    'Only https',
  );
  expect(await window.call('boxes.list', {})).toEqual([]);

  const stayed = await app.evaluate(async ({ BrowserWindow }, url) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]!;
    const tried = new Promise<{ defaultPrevented: boolean }>((resolve) =>
      webContents.once('will-frame-navigate', resolve),
    );
    await webContents.executeJavaScript(`location.href = ${JSON.stringify(url)}`);
    return [(await tried).defaultPrevented, webContents.getURL()];
  }, site.url);
  expect(stayed).toEqual([true, 'app://vitrine/index.html']);
  expect(site.connections).toHaveLength(0);
});

test('quitting with a running box asks first', async ({ open, vitrine }) => {
  const window = await open();
  await window.run('read _', { name: 'worker' });

  await window.app.evaluate(({ app }) => app.quit());
  await expect
    .poll(async () => (await window.desktop()).messages)
    .toEqual([expect.stringMatching(/1 running box.*worker/s)]);
  expect(await window.call('boxes.list', {})).toMatchObject([{ state: 'running' }]);

  await window.willChoose({ button: 'Stop and quit' });
  await Promise.all([
    window.app.waitForEvent('close'),
    window.app.evaluate(({ app }) => void setImmediate(() => app.quit())),
  ]);
  expect(await vitrine.json(['ls'])).toMatchObject([{ name: 'worker', state: 'ended' }]);
});

test('on a broken store, the app says why in one message and can try again', async ({ launch, machine }) => {
  await mkdir(machine.stateDir, { recursive: true });
  await writeFile(join(machine.stateDir, 'vitrine.db'), 'not a database'.repeat(1000));
  const { page } = await launch();
  await expect(page.getByRole('alert')).toContainText('damaged', { timeout: 90_000 });

  await page.getByRole('button', { name: 'Try again' }).click();
  await expect(page.getByRole('heading', { name: 'New box' })).toBeVisible();
});

test('started from a launcher, the app finds an agent on the login shell’s PATH', async ({ open, home }) => {
  await home.write('tools/codex', '#!/bin/sh\n', 0o755);
  await home.write('.bash_profile', 'echo Good morning\nPATH=$HOME/tools:$PATH\n');
  const { page } = await open({ env: { TERM: '', PATH: '/usr/bin:/bin' } });

  await expect(page.getByRole('radio', { name: 'Codex Installed' })).toBeChecked();
  await page.getByText('Gemini CLI').click();
  await expect(page.getByText('npm install -g @google/gemini-cli')).toBeVisible();
});

test('a box that waits behind a hidden window shows in the tray and in one notification', async ({ open }) => {
  const window = await open();
  const { app } = window;
  await app.evaluate(({ BrowserWindow, Notification, Tray }) => {
    const seen = ((globalThis as any).seen = { tip: '', notifications: [] as Electron.Notification[] });
    Notification.prototype.show = function () {
      seen.notifications.push(this);
    };
    Tray.prototype.setToolTip = (tip) => void (seen.tip = tip);
    BrowserWindow.getAllWindows()[0]!.hide();
  });
  const seen = () =>
    app.evaluate(() => [
      (globalThis as any).seen.tip,
      ...(globalThis as any).seen.notifications.map(({ title }: any) => title),
    ]);

  await window.start('curl -s http://a.example.com & curl -s http://b.example.org; wait', { name: 'worker' });
  await expect.poll(seen).toEqual(['Vitrine: 1 box running, 2 waiting', 'worker is waiting']);
  expect(await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0]!.isVisible())).toBe(false);

  await app.evaluate(() => (globalThis as any).seen.notifications[0].emit('click'));
  await expect(window.page.getByRole('heading', { level: 1 })).toHaveText('worker');
});
