import { expect, test } from '../support/e2e.ts';

test('the ladder shows each rung, and advises the lowest that holds', async ({ open, project }) => {
  const w = await open();
  await w.go('New box');
  await w.willChoose({ path: project.path });
  await w.button('Choose a folder…').click();
  await w.button(/^Isolation/).click();
  const dialog = w.page.getByRole('dialog');
  const rungs = dialog.getByRole('radiogroup', { name: 'Rungs, weakest first' });
  await expect(rungs.locator('strong')).toHaveText(['bubblewrap', 'runc', 'gVisor', 'Firecracker', 'QEMU']);
  await expect(rungs.getByRole('radio', { name: /^bubblewrap.*starts in/ })).toBeChecked();
  await expect(rungs.getByRole('radio', { name: /^Firecracker.*is not installed/ })).toBeDisabled();
  await w.screenshot('ladder');

  await dialog.getByText('Not sure? Answer four questions').click();
  for (const answer of ['A stranger', 'My files and keys', 'A few, watched', 'No'])
    await dialog.getByText(answer, { exact: true }).click();
  await expect(dialog).toContainText('No available rung holds.');
  await dialog.getByText('Nothing of value').click();
  await expect(dialog).toContainText('gVisor is the lowest rung that holds.');
  await w.screenshot('ladder-advice');
  await w.expectAccessible('ladder');
  await w.button('Use gVisor').click();
  await w.button('Done').click();
  await expect(w.button('Isolation: gVisor')).toBeVisible();
});
