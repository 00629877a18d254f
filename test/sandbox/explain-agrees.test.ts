import { explainAgrees } from '../support/explain-agrees.ts';
import { test } from '../support/sandbox.ts';

test('what Explain and Access say is what a box can do', { timeout: 240_000 }, ({ machine, origin }) =>
  explainAgrees(machine, origin, 'bubblewrap', 24),
);
