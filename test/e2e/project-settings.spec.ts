import { expect, test } from '../support/e2e.ts';

test('New box remembers a variable and a set-up command, and offers a subfolder its repository', async ({
  open,
  project,
}) => {
  await project.gitInit({ 'docs/a': 'a' });
  const window = await open({ env: { DATABASE_URL: 'postgres://shop', API_TOKEN: 'made-up' } });
  const { page } = window;
  await window.willChoose({ path: project.join('docs') });
  await window.button('Choose a folder…').click();
  await page.getByText('Command', { exact: true }).click();
  await window.button('Use the whole repository').click();
  await expect(page.getByText('git will not work')).toHaveCount(0);

  await page.getByRole('button', { name: /^Remembered for this project/ }).click();
  await page.getByRole('textbox', { name: 'Set-up command' }).fill('echo prepared > made');
  await page.getByRole('group', { name: 'Variables from your shell' }).getByText('DATABASE_URL').click();
  const other = page.getByRole('textbox', { name: 'Other variables' });
  await other.fill('export MODE="test"');
  await other.press('Enter');
  await expect(page.getByText('2 variables, a set-up command')).toBeVisible();
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `test-results/project-settings-${colorScheme}.png`, animations: 'disabled' });
  }

  await page
    .getByRole('textbox', { name: 'Command to run' })
    .fill('echo "$(cat made) $DATABASE_URL $MODE [$API_TOKEN]"');
  await window.button('Run').click();
  await expect(window.terminal).toContainText('prepared postgres://shop test []');
});
