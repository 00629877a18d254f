// Each agent does the same with the person's set-up in a box as outside, or raises a card, or is explained.
import { agentCases } from '../support/differential/agents.ts';
import { differential } from '../support/differential/index.ts';

differential(agentCases);
