import { test } from '../support/sandbox.ts';
import { checkAgainstGit } from '../support/two-authors.ts';

const seed = Number(process.env.VITRINE_TEST_SEED ?? 2);

for (const workspace of ['draft', 'copy']) {
  test(
    `much random work by a person and a ${workspace} ends as it would with git, and loses nobody's`,
    { timeout: 900_000 },
    ({ machine }) => checkAgainstGit(machine, workspace, { seed, numRuns: 60 }),
  );
}
