// The list of boxes, resuming and the way from Changes to a remote, with scripts that report as an agent does.
import { renameSync } from 'node:fs';
import { expect, test } from '../support/e2e.ts';
import type { AppWindow } from '../support/window.ts';

/** Reports each state that is typed into it. */
const REPORTER = String.raw`while read state; do printf '\033]7501;state=%s\033\\' "$state"; done`;
const row = ({ page }: AppWindow, name: string) => page.locator(`[role=option][data-name="${name}"]`);
const heading = ({ page }: AppWindow) => page.getByRole('heading', { level: 1 });
const report = ({ page }: AppWindow, box: string, state: string) =>
  page.evaluate(
    ([box, state]) =>
      (window as any).vitrine.call('terminal.input', { box, data: new TextEncoder().encode(`${state}\r`) }),
    [box, state],
  );

test('states and titles show in the list, wall, palette and tray, with one notification and one key', async ({
  open,
  home,
  project,
}) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  const window = await open();
  const { app, page } = window;
  await app.evaluate(({ BrowserWindow, Notification, Tray }) => {
    const seen = ((globalThis as any).seen = { menu: [] as string[], told: [] as string[] });
    Notification.prototype.show = function () {
      seen.told.push(this.title);
    };
    Tray.prototype.setContextMenu = (menu) => void (seen.menu = menu!.items.map(({ label }) => label));
    BrowserWindow.getAllWindows()[0]!.isFocused = () => false;
  });
  const seen = () => app.evaluate(() => (globalThis as any).seen);
  await window.start(`seq 3 > new; ${REPORTER}`, {
    name: 'busy',
    task: 'Fix the <b>login</b>\nand more',
    workspace: 'draft',
  });
  await window.start(REPORTER, { name: 'finished', cwd: home.folder('docs').path });
  await window.start(REPORTER, { name: 'asking' });
  for (const [box, state] of [
    ['busy', 'working'],
    ['finished', 'done'],
    ['asking', 'blocked'],
  ] as const) {
    await report(window, box, state);
    await expect(row(window, box)).not.toContainText('Running');
  }
  await expect(page.getByRole('group', { name: 'project' }).getByRole('option')).toHaveText([
    'Fix the <b>login</b>Working · main+3',
    'askingNeeds you · main',
  ]);
  await expect(page.getByRole('group', { name: 'docs' }).getByRole('option')).toHaveText(['finishedDone']);
  for (const state of ['working', 'done', 'working', 'done']) await report(window, 'busy', state);
  await expect(row(window, 'busy')).toContainText('Done');
  expect(await seen()).toMatchObject({
    menu: expect.arrayContaining(['3 boxes running, 1 waiting', 'Needs you: asking', 'Done: finished']),
    told: ['finished has finished', 'asking needs you', '“Fix the <b>login</b>” has finished'],
  });

  for (const title of ['asking', 'finished', 'asking']) {
    await page.keyboard.press('Control+Shift+J');
    await expect(heading(window)).toHaveText(title);
  }
  await expect(page.getByRole('complementary', { name: 'Asking' })).toContainText('An agent needs you');
  await heading(window).dblclick();
  await page.keyboard.type('Choose a database\n');
  await expect(heading(window)).toHaveText('Choose a database');
  await window.go('Wall');
  await expect(page.locator('.tile-head').last()).toHaveText('Choose a databaseNeeds you');
  await window.start('curl -s http://a.example.com', { name: 'held' });
  await expect(window.card).toBeVisible();
  await page.keyboard.press('Control+Shift+P');
  await expect(page.getByRole('menuitem', { name: /^held/ })).toContainText('Waiting for you');
  await expect(page.getByRole('menuitem', { name: /^Choose a database \(asking\)/ })).toContainText('Needs you');
});

test('after a quit the boxes are offered again, and one whose project has gone says so', async ({
  open,
  home,
  project,
}) => {
  const first = await open();
  await first.run('echo run >> runs; echo "up $(wc -l < runs)"; read _', { name: 'job', workspace: 'draft' });
  await expect(first.terminal).toContainText('up 1');
  await first.start('read _', { name: 'moved', cwd: home.folder('other').path });
  await first.start('true', { name: 'over' });
  await expect(row(first, 'over')).toContainText('Finished');
  await first.willChoose({ button: 'Stop and quit' });
  const closed = first.app.waitForEvent('close');
  await first.app.evaluate(({ app }) => app.quit());
  await closed;
  renameSync(home.join('other'), home.join('elsewhere'));

  const window = await open();
  const offer = window.page.getByRole('region', { name: 'Interrupted boxes' });
  await expect(offer).toContainText('2 boxes were running');
  await window.showBox('job');
  await expect(window.terminal).toContainText('up 1');
  await window.expectAccessible('the offer to resume');
  await window.button('Resume all').click();
  await expect(window.terminal).toContainText('up 2');
  await expect(window.page.getByText(/1 box could not be resumed.*moved or deleted/)).toBeVisible();
  await window.button('Not now').click();
  await expect(offer).toBeHidden();

  await window.page.getByRole('button', { name: 'Dismiss', exact: true }).click();
  await window.button('Stop').click();
  await window.button('Resume').click();
  await expect(window.terminal).toContainText('up 3');
  await window.button('Stop').click();
  await expect(window.button('Resume')).toBeVisible();
  await window.call('changes.discard', { box: 'job' });
  await expect(window.button('Resume')).toBeHidden();
  await window.button('Start afresh').click();
  await window.button('Start afresh', window.page.getByRole('alertdialog')).click();
  await expect(window.terminal).toContainText('up 1');
  await expect(project.read('runs')).rejects.toThrow();

  await window.showBox('moved');
  await window.button('Resume').click();
  await expect(window.page.getByRole('alertdialog')).toContainText('has been moved or deleted');
  await window.button('Start afresh…').click();
  await expect(heading(window)).toHaveText('New box');
});

