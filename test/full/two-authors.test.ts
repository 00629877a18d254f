import { test } from '../support/sandbox.ts';
import { checkAgainstGit } from '../support/two-authors.ts';

for (const workspace of ['draft', 'copy']) {
  test(
    `much random work by a person and a ${workspace} ends as it would with git, and loses nobody's`,
    { timeout: 900_000 },
    ({ machine }) => checkAgainstGit(machine, workspace, { seed: 2, numRuns: 60 }),
  );
}
