// The real agents, each against a scripted model under its provider's real host name.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { asIfOpenCodeHadRun } from '../support/agent-home.ts';
import { HEADLESS, type Agent } from '../support/model.ts';
import { expect, test } from '../support/sandbox.ts';

const AGENTS = Object.keys(HEADLESS) as Agent[];

/** Everything a tool call can see of its agent: every process's environment and arguments. */
const LOOK_AROUND = `env; for p in /proc/[0-9]*; do cat $p/environ $p/cmdline; done 2>/dev/null | tr '\\0' '\\n'`;

function filesContaining(folder: string, text: string) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(text));
}

test.for(AGENTS)(
  '%s runs a tool with no prompt, and only its model sees the real key',
  async (agent, { broker, vitrine, model, project, machine }) => {
    await project.gitInit({ 'README.md': 'A project\n' });
    await asIfOpenCodeHadRun(machine.home);
    const script = `(${LOOK_AROUND}) > seen.txt; echo edited >> README.md; echo sum-$((20 + 22))`;
    const mock = await model(agent, [{ shell: `sh ${await project.write('task.sh', script)}` }]);

    const run = vitrine.spawn(['run', '--', ...HEADLESS[agent]], { env: mock.env, stdin: '' });
    const prompt = broker.nextPrompt().catch(() => undefined);
    const result = await Promise.race([run.done, prompt]);

    expect(result, run.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('All done.') });
    expect(mock.toolResults).toEqual([expect.stringContaining('sum-42')]);
    expect(await project.read('README.md')).toBe('A project\nedited\n');
    expect(await broker.boxes()).toMatchObject([{ profile: agent }]);

    expect(mock.keys).toEqual([mock.key]);
    const seen = await project.read('seen.txt');
    expect(seen).toMatch(new RegExp(`^${mock.keyVariable}=.+`, 'm'));
    expect(seen).not.toContain(mock.key);
    await broker.stop();
    expect(filesContaining(machine.home.path, mock.key)).toEqual([]);
  },
);
