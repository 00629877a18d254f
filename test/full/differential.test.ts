// Everyday work gives the same result in a box as outside, or raises a card, or is explained.
import { gitCases } from '../support/differential/git.ts';
import { differential } from '../support/differential/index.ts';

differential([...gitCases]);
