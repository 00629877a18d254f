import { test } from '../support/sandbox.ts';
import { checkAgainstGit } from '../support/two-authors.ts';

test("random work by a person and a draft ends as it would with git, and loses nobody's", ({ machine }) =>
  checkAgainstGit(machine, 'draft', { seed: 1, numRuns: 3 }));
