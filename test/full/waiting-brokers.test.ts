// What takes a broker or its client half a minute.
import { isRunning } from '../support/process.ts';
import { expect, test, until } from '../support/sandbox.ts';

test('a broker that a command started leaves after 30 s with no box and no client, and not before', async ({
  machine,
  box,
  project,
  vitrine,
}) => {
  await box.sh('until test -e end; do sleep 0.1; done; sleep 5', ['--detach']);
  const pid = (await machine.brokerPid())!;
  const began = performance.now();
  await project.write('end', '');
  await until(() => !isRunning(pid));
  expect(performance.now() - began).toBeGreaterThan(35_000);
  expect(await vitrine.json(['ls'])).toMatchObject([{ state: 'ended', reason: 'exited', exitCode: 0 }]);
});

test('a command says so when the broker has been suspended', async ({ machine, vitrine }) => {
  const { process: serving } = await machine.serve();
  serving.child.kill('SIGSTOP');
  const panic = await vitrine(['panic']);
  serving.child.kill('SIGCONT');
  expect(panic).toMatchObject({ code: 1, stderr: expect.stringMatching(/^vitrine: .*does not answer.*fg or bg\.\n$/) });
  await vitrine.ok(['panic']);
});
