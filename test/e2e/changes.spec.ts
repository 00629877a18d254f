import { expect, test } from '../support/e2e.ts';

const SERVER = `import { createServer } from 'node:http';

// Answers every request with the time.
export function start(port = 3000) {
  const server = createServer((request, response) => {
    response.end(new Date().toISOString());
  });
  return server.listen(port);
}
`;

test('three forks are compared, and one is kept', async ({ open, project }) => {
  await project.gitInit({ answer: '0\n' });
  const window = await open();
  const { page } = window;
  const command = ['sh', '-c', 'echo $VITRINE_FORK > answer; seq $VITRINE_FORK > notes; test $VITRINE_FORK != 3'];
  const tasks = ['Fix it with a cache', 'Fix it with an index', 'Rewrite the query'];
  await window.call('forks.start', { cwd: project.path, command, count: 3, tasks, detach: true });
  await window.showBox('fork-1');
  await window.button('More actions').click();
  await page.getByRole('menuitem', { name: 'Compare forks' }).click();

  const card = (number: number) => page.getByRole('article', { name: `fork-${number}` });
  await expect(card(3)).toContainText(/Rewrite the query.*1.*2 files\+4−1/);
  await page.getByRole('textbox', { name: 'Check command' }).fill('echo "answer is $(cat answer)"; grep -q 2 answer');
  await window.button('Run on each').click();
  await expect(card(2)).toContainText(/Passed.*answer is 2/);
  for (const number of [1, 3]) await expect(card(number)).toContainText('Failed with 1');
  await window.screenshot('compare');
  await window.expectAccessible('compare');

  await window.call('changes.apply', { box: 'fork-1' });
  await expect(card(1)).toContainText('Applied');
  await window.button('Keep…', card(2)).click();
  await window.button('Undo and go on').click();
  await window.button('Keep this fork').click();
  await expect(card(2)).toContainText('Kept');
  for (const number of [1, 3]) await expect(card(number)).toContainText('Discarded');
  expect([await project.read('answer'), await project.read('notes')]).toEqual(['2\n', '1\n2\n']);

  await window.go('Settings');
  await window.tab('Disk');
  await expect(page.getByRole('table')).toContainText('fork-2');
  await window.screenshot('disk');
  await window.button('Prune…').click();
  await window.button('Prune').click();
  await expect(page.getByText('Nothing is stored')).toBeVisible();
});

test('the Changes tab follows a running draft, and applies what is ticked', async ({ open, project }) => {
  await project.gitInit({
    'src/http/server.js': SERVER,
    'README.md': '# Clock\n',
    'run.sh': 'node .\n',
    'old.txt': 'notes\n',
    '.gitignore': 'dist\n',
  });
  const window = await open();
  const { page } = window;
  const box = await window.run(
    `read go; sed -i 's/3000/8080/; s/    response.end/    response.setHeader("x-role", "user\u202e");\\n&/' src/http/server.js
     printf '\\0\\1' > logo.png; chmod +x run.sh; mv old.txt notes.txt; ln -s /etc/passwd link; rm README.md
     echo 'export A=1' > .envrc; mkdir dist; echo x > dist/out.js; read end`,
    { workspace: 'draft', name: 'clock' },
  );
  await window.tab(/Changes/);
  await expect(page.getByText('No files have changed')).toBeVisible();
  await page.evaluate(
    (box) => (globalThis as any).vitrine.call('terminal.input', { box, data: Uint8Array.of(10) }),
    box.id,
  );

  const row = (name: string | RegExp) => page.getByRole('treeitem', { name });
  const pane = page.getByRole('region', { name: 'Difference' });
  await expect(row('Ignored by git')).toHaveAttribute('aria-expanded', 'false');
  await expect(page.getByRole('treeitem').nth(1)).toContainText('.envrc');
  const shown = {
    'logo.png': 'Binary file',
    'run.sh': 'Mode 644 → 755',
    'notes.txt': 'old.txt →',
    link: /Symbolic link.*\/etc\/passwd/,
    'server.js': 'U+202E',
  };
  for (const [name, text] of Object.entries(shown)) {
    await row(name).click();
    await expect(pane).toContainText(text);
  }
  await expect(pane.locator('[data-token~=keyword]').first()).toHaveText('import');
  await window.screenshot('changes');
  await window.expectAccessible('changes');
  await window.button('Show side by side').click();
  await expect(pane.locator('.diff-split')).toBeVisible();
  await window.screenshot('changes-split');

  await row('README.md').click();
  await page.keyboard.press('Space');
  await window.button('Apply chosen…').click();
  await window.button('Apply').click();
  await expect(row('server.js')).toBeHidden();
  expect(await project.list()).toEqual([
    '.git',
    '.gitignore',
    'README.md',
    'dist',
    'link',
    'logo.png',
    'notes.txt',
    'run.sh',
    'src',
  ]);
  await row('.envrc').click();
  await page.keyboard.press('Space');
  await window.button('Apply chosen…').click();
  await window.button('Apply').click();
  await expect.poll(() => project.exists('.envrc')).toBe(true);
});

test('a live box is undone from the Changes tab, and a conflict is named', async ({ open, project }) => {
  await project.gitInit({ 'server.js': SERVER, 'notes.txt': 'notes\n' });
  const window = await open();
  await window.run('rm server.js; echo box > notes.txt', { workspace: 'live', profile: 'shell' });
  await window.button('Review changes').click();
  await project.write('notes.txt', 'mine\n');
  await window.resize(1024, 700);
  await expect(window.page.getByText('Conflicts with your change')).toBeVisible();
  await window.button('Undo all').click();
  await expect(window.page.getByRole('alertdialog')).toContainText('notes.txt both changed the same part');
  await expect(window.button('Undo')).toBeDisabled();
  await window.screenshot('changes-conflict');
  await window.button('Cancel').click();
  await window.page.getByRole('treeitem', { name: 'notes.txt' }).click();
  await window.page.keyboard.press('Space');
  await window.button('Undo chosen').click();
  await window.button('Undo').click();
  await expect.poll(() => project.exists('server.js')).toBe(true);
  expect([await project.read('server.js'), await project.read('notes.txt')]).toEqual([SERVER, 'mine\n']);
});

test('more changes than the tab lists are summarised, and only the rows in view are drawn', async ({ open }) => {
  const window = await open();
  await window.run('seq 5200 | xargs touch', { workspace: 'draft' });
  await window.button('Review changes').click();
  await expect(window.page.getByText('Showing the first 5,000 of 5,200 changes')).toBeVisible();
  await window.page.getByRole('tree').press('End');
  await expect(window.page.getByRole('treeitem').last()).toHaveAttribute('aria-current', 'true');
  expect(await window.page.getByRole('treeitem').count()).toBeLessThan(100);
});
