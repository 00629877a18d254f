import type { Piece } from './contribution.ts';

/** What comes along besides the agent's own set-up, in the order in which it is listed. Each piece heeds `bare` itself. */
export const PIECES: Piece[] = [];
