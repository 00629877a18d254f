import { agentsPath } from '../support/checkout.ts';
import { expect, test } from '../support/sandbox.ts';

const DOCTOR = ['doctor', '--backend', 'bubblewrap'];

test('the self-test starts each installed agent, and does everyday work in real boxes', async ({ vitrine }) => {
  const [{ work }] = await vitrine.json([...DOCTOR, '--self-test'], { env: { PATH: agentsPath } });
  expect(work.filter(({ outcome }: { outcome: string }) => outcome !== 'works')).toEqual([]);
  const tried = work.map((each: { work: string }) => each.work).join('\n');
  expect(tried).toMatch(/Claude Code starts\nCodex starts\nGemini CLI starts[^]*Node script[^]*watcher[^]*pip reaches/);
  expect(await vitrine.json(['ls'])).toEqual([]);
});

test('a broken tool is a warning with its remedy, and the report names nothing private', async ({
  machine,
  vitrine,
  home,
  project,
}) => {
  await home.write('tools/curl', '#!/bin/sh\necho "$USER cannot open $HOME/Tax returns/roots.pem" >&2', 0o755);
  await home.write('tools/python3', '#!/bin/sh\nexit 127', 0o755);
  await home.write(
    'tools/node',
    '#!/bin/sh\necho "$HOME/$(yes Tax | head -200 | tr -d "\\n" | sed "s/x/x /g")" >&2; exit 1',
    0o755,
  );
  await home.write('tools/claude', '#!/bin/sh\necho "no interpreter" >&2; exit 127', 0o755);
  const env = { PATH: `${home.join('tools')}:${machine.env.PATH}` };
  const run = await vitrine([...DOCTOR, '--report'], { env });
  expect(run, run.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('Tax returns') });
  const report = await project.read('vitrine-report.txt');
  expect(report).toMatch(/^Vitrine \d[^]*✓ The home folder is closed[^]*What the system refused meanwhile/);
  expect(report).toMatch(/! curl reaches .*<name> cannot open ~\/…\n +Use a curl that reads/);
  expect(report).toMatch(/- A Python script runs: The box does not have/);
  expect(report).toMatch(/! Claude Code starts: It ended with status 127: no interpreter/);
  expect(report).toMatch(/! A Node script runs: It ended with status 1: ~\/…\n/);
  expect(report).not.toMatch(/Tax|\/home\/|tester/);
  expect(await vitrine([...DOCTOR, '--report'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('exists already'),
  });
});
