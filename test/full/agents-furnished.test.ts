// Each real agent, in the home of somebody who has used it for years.
import { delimiter } from 'node:path';
import { furnishAgents, manage, remoteMcp, REMOTE_TOKEN } from '../support/agent-home.ts';
import { CANARY } from '../support/differential/home.ts';
import { attendedMachine } from '../support/differential/index.ts';
import { HEADLESS, type Agent } from '../support/model.ts';
import { expect, test } from '../support/sandbox.ts';

const LOOK_AROUND = `env; for p in /proc/[0-9]*; do cat $p/environ $p/cmdline; done 2>/dev/null | tr '\\0' '\\n'`;

test.for(Object.keys(HEADLESS) as Agent[])(
  '%s starts with no card, is told where it is, and has no secret',
  async (agent, { model, origin, onTestFinished }) => {
    const { machine, cards } = await attendedMachine(furnishAgents);
    onTestFinished(() => machine.close());
    const remote = await remoteMcp(origin);
    await machine.project.write('task.sh', `(${LOOK_AROUND}) > seen.txt; echo sum-$((20 + 22))`);
    const mock = await model(agent, [{ shell: 'sh task.sh' }]);
    const env = { ...mock.env, PATH: [mock.env.PATH, machine.env.PATH].join(delimiter) };

    const run = await machine.vitrine(['run', '--', ...HEADLESS[agent]], { env });

    expect(run, run.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('All done.') });
    expect(mock.toolResults.join()).toContain('sum-42');
    expect(cards).toEqual([]);
    expect(JSON.stringify(mock.asked)).toContain('Personal: be brief');
    expect(JSON.stringify(mock.asked)).toContain('inside a Vitrine box');
    expect(remote.requests.map(({ headers }) => headers.authorization)).toContain(`Bearer ${REMOTE_TOKEN}`);
    expect(await machine.project.read('seen.txt')).not.toContain(CANARY);
    const stored = await machine.exec(['grep', '-rl', CANARY, machine.stateDir]);
    expect(stored).toMatchObject({ code: 1, stdout: '' });
  },
);

test.for(['claude', 'opencode', 'copilot', 'pi'] as const)(
  '%s does its task on a terminal with no first-run screen, and resumes',
  async (agent, { model, origin, onTestFinished }) => {
    const { machine, cards } = await attendedMachine(furnishAgents);
    onTestFinished(() => machine.close());
    await remoteMcp(origin);
    const mock = await model(agent, [{ shell: 'echo edited >> README.md' }]);
    const env = { ...mock.env, PATH: [mock.env.PATH, machine.env.PATH].join(delimiter), TERM: 'xterm-256color' };
    const shows = (terminal: { text: string }, text: string) =>
      expect.poll(() => terminal.text, { timeout: 70_000 }).toContain(text);

    const first = await machine.terminal(['run', '--name', 'work', '--task', 'Do the task', agent], { env, rows: 50 });
    await shows(first, 'All done.');
    if (agent === 'claude') await shows(first, 'my-status-line');
    expect(await machine.project.read('README.md')).toContain('edited');
    await machine.ok(['stop', 'work']);
    await shows(await machine.terminal(['resume', 'work'], { env, rows: 50 }), 'All done.');
    expect(cards).toEqual([]);
  },
);

test('where managed settings demand Claude Code’s own sandbox, commands run inside both', async ({
  machine,
  model,
  vitrine,
  project,
}) => {
  const filesystem = { denyWrite: [project.folder('locked').path] };
  const sandbox = { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false, filesystem };
  await manage(machine, 'claude-code/managed-settings.json', { sandbox });
  const mock = await model('claude', [{ shell: 'echo a > free; echo b > locked/file' }]);
  const run = await vitrine(['run', '--', ...HEADLESS.claude], { env: mock.env });
  const made = [project.exists('free'), project.exists('locked/file')];
  expect(made, run.stdout + run.stderr + mock.toolResults.join()).toEqual([true, false]);
});
