// Everyday work gives the same result in a box as outside, or raises a card, or is explained.
import { gitCases } from '../support/differential/git.ts';
import { differential } from '../support/differential/index.ts';
import { machineCases } from '../support/differential/machine.ts';
import { toolchainCases } from '../support/differential/toolchains.ts';

// Set-up fetches checker('uv') for these.
differential([...gitCases, ...toolchainCases, ...machineCases]);
