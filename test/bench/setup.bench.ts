// What bringing the person's set-up adds to a warm start, against a bare box in the same home.
import { utimesSync, writeFileSync } from 'node:fs';
import { furnishAgents } from '../support/agent-home.ts';
import { furnish } from '../support/differential/home.ts';
import { interleaved, type Bench } from './harness/index.ts';

export default async ({ quick, machine, report }: Bench) => {
  const { home, project } = machine;
  await furnish(machine);
  await furnishAgents(machine);
  const sdk = await machine.sdk();
  const start = (bare: boolean) => async () => {
    const { exitCode, stderr } = await sdk.run({ command: ['true'], project: project.path, profile: 'claude', bare });
    if (exitCode !== 0) throw new Error(`the box exited ${exitCode}: ${stderr}`);
  };
  const measure = async (label: string, before = () => {}) => {
    const rounds = { rounds: quick ? 10 : 100, warmUp: quick ? 3 : 10 };
    const ms = await interleaved({ furnished: () => (before(), start(false)()), bare: start(true) }, rounds);
    const against = { name: 'a bare box', value: ms.bare };
    report({ measure: `Warm start with the set-up${label}`, value: ms.furnished, unit: 'ms', against });
    report({ measure: `Added by the set-up${label}`, value: ms.furnished - ms.bare, unit: 'ms', atMost: 30 });
  };
  await measure('');

  const count = quick ? 2000 : 20_000;
  for (const folder of ['.claude/plugins/cache/market/helper/1.0.0/lib', '.claude/projects/-elsewhere']) {
    const { path } = home.folder(folder);
    for (let index = 0; index < count; index++) writeFileSync(`${path}/${index}.jsonl`, '{}\n');
  }
  const state = JSON.parse(await home.read('.claude.json'));
  state.projects['/elsewhere'].history = Array(count).fill({ display: 'Do the task. '.repeat(40) });
  await home.write('.claude.json', JSON.stringify(state));
  await measure(`, ${count.toLocaleString('en')} plugin files and conversations`);
  // Claude Code saves this file all the time, and it is parsed again after each save.
  await measure(', just after its state was saved', () =>
    utimesSync(home.join('.claude.json'), new Date(), new Date()),
  );
};
