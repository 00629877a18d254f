import { expect, test } from '../support/e2e.ts';

test('key files are hidden in one click, and risky rules take a second step wherever they are made', async ({
  open,
  home,
  project,
}) => {
  await project.write('.env', 'KEY=1');
  await project.write('.vitrine.json', '{"allow": {"connect": ["a.example"]}}');
  await home.write('.aws/credentials', 'secret');
  await home.write(
    'settings.json',
    '{"permissions": {"allow": ["Read(~/.ssh)", "Bash(ls)"], "deny": ["Read(*.pem)"]}}',
  );
  const window = await open();
  const { page } = window;
  const rules = async () => (await window.call('rules.list', {})).map(({ effect, target }) => `${effect} ${target}`);

  await window.go('New box');
  await window.willChoose({ path: project.path });
  await window.button('Choose a folder…').click();
  await expect(window.button('Hide it')).toBeVisible();
  await window.screenshot('new-box-key-files');
  await window.button('Hide it').click();
  await expect.poll(rules).toEqual([`deny ${project.join('.env')}`]);

  await window.run('cat .env; sleep 600');
  await window.button('Decline').click();
  await window.tab('Access');
  await expect(page.getByRole('row', { name: /denied.*\.env/ })).toBeVisible();
  await window.screenshot('access-denials');
  await window.willChoose({ path: home.join('.aws') });
  await window.button('Add a folder').click();
  await page.getByRole('menuitem', { name: 'To read…' }).click();
  await expect(page.getByRole('alert').filter({ hasText: 'It is sensitive' })).toBeVisible();
  await window.screenshot('second-step');
  await window.button('Cancel').click();

  await window.go('Rules');
  await window.willChoose({ path: home.join('settings.json') });
  await window.button('Import').click();
  await expect(page.getByRole('dialog')).toContainText(/\.ssh.*sensitive.*\*\.pem.*Not carried over.*Bash/s);
  await window.screenshot('import-preview');
  expect(await rules()).toHaveLength(1);
  await window.button('Import…').click();
  await window.button('Import anyway').click();
  await expect.poll(rules).toHaveLength(3);

  await window.tab('Project file');
  await expect(window.button('Approve…')).toBeVisible();
  await window.screenshot('project-file');
  await window.button('Approve…').click();
  await window.button('Approve').click();
  await expect(page.getByRole('list', { name: 'In force' })).toContainText('allow connect a.example');
});

test('a double click denies one card, the digest stays true, and Activity allows a denied row', async ({
  open,
  home,
  origin,
}) => {
  const sites = await Promise.all(['www.one.example', 'two.example'].map((name) => origin.http(name, 'hi')));
  await home.write('notes/a.txt', 'note');
  await home.write('papers/b.txt', 'paper');
  const window = await open();
  const { page } = window;
  const files = 'cat ~/notes/a.txt; echo x >> ~/notes/a.txt; cat ~/papers/b.txt; echo finished';
  await window.run(`curl -s ${sites[0]!.url} & sleep 1; curl -s ${sites[1]!.url}; wait; read go; ${files}; sleep 600`);
  await expect(page.getByRole('list', { name: 'Also waiting' })).toBeVisible();
  await window.screenshot('card-site');
  await window.button('Deny').dblclick({ delay: 80 });
  await expect(window.button('Deny')).toHaveAttribute('aria-disabled', 'false');
  expect(await window.call('prompts.list', {})).toHaveLength(1);

  await window.call('away.set', { away: true });
  await page.getByRole('textbox', { name: 'Terminal input' }).press('Enter');
  await expect(window.terminal).toContainText('finished');
  await window.button('Review').click();
  const row = (kind: string) =>
    page
      .getByRole('dialog')
      .getByRole('listitem')
      .filter({ hasText: new RegExp(`^${kind} .*a\\.txt`) });
  await window.button('Allow in project', row('read')).click();
  await expect(row('read')).toContainText('Allowed');
  await window.screenshot('digest-rows');
  await page.getByRole('button', { name: 'Undo' }).click();
  await window.button('Allow in project', row('read')).click();
  await expect(row('read')).toContainText('Allowed');
  await window.button('Done').click();
  await expect
    .poll(async () => (await window.call('refusals.list', {})).map(({ kind }) => kind))
    .toEqual(['connect', 'write', 'read']);

  await window.tab('Activity');
  await page.getByRole('searchbox', { name: 'Search activity' }).fill('~/papers');
  const table = page.getByRole('table', { name: 'Activity' });
  await expect(window.button('Allow', table)).toHaveCount(1);
  await window.screenshot('activity-allow');
  await window.button('Allow', table).click();
  await expect
    .poll(() => window.call('rules.list', {}))
    .toContainEqual(expect.objectContaining({ target: home.join('papers') }));
});
