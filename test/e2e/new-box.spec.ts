import { expect, test } from '../support/e2e.ts';

test('the form keeps what was typed until a box starts, and gives a refusal once', async ({ open, home, project }) => {
  const window = await open();
  const { page } = window;
  const command = page.getByRole('textbox', { name: 'Command to run' });
  await window.willChoose({ path: home.path });
  await window.button('Choose a folder…').click();
  await page.getByText('Command', { exact: true }).click();
  await command.fill('echo kept');

  const refusal = page.getByText('it is your home folder');
  await expect(refusal).toBeVisible();
  await expect(window.button('Run')).toBeDisabled();
  await command.press('Control+Enter');
  await expect(refusal).toHaveCount(1);
  await window.willChoose({ path: project.path });
  await window.button('Choose a folder…').click();
  await expect(refusal).toHaveCount(0);

  await page.keyboard.press('Control+Shift+P');
  await page.keyboard.type('api key');
  await page.getByRole('menuitem', { name: 'Secrets and API keys' }).click();
  await expect(window.button('Add secret')).toBeVisible();
  await window.go('New box');
  await window.button('Run').click();
  await expect(window.terminal).toContainText('kept');

  await window.go('New box');
  await expect(command).toHaveValue('');
});

test('a number that is still being typed is obeyed, and neither a folder nor a reload changes the form', async ({
  open,
  home,
  project,
}) => {
  await home.write('tools/codex', '#!/bin/sh\n', 0o755);
  await home.write('tools/gemini', '#!/bin/sh\nread _\n', 0o755);
  const window = await open({ env: { PATH: `${home.join('tools')}:/usr/bin:/bin` } });
  const { page } = window;
  await window.start('true');
  await window.run('', { command: [], profile: 'gemini', cwd: home.folder('other').path });
  await window.go('New box');
  await expect(page.getByRole('radio', { name: 'Gemini CLI Installed' })).toBeChecked();
  await window.willChoose({ path: project.path });
  await window.button('Choose a folder…').click();
  await page.getByRole('textbox', { name: 'Task' }).fill('A long task');
  await page.reload();
  await expect(page.getByRole('radio', { name: 'Gemini CLI Installed' })).toBeChecked();
  await expect(page.getByRole('textbox', { name: 'Task' })).toHaveValue('A long task');

  await page.getByRole('textbox', { name: 'Forks' }).fill('3');
  await page.keyboard.press('Control+Enter');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Wall');
  expect((await window.call('boxes.list', {})).slice(2)).toMatchObject(
    Array(3).fill({ workspace: 'draft', title: 'A long task', project: project.path }),
  );
});
