import { heardWith } from '../support/conversations.ts';
import { expect, test } from '../support/e2e.ts';
import type { Step } from '../support/model.ts';
import type { AppWindow } from '../support/window.ts';

const QUESTION = {
  questions: [
    {
      question: 'Which database?',
      header: 'Database',
      multiSelect: false,
      options: [
        { label: 'SQLite', description: 'One file' },
        { label: 'Postgres', description: 'A server' },
      ],
    },
  ],
};
const SLOW = { timeout: 180_000 };

const row = ({ page }: AppWindow, name: string) => page.locator(`[role=option][data-name="${name}"]`);

async function say(window: AppWindow, words: string) {
  await window.page.keyboard.type(words);
  await expect(window.terminal).toContainText(words);
  await window.page.keyboard.press('Enter');
}

test(
  'five Claude Codes are told apart, and after a kill each goes on with its own conversation',
  { tag: '@slow' },
  async ({ open, model, project }) => {
    test.setTimeout(600_000);
    await project.gitInit({ 'README.md': '# Service\n' });
    const claude = await model('claude');
    const agents: [name: string, workspace: 'live' | 'draft' | 'worktree', script: Step[], status: string][] = [
      ['one', 'live', [], 'Done'],
      ['two', 'live', [{ shell: 'echo working > started; sleep 500' }], 'Working'],
      ['three', 'live', [{ tool: 'AskUserQuestion', input: QUESTION }], 'Needs you'],
      ['four', 'draft', [{ shell: 'echo "a new line" >> README.md' }], 'Done'],
      ['five', 'worktree', [], 'Done'],
    ];
    const first = await open({ env: claude.env });
    for (const [name, workspace, script, status] of agents) {
      claude.script = script;
      await first.start('', { name, workspace, profile: 'claude', command: [], task: `Remember code-${name}-word` });
      if (name === 'two') await expect.poll(() => project.read('started').catch(() => ''), SLOW).toBe('working\n');
      await expect(row(first, name)).toContainText(status, SLOW);
    }
    for (const [name, , , status] of agents)
      await expect(row(first, name)).toContainText(`Remember code-${name}-word${status}`);
    await expect(row(first, 'four')).toContainText('main+1');
    await first.page.keyboard.press('Control+Shift+J');
    await expect(first.terminal).toContainText('Which database?');
    await first.screenshot('five-agents');

    // The box goes on with the conversation that it was having last, not the one that it began with.
    claude.script = [];
    await first.showBox('one');
    await say(first, '/clear');
    await expect(first.terminal).not.toContainText('code-one-word');
    await say(first, 'Remember code-cleared-word');
    await expect(first.terminal).toContainText('All done.', SLOW);

    const closed = first.app.waitForEvent('close');
    first.app.process().kill('SIGKILL');
    await closed;
    const window = await open({ env: claude.env });
    await expect(window.page.getByRole('region', { name: 'Interrupted boxes' })).toContainText('5 boxes were running');
    await window.button('Resume all').click();
    await expect(window.page.getByRole('region', { name: 'Interrupted boxes' })).toBeHidden(SLOW);
    await expect(window.page.getByRole('heading', { level: 1 })).toHaveText('Wall');
    for (const [name] of agents) {
      const own = `code-${name === 'one' ? 'cleared' : name}-word`;
      await window.showBox(name);
      await expect(window.terminal).toContainText(own, SLOW);
      await say(window, `Go on, ${name}`);
      await expect.poll(() => heardWith(claude, `Go on, ${name}`), SLOW).toEqual([own]);
    }
    expect(claude.keys).toEqual([claude.key]);
  },
);

test('comments on lines reach the model as one message, from a running box and from an ended one', async ({
  open,
  model,
  project,
}) => {
  await project.gitInit({ 'notes.txt': 'first\nsecond\n' });
  const claude = await model('claude', [{ shell: 'printf "first\\nchanged\\n" > notes.txt' }]);
  const window = await open({ env: claude.env });
  const comment = async (button: string, text: string) => {
    await window.button(button).click();
    await window.page.keyboard.type(text);
  };
  const lastSaid = () => claude.requests.map(({ body }) => body).findLast((body) => body.includes('"tools":[{')) ?? '';
  await window.runAgent({ task: 'Edit the notes' });
  await expect(window.terminal).toContainText('All done.', SLOW);

  await window.tab(/Changes/);
  await comment('Comment on line 2', 'Use a capital');
  await comment('Comment on removed line 2', 'Keep this too');
  await window.screenshot('line-comments');
  await window.page.reload();
  await window.button('Send to the agent').click();
  await expect
    .poll(lastSaid, SLOW)
    .toContain(
      String.raw`notes.txt:2\n> changed\nUse a capital\n\nnotes.txt:2 (a line that you removed)\n> second\nKeep this too`,
    );

  await window.button('Stop').click();
  await window.tab(/Changes/);
  await comment('Comment on line 1', 'And this one');
  await window.button('Resume and send').click();
  await expect.poll(lastSaid, SLOW).toMatch(/Edit the notes.*Use a capital.*notes\.txt:1\\n> first\\nAnd this one/s);
});

for (const agent of ['codex', 'gemini'] as const) {
  test(
    `${agent} shows that it is done, and is resumed in its terminal beside another`,
    { tag: '@slow' },
    async ({ open, model, project }) => {
      test.setTimeout(400_000);
      await project.gitInit({ 'README.md': '# Service\n' });
      const mock = await model(agent);
      const window = await open({ env: mock.env });
      for (const name of ['one', 'two']) {
        await window.run('', { name, profile: agent, command: [], task: `Remember code-${name}-word` });
        await expect(window.terminal).toContainText('All done.', SLOW);
        await expect(row(window, name)).toContainText(/Done|Idle/);
      }
      await window.showBox('one');
      await window.button('Stop').click();
      await window.button('Resume').click();
      await expect(row(window, 'one')).toContainText('Idle', SLOW);
      await expect(window.terminal).toContainText('code-one-word', SLOW);
      await window.button('Stop').click();
      await expect(window.button('Resume')).toBeVisible();

      await window.call('boxes.resume', { box: 'one', task: 'Go on now', detach: true });
      await expect.poll(() => heardWith(mock, 'Go on now'), { timeout: 90_000 }).toEqual(['code-one-word']);
    },
  );
}
