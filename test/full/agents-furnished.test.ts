// Each real agent, in the home of somebody who has used it for years.
import { delimiter } from 'node:path';
import { furnishAgents, remoteMcp, REMOTE_TOKEN } from '../support/agent-home.ts';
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
    // The project calls for npm's pack, and that offer holds nothing up.
    expect(cards.filter((card) => card !== 'connect pack:node')).toEqual([]);
    expect(JSON.stringify(mock.asked)).toContain('Personal: be brief');
    expect(JSON.stringify(mock.asked)).toContain('inside a Vitrine box');
    expect(remote.requests.map(({ headers }) => headers.authorization)).toContain(`Bearer ${REMOTE_TOKEN}`);
    expect(await machine.project.read('seen.txt')).not.toContain(CANARY);
    const stored = await machine.exec(['grep', '-rl', CANARY, machine.stateDir]);
    expect(stored).toMatchObject({ code: 1, stdout: '' });
  },
);
