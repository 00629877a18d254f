import { conformance } from '../support/conformance/index.ts';
import { installStandIn, WITHOUT_STAND_IN } from '../support/firecracker/index.ts';
import { lendImage } from '../support/guest-image.ts';

conformance('qemu', { prepare: lendImage });

/** A machine with KVM can name the real program, in place of the stand-in. */
const real = process.env.VITRINE_TEST_FIRECRACKER;
conformance('firecracker', {
  skipped: real ? null : WITHOUT_STAND_IN,
  prepare: async (machine) => {
    lendImage(machine);
    if (real) machine.env.VITRINE_FIRECRACKER = real;
    else await installStandIn(machine);
  },
});
