// What a person reads is decoded text. A patch or a merge must keep every byte, so those work on one character per byte.
import { structuredPatch } from 'diff';

/** Past this, two texts are shown as one replaced by the other. */
const DIFF_TIMEOUT_MS = 100;

/** As git tells: by a NUL near the start. */
export function isBinary(text: string): boolean {
  return text.slice(0, 8000).includes('\0');
}

export const byteString = (bytes: Buffer): string => bytes.toString('latin1');

export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function range(start: number, count: number): string {
  return `${count === 0 ? start - 1 : start},${count}`;
}

function replacement(
  before: string,
  after: string,
): { oldStart: number; oldLines: number; newStart: number; newLines: number; lines: string[] } {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  const marked = (sign: string) => (line: string) =>
    line.endsWith('\n') ? [sign + line.slice(0, -1)] : [sign + line, '\\ No newline at end of file'];
  const lines = [...old.flatMap(marked('-')), ...fresh.flatMap(marked('+'))];
  return { oldStart: 1, oldLines: old.length, newStart: 1, newLines: fresh.length, lines };
}

export interface TextDiff {
  hunks: string;
  added: number;
  removed: number;
}

export function diffText(before: string, after: string): TextDiff {
  if (before === after) return { hunks: '', added: 0, removed: 0 };
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS };
  const patch =
    before.length > 0 && after.length > 0 ? structuredPatch('', '', before, after, '', '', options) : undefined;
  let text = '';
  let added = 0;
  let removed = 0;
  for (const hunk of patch?.hunks ?? [replacement(before, after)]) {
    text += `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join('\n')}\n`;
    for (const line of hunk.lines) {
      if (line.startsWith('+')) added++;
      else if (line.startsWith('-')) removed++;
    }
  }
  return { hunks: text, added, removed };
}
