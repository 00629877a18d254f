import { isFolded, type ChangeTotals, type FileDiff, type PatchPage } from '../../contract/changes.ts';
import { textOf } from '../../contract/decode.ts';
import { TEXT_LIMIT } from '../../system/files/content.ts';
import { entryAt, sameContent, type Entry } from '../../system/files/entry.ts';
import { pace } from '../../system/files/pace.ts';
import { insideGitFolder } from '../git/paths.ts';
import { projectStillHas } from '../survey/survey.ts';
import type { Workspace } from '../workspace.ts';
import { quotePath } from './quote.ts';
import type { Item } from './review.ts';
import { byteString, diffText, isBinary, type TextDiff } from './text.ts';

const COUNTED_FILES = 1000;
const COUNTING_MS = 2000;
const PATCH_PAGE_BYTES = 2_000_000;

async function compare(
  workspace: Workspace,
  { pair, origin }: Item,
  read: (bytes: Buffer) => string = textOf,
): Promise<TextDiff | NonNullable<FileDiff['omitted']>> {
  const { before } = origin ?? pair;
  if (before && pair.after && sameContent(before, pair.after)) return { hunks: '', added: 0, removed: 0 };
  if (Math.max(before?.size ?? 0, pair.after?.size ?? 0) > TEXT_LIMIT) return 'too-large';
  const old = await workspace.bytes('project', pair.path, before);
  const fresh = await workspace.bytes('tree', pair.path, pair.after);
  if (old === null || fresh === null) return 'no-base';
  const [from, to] = [read(old), read(fresh)];
  if (isBinary(from) || isBinary(to)) return 'binary';
  return from === to && !old.equals(fresh) ? 'encoding' : diffText(from, to);
}

export async function fileDiff(workspace: Workspace, item: Item): Promise<Omit<FileDiff, 'yours'>> {
  const found = await compare(workspace, item);
  if (typeof found === 'string') return { change: item.change, hunks: '', omitted: found };
  const lines = { added: found.added, removed: found.removed };
  return { change: { ...item.change, lines }, hunks: found.hunks, omitted: null };
}

/** What the project did to a file that the box changed too. */
export async function projectSide(workspace: Workspace, { pair }: Item): Promise<string> {
  const live = workspace.record.kind === 'live';
  const base = pair.guessed ? null : live ? pair.after : pair.before;
  const old = await workspace.bytes(live ? 'tree' : 'project', pair.path, base);
  const now = await workspace.bytes('project', pair.path, entryAt(workspace.project, pair.path));
  const [from, to] = [textOf(old ?? Buffer.alloc(0)), now && textOf(now)];
  return to === null || isBinary(from) || isBinary(to) ? '' : diffText(from, to).hunks;
}

export async function countLines(workspace: Workspace, items: Item[]): Promise<void> {
  const deadline = performance.now() + COUNTING_MS;
  for (const item of items.slice(0, COUNTED_FILES)) {
    if (performance.now() > deadline) return;
    if (item.change.lines || isFolded(item.change)) continue;
    await pace();
    const found = await compare(workspace, item);
    if (typeof found !== 'string') item.change.lines = { added: found.added, removed: found.removed };
  }
}

export function totalsOf(items: Item[]): ChangeTotals {
  const totals = { files: 0, ignored: 0, runsOnHost: 0, linesAdded: 0, linesRemoved: 0 };
  for (const { change } of items) {
    totals[isFolded(change) ? 'ignored' : 'files']++;
    if (change.runsOnHost) totals.runsOnHost++;
    totals.linesAdded += change.lines?.added ?? 0;
    totals.linesRemoved += change.lines?.removed ?? 0;
  }
  return totals;
}

/** The first changes where the project has moved on, so that applying or undoing them will take a merge. */
export async function alsoChanged(workspace: Workspace, items: Item[], turn?: number): Promise<Item[]> {
  const live = workspace.record.kind === 'live';
  if (!workspace.hasProject || (live && workspace.running && turn === undefined)) return [];
  const found: Item[] = [];
  for (const item of items.slice(0, COUNTED_FILES)) {
    const { pair } = item;
    await pace();
    const expected = live ? pair.after : pair.before;
    if (pair.guessed || !(await projectStillHas(workspace.project, pair.path, expected))) found.push(item);
  }
  return found;
}

export function gitMode(entry: Entry): string {
  return entry.type === 'link' ? '120000' : entry.mode & 0o100 ? '100755' : '100644';
}

export function isTrackable(entry: Entry | null): entry is Entry {
  return entry?.type === 'file' || entry?.type === 'link';
}

async function patchOf(workspace: Workspace, item: Item): Promise<Buffer | null> {
  const { pair, origin } = item;
  const [before, after] = [(origin ?? pair).before, pair.after].map((entry) => (isTrackable(entry) ? entry : null));
  if (before && after && before.type !== after.type) {
    const halves = [
      await patchOf(workspace, { ...item, pair: { ...pair, after: null } }),
      await patchOf(workspace, { ...item, pair: { ...pair, before: null } }),
    ];
    return halves.every((half) => half !== null) ? Buffer.concat(halves) : null;
  }
  const found = await compare(workspace, item, byteString);
  if (typeof found === 'string' || insideGitFolder(pair.path) !== null) return null;
  const from = (origin ?? pair).path;
  const [a, b] = [quotePath(`a/${from}`), quotePath(`b/${pair.path}`)];
  const lines: string[] = [];
  if (before && after) {
    if (gitMode(before) !== gitMode(after)) lines.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
    if (origin)
      lines.push('similarity index 100%', `rename from ${quotePath(from)}`, `rename to ${quotePath(pair.path)}`);
  } else if (after) lines.push(`new file mode ${gitMode(after)}`);
  else if (before) lines.push(`deleted file mode ${gitMode(before)}`);
  if (found.hunks.length > 0) lines.push(`--- ${before ? a : '/dev/null'}`, `+++ ${after ? b : '/dev/null'}`);
  const head = lines.length > 0 ? `diff --git ${a} ${b}\n${lines.join('\n')}\n` : '';
  return Buffer.concat([Buffer.from(head), Buffer.from(found.hunks, 'latin1')]);
}

export async function patchPage(workspace: Workspace, items: Item[], offset: number): Promise<PatchPage> {
  const parts: Buffer[] = [];
  const omitted: string[] = [];
  let bytes = 0;
  let next = offset;
  for (const item of items.slice(offset)) {
    if (bytes > PATCH_PAGE_BYTES) break;
    next++;
    await pace();
    const part = await patchOf(workspace, item);
    if (part) parts.push(part);
    else omitted.push(item.change.path);
    bytes += part?.length ?? item.change.path.length;
  }
  return { patch: Buffer.concat(parts), omitted, next: next < items.length ? next : null };
}
