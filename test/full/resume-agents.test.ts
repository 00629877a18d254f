// Resuming each real agent, against a scripted model.
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { heardWith, runner, saying } from '../support/conversations.ts';
import { expect, test } from '../support/sandbox.ts';

const AGENTS = ['claude', 'codex', 'gemini'] as const;

test.for([...AGENTS, 'copilot', 'pi'] as const)(
  '%s goes on with its own conversation, though another box has talked since',
  async (agent, { machine, model, project }) => {
    await project.gitInit({ 'README.md': 'A project\n' });
    const mock = await model(agent);
    const vitrine = runner(machine, mock);
    await vitrine('run', '--name', 'one', '--', ...saying(agent, 'Remember code-one-word'));
    await vitrine('run', '--name', 'two', '--', ...saying(agent, 'Remember code-two-word'));
    const before = await machine.json(['ls']);
    await machine.stopBroker();

    expect((await vitrine('resume', 'one', '--task', 'Now code-next-word')).stdout).toContain('All done.');
    expect(heardWith(mock, 'code-next-word')).toEqual(['code-next-word', 'code-one-word']);
    expect(await machine.json(['ls'])).toMatchObject(before.map(({ id, name }) => ({ id, name, exitCode: 0 })));
    expect(before[0]).toMatchObject({ title: 'Remember code-one-word', branch: 'main' });
    expect(mock.keys).toEqual([mock.key]);
  },
);

test.for(AGENTS)(
  'a conversation that %s had outside goes on in a box as a copy',
  async (agent, { machine, model, project, home }) => {
    await project.gitInit({ 'README.md': 'A project\n' });
    const mock = await model(agent);
    const vitrine = runner(machine, mock);
    // The agent's own files, moved to where it would have written them outside a box.
    await vitrine('run', '--name', 'maker', '--', ...saying(agent, 'Remember code-outside-word'));
    const [homes] = readdirSync(join(machine.stateDir, 'homes'));
    renameSync(join(machine.stateDir, 'homes', homes!, agent, `.${agent}`), home.join(`.${agent}`));
    const outside = () =>
      readdirSync(home.join(`.${agent}`), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
    const before = outside();

    const listed = await machine.json(['conversations']);
    expect(listed).toMatchObject([{ profile: agent, title: 'Remember code-outside-word' }]);
    expect(await machine.json(['conversations', '--project', home.folder('other').path])).toEqual([]);
    await vitrine('run', '--workspace', 'copy', '--conversation', listed[0].id, '--task', 'code-inside-word', agent);
    expect(heardWith(mock, 'code-inside-word')).toEqual(['code-inside-word', 'code-outside-word']);
    expect(outside()).toEqual(before);
  },
);
