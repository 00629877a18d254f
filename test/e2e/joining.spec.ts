import { expect, test } from '../support/e2e.ts';

test('a box started in a terminal is answered in a window opened later, which then becomes the broker', async ({
  open,
  box,
  origin,
}) => {
  const [site, other] = [await origin.http('example.com', 'hello'), await origin.http('example.org', 'again')];
  const run = box.start(`echo up; read go; curl -s ${site.url}`, ['--name', 'early']);
  await run.waitFor('up');
  const window = await open();
  const role = async () => (await window.call('broker.info', {})).role;
  expect(await role()).toBe('on-demand');
  await expect(window.page.getByRole('listbox', { name: 'Boxes' })).toContainText('early');

  run.endInput('go\n');
  await window.allow();
  expect((await run.done).stdout).toBe('up\nhello');
  await expect.poll(role).toBe('app');

  const next = box.start(`curl -s ${other.url}`, ['--name', 'late']);
  await window.allow();
  expect((await next.done).stdout).toBe('again');
});

test('when the broker that the app has joined dies, the window shows its boxes as ended and goes on', async ({
  open,
  broker,
  vitrine,
}) => {
  const window = await open();
  await window.start('curl -s http://example.com', { name: 'doomed' });
  await expect(window.card).toContainText('example.com');
  await broker.stop('SIGKILL');

  await expect(window.card).toBeHidden();
  await window.run('echo still here; cat');
  await expect(window.terminal).toContainText('still here');
  expect(await vitrine.json(['ls'])).toMatchObject([{ name: 'doomed', reason: 'lost' }, { state: 'running' }]);
});

test('quitting an app that has only joined asks what is to become of the boxes', async ({ open, box, vitrine }) => {
  await box.sh('sleep 600', ['--detach', '--name', 'early']);
  for (const [button, state] of [
    ['Leave them running', 'running'],
    ['Stop and quit', 'ended'],
  ]) {
    const window = await open();
    await window.willChoose({ button });
    const closed = window.app.waitForEvent('close');
    await window.app.evaluate(({ app }) => app.quit());
    await closed;
    expect(await vitrine.json(['ls'])).toMatchObject([{ name: 'early', state }]);
  }
  await expect((await open()).button('Resume all')).toBeVisible();
});
