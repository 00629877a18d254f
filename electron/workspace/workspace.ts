import { join } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import { realPathOrNull } from '../system/paths.ts';
import type { Places } from '../system/places.ts';
import { collect, fileContent, ifReadable, TEXT_LIMIT, type Content } from '../system/files/content.ts';
import type { Entry } from '../system/files/entry.ts';
import { nameToBytes } from '../system/files/names.ts';
import { pace } from '../system/files/pace.ts';
import { isAbsent, Root } from '../system/files/root.ts';
import type { Timeline } from './checkpoint/activity.ts';
import { readIndex, type GitIndex } from '../system/git/index-file.ts';
import { worktreeFolder } from '../system/git/refs.ts';
import { hasOutsideRepository } from './layers.ts';
import type { RunTool } from './prepared.ts';
import { Packs } from './storage/packs.ts';
import { readRecords } from './storage/records.ts';
import type { WorkspaceStorage, WorkspaceRecord } from './storage/storage.ts';

export interface WorkspaceServices {
  places: Places;
  storage: WorkspaceStorage;
  runTool: RunTool;
  /** Of each live box that runs, by workspace. */
  timelines: Map<string, Timeline>;
}

/** Up to this many files, copying a project takes no time that a person would notice. */
export const FEW_FILES = 3000;

/** How much content one operation keeps for later merges. Past it, a file that both sides change is refused. */
const KEEP_FILES = 5000;
const KEEP_BYTES = 64_000_000;

/** One stored workspace, open for one operation. Its opener holds `work.lock`. */
export class Workspace {
  readonly id: string;
  readonly folder: string;
  readonly record: WorkspaceRecord;
  readonly running: boolean;
  readonly packs: Packs;
  readonly places: Places;
  readonly storage: WorkspaceStorage;
  readonly runTool: RunTool;
  readonly timeline: Timeline | undefined;
  #index: GitIndex | undefined;
  readonly #roots = new Map<string, Root>();

  constructor(
    { places, storage, runTool, timelines }: WorkspaceServices,
    id: string,
    record: WorkspaceRecord,
    running: boolean,
  ) {
    this.id = id;
    this.folder = storage.folderOf(id);
    this.record = record;
    this.running = running;
    this.packs = new Packs(this.folder);
    this.places = places;
    this.storage = storage;
    this.runTool = runTool;
    this.timeline = timelines.get(id);
  }

  get project(): Root {
    return this.#root(this.record.project.folder);
  }

  get hasProject(): boolean {
    return realPathOrNull(this.record.project.folder) === this.record.project.folder;
  }

  /** What the box writes to: an overlay's upper layer, a copy, or the project. */
  get tree(): Root {
    return this.record.kind === 'live' ? this.project : this.#root(join(this.folder, 'tree'));
  }

  /** The real repository's common git folder. */
  get repository(): Root {
    const { git, folder } = this.record.project;
    if (git === null) throw new VitrineError('usage', `${folder} is not a git repository.`);
    return this.#root(git.commonDir);
  }

  /** What the box wrote in place of that folder. */
  get draftRepository(): { root: Root; folder: string } {
    if (!hasOutsideRepository(this.record.project)) return { root: this.tree, folder: '.git' };
    return { root: this.#root(join(this.folder, 'git')), folder: '' };
  }

  /** The real repository's index. Null where there is no repository. */
  get index(): GitIndex | null {
    const { git } = this.record.project;
    if (git === null || realPathOrNull(git.commonDir) !== git.commonDir) return null;
    return (this.#index ??= readIndex(this.repository, worktreeFolder(git)));
  }

  get hasRoomToKeep(): boolean {
    return this.packs.files < KEEP_FILES && this.packs.bytes < KEEP_BYTES;
  }

  async manifest<Row extends { path: string }>(): Promise<Map<string, Row>> {
    const file = join(this.folder, 'manifest.jsonl');
    const stored = await readRecords<object, Row>(file);
    if (stored === null) throw new VitrineError('store', `${file} is missing.`);
    const rows = new Map<string, Row>();
    for (const row of stored.rows) if (rows.set(row.path, row).size % 1024 === 0) await pace();
    return rows;
  }

  /** The content of `entry`: kept, or else still in its place on `side`. */
  content(side: 'project' | 'tree', path: string, entry: Entry): Content {
    return entry.kept ? this.packs.read(entry.kept, entry) : fileContent(this[side], path, entry);
  }

  /** The same in memory; a link's is its target. Null where it is too large or no longer to be had. */
  async bytes(side: 'project' | 'tree', path: string, entry: Entry | null): Promise<Buffer | null> {
    if (entry?.type !== 'file' || entry.size === 0) return nameToBytes(entry?.target ?? '');
    if (entry.blob !== undefined && !entry.kept && this.record.kind === 'live') return null;
    const needsProject = side === 'project' || this.record.kind === 'live';
    if (entry.size > TEXT_LIMIT || (!entry.kept && needsProject && !this.hasProject)) return null;
    return ifReadable(collect(this.content(side, path, entry)));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const root of this.#roots.values()) root.close();
    await this.packs.finish();
  }

  #root(path: string): Root {
    let root = this.#roots.get(path);
    try {
      // A folder that has become a link is another folder.
      if (!root && realPathOrNull(path) === path) this.#roots.set(path, (root = new Root(path)));
    } catch (error) {
      if (!isAbsent(error)) throw error;
    }
    if (root) return root;
    throw new VitrineError(
      'not-found',
      `${path} is gone. Put it back and try again; the box's work is kept in ${this.folder}.`,
    );
  }
}
