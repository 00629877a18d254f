import { expect, test } from '../support/e2e.ts';
import { addSshRemote } from '../support/remote/sshd.ts';

test('a remote is named in Settings, and New box runs an agent that only it has @slow', async ({ open, machine }) => {
  const { far } = await addSshRemote(machine);
  await far.write('agents/bin/codex', '#!/bin/sh\nexit 7\n', 0o755);
  const window = await open();
  const { page } = window;
  await window.run('true');
  await window.go('Settings');
  await window.tab('Remotes');
  await window.button('Add remote').click();
  await page.getByRole('textbox', { name: 'Name' }).fill('bench');
  await page.getByRole('textbox', { name: 'Host' }).fill('lab');
  await page.getByRole('textbox', { name: 'Tools folder' }).fill(far.join('agents'));
  await window.screenshot('remote-add');
  await page.getByRole('button', { name: 'Add', exact: true }).click();
  const row = page.getByRole('region', { name: 'bench' });
  await row.getByRole('button', { name: 'Check' }).click();
  await expect(row).toContainText('It ran a box');
  await window.screenshot('remotes');

  await window.go('New box');
  await page.getByRole('radiogroup', { name: 'Agent' }).getByText('Codex').click();
  await expect(page.getByText('Codex is not on your PATH')).toBeVisible();
  await page.getByRole('button', { name: /Runs on/ }).click();
  await page.getByRole('option', { name: 'bench' }).click();
  await expect(page.getByText('The project leaves this machine for bench')).toBeVisible();
  await window.screenshot('new-box-remote');
  await page.getByRole('button', { name: 'Run', exact: true }).click();
  const last = async () => (await window.call('boxes.list', {})).at(-1);
  await expect.poll(last).toMatchObject({ backend: 'ssh', workspace: 'copy', profile: 'codex', exitCode: 7 });
});

test('New box offers an open network only for a remote that may need it, and a marked project is asked about @slow', async ({
  open,
  machine,
  project,
  home,
}) => {
  await addSshRemote(machine);
  await project.gitInit({ '.env': 'secret' });
  await machine.ok(['rules', 'add', 'deny', 'read', project.join('.env')]);
  await machine.ok(['remote', 'add', 'cloud', 'e2b', '--image', 'any', '--sdk', machine.home.join('sdks')]);
  await machine.box.sh('cat ~/.aws/credentials', ['--allow-read', await home.write('.aws/credentials', 'made-up')]);
  await machine.stopBroker();
  const window = await open();
  const { page } = window;
  await window.run('true');
  await window.go('New box');
  const runOn = async (name: string) => {
    await page.getByRole('button', { name: /Runs on/ }).click();
    await page.getByRole('option', { name }).click();
  };
  await runOn('cloud');
  await page.getByText('Allow an open network').click();
  await expect(page.getByText('The network is open')).toBeVisible();
  await window.screenshot('new-box-open-network');
  await runOn('lab');
  await expect(page.getByText(/Allow an open network|The network is open/)).toHaveCount(0);
  await page.getByRole('textbox', { name: 'Command to run' }).fill('true');
  await window.button('Run').click();
  await expect(window.card).toContainText(/Sending data.*wants to send its project to.*private data.*denied: \.env/s);
  await window.screenshot('remote-card');
  await window.allow();
  const last = async () => (await window.call('boxes.list', {})).at(-1);
  await expect.poll(last).toMatchObject({ backend: 'ssh', exitCode: 0, capabilities: { enforcedNetwork: true } });
});
