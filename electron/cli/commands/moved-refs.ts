import { describeMove, REF_AUTHORS, type RefMove } from '../../contract/refs.ts';
import { moveListing } from '../../control/listings.ts';
import { printJson, printRows } from '../output.ts';

export function printMovedRefs(moves: RefMove[], json?: boolean): void {
  if (json) {
    for (const move of moves) printJson(moveListing(move));
    return;
  }
  if (moves.length === 0) return;
  printRows(moves, {
    columns: {
      'IN GIT': ({ path }) => path,
      CHANGE: describeMove,
      NOTE: ({ by }) => (by === 'box' ? '' : REF_AUTHORS[by].replace(/^C/, 'c')),
    },
  });
}
