import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, test } from '../support/e2e.ts';

const KEY = 'made-up-token-0123456789';

test('a secret is added, granted, used by a box and removed, and never comes back to the window', async ({
  open,
  project,
  origin,
  box,
}) => {
  const site = await origin.https('api.github.com');
  const window = await open();
  const { page } = window;
  await window.go('Settings');
  await window.tab('Secrets');
  await expect(page.getByText('There is no system keychain here')).toBeVisible();
  await expect(page.getByText('that token lives inside the box')).toBeVisible();
  await window.screenshot('secrets-empty');

  await window.button('Add secret').click();
  await page.getByLabel('Value').fill('no');
  await window.button('Save').click();
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('printable ASCII');
  await window.screenshot('secrets-add');
  await window.expectAccessible('adding a secret');
  await page.getByLabel('Value').fill(KEY);
  await page.keyboard.press('Enter');

  const row = page.getByRole('listitem', { name: 'GH_TOKEN' });
  await window.willChoose({ path: project.path });
  await window.button('Grant…', row).click();
  await expect(row).toContainText('~/project');
  await window.screenshot('secrets');
  await window.expectAccessible('secrets');
  expect(JSON.stringify(await window.call('secrets.list', {})) + (await page.content())).not.toContain(KEY);

  const use = () => box.sh(`curl -sS -H "Authorization: token $GH_TOKEN" ${site.url}`, ['--allow-net', site.host]);
  expect((await use()).stdout).toBe('hello from api.github.com\n');
  await window.button(/^Revoke from/, row).click();
  await expect(row).toContainText('No project');
  await use();
  expect(site.requests.map(({ headers }) => headers.authorization)).toEqual([`token ${KEY}`, 'token']);

  await window.button('Remove GH_TOKEN', row).click();
  await window.button('Remove', page.getByRole('alertdialog')).click();
  await expect(page.getByText('No secrets yet')).toBeVisible();
});

for (const { where, failing, confined } of [
  { where: 'its own binary, sandboxed, where there is no Node', failing: '--input-type=module', confined: true },
  { where: 'a utility process, and says so, where no sandbox starts', failing: 'vitrine-filtered', confined: false },
]) {
  test(`the app inspects in ${where}`, async ({ open, origin, box, vitrine, machine }) => {
    const site = await origin.https('api.example');
    const { app } = await open();
    await app.evaluate((_, failing) => {
      const processes: any = process.getBuiltinModule('node:child_process');
      const { spawn } = processes;
      processes.spawn = (program: string, ...rest: unknown[]) =>
        spawn(String(rest[0]).includes(failing) ? '/bin/false' : program, ...rest);
      // The app is a module, and has imported the function by name.
      process.getBuiltinModule('node:module').syncBuiltinESMExports();
    }, failing);
    await vitrine.ok(['secret', 'set', 'TOKEN', '--host', site.host], { stdin: KEY });
    const flags = ['--secret', 'TOKEN', '--allow-net', site.host];
    const run = box.start(`curl -sS -H "Authorization: $TOKEN" ${site.url}; read _`, flags);
    await run.waitFor('hello');
    expect(site.requests.map(({ headers }) => headers.authorization)).toEqual([KEY]);

    const sandboxed = spawnSync('pgrep', ['-f', '^[^ ]*electron .*--child-script'], { encoding: 'utf8' }).stdout;
    const sees = (pid: string) => ['/usr', machine.stateDir].filter((path) => existsSync(`/proc/${pid}/root${path}`));
    expect((sandboxed.match(/\d+/g) ?? []).map(sees)).toEqual(confined ? [['/usr']] : []);
    const doctor = await vitrine(['doctor']);
    expect((doctor.stdout + doctor.stderr).includes('holds no secrets, but is not confined')).toBe(!confined);
  });
}

test('sending with a credential takes a second step', async ({ open, origin, vitrine }) => {
  const site = await origin.https('api.example');
  const window = await open();
  await vitrine.ok(['secret', 'set', 'TOKEN', '--host', site.host], { stdin: KEY });
  await window.run(`curl -sS -H "Authorization: $TOKEN" -d text ${site.url}/issues`, {
    secret: ['TOKEN'],
    allowNet: [site.host],
  });
  await expect(window.card).toContainText('POST /issues');
  await window.allow('Allow…');
  await expect(window.card).toContainText('It would act as you.');
  await window.screenshot('card-credential');
  expect(site.requests).toEqual([]);
  await window.allow('Allow anyway');
  await expect.poll(() => site.requests.map(({ headers }) => headers.authorization)).toEqual([KEY]);
});
