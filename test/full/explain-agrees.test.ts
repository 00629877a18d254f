import { explainAgrees } from '../support/explain-agrees.ts';
import { lendImage } from '../support/guest-image.ts';
import { test } from '../support/sandbox.ts';

test.for([
  ['bubblewrap', 150],
  ['gvisor', 100],
] as const)('what Explain and Access say holds over many changes, on %s', ([backend, steps], { machine, origin }) =>
  explainAgrees(machine, origin, backend, steps),
);

test('what Explain and Access say is what a virtual machine can do', ({ machine, origin }) => {
  lendImage(machine);
  return explainAgrees(machine, origin, 'qemu', 24);
});
