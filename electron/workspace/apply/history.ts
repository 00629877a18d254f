import { join } from 'node:path';
import type { Author, UndoneFile } from '../../contract/changes.ts';
import { same, type Entry } from '../../system/files/entry.ts';
import { pace } from '../../system/files/pace.ts';
import { readRecords } from '../storage/records.ts';
import type { Workspace } from '../workspace.ts';

/** One path that a transaction changes. Its index names the staged file and the backup. */
export interface Edit {
  /** The project, or its repository's common git folder. */
  place: 'project' | 'git';
  path: string;
  before: Entry | null;
  after: Entry | null;
  /** The version that the box's change counts from: until this edit, and from then on. */
  formerBase?: Entry | null;
  base?: Entry | null;
  /** In a live project: whose change is being undone or restored. What the edit leaves is still theirs. */
  by?: Author;
  /** The draft's refs that this edit gives a home, each as `name id`. */
  carries?: string[];
  /** Git objects are never taken back: the person's later commits may build on them. */
  permanent?: true;
}

export interface JournalHeader {
  /** Applying a draft, or undoing a live box, goes forward. Taking either back goes back. */
  direction: 'forward' | 'back';
  /** Whether the box had ended. */
  sealed: boolean;
  /** Which of the workspace's runs it followed. */
  run?: number;
  /** The commits that HEAD went from and to. */
  headMove?: { from: string | null; to: string };
}

export interface DoneEdit {
  edit: Edit;
  header: JournalHeader;
  /** The backup, relative to the workspace's folder. */
  backup: string;
}

export interface History {
  count: number;
  /** For each path, the forward edits not yet taken back, oldest first. */
  standing: Record<Edit['place'], Map<string, DoneEdit[]>>;
  bases: Map<string, Entry | null>;
  /** The last edit to each path of the project, in either direction. */
  written: Map<string, Edit>;
}

export const JOURNAL = 'journal.jsonl';

export function transactionCount({ folder, storage }: Workspace): number {
  return storage.namesIn(join(folder, 'done')).length;
}

export async function readHistory(workspace: Workspace): Promise<History> {
  const { folder, record } = workspace;
  const count = transactionCount(workspace);
  const history: History = {
    count,
    standing: { project: new Map(), git: new Map() },
    bases: new Map(),
    written: new Map(),
  };
  for (let number = 0; number < count; number++) {
    const journal = await readRecords<JournalHeader, Edit>(join(folder, 'done', String(number), JOURNAL));
    if (journal === null) continue;
    const { header, rows } = journal;
    for (const [index, edit] of rows.entries()) {
      if (index % 1024 === 0) await pace();
      if (edit.permanent) continue;
      if (edit.place === 'project') history.written.set(edit.path, edit);
      const standing = history.standing[edit.place];
      const stack = standing.get(edit.path) ?? [];
      if (header.direction === 'back') stack.pop();
      else stack.push({ edit, header, backup: `done/${number}/${index}.old` });
      if (stack.length > 0) standing.set(edit.path, stack);
      else standing.delete(edit.path);
      // While a live box runs, the project is looked at afresh each time, so an undo shows by itself.
      if (edit.base !== undefined && (record.kind !== 'live' || (header.sealed && (header.run ?? 1) === record.run)))
        history.bases.set(edit.path, edit.base);
    }
  }
  return history;
}

export function latestEdits(history: History, place: Edit['place']): DoneEdit[] {
  return [...history.standing[place].values()].flatMap((stack) => stack.slice(-1));
}

/** What undoing a live box took out of the project. Its backup may be the only copy. */
export function undoneFiles(history: History): UndoneFile[] {
  return latestEdits(history, 'project').flatMap(({ edit: { path, before, after } }) =>
    before && before.type !== 'folder' && !same(before, after)
      ? { path, removed: after === null, size: before.size }
      : [],
  );
}
