import { furnishAgents } from '../support/agent-home.ts';
import { agentsPath } from '../support/checkout.ts';
import { expect, test } from '../support/e2e.ts';

test('New box lists the set-up, brings what is allowed, and makes a profile', async ({
  open,
  machine,
  home,
  project,
}) => {
  await furnishAgents(machine);
  await home.write('.local/bin/mine', '#!/bin/sh\necho "mine ran with $*"\n', 0o755);
  Object.assign(machine.env, { PATH: `${home.join('.local/bin')}:${agentsPath}`, CLAUDE_CODE_USE_BEDROCK: '1' });
  const window = await open();
  const { page } = window;
  await window.willChoose({ path: project.path });
  await window.button('Choose a folder…').click();
  const setup = page.getByRole('region', { name: 'Your set-up' });
  const item = (name: string) => setup.getByRole('listitem').filter({ hasText: name });

  await expect(item('Amazon Bedrock')).toContainText('only from inside the box');
  await expect(window.button('Run')).toBeDisabled();
  await item('Amazon Bedrock').getByRole('button').click();
  await expect(window.button('Run')).toBeEnabled();

  const settings = await home.read('dotfiles/claude-settings.json');
  const comeBackAfterSaving = async (text: string) => {
    await home.write('dotfiles/claude-settings.json', text);
    await page.evaluate(() => dispatchEvent(new Event('focus')));
  };
  await comeBackAfterSaving('{ "model" }');
  await expect(item('Repair the file')).toBeVisible();
  await comeBackAfterSaving(settings);
  await expect(window.button('Run')).toBeEnabled();

  await setup.getByRole('button', { name: /^Left out/ }).click();
  await item('SENTRY_AUTH_TOKEN').getByRole('button', { name: 'Put it in the box' }).click();
  await setup.getByRole('button', { name: /^Comes along/ }).click();
  await expect(item('SENTRY_AUTH_TOKEN')).toContainText('as you allowed');
  await expect(item('MCP server remote')).toContainText('mcp.example');
  await setup.getByText('Bare box').click();
  await expect(item('MCP server remote')).toHaveCount(0);

  await page.getByText('Command', { exact: true }).click();
  await page.getByRole('textbox', { name: 'Command to run' }).fill('mine --yes "two words"');
  await window.button('Make a profile…').click();
  await window.button('Make profile').click();
  await expect(page.getByRole('radio', { name: /^mine/ })).toBeChecked();
  await window.button('Run').click();
  await expect(window.terminal).toContainText('mine ran with --yes two words');
});
