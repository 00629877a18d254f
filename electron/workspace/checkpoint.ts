import { linkSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckpointReport } from '../contract/changes.ts';
import { formatBytes, plural, reveal } from '../contract/text.ts';
import { fileContent, ifReadable, readSmallFile } from '../system/files/content.ts';
import { untouched, type Entry } from '../system/files/entry.ts';
import { pace } from '../system/files/pace.ts';
import { Root } from '../system/files/root.ts';
import { scan } from '../system/files/scan.ts';
import { isManagedByGit } from './git/paths.ts';
import type { WorkspaceRequest } from './prepared.ts';
import { IgnoreRules, personalIgnores } from './review/ignored.ts';
import { Packs } from './storage/packs.ts';
import { readRecords, writeRecords } from './storage/records.ts';
import type { WorkspaceServices } from './workspace.ts';

export interface CheckpointRow {
  path: string;
  entry: Entry;
  /** A folder whose content is not listed. */
  skipped?: true;
}

/** A larger file, or one past the total, is listed without its content: a change to it is seen but cannot be undone. */
const MAX_FILE_BYTES = 50_000_000;
const MAX_TOTAL_BYTES = 2_000_000_000;
const LEFT_OUT_SHOWN = 50;
/** Often ignored, but small, and the host runs what is in them. */
const SETTINGS_FOLDER = /(^|\/)\.(vscode|idea|zed|claude|codex|gemini|cursor|husky|git)(\/(?!worktrees$)|$)/;

/** The files of the project's latest checkpoint, whose packs `adopt` links into the new one. */
async function previousCheckpoint({ storage }: WorkspaceServices, project: string, folder: string) {
  const entries = new Map<string, Entry>();
  const linked = new Map<string, boolean>();
  let latest = { id: '', created: 0 };
  try {
    for (const id of storage.ids()) {
      await pace();
      const record = storage.record(id);
      if (record?.checkpoint && record.project.folder === project && record.created > latest.created) {
        latest = { id, created: record.created };
      }
    }
    const stored = await readRecords<object, CheckpointRow>(join(storage.folderOf(latest.id), 'manifest.jsonl'));
    for (const { path, entry } of stored?.rows ?? []) if (entry.kept) entries.set(path, entry);
  } catch {
    // It only saves time. Without it everything is stored afresh.
  }
  const adopt = (pack: string): boolean => {
    try {
      if (!linked.has(pack)) linkSync(join(storage.folderOf(latest.id), pack), join(folder, pack));
      if (!linked.has(pack)) linked.set(pack, true);
    } catch {
      linked.set(pack, false);
    }
    return linked.get(pack) === true;
  };
  return (path: string, entry: Entry): Entry | null => {
    const earlier = entries.get(path);
    return earlier?.kept && untouched(earlier, entry) && adopt(earlier.kept[0]) ? earlier : null;
  };
}

/** Lists the project and stores its content in `folder`. No program runs, and nothing in the project is written. */
export async function takeCheckpoint(
  services: WorkspaceServices,
  request: WorkspaceRequest,
  folder: string,
): Promise<CheckpointReport> {
  const began = performance.now();
  const { project, signal } = request;
  using root = new Root(project.folder);
  const reuse = await previousCheckpoint(services, project.folder, folder);
  const general = `${personalIgnores(services.places.home)}\n${readSmallFile(root, '.git/info/exclude')?.toString() ?? ''}`;
  const rules = new IgnoreRules((path) => readSmallFile(root, path), general);
  const packs = new Packs(folder);
  const rows: CheckpointRow[] = [];
  const leftOut: CheckpointReport['leftOut'] = [];
  let files = 0;
  let total = 0;
  let reported = began;

  const keep = async (path: string, entry: Entry): Promise<Entry> => {
    if (entry.size > MAX_FILE_BYTES || total + entry.size > MAX_TOTAL_BYTES) {
      leftOut.push({ path, why: 'too-large' });
      return entry;
    }
    total += entry.size;
    const earlier = reuse(path, entry);
    const kept = earlier?.kept ?? (await ifReadable(packs.keep(fileContent(root, path, entry))));
    if (kept) files++;
    else leftOut.push({ path, why: 'unreadable' });
    return earlier ?? (kept ? { ...entry, kept } : entry);
  };

  try {
    await scan(root, '', {
      unreadable: (path) => leftOut.push({ path, why: 'unreadable' }),
      async visit(path, entry) {
        signal.throwIfAborted();
        if (isManagedByGit(project, path)) return false;
        if (performance.now() - reported > 250) {
          reported = performance.now();
          request.progress(`Taking a checkpoint: ${plural(files, 'file')}`);
        }
        const ignored = entry.type === 'folder' && rules.ignores(path, true) && !SETTINGS_FOLDER.test(path);
        if (ignored) leftOut.push({ path, why: 'ignored' });
        const skipped = ignored || services.places.hidden.includes(join(project.folder, path));
        rows.push({
          path,
          entry: entry.type === 'file' ? await keep(path, entry) : entry,
          ...(skipped && { skipped }),
        });
        return !skipped;
      },
    });
  } finally {
    await packs.finish();
  }
  await writeRecords(join(folder, 'manifest.jsonl'), {}, rows);
  return {
    files,
    storedBytes: packs.bytes,
    milliseconds: Math.round(performance.now() - began),
    leftOut: leftOut.slice(0, LEFT_OUT_SHOWN),
    leftOutCount: leftOut.length,
  };
}

export function describeCheckpoint({
  files,
  storedBytes,
  milliseconds,
  leftOut,
  leftOutCount,
}: CheckpointReport): string {
  const named = leftOut.slice(0, 3).map(({ path, why }) => `${reveal(path)} (${why.replace('-', ' ')})`);
  if (leftOutCount > named.length) named.push(`${leftOutCount - named.length} more`);
  const rest = named.length > 0 ? ` It leaves out ${named.join(', ')}.` : '';
  return `Checkpoint: ${plural(files, 'file')} in ${milliseconds} ms, ${formatBytes(storedBytes)} new.${rest}`;
}
