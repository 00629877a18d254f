import { COMMIT, liveAgent } from '../support/drafts.ts';
import { expect, test } from '../support/e2e.ts';

test('undo takes exactly what was ticked, names it first, and keeps it to be restored', async ({
  open,
  machine,
  project,
}) => {
  await project.gitInit({ 'a.txt': 'old\n', 'b.txt': 'old\n', 'notes.txt': 'old\n' });
  const window = await open();
  const { page } = window;
  const agent = await liveAgent(machine, 'fixer');
  await project.write('notes.txt', 'mine\n');
  await agent.turn('echo box > a.txt; echo box > b.txt');
  await window.showBox('fixer');
  await window.tab(/Changes/);
  const row = (name: string) => page.getByRole('treeitem', { name });
  await expect(row('Outside the agent’s turns')).toBeVisible();
  await expect(row('notes.txt')).not.toBeChecked();
  await row('b.txt').click();
  await page.keyboard.press('Space');
  await agent.turn('echo later > later.txt');
  await window.tab('Terminal');
  await window.tab(/Changes/);
  await expect(page.getByText('1 file changed after you chose')).toBeVisible();
  for (const name of ['b.txt', 'later.txt']) await expect(row(name)).not.toBeChecked();
  await window.screenshot('review-live');
  await window.expectAccessible('review-live');

  await window.button('Undo chosen').click();
  await expect(page.getByRole('list', { name: 'Files' })).toHaveText('a.txtmodified');
  await window.screenshot('review-undo');
  await window.button('Undo').click();
  await expect.poll(() => project.git('status', '--short')).toBe(' M b.txt\n M notes.txt\n?? later.txt\n');

  await window.button(/All turns/).click();
  await page.getByRole('option', { name: 'Turn 2' }).click();
  await window.button('Undo turn').click();
  await window.button('Undo').click();
  await window.button('2 undone').click();
  await window.screenshot('review-undone');
  await window.button('Restore later.txt').click();
  await expect.poll(() => project.exists('later.txt')).toBe(true);
  expect(await project.read('a.txt')).toBe('old\n');

  await page.keyboard.press('Escape');
  await window.button(/Turn 2/).click();
  await page.getByRole('option', { name: 'All turns' }).click();
  await agent.turn('git checkout -q notes.txt');
  await expect(page.getByText('Turn 3 wiped out a change to notes.txt')).toBeVisible();
  await window.screenshot('review-wiped');
  await window.button('Show turn 3').click();
  await expect(page.getByRole('region', { name: 'Difference' })).toContainText('mine');
});

test('apply names its destination and commits, and a conflict is settled with both sides in view', async ({
  open,
  project,
}) => {
  await project.gitInit({
    'port.js': 'export const host = "localhost";\nexport const port = 3000;\n',
    '.gitignore': '.env\n',
  });
  await project.write('.env', 'KEY=mine\n');
  const window = await open();
  const { page } = window;
  await window.run(`sed -i s/3000/8080/ port.js; ${COMMIT} -am 'Move to port 8080'; echo KEY= > .env`, {
    workspace: 'draft',
    name: 'port',
  });
  await window.button('Review changes').click();
  await project.write('port.js', 'export const host = "localhost";\nexport const port = 4000;\n');
  project.git('commit', '-am', 'Mine');
  await expect(page.getByText('The project has moved on')).toBeVisible();
  await expect(page.getByRole('treeitem', { name: '.env' })).not.toBeChecked();
  await page.getByRole('treeitem', { name: 'port.js' }).click();
  await expect(page.getByRole('region', { name: 'Difference' })).toContainText(/8080.*Your change.*4000/);
  await window.screenshot('review-draft');

  await window.button('Apply…').click();
  const dialog = page.getByRole('alertdialog');
  await expect(dialog).toContainText(/on the branch main.*vitrine\/port-main.*Move to port 8080.*8080.*4000/);
  await expect(window.button('Apply')).toBeDisabled();
  await dialog.getByText('Take the box’s').click();
  await window.screenshot('review-apply');
  await window.expectAccessible('review-apply');
  await window.button('Apply').click();
  await expect.poll(() => project.read('port.js')).toContain('8080');
  expect(await project.read('.env')).toBe('KEY=mine\n');
});

test('removing an ended live box asks first', async ({ open, project }) => {
  await project.write('a', 'old\n');
  const window = await open();
  await window.run('echo box > a', { workspace: 'live', profile: 'shell' });
  await expect(window.button('Review changes')).toBeVisible();
  await window.button('More actions').click();
  await window.page.getByRole('menuitem', { name: 'Remove this box' }).click();
  await expect(window.page.getByRole('alertdialog')).toContainText('undone');
  await window.button('Cancel').click();
  expect(await window.call('disk.list', {})).toHaveLength(1);
});
