import { fileContent, collect, ifReadable, TEXT_LIMIT } from '../../system/files/content.ts';
import { entryAt } from '../../system/files/entry.ts';
import { pace } from '../../system/files/pace.ts';
import { byteString, linesOf } from '../review/text.ts';
import type { Workspace } from '../workspace.ts';
import type { Pair } from './pair.ts';

/** The share of the lines of `old` that `fresh` still has. */
function shareKept(old: Buffer, fresh: Buffer): number {
  const [lines, kept] = [linesOf(byteString(old)), new Set(linesOf(byteString(fresh)))];
  return lines.length === 0 ? 1 : lines.filter((line) => kept.has(line)).length / lines.length;
}

/**
 * A file that comes into the project while the box runs shows through the overlay. If the box wrote its own later, and
 * plainly from that one, then that one is its base, and not nothing. Where the path may have held another version
 * before, the box could have read that, so every line must still be there.
 */
export async function adoptShownThrough(workspace: Workspace, fresh: Pair[]): Promise<void> {
  const { project, tree } = workspace;
  for (const pair of fresh) {
    const { path, before, after, guessed } = pair;
    if ((before && !guessed) || after?.type !== 'file' || path.includes('node_modules/')) continue;
    await pace();
    const now = entryAt(project, path);
    if (now?.type !== 'file' || now.size > TEXT_LIMIT || now.ctime > (tree.stat(path)?.birthtimeMs ?? 0)) continue;
    const old = await ifReadable(collect(fileContent(project, path, now)));
    const bytes = await workspace.bytes('tree', path, after);
    if (!old || !bytes || shareKept(old, bytes) < (guessed ? 1 : 0.5)) continue;
    pair.before = { ...now, kept: await workspace.packs.keep([old]) };
    delete pair.guessed;
  }
}
