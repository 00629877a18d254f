// What the real agents say of themselves, and what Vitrine does for them in the person's own terminal.
import { readFileSync } from 'node:fs';
import type { Agent, Step } from '../support/model.ts';
import { PICTURE } from '../support/picture.ts';
import { expect, test } from '../support/sandbox.ts';
import type { Terminal } from '../support/terminal.ts';

const READY: Record<Agent, RegExp> = {
  claude: /bypass permissions on/,
  codex: /› Ask Codex/,
  gemini: /Type your message/,
};
const SLOWLY = { interval: 500, timeout: 60_000 };
const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
const question = { question: 'Which colour?', header: 'Colour', options };
const ASKS: Partial<Record<Agent, Step>> = {
  claude: { tool: 'AskUserQuestion', input: { questions: [{ ...question, multiSelect: false }] } },
  gemini: { tool: 'ask_user', input: { questions: [{ ...question, type: 'choice' }] } },
};

/** Each agent takes an Enter that closely follows other keys as part of a paste. */
async function submit(terminal: Terminal, text: string, wasTaken: () => unknown) {
  terminal.type(text);
  await terminal.waitFor(text);
  await expect.poll(async () => Boolean(await wasTaken()) || (terminal.type('\r'), false), SLOWLY).toBe(true);
}

test.for(Object.keys(READY) as Agent[])(
  '%s is seen to be idle, working, asking and done',
  async (agent, { vitrine, model, project }) => {
    await project.gitInit({ 'README.md': 'A project\n' });
    const asks = ASKS[agent];
    const mock = await model(agent, [
      { shell: 'touch started; until [ -e go ]; do sleep 0.1; done' },
      ...(asks ? [asks] : []),
    ]);
    const terminal = await vitrine.terminal(['run', '--name', 'b', '--', agent], {
      env: { ...mock.env, TERM: 'xterm-256color' },
      rows: 50,
    });
    const activity = expect.poll.bind(null, async () => (await vitrine.json(['ls']))[0]?.activity, SLOWLY);
    await terminal.waitFor(READY[agent]);
    await activity().toBe('idle');
    await submit(terminal, 'Do the task', () =>
      project.read('started').then(
        () => true,
        () => false,
      ),
    );
    await activity().toBe('working');
    await project.write('go', '');
    if (asks) {
      await activity().toBe('needs-you');
      await expect.poll(() => terminal.text.includes('All done.') || (terminal.type('\r'), false), SLOWLY).toBe(true);
    }
    await activity().toBe('done');

    await vitrine.ok(['stop', 'b']);
    await terminal.waitFor('vitrine resume b');
    const { stdout } = await vitrine.ok(['screen', 'b']);
    expect(stdout).toContain('All done.');
    expect(stdout).not.toMatch(/resume/i);
  },
);

test("Ctrl-V asks before the clipboard's picture goes to Claude Code, and then it reaches the model", async ({
  machine,
  vitrine,
  model,
  home,
  project,
}) => {
  await project.gitInit({ 'README.md': 'A project\n' });
  await home.write('picture.png', PICTURE);
  const display = { DISPLAY: process.env.DISPLAY! };
  const owner = machine.start(
    ['xclip', '-quiet', '-selection', 'clipboard', '-t', 'image/png', home.join('picture.png')],
    { env: display },
  );
  await owner.until(() => owner.stderr.includes('Waiting'), 'xclip');
  const mock = await model('claude', []);
  const terminal = await vitrine.terminal(['run', 'claude'], {
    env: { ...mock.env, ...display, TERM: 'xterm-256color' },
  });
  await terminal.waitFor(READY.claude);
  terminal.type('\x16');
  await terminal.waitFor('the picture on your clipboard');
  expect((await vitrine.ok(['exec', 'project', 'ls', '/tmp'])).stdout).not.toContain('given');
  await expect
    .poll(() => !terminal.text.includes('on your clipboard') || (terminal.type('a'), false), { interval: 2000 })
    .toBe(true);
  await terminal.waitFor('[Image');
  await submit(terminal, 'What is this?', () => terminal.text.includes('All done.'));
  expect(mock.requests.some(({ body }) => /"type":"image".{0,100}"iVBOR/.test(body))).toBe(true);
});

test("a program that asks for the clipboard's picture waits for a card, and gets it only if allowed", async ({
  machine,
  vitrine,
  home,
  project,
}) => {
  await home.write('picture.png', PICTURE);
  const env = { DISPLAY: process.env.DISPLAY! };
  const owner = machine.start(
    ['xclip', '-quiet', '-selection', 'clipboard', '-t', 'image/png', home.join('picture.png')],
    { env },
  );
  await owner.until(() => owner.stderr.includes('Waiting'), 'xclip');
  const script = `xclip -selection clipboard -t image/png -o > denied; echo "first $?"; read _
    wl-paste --type image/png > allowed; echo "second $?"; read _`;
  const terminal = await vitrine.terminal(['run', '--name', 'b', 'sh', '-c', script], { env, cols: 120 });
  for (const [key, result] of [
    ['d', 'first 1'],
    ['a', 'second 0'],
  ] as const) {
    await terminal.waitFor('to answer: b wants the picture on your clipboard');
    terminal.type('\x1c');
    await terminal.waitFor('Give b the picture');
    await expect
      .poll(() => !terminal.text.includes('Give b the picture') || (terminal.type(key), false), { interval: 1000 })
      .toBe(true);
    await terminal.waitFor(result);
    terminal.type('\r');
  }
  await terminal.done;
  expect(['denied', 'allowed'].map((name) => readFileSync(project.join(name)))).toEqual([Buffer.of(), PICTURE]);
});
