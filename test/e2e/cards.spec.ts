import { expect, test } from '../support/e2e.ts';

test('a card takes no focus, ignores an early Allow, and is answered by keyboard', async ({ open, origin }) => {
  const site = await origin.http('docs.example.com', 'the manual');
  const window = await open();
  const { page } = window;
  await window.run(`read _; curl -s ${site.url}; echo; read word; echo "typed $word"`);

  // Both presses come in the same instant as the card, however slow the machine.
  await page.evaluate(() => {
    const { vitrine } = globalThis as any;
    (globalThis as any).early = new Promise((resolve) =>
      new MutationObserver((_, observer) => {
        const allow = document.querySelector<HTMLElement>('.allow');
        if (!allow) return;
        observer.disconnect();
        allow.click();
        resolve(
          vitrine
            .call('prompts.list', {})
            .then(({ result }: any) => vitrine.call('prompts.answer', { prompt: result[0].id, effect: 'allow' })),
        );
      }).observe(document.body, { childList: true, subtree: true }),
    );
  });
  // The main side's clock is held still, so that a slow machine cannot let the guard pass.
  await window.app.evaluate(
    () =>
      void Object.assign(performance, {
        now: (
          (now) => () =>
            now
        )(performance.now()),
      }),
  );
  await page.keyboard.press('Enter');
  expect(await page.evaluate(() => (globalThis as any).early)).toMatchObject({ error: { code: 'refused' } });
  await window.app.evaluate(() => delete (performance as any).now);
  await expect(page.getByRole('log')).toBeEmpty();

  await expect(window.button('Allow', window.card)).toBeEnabled();
  await page.keyboard.type('y\n');
  await page.keyboard.press('Control+Shift+A');
  await expect(window.card).toBeFocused();
  await page.keyboard.type('y\n');
  expect(await window.call('prompts.list', {})).toHaveLength(1);
  expect(site.connections).toHaveLength(0);

  for (let step = 0; step < 4; step++) await page.keyboard.press('Tab');
  await expect(window.button('Allow', window.card)).toBeFocused();
  await expect(window.button('Allow', window.card)).toBeEnabled();
  await page.keyboard.press('Enter');
  await expect(window.terminal).toContainText(/the manual.*typed y/);
  await expect(page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused();
});

test('a card shows hidden characters, and Access adds and revokes a folder while the box runs', async ({
  open,
  home,
}) => {
  await home.write('other/report\u202etxt.exe', 'trick');
  await home.write('notes/plan.md', 'the plan');
  const window = await open();
  await window.run('cat ../other/report\u202etxt.exe; while read _; do cat ../notes/plan.md; echo; done');

  await expect(window.card.getByRole('heading')).toContainText('~/other/reportU+202Etxt.exe');
  await window.deny();
  await expect(window.terminal).toContainText('Permission denied');

  await window.tab('Access');
  await window.willChoose({ path: home.join('notes') });
  await window.button('Add a folder').click();
  await window.page.getByRole('menuitem', { name: 'To read…' }).click();
  const revoke = window.button(`Revoke ${home.join('notes')}`);
  await expect(revoke).toBeVisible();
  await window.tab('Terminal');
  await window.page.keyboard.press('Enter');
  await expect(window.terminal).toContainText('the plan');

  await window.tab('Access');
  await revoke.click();
  await expect(revoke).toBeHidden();
  await window.page.keyboard.press('Control+Shift+1');
  await window.page.keyboard.press('Enter');
  await expect(window.card).toContainText('~/notes/plan.md');
});

test('a port opens in one click, the digest makes a rule, and panic freezes and stops', async ({ open, origin }) => {
  const site = await origin.http('api.example.com', 'answer');
  const window = await open();
  const { page } = window;
  const server = `node -e "require('http').createServer((_, r) => r.end('served')).listen(5173)"`;
  await window.run(`${server} & while read _; do curl -sf ${site.url} || echo refused; done`);

  await window.button(/^Publish port 5173/).click();
  await expect.poll(async () => (await window.desktop()).opened).toHaveLength(1);
  expect(await (await fetch((await window.desktop()).opened[0]!)).text()).toBe('served');
  await expect(page.getByRole('group', { name: 'Status' })).toContainText(/\d+% CPU · [\d.]+ [kMG]B/);

  await page.keyboard.press('Control+Shift+P');
  await page.keyboard.type('away this box');
  await expect(page.getByRole('menuitem')).toHaveText(['Turn on away mode for this box']);
  await page.getByRole('menuitem').click();
  await expect(page.getByRole('img', { name: 'Away' })).toBeVisible();
  await page.keyboard.press('Control+Shift+1');
  await page.keyboard.press('Enter');
  await expect(window.terminal).toContainText('refused');
  await window.button('Review').click();
  await window.button('Allow in project').click();
  await expect(page.getByRole('dialog')).toContainText('Allowed');
  await window.button('Done').click();
  await window.terminal.click({ force: true });
  await page.keyboard.press('Enter');
  await expect(window.terminal).toContainText('answer');

  await page.keyboard.press('Control+Shift+Period');
  await expect(page.getByRole('status').filter({ hasText: 'Frozen' })).toBeVisible();
  await window.button('Panic').click();
  await page.getByRole('menuitem', { name: 'Stop every box' }).click();
  await window.button('Stop every box').click();
  await expect(page.getByRole('status').filter({ hasText: 'Stopped' })).toBeVisible();
});

test('the first run checks the machine, and its demo needs no key and can be run again', async ({ open, home }) => {
  const window = await open();
  await expect(window.button(/^This machine is ready/)).toBeVisible({ timeout: 90_000 });
  await window.button('Try the one-minute demo').click();

  await expect(window.terminal).toContainText('Press Enter');
  await window.page.keyboard.press('Enter');
  await expect(window.card).toContainText('~/vitrine-demo/notes/style.md');
  await window.card.getByText('Everywhere', { exact: true }).click();
  await window.allow();
  await expect(window.terminal).toContainText(/Greet people warmly.*Press Enter/);
  await window.page.keyboard.press('Enter');
  await expect(window.card).toContainText('collector.example:443');
  await expect(window.card).toContainText('Deny is for this box only');
  await window.card.getByText('Project', { exact: true }).click();
  await expect(window.card).toContainText('Deny is for every box in this project');
  await window.deny();

  await expect(window.terminal).toContainText('Nothing was sent.');
  expect(await home.read('vitrine-demo/demo/greeting.txt')).toBe('Hello from the box\n');
  expect(await window.call('rules.list', {})).toContainEqual(
    expect.objectContaining({ effect: 'deny', scope: 'project' }),
  );

  await window.go('New box');
  await expect(window.button('Choose a folder…')).toBeFocused();
  await window.page.keyboard.press('Control+Shift+P');
  await window.page.getByRole('menuitem', { name: 'Run the guided demo' }).click();
  await expect(window.terminal).toContainText('Press Enter');
  await window.tab('Terminal');
  await window.page.keyboard.press('Enter');
  await expect(window.card).toContainText('~/vitrine-demo/notes/style.md');
});
