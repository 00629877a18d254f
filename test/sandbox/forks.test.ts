import { brokerOf, COMMIT, resume } from '../support/drafts.ts';
import { expect, test, until } from '../support/sandbox.ts';

const FORKS = ['--forks', '2', '--name', 'try'];

test('keeping a fork takes out what another had applied', async ({ machine, box, project, vitrine }) => {
  await project.gitInit({ answer: '0\n' });
  await box.sh(
    `echo $VITRINE_FORK | tee answer from-$VITRINE_FORK; git add -A; ${COMMIT} -m "Fork $VITRINE_FORK"`,
    FORKS,
  );
  await vitrine.ok(['apply', 'try-1']);
  const mistyped = await machine.vitrine(['keep', 'try-2', 'answer', 'typo']);
  expect([mistyped.code, await project.read('answer')]).toEqual([1, '1\n']);
  expect(mistyped.stderr).toContain('no change to typo.');
  expect((await vitrine.ok(['keep', 'try-2'])).stderr).toContain('What try-1 had applied was undone');
  expect([await project.list(), project.git('log', '--all', '--format=%s'), project.git('status', '--short')]).toEqual([
    ['.git', 'answer', 'from-2'],
    'Fork 2\nStart\n',
    '',
  ]);
});

test('a continued fork stays in its group, and its check is then out of date', async ({ machine, box, vitrine }) => {
  await box.sh('echo good > answer', FORKS);
  await vitrine.ok(['compare', 'try', '--', 'grep', 'good', 'answer']);
  await resume(machine, 'try-1', 'further', 'echo bad > answer');
  expect(await vitrine.json(['compare', 'further'])).toMatchObject([
    { name: 'further', check: { exitCode: 0, stale: true } },
    { name: 'try-2', check: { exitCode: 0, stale: false } },
  ]);
  await vitrine.ok(['keep', 'further']);
  expect((await vitrine.json(['disk'])).map(({ name }) => name)).toEqual(['further']);
});

test('a check that hangs can be cancelled', async ({ machine, box }) => {
  await box.sh('echo x > x', FORKS);
  const client = await brokerOf(machine);
  const group = (await client.call('boxes.get', { box: 'try-1' })).group!;
  const checking = client.call('forks.check', { group, command: ['sleep', '600'] });
  await until(async () => (await client.call('boxes.list', {})).some(({ state }) => state === 'running'));
  await client.call('forks.cancelCheck', { group });
  expect(await checking).toMatchObject([{ check: { cancelled: true } }, { check: { cancelled: true } }]);
});
