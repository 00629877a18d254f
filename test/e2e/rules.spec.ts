import { rmSync, writeFileSync } from 'node:fs';
import { expect, test } from '../support/e2e.ts';

test('rules are added, explained, exported, revoked and imported', async ({ open, home, project, box, machine }) => {
  await box.sh('true');
  const window = await open();
  const { page } = window;
  const dialog = page.getByRole('dialog');
  const rows = page.getByRole('table', { name: 'Rules' }).getByRole('rowgroup').getByRole('row');
  await window.go('Rules');
  await expect(page.getByText('No rules yet')).toBeVisible();

  await window.button('Add rule').click();
  await dialog.getByRole('textbox', { name: 'Target' }).fill('not a host');
  await page.keyboard.press('Enter');
  await expect(dialog).toContainText('is not a host');
  await window.screenshot('rules-add');
  await dialog.getByRole('textbox', { name: 'Target' }).fill('https://Example.com/docs');
  await page.keyboard.press('Enter');
  await expect(rows).toHaveText([/allowconnect example\.com.*project/]);
  await window.call('rules.add', { effect: 'allow', kind: 'connect', target: 'pack:github', scope: 'everywhere' });
  await window.call('rules.add', { effect: 'deny', kind: 'read', target: '~/notes/a\u202etxt', project: project.path });
  await expect(rows.first()).toContainText('U+202E');
  await window.screenshot('rules');
  await window.expectAccessible('rules');

  await window.tab('Explain');
  await page.getByRole('textbox', { name: 'Target' }).fill('api.github.com');
  await expect(page.getByText(/Allowed by rule r2/)).toBeVisible();
  await window.screenshot('rules-explain');

  await window.tab('Your rules');
  await window.willChoose({ path: home.join('rules.json') });
  await window.button('Export').click();
  await expect(page.getByText(/^Saved /)).toBeVisible();
  await page.getByRole('searchbox', { name: 'Search rules' }).fill('example');
  await expect(rows).toHaveCount(1);
  await window.button('Revoke r1').click();
  await expect(page.getByText('No rule matches')).toBeVisible();
  await window.button('Import').click();
  await expect(dialog).toContainText(/1 rule to add.*example\.com.*2 rules are there already/s);
  await window.button('Import', dialog).click();
  await expect(rows).toHaveText([/example\.com.*imported/]);

  machine.defer(() => rmSync('/etc/vitrine/policy.json'));
  writeFileSync('/etc/vitrine/policy.json', '{\n  // Set by IT\n  "deny": { "connect": ["paste.example.com"] }\n}\n');
  await window.tab(/Administrator/);
  await expect(page.getByRole('tabpanel')).toContainText(/owned by root.*paste\.example\.com/s);
  await window.screenshot('rules-administrator');
});

test('Insights charts the runs, suggests a rule, and exports the log as text', async ({
  open,
  origin,
  home,
  box,
  vitrine,
}) => {
  const site = await origin.http('docs.example.com', 'hi');
  await origin.http('ads.example.com', 'ad');
  const window = await open();
  const { page } = window;
  const script = `curl -s ${site.url}; curl -s ${site.url}`;
  for (let round = 0; round < 2; round++) {
    const run = box.sh(script);
    await expect(window.card).toBeVisible();
    const [prompt] = await window.call('prompts.list', {});
    await vitrine.ok(['answer', prompt!.id, 'allow', '--scope', 'box']);
    await run;
  }
  await box.sh(`curl -s http://ads.example.com/; ${script}`, ['--no-ask', '--allow-net', 'docs.example.com']);

  await window.go('Insights');
  await expect(page.getByRole('img', { name: 'Prompts in each run, oldest first: 1, 1, 0' })).toBeVisible();
  await expect(page.getByText('Allowed for one box in 2 runs')).toBeVisible();
  await window.screenshot('insights');
  await window.expectAccessible('insights');
  await window.button('Allow for project').click();
  await expect(page.getByRole('heading', { name: 'Suggestions' })).toBeHidden();
  expect((await box.sh(script, ['--no-ask'])).stdout).toBe('hihi');

  await window.tab('Log');
  await page.getByRole('searchbox', { name: 'Search activity' }).fill('ads.');
  await window.willChoose({ path: home.join('log.csv') });
  await window.button('Export as CSV').click();
  await expect(page.getByText(/^Saved 1 entry/)).toBeVisible();
  expect(await home.read('log.csv')).toContain('"connect","ads.example.com:80","deny"');
  await window.screenshot('insights-log');
});

test('a pack ticked in New box becomes a rule, and raises no card', async ({ open, model, project }) => {
  await project.write('Cargo.toml', '');
  await project.write('package.json', '{}');
  const window = await open({ env: (await model('claude', [])).env });
  await window.go('New box');
  await window.willChoose({ path: project.path });
  await window.button('Choose a folder…').click();
  await window.page.getByText('Download Rust crates').click();
  await expect(window.page.getByRole('checkbox', { name: /Download Rust crates/ })).toBeChecked();
  await window.screenshot('new-box-packs');
  await window.start('sleep 600', { profile: 'shell' });
  expect(await window.call('rules.list', {})).toMatchObject([{ target: 'pack:rust', project: project.path }]);
  expect(await window.call('prompts.list', {})).toEqual([]);
});
