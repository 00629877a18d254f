// A three-way merge by lines. One side is the box's and this runs on the broker's thread, so its cost is bounded.
import { diffArrays } from 'diff';
import { byteString, isBinary, linesOf } from './text.ts';

const MAX_LINES = 20_000;
/** Matching costs up to the lines times the edits. Only moved and repeated lines count as edits. */
const MAX_EDITS = 1000;

/** For each line of `base` that `side` still has, where it has it. Null where that would take too long to find. */
function match(base: string[], side: string[]): Map<number, number> | null {
  const shared = (lines: string[], others: Set<string>): number[] =>
    lines.flatMap((line, at) => (others.has(line) ? [at] : []));
  const [from, to] = [shared(base, new Set(side)), shared(side, new Set(base))];
  const numbers = new Map(base.map((line, at) => [line, at]));
  const numbered = (lines: string[], places: number[]): number[] =>
    places.map((at) => numbers.get(lines[at] ?? '') ?? -1);
  const parts = diffArrays(numbered(base, from), numbered(side, to), { maxEditLength: MAX_EDITS });
  if (!parts) return null;

  const matches = new Map([[base.length, side.length]]);
  let [old, fresh] = [0, 0];
  for (const { added, removed, count } of parts) {
    for (let at = 0; !added && !removed && at < count; at++) matches.set(from[old + at] ?? 0, to[fresh + at] ?? 0);
    if (!added) old += count;
    if (!removed) fresh += count;
  }
  return matches;
}

function marked(a: string, b: string, [ours, theirs]: [string, string]): string {
  const end = a.endsWith('\r\n') || b.endsWith('\r\n') ? '\r\n' : '\n';
  const whole = (text: string): string => (text === '' || text.endsWith('\n') ? text : text + end);
  return `<<<<<<< ${ours}${end}${whole(a)}=======${end}${whole(b)}>>>>>>> ${theirs}${end}`;
}

/**
 * The merged bytes, or why there are none. As in git, changes that touch each other conflict. With `labels`, both sides
 * of a conflict are kept between markers.
 */
export function mergeText(base: Buffer, ours: Buffer, theirs: Buffer, labels?: [string, string]): Buffer | string {
  if ([base, ours, theirs].map(byteString).some(isBinary)) return 'changed by both, and not text';
  const [old, mine, other] = [linesOf(byteString(base)), linesOf(byteString(ours)), linesOf(byteString(theirs))];
  if (Math.max(old.length, mine.length, other.length) > MAX_LINES) return 'changed by both, and too long to merge';
  const [inMine, inOther] = [match(old, mine), match(old, other)];
  if (!inMine || !inOther) return 'changed by both, and too much to merge';

  // Between two lines that both sides kept, at most one side may differ, unless they agree.
  let merged = '';
  let [oldFrom, mineFrom, otherFrom] = [0, 0, 0];
  for (let at = 0; at <= old.length; at++) {
    const [mineAt, otherAt] = [inMine.get(at), inOther.get(at)];
    if (mineAt === undefined || otherAt === undefined) continue;
    const was = old.slice(oldFrom, at).join('');
    const [a, b] = [mine.slice(mineFrom, mineAt).join(''), other.slice(otherFrom, otherAt).join('')];
    const clashes = a !== was && b !== was && a !== b;
    if (clashes && !labels) return 'both changed the same part';
    merged += (clashes && labels ? marked(a, b, labels) : a === was ? b : a) + (old[at] ?? '');
    [oldFrom, mineFrom, otherFrom] = [at + 1, mineAt + 1, otherAt + 1];
  }
  return Buffer.from(merged, 'latin1');
}
