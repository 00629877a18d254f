import { explainAgrees } from '../support/explain-agrees.ts';
import { test } from '../support/sandbox.ts';

test.for(['bubblewrap', 'gvisor'] as const)(
  'what Explain and Access say is what a box can do, on %s',
  { timeout: 240_000 },
  (backend, { machine, origin }) => explainAgrees(machine, origin, backend, 24),
);
