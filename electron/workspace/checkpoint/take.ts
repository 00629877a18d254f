import { existsSync, linkSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckpointReport } from '../../contract/changes.ts';
import { errnoOf } from '../../contract/errors.ts';
import { formatBytes, plural, reveal } from '../../contract/text.ts';
import { CHUNK, fileContent, ifReadable, readSmallFile, SMALL } from '../../system/files/content.ts';
import { entryFrom, untouched, type BriefStats, type Entry } from '../../system/files/entry.ts';
import { childOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { scanFolders, unlessGone } from '../../system/files/scan.ts';
import { blobSizes, canReadBlobs, linkPacks, mayConvert } from '../git/blobs.ts';
import type { GitIndex, Indexed } from '../../system/git/index-file.ts';
import { isManagedByGit } from '../git/paths.ts';
import { IgnoreRules, personalIgnores, repositoryExcludes } from '../review/ignored.ts';
import { FEW_FILES, type Workspace } from '../workspace.ts';
import { decodeEntries, encodeEntries, LISTING, readListing, signatureOf, writeListing } from './listing.ts';
import type { ListedFolder, Listing } from './listing.ts';

export interface CheckpointOptions {
  /** No box can destroy the repository's objects, so that they can stand for the files that they hold. */
  trustsObjects: boolean;
  /** Gives up with `TooLarge`, before storing anything, unless the project is small. */
  onlyIfSmall?: boolean;
  signal?: AbortSignal;
  progress?(text: string): void;
}

export class TooLarge extends Error {}

export const FEW_BYTES = 50_000_000;
/** A larger file, or one past its total, is listed without its content: a change to it is seen but cannot be undone. */
const MAX_FILE_BYTES = 50_000_000;
const MAX_SOURCE_BYTES = 2_000_000_000;
const MAX_IGNORED_BYTES = 64_000_000;
const LEFT_OUT_SHOWN = 50;
const PROGRESS_EVERY_MS = 250;
/** Often ignored, but small, and the host runs what is in them. */
const SETTINGS_FOLDER = /(^|\/)\.(vscode|idea|zed|claude|codex|gemini|cursor|husky|git)(\/(?!worktrees$)|$)/;

/** A file whose content waits until all are known, so that what matters most is stored first. */
interface Waiting {
  folder: ListedFolder;
  name: string;
  entry: Entry;
  ignored: boolean;
}

/** Some builds of git record whole seconds only. Those are not believed. */
function isAsIndexed(entry: Entry, { size, ino, mtime, ctime }: Indexed): boolean {
  const near = (a: number, b: number): boolean => Math.abs(a - b) < 0.002;
  return entry.size === size && entry.ino % 2 ** 32 === ino && near(entry.mtime, mtime) && near(entry.ctime, ctime);
}

async function previousCheckpoint({
  storage,
  id,
  record,
}: Workspace): Promise<{ folder: string; listing: Listing } | null> {
  try {
    let latest: { folder: string; created: number } | undefined;
    for (const other of storage.ids()) {
      await pace();
      const folder = storage.folderOf(other);
      const { project, created = 0 } =
        (other !== id && existsSync(join(folder, LISTING)) && storage.record(other)) || {};
      if (project?.folder === record.project.folder && created >= (latest?.created ?? 0)) latest = { folder, created };
    }
    const listing = latest && (await readListing(latest.folder));
    return latest && listing ? { folder: latest.folder, listing } : null;
  } catch {
    // It only saves time. Without it everything is stored afresh.
    return null;
  }
}

class Checkpoint {
  readonly folders: ListedFolder[] = [];
  readonly #workspace: Workspace;
  readonly #options: CheckpointOptions;
  readonly #previous: Awaited<ReturnType<typeof previousCheckpoint>>;
  readonly #index: GitIndex | null;
  readonly #rules: IgnoreRules;
  readonly #usesBlobs: boolean;
  readonly #adopted = new Map<string, boolean>();
  readonly #waiting: Waiting[] = [];
  readonly #room = { source: MAX_SOURCE_BYTES, ignored: MAX_IGNORED_BYTES };
  #seen = 0;
  #reported = performance.now();

  constructor(
    workspace: Workspace,
    options: CheckpointOptions,
    previous: Awaited<ReturnType<typeof previousCheckpoint>>,
  ) {
    const { project, places, index, record } = workspace;
    this.#workspace = workspace;
    this.#options = options;
    this.#previous = previous;
    this.#index = index;
    const excludes = repositoryExcludes(project);
    if (record.kind === 'live') record.excludes = excludes;
    const general = `${personalIgnores(places.home)}\n${excludes}`;
    this.#rules = new IgnoreRules((path) => readSmallFile(project, path), general);
    this.#usesBlobs = options.trustsObjects && (index?.size ?? 0) > FEW_FILES && canReadBlobs(workspace.repository);
  }

  async take(): Promise<void> {
    const workspace = this.#workspace;
    const skipped = new Set<string>();
    if (this.#usesBlobs) linkPacks(workspace.repository, join(workspace.folder, 'objects'));
    await scanFolders(workspace.project, {
      omits: (path) => isManagedByGit(workspace.record.project, path),
      enters: (path) => !skipped.has(path),
      unreadable: (path) => this.folders[0]?.leftOut?.push({ path, why: 'unreadable' }),
      visit: async (path, names, stats) => {
        const signature = signatureOf(names, stats);
        const folder = this.#unchanged(path, signature) ?? (await this.#list(path, signature, names, stats));
        folder.leftOut = [];
        folder.skipped = names.filter((name, at) => stats[at]?.isDirectory() && this.#skips(folder, name));
        for (const name of folder.skipped) skipped.add(childOf(path, name));
        this.folders.push(folder);
        this.#progress(names.length);
      },
    });
    if (this.#usesBlobs && !this.#previous) await this.#doubtConvertedBlobs();
    await this.#storeWaiting();
  }

  #skips(folder: ListedFolder, name: string): boolean {
    const { places, record } = this.#workspace;
    const path = childOf(folder.path, name);
    const ignored = !this.#index?.hasFolder(path) && this.#rules.ignores(path, true) && !SETTINGS_FOLDER.test(path);
    if (ignored) folder.leftOut?.push({ path, why: 'ignored' });
    return ignored || places.hidden.includes(join(record.project.folder, path));
  }

  /** A finished pack never changes, so checkpoints share it by hard link. */
  #adopt(pack: string): boolean {
    try {
      if (!this.#adopted.has(pack))
        linkSync(join(this.#previous?.folder ?? '', pack), join(this.#workspace.folder, pack));
      if (!this.#adopted.has(pack)) this.#adopted.set(pack, true);
    } catch (error) {
      this.#adopted.set(pack, errnoOf(error) === 'EEXIST');
    }
    return this.#adopted.get(pack) === true;
  }

  /** A blob is good only while the index still names it: after that, git may drop it. */
  #unchanged(path: string, signature: string): ListedFolder | null {
    const earlier = this.#previous?.listing.folders.get(path);
    if (earlier?.signature !== signature || earlier.leftOut?.some(({ why }) => why !== 'ignored')) return null;
    const hasBlobs =
      earlier.indexed === undefined || (this.#usesBlobs && earlier.indexed === this.#index?.checksumOf(path));
    return hasBlobs && earlier.packs.every((pack) => this.#adopt(pack)) ? earlier : null;
  }

  async #list(path: string, signature: string, names: string[], stats: BriefStats[]): Promise<ListedFolder> {
    const { project } = this.#workspace;
    const folder: ListedFolder = { path, signature, entries: '', skipped: [], packs: [], files: 0 };
    const earlier = decodeEntries(this.#previous?.listing.folders.get(path));
    const tracked = this.#index?.filesIn(path);
    const entries = new Map<string, Entry>();
    const small: [string, Entry][] = [];
    for (const [at, each] of stats.entries()) {
      if (at % 256 === 255) await pace();
      const name = names[at] ?? '';
      const file = childOf(path, name);
      const entry = unlessGone(() => entryFrom(project, file, each));
      if (entry) entries.set(name, entry);
      if (entry?.type !== 'file') continue;
      const [was, indexed] = [earlier.get(name), this.#usesBlobs && entry.size <= MAX_FILE_BYTES && tracked?.get(name)];
      const known = was && untouched(was, entry) ? was : undefined;
      // A box can write the index. So it is believed only for a project's first checkpoint; later ones copy what changed.
      if (indexed && (this.#previous ? known?.blob === indexed.blob : isAsIndexed(entry, indexed))) {
        entry.blob = indexed.blob;
        continue;
      }
      const ignored = !tracked?.has(name) && this.#rules.ignores(file, false) && !SETTINGS_FOLDER.test(file);
      if (known?.kept && this.#adopt(known.kept[0])) {
        entries.set(name, known);
        this.#room[ignored ? 'ignored' : 'source'] -= entry.size;
      } else if (ignored || entry.size > SMALL || this.#options.onlyIfSmall || this.#room.source < entry.size) {
        this.#waiting.push({ folder, name, entry, ignored });
      } else {
        small.push([name, entry]);
        this.#room.source -= entry.size;
      }
    }
    // One that could not be read at once gets a second try, and is reported then.
    for (const [name, entry] of await this.#workspace.packs.keepSmallFiles(project, path, small)) {
      this.#waiting.push({ folder, name, entry, ignored: false });
    }
    this.#fill(folder, entries);
    return folder;
  }

  #fill(folder: ListedFolder, entries: Map<string, Entry>): void {
    const packs = new Set<string>();
    folder.files = 0;
    for (const { kept, blob } of entries.values()) {
      if (kept) packs.add(kept[0]);
      if (kept ?? blob) folder.files++;
      if (blob) folder.indexed ??= this.#index?.checksumOf(folder.path);
    }
    folder.packs = [...packs];
    folder.entries = encodeEntries(entries);
  }

  /** Where git converts a file, its blob has another size, and the file itself is stored. */
  async #doubtConvertedBlobs(): Promise<void> {
    const { repository, places } = this.#workspace;
    if (!this.#index || !mayConvert(repository, this.#index, places.home)) return;
    const named = (folder: ListedFolder): [string, Entry][] =>
      [...decodeEntries(folder)].filter(([, { blob }]) => blob);
    const blobs = this.folders.flatMap((folder) => named(folder).map(([, { blob = '' }]) => blob));
    const sizes = (blobs.length > 0 ? await blobSizes(this.#workspace, blobs).catch(() => []) : []).values();
    for (const folder of this.folders) {
      await pace();
      for (const [name, entry] of named(folder)) {
        if (sizes.next().value === entry.size) continue;
        delete entry.blob;
        this.#waiting.push({ folder, name, entry, ignored: false });
      }
    }
  }

  /** Source before what git ignores, and the smallest first. */
  async #storeWaiting(): Promise<void> {
    const { project, packs } = this.#workspace;
    if (this.#options.onlyIfSmall && this.#waiting.reduce((sum, { entry }) => sum + entry.size, 0) > FEW_BYTES)
      throw new TooLarge();
    this.#waiting.sort((a, b) => Number(a.ignored) - Number(b.ignored) || a.entry.size - b.entry.size);
    const buffer = Buffer.allocUnsafe(CHUNK);
    for (const { folder, name, entry, ignored } of this.#waiting) {
      await pace();
      this.#progress(0);
      const [path, room] = [childOf(folder.path, name), ignored ? 'ignored' : 'source'] as const;
      if (entry.size > Math.min(MAX_FILE_BYTES, this.#room[room])) {
        folder.leftOut?.push({ path, why: 'too-large' });
        continue;
      }
      this.#room[room] -= entry.size;
      const kept = await ifReadable(packs.keep(fileContent(project, path, entry, buffer)));
      if (kept) entry.kept = kept;
      else folder.leftOut?.push({ path, why: 'unreadable' });
    }
    for (const [folder, stored] of Map.groupBy(this.#waiting, (each) => each.folder)) {
      this.#fill(
        folder,
        new Map([...decodeEntries(folder), ...stored.map(({ name, entry }) => [name, entry] as const)]),
      );
    }
  }

  #progress(more: number): void {
    this.#options.signal?.throwIfAborted();
    this.#seen += more;
    if (this.#options.onlyIfSmall && this.#seen > FEW_FILES * 2) throw new TooLarge();
    if (performance.now() - this.#reported < PROGRESS_EVERY_MS) return;
    this.#reported = performance.now();
    this.#options.progress?.(
      `Taking a checkpoint: ${plural(this.#seen, 'file')}, ${formatBytes(this.#workspace.packs.bytes)}`,
    );
  }
}

/** Lists the project and stores its content in the workspace's folder. Nothing in the project is written. */
export async function takeCheckpoint(workspace: Workspace, options: CheckpointOptions): Promise<CheckpointReport> {
  const began = performance.now();
  const checkpoint = new Checkpoint(workspace, options, await previousCheckpoint(workspace));
  await checkpoint.take();
  await workspace.packs.finish();
  await writeListing(workspace.folder, checkpoint.folders);
  const leftOut = checkpoint.folders.flatMap((folder) => folder.leftOut ?? []);
  return {
    files: checkpoint.folders.reduce((sum, { files }) => sum + files, 0),
    storedBytes: workspace.packs.bytes,
    milliseconds: Math.round(performance.now() - began),
    leftOut: leftOut.slice(0, LEFT_OUT_SHOWN),
    leftOutCount: leftOut.length,
  };
}

export function describeCheckpoint(report: CheckpointReport): string {
  const { files, storedBytes, milliseconds, leftOut, leftOutCount } = report;
  const named = leftOut.slice(0, 3).map(({ path, why }) => `${reveal(path)} (${why.replace('-', ' ')})`);
  if (leftOutCount > named.length) named.push(`${leftOutCount - named.length} more`);
  const rest = named.length > 0 ? ` It leaves out ${named.join(', ')}.` : '';
  return `Checkpoint: ${plural(files, 'file')} in ${milliseconds} ms, ${formatBytes(storedBytes)} new.${rest}`;
}
