import { existsSync, mkdirSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { CheckpointReport } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { tryLock, type Lock } from '../../system/lock.ts';
import type { Project } from '../../system/project.ts';
import type { RepositoryState } from '../../system/git/refs.ts';
import { readRecord, writeRecords } from './records.ts';

export interface WorkspaceRecord {
  kind: 'live' | 'draft' | 'copy';
  project: Project;
  /** The boxes that have worked on it, oldest first. */
  boxes: string[];
  /** When its first and its latest run began, by the file system's clock. */
  created: number;
  resumed: number;
  /** Counts its runs. */
  run: number;
  /** The repository when a draft began. */
  start: RepositoryState | null;
  checkpoint: CheckpointReport | null;
  /** When an overlay's base is recorded: a large project's start does not wait for that. The first release has none. */
  base?: 'at-start' | 'later';
  /** A live box's changes are told apart by period. The first release did not. */
  hasPeriods?: true;
  /** `.git/info/exclude` before a live box ran, which could otherwise fold its own files away there. */
  excludes?: string;
}

const LOCK_PATIENCE_MS = 600_000;

export async function waitForLock(file: string): Promise<Lock> {
  const deadline = performance.now() + LOCK_PATIENCE_MS;
  for (let pause = 2; performance.now() < deadline; pause = Math.min(pause * 2, 100)) {
    const lock = tryLock(file);
    if (lock) return lock;
    await setTimeout(pause);
  }
  throw new VitrineError('conflict', 'Vitrine has been working on these files for ten minutes. Try again later.');
}

/**
 * Where workspaces are stored: one folder each, named after its first box. In it, `run.lock` is held while a box runs
 * on it, and `work.lock` while the broker reads or changes it.
 */
export class WorkspaceStorage {
  readonly #state: string;

  constructor(state: string) {
    this.#state = state;
  }

  folderOf(id: string): string {
    return join(this.#state, 'workspaces', id);
  }

  /** A file in one of the shared folders: aliases of resumed boxes, unfinished applies, locks on projects. */
  shared(kind: 'aliases' | 'applying' | 'projects', name: string, create = false): string {
    const folder = join(this.#state, 'workspaces', `.${kind}`);
    if (create) mkdirSync(folder, { recursive: true, mode: 0o700 });
    return join(folder, name);
  }

  namesIn(folder: string): string[] {
    return existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith('.')) : [];
  }

  ids(): string[] {
    return this.namesIn(this.folderOf(''));
  }

  /** Each workspace's folder, and its project when asked. That is empty where the record is missing or damaged. */
  folders(): { folder: string; repository: () => string }[] {
    return this.ids().map((id) => ({
      folder: this.folderOf(id),
      repository: () => {
        try {
          return this.record(id)?.project.repository ?? '';
        } catch {
          return '';
        }
      },
    }));
  }

  /** The workspace that a box works on, which is another box's if it resumed one. */
  idOf(boxId: string): string {
    return readRecord<{ workspace: string }>(this.shared('aliases', boxId))?.workspace ?? boxId;
  }

  recordFile(id: string): string {
    return join(this.folderOf(id), 'workspace.json');
  }

  record(id: string): WorkspaceRecord | null {
    return readRecord<WorkspaceRecord>(this.recordFile(id));
  }

  save(id: string, record: WorkspaceRecord, durable = true): Promise<void> {
    return writeRecords(this.recordFile(id), record, [], durable);
  }

  lockFile(id: string, name: 'run' | 'work'): string {
    return join(this.folderOf(id), `${name}.lock`);
  }

  /** The time that a file changed now would get. The process's own clock may differ from the one that stamps files. */
  now(id: string): number {
    const file = this.lockFile(id, 'run');
    // Linux gives a finer time to a file whose times have just been read.
    const { atime, mtime } = statSync(file);
    utimesSync(file, atime, mtime);
    return statSync(file).ctimeMs;
  }

  isRunning(id: string): boolean {
    const lock = tryLock(this.lockFile(id, 'run'));
    lock?.release();
    return lock === null;
  }
}
