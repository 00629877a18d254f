// What a person waits for: the real Claude Code answering one prompt, live with its checkpoint, against the same outside a box.
import { HEADLESS, MockModel } from '../support/model.ts';
import { interleaved, syntheticTree, type Bench } from './harness/index.ts';

export default async ({ quick, machine, origin, report }: Bench) => {
  const files = quick ? 2000 : 20_000;
  const cwd = await syntheticTree(files, { git: true });
  const mock = await MockModel.start(origin, 'claude');
  const options = { cwd, env: { ...mock.env, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' } };
  const answered = async (run: ReturnType<typeof machine.exec>) => {
    const { stdout, stderr } = await run;
    if (!stdout.includes('All done.')) throw new Error(`the agent did not answer: ${stderr}`);
  };
  const ms = await interleaved(
    {
      boxed: () => answered(machine.vitrine(['run', '--', ...HEADLESS.claude], options)),
      unboxed: () => answered(machine.exec(HEADLESS.claude, options)),
    },
    { rounds: quick ? 2 : 9 },
  );
  report({
    measure: `Claude Code answers one prompt, with its checkpoint, ${files.toLocaleString('en')} files`,
    value: ms.boxed,
    unit: 'ms',
    against: { name: 'outside a box', value: ms.unboxed },
  });
};
