import { expect, test } from '../support/e2e.ts';
import { addSshRemote } from '../support/remote/sshd.ts';

test('a remote is named in Settings, and New box says that the project leaves @slow', async ({ open, machine }) => {
  await addSshRemote(machine);
  const window = await open();
  const { page } = window;
  await window.run('true');
  await window.go('Settings');
  await window.tab('Remotes');
  await window.button('Add remote').click();
  await page.getByRole('textbox', { name: 'Name' }).fill('bench');
  await page.getByRole('textbox', { name: 'Host' }).fill('lab');
  await window.screenshot('remote-add');
  await page.getByRole('button', { name: 'Add', exact: true }).click();
  const row = page.getByRole('region', { name: 'bench' });
  await row.getByRole('button', { name: 'Check' }).click();
  await expect(row).toContainText('It ran a box');
  await window.screenshot('remotes');

  await window.go('New box');
  await page.getByRole('button', { name: /Runs on/ }).click();
  await page.getByRole('option', { name: 'bench' }).click();
  await expect(page.getByText('The project leaves this machine for bench')).toBeVisible();
  await window.screenshot('new-box-remote');
  await page.getByRole('textbox', { name: 'Command to run' }).fill('true');
  await page.getByRole('button', { name: 'Run', exact: true }).click();
  const last = async () => (await window.call('boxes.list', {})).at(-1);
  await expect.poll(last).toMatchObject({ backend: 'ssh', workspace: 'copy', exitCode: 0 });
});
