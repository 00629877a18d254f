import { describeMove, REF_AUTHORS, type RefMove } from '../../contract/refs.ts';
import { printJson, printRows } from '../output.ts';

/** In JSON they have the fields of a changed file, so that a program which reads those can read these. */
export function printMovedRefs(moves: RefMove[], json?: boolean): void {
  if (json) {
    for (const { path, change, before, after, by } of moves)
      printJson({ path, change, from: null, runsOnHost: false, ignored: false, by, ref: { before, after } });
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