test('the focus goes back to where the person was', async ({ open }) => {
  const window = await open();
  const { page } = window;
  await window.start('cat', { name: 'first' });
  await window.run(`python3 -m http.server 8123 & read _; kill $!; read _; curl -s http://a.example.com; cat`, {
    name: 'second',
  });
  const input = page.getByRole('textbox', { name: 'Terminal input' });
  await window.button(/^Publish port 8123/).click();
  await expect(window.button(/^Open port 8123/)).toBeVisible();
  await expect(input).toBeFocused();
  await page.keyboard.press('Enter');
  await expect(window.button(/^The server on port 8123 has stopped/)).toBeDisabled();
  expect((await window.desktop()).opened).toHaveLength(1);

  await page.keyboard.press('Enter');
  await window.go('Wall');
  await page.locator('.tile-head').first().focus();
  await window.deny();
  await expect(page.locator('.tile-head').first()).toBeFocused();
  await page.keyboard.press('Control+Shift+1');
  await expect(heading(window)).toHaveText('second');
  await expect(input).toBeFocused();
});

test('a second agent in a project gets a worktree, whose work is committed, pushed and proposed from a box', async ({
  open,
  home,
  project,
  machine,
}) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  await home.write('.gitconfig', '[user]\nname = Pat\nemail = pat@example.com\n');
  await home.write('tools/codex', '#!/bin/sh\necho more >> README.md; echo edited; read _\n', 0o755);
  await home.write('tools/gh', '#!/bin/sh\nprintf "[%s]" "$@"; echo " in box $VITRINE_BOX"\n', 0o755);
  const git = async (...args: string[]) => (await machine.exec(['git', ...args])).stdout.trim();
  await git('init', '-q', '--bare', home.join('remote.git'));
  await git('remote', 'add', 'origin', home.join('remote.git'));
  const window = await open({ env: { PATH: `${home.join('tools')}:${machine.env.PATH}` } });
  const { page } = window;
  await window.call('rules.add', {
    effect: 'allow',
    kind: 'write',
    target: home.join('remote.git'),
    scope: 'everywhere',
    cwd: project.path,
  });
  await window.run('read _', { name: 'first' });
  await window.go('New box');
  await expect(page.getByRole('radio', { name: 'Worktree' })).toBeChecked();
  await page.getByText('Codex', { exact: true }).click();
  await window.runAgent({ task: 'Say more' });
  await expect(window.terminal).toContainText('edited');
  await expect(row(window, 'say-more')).toContainText('say-more+1');

  const ship = async (button: string, action: string, subject?: string) => {
    await window.showBox('say-more');
    await window.tab(/Changes/);
    await window.button(button).click();
    if (subject) await page.getByRole('dialog').getByRole('textbox').first().fill(subject);
    await window.button(action, page.getByRole('dialog')).click();
    await expect(page.getByRole('status').filter({ hasText: 'Finished' })).toBeVisible();
  };
  await ship('Commit…', 'Commit', 'Say "more" $(true)');
  await ship('Push…', 'Push');
  expect(await git('-C', home.join('remote.git'), 'log', '-1', '--format=%an: %s', 'say-more')).toBe(
    'Pat: Say "more" $(true)',
  );
  await ship('Pull request…', 'Push and open');
  await expect(window.terminal).toContainText(/\[pr\]\[create\]\[--title\]\[Say more\]\[--body\]\[\] in box \w+/);
  expect(await project.read('README.md')).toBe('A project\n');
});

test('messages are in plain words, and a remedy is a button', async ({ open, home, project, machine }) => {
  await home.write('notes/plan.md', 'A plan');
  await home.write('.aws/credentials', 'made-up');
  const window = await open();
  const { page } = window;
  await window.call('rules.add', {
    effect: 'allow',
    kind: 'read',
    target: `list:${home.join('notes')}`,
    cwd: project.path,
  });
  await machine.ok(['rules', 'add', 'allow', 'connect', 'web:public']);
  await window.run('ls ~/notes; cat ~/.aws/credentials; read _');
  await expect(window.card).toContainText('credentials');
  const [prompt] = await window.call('prompts.list', {});
  await machine.ok(['answer', prompt!.id, 'allow', '--sensitive']);
  await window.tab('Access');
  await expect(page.getByRole('tabpanel', { name: 'Access' })).toContainText('the names in ~/notes');
  await expect(page.getByRole('tabpanel', { name: 'Access' })).not.toContainText(/list:|web:/);
  await expect(page.getByRole('tabpanel', { name: 'Access' })).toContainText('any public web page');
  const own = await machine.ok(['rules', 'explain', 'read', machine.stateDir]);
  expect(own.stdout).toContain('which no rule can show to a box');
  expect(own.stdout).not.toContain('To allow it');

  await window.go('New box');
  const notice = page.locator('.notice', { hasText: 'was given private data' });
  await expect(notice).toBeVisible();
  await expect(notice).not.toContainText('vitrine clear');
  await window.button('Clear the mark…', notice).click();
  await window.button('Clear the mark').click();
  await expect(notice).toBeHidden();
});
