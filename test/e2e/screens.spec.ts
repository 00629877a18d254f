// Visits every screen at 1024 pixels wide, in light and dark. Each is checked by axe and left in test-results/screens.
import { expect, test } from '../support/e2e.ts';
import type { AppWindow } from '../support/window.ts';

test.describe.configure({ timeout: 900_000 });

async function look(window: AppWindow, name: string) {
  await expect(window.page.locator('.state-loading')).toHaveCount(0, { timeout: 90_000 });
  await window.screenshot(name);
  await window.expectAccessible(name);
}

test('the screens of a first run', { tag: '@slow' }, async ({ open, model, project }) => {
  await project.gitInit({ 'package.json': '{}', 'package-lock.json': '{}' });
  const window = await open({ env: (await model('claude')).env });
  await window.resize(1024, 720);
  await expect(window.button(/^This machine/)).toBeVisible({ timeout: 90_000 });
  await look(window, 'first-run');

  await window.willChoose({ path: project.path });
  await window.button('Choose a folder…').click();
  await expect(window.page.locator('.reach li').first()).toBeVisible();
  await look(window, 'new-box');
  await window.button(/^Isolation/).click();
  await look(window, 'isolation');
  await window.page.keyboard.press('Escape');

  await window.go('Settings');
  for (const name of await window.page.getByRole('tab').allInnerTexts()) {
    await window.tab(name);
    await look(window, `settings-${name.toLowerCase().replace(' ', '-')}`);
  }
  await window.tab('This machine');
  await window
    .button(/^Self-test/)
    .first()
    .click();
  await expect(window.page.getByRole('img', { name: 'Holds' })).toHaveCount(13, { timeout: 90_000 });
  await look(window, 'self-test');
});

