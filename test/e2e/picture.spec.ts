// Takes the manual's pictures. Copy test-results/pictures/*.png to docs/images/ to publish them.
// They look right with the font Inter installed.
import { join } from 'node:path';
import { root } from '../support/checkout.ts';
import { expect, test } from '../support/e2e.ts';
import type { Step } from '../support/model.ts';

const CLIENT = `export async function latestRelease(repo) {
  const response = await fetch(\`\${API}/repos/\${repo}/releases/latest\`);
  return response.json();
}
`;
const QUESTION = {
  question: 'Round each line, or only the total?',
  header: 'Rounding',
  multiSelect: false,
  options: [
    { label: 'Each line', description: 'As the invoices do now' },
    { label: 'The total', description: 'As the tax office asks' },
  ],
};
const SLOW = { timeout: 180_000 };

for (const theme of ['light', 'dark'] as const)
  test(
    `the ${theme} pictures show several agents at work, and no path of the machine`,
    { tag: '@slow' },
    async ({ open, model, home }) => {
      test.setTimeout(600_000);
      const [project, billing] = [home.folder('api-server'), home.folder('billing')];
      await project.gitInit({ 'src/releases.js': CLIENT });
      await billing.gitInit({ 'README.md': '# Billing\n' });
      const claude = await model('claude');
      const launch = async () => {
        const opened = await open({ env: claude.env, args: ['--force-device-scale-factor=1.5'] });
        await opened.page.emulateMedia({ colorScheme: theme });
        await opened.resize(1240, 700);
        return opened;
      };
      let window = await launch();
      const take = async (name: string) => {
        await window.page.mouse.move(0, 0);
        await window.page.screenshot({ path: join(root, `test-results/pictures/${name}-${theme}.png`) });
        expect(await window.page.locator('body').innerText()).not.toContain(home.path);
      };
      const row = (title: string) => window.page.getByRole('option', { name: title });

      const task = 'Fix the crash on a repository with no releases';
      await window.willChoose({ path: project.path });
      await window.button('Dismiss the welcome').click();
      await window.button('Choose a folder…').click();
      await window.page.getByRole('textbox', { name: 'Task' }).fill(task);
      await expect(window.page.getByText('Reads and writes this folder')).toBeVisible(SLOW);
      await take('new-box');

      const file_path = project.join('src/releases.js');
      const new_string =
        '  if (response.status === 404) return null;\n  if (!response.ok) throw new Error(`GitHub: ${response.status}`);\n  return response.json();';
      const command = 'curl -sI https://api.github.com/repos/acme/empty/releases/latest';
      claude.script = [
        { tool: 'Read', input: { file_path } },
        { tool: 'Edit', input: { file_path, old_string: '  return response.json();', new_string } },
        {
          tool: 'Bash',
          input: { command, description: 'Check what GitHub returns with no releases', timeout: 600_000 },
        },
      ];
      await window.call('settings.set', { askTimeout: 600 });
      await window.button('Run').click();
      await expect(window.card).toContainText('api.github.com', SLOW);
      await expect(window.terminal).toContainText('response.status === 404');
      await expect(window.button('Allow', window.card)).toBeEnabled();
      await take('card');

      const others: [task: string, cwd: string, workspace: 'live' | 'worktree', script: Step[], shows: RegExp][] = [
        [
          'Add rate limits',
          project.path,
          'worktree',
          [{ shell: 'seq 48 > src/limits.js; sleep 500' }],
          /Working.*\+48/,
        ],
        [
          'Fix invoice rounding',
          billing.path,
          'live',
          [{ tool: 'AskUserQuestion', input: { questions: [QUESTION] } }],
          /Needs you/,
        ],
        ['Document refunds', billing.path, 'worktree', [{ shell: 'seq 21 > refunds.md' }], /Done.*\+21/],
      ];
      for (const [other, cwd, workspace, script, shows] of others) {
        claude.script = script;
        await window.start('', { profile: 'claude', command: [], task: other, cwd, workspace });
        await expect(row(other)).toContainText(shows, SLOW);
      }
      await take('window');

      await window.deny();
      await expect(row(task)).toContainText('Done', SLOW);
      await window.tab(/Changes/);
      await window.button('Comment on line 4').click();
      await window.page.keyboard.type('Put the name of the repository in this message.');
      await take('changes');

      await window.willChoose({ button: 'Stop and quit' });
      const closed = window.app.waitForEvent('close');
      await window.app.evaluate(({ app }) => app.quit());
      await closed;
      window = await launch();
      await window.showBox('api-server');
      await expect(window.terminal).toContainText('response.status === 404');
      await expect(row(task)).toContainText('+2');
      await take('resume');
    },
  );