test('the screens of a busy day', { tag: '@slow' }, async ({ open, home, project }) => {
  await project.gitInit({ 'README.md': '# Service\n' });
  await home.write('.aws/credentials', 'made-up');
  await home.folder('design-system').gitInit({ 'src/tokens.css': '' });
  const window = await open();
  const { page } = window;
  await window.resize(1024, 720);
  await window.call('settings.set', { askTimeout: 3600 });
  const elsewhere = home.folder('docs').path;
  const log = String.raw`for n in $(seq 14); do printf '\033[32m✓\033[0m test/case-%s.test.ts \033[2m(%s ms)\033[0m\n' $n $((n * 7)); done`;
  await window.call('away.set', { away: true });
  await window.start('curl -s https://metrics.example.com; cat ~/.aws/credentials; exit 3', {
    name: 'nightly',
    cwd: elsewhere,
  });
  await expect.poll(() => window.call('refusals.list', {})).toHaveLength(2);
  await window.call('away.set', { away: false });
  for (let index = 1; index <= 27; index++)
    await window.start(`${log}; [ ${index} -gt 20 ] || read _`, { name: `worker-${index}`, cwd: elsewhere });
  await window.start('cat ../design-system/src/tokens.css', { name: 'a-box-with-a-rather-long-name' });
  const script = `echo More >> README.md; ${log}; read _; cat ~/.aws/credentials; curl -s https://uploads.example.com; read _`;
  await window.run(script, { name: 'api-server', profile: 'shell' });

  await expect(window.card).toContainText('tokens.css');
  await expect(window.button('Allow', window.card)).toBeEnabled();
  await look(window, 'box');
  await window.go('Wall');
  await expect(page.locator('.miniature', { hasText: 'case-14' }).first()).toBeVisible();
  await look(window, 'wall');
  await window.allow();

  await page.keyboard.press('Control+Shift+P');
  await look(window, 'palette');
  await page.keyboard.type('api-server');
  await page.getByRole('menuitem', { name: /^api-server/ }).click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('api-server');
  await expect(page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused();
  await page.keyboard.press('Enter');
  await window.allow('Allow…');
  await expect(window.button('Allow anyway')).toBeEnabled();
  await look(window, 'card-sensitive');
  await window.allow('Allow anyway');
  await expect(window.card).toContainText('has read private data');
  await window.button('Private data: on').click();
  await look(window, 'card-marked');
  await page.keyboard.press('Escape');
  await window.deny();

  for (const tab of ['Changes', 'Activity', 'Access']) {
    await window.tab(tab);
    await look(window, `box-${tab.toLowerCase()}`);
  }
  await window.button('Review').click();
  await look(window, 'digest');
  await window.button('Done').click();
  for (const name of ['Rules', 'Insights', 'New box'] as const) {
    await window.go(name);
    await look(window, `busy-${name.toLowerCase().replace(' ', '-')}`);
  }
});

test('the rarer cards, and forks', { tag: '@slow' }, async ({ open, origin, project }) => {
  await project.gitInit({
    'package.json': '{}',
    '.vitrine.json': '{ "allow": { "connect": ["*.example.org"], "read": ["~/notes"] } }',
  });
  const site = await origin.http('registry.example.com', 'ok');
  const window = await open();
  const { page } = window;
  await window.resize(1024, 720);
  await window.call('rules.add', {
    effect: 'allow',
    kind: 'connect',
    target: site.target,
    readOnly: true,
    cwd: project.path,
  });
  await window.run(`read _; curl -s -X PUT -d data ${site.url.replace(/\/$/, '')}/left-pad; exit 3`, {
    profile: 'shell',
  });

  await expect(window.card).toContainText('*.example.org');
  await look(window, 'card-policy');
  await window.button('Decline').click();
  await expect(window.card).toContainText('package.json');
  await look(window, 'card-pack');
  await page.keyboard.press('Control+Shift+1');
  await page.keyboard.press('Enter');
  await expect(window.card).toContainText(/wants to send data to.*PUT \/left-pad/);
  await look(window, 'card-send');
  await window.deny();
  await expect(page.getByRole('status').filter({ hasText: 'Exited with status 3' })).toBeVisible();
  await look(window, 'box-ended');

  await window.go('New box');
  await page.getByText('Command', { exact: true }).click();
  await page.getByRole('textbox', { name: 'Command to run' }).fill('echo $$ > answer.txt; echo Solved');
  await page.getByRole('textbox', { name: 'Forks' }).fill('3');
  await window.button('Name and limits').click();
  await page.getByRole('textbox', { name: 'Name' }).fill('attempt');
  await look(window, 'new-forks');
  await window.button('Run 3 forks').click();
  await page.getByRole('radiogroup', { name: 'Boxes to show' }).getByText('All').click();
  await expect(page.locator('.miniature', { hasText: 'Solved' })).toHaveCount(3);
  await expect(page.locator('.box-row-title')).toHaveText(['attempt-1', 'attempt-2', 'attempt-3', 'project']);
  await look(window, 'wall-forks');
  await window.button('Compare forks').click();
  await look(window, 'compare');
});

test('dialogs, menus and the other tabs', { tag: '@slow' }, async ({ open, project }) => {
  await project.gitInit({ 'README.md': '# Service\n' });
  const window = await open();
  const { page } = window;
  await window.resize(1024, 720);
  const lookAndClose = async (name: string) => {
    await look(window, name);
    await page.keyboard.press('Escape');
    await expect(page.locator('[role=dialog], [role=alertdialog], [role=menu]')).toHaveCount(0);
  };
  await window.run('echo More >> README.md; echo x > .envrc; curl -s http://example.net; read _', {
    workspace: 'draft',
    ask: false,
  });

  await window.button('More actions').click();
  await lookAndClose('box-menu');
  await window.tab('Changes');
  await expect(page.getByText('README.md')).toBeVisible();
  await look(window, 'draft');
  for (const [item, name] of [
    ['Apply as a branch…', 'draft-branch'],
    ['Discard draft…', 'draft-discard'],
  ] as const) {
    await window.button('More for these changes').click();
    await page.getByRole('menuitem', { name: item }).click();
    await lookAndClose(name);
  }

  await window.go('Rules');
  await window.button('Add rule').first().click();
  await page.keyboard.type('not a host\n');
  await expect(page.getByRole('dialog')).toContainText('is not a host');
  await lookAndClose('rules-add-refused');
  await window.tab('Explain');
  await page.getByRole('textbox', { name: 'Target' }).fill('example.net');
  await expect(page.getByText('No rule covers it')).toBeVisible();
  await look(window, 'rules-explained');
  await window.tab('Administrator');
  await look(window, 'rules-no-administrator');
  await window.go('Insights');
  await window.tab('Log');
  await look(window, 'log');
  await window.go('Settings');
  await window.tab('Disk');
  await look(window, 'settings-disk-used');
});
