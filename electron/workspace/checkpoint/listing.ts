// A checkpoint is stored folder by folder, each with a signature of what `lstat` said of its entries. Comparing a
// project with it costs one `lstat` for each file, and only a folder whose signature differs is decoded.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { CheckpointReport, FileType } from '../../contract/changes.ts';
import type { BriefStats, Entry } from '../../system/files/entry.ts';
import { childOf, leafOf, nameFromBytes, nameToBytes, parentOf } from '../../system/files/names.ts';
import { readRecords, writeRecords } from '../storage/records.ts';

export interface ListedFolder {
  path: string;
  signature: string;
  entries: string;
  /** Its folders whose content is not listed. */
  skipped: string[];
  /** The packs that hold its files, and how many files have content. */
  packs: string[];
  files: number;
  /** Where it names git's blobs: the index's checksum for it at the time. */
  indexed?: number;
  leftOut?: CheckpointReport['leftOut'];
}

/** A file of the release that stored one row for each path. */
interface ManifestRow {
  path: string;
  entry: Entry;
  skipped?: true;
}

export const LISTING = 'listing.jsonl';
const FIELDS = 8;

/** A folder's times follow what is in it, which has a signature of its own. */
export function signatureOf(names: string[], stats: BriefStats[]): string {
  const numbers = new Float64Array(stats.length * 5);
  for (const [at, each] of stats.entries()) {
    numbers[at * 5] = each.mode;
    if (each.isDirectory()) continue;
    numbers[at * 5 + 1] = each.size;
    numbers[at * 5 + 2] = each.mtimeMs;
    numbers[at * 5 + 3] = each.ctimeMs;
    numbers[at * 5 + 4] = each.ino;
  }
  return createHash('sha256').update(names.join('/'), 'utf16le').update(numbers).digest('base64url');
}

/** Fields are parted by `/`, which no name holds. */
export function encodeEntries(entries: Map<string, Entry>): string {
  const rows: string[] = [];
  for (const [name, { type, mode, size, mtime, ctime, ino, target, kept, hash = '', blob = '' }] of entries) {
    const content =
      target !== undefined ? nameToBytes(target).toString('base64url') : kept ? `${kept.join(':')}:${hash}` : blob;
    rows.push(`${name}/${type}/${mode}/${size}/${mtime}/${ctime}/${ino}/${content}`);
  }
  return rows.join('/');
}

export function decodeEntries(folder: ListedFolder | undefined): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  const fields = folder?.entries.split('/') ?? [];
  for (let at = 0; at + FIELDS <= fields.length; at += FIELDS) {
    const [name = '', type, ...rest] = fields.slice(at, at + FIELDS);
    const content = rest.pop() ?? '';
    const [mode = 0, size = 0, mtime = 0, ctime = 0, ino = 0] = rest.map(Number);
    const entry: Entry = { type: type as FileType, mode, size, mtime, ctime, ino };
    const [pack = '', offset, hash] = content.split(':');
    if (type === 'link') entry.target = nameFromBytes(Buffer.from(content, 'base64url'));
    else if (offset !== undefined) Object.assign(entry, { kept: [pack, Number(offset)], hash });
    else if (content !== '') entry.blob = content;
    entries.set(name, entry);
  }
  return entries;
}

export class Listing {
  readonly folders: Map<string, ListedFolder>;
  readonly #decoded = new Map<string, Map<string, Entry>>();

  constructor(folders: ListedFolder[]) {
    this.folders = new Map(folders.map((folder) => [folder.path, folder]));
  }

  /** What was at `path`. Undefined where the checkpoint cannot say, because a folder on the way was skipped. */
  at(path: string): Entry | null | undefined {
    const parent = parentOf(path);
    if (!this.folders.has(parent)) {
      const above = parent === '' ? undefined : this.at(parent);
      return above === undefined || above?.type === 'folder' ? undefined : null;
    }
    const entries = this.#decoded.get(parent) ?? decodeEntries(this.folders.get(parent));
    this.#decoded.set(parent, entries);
    return entries.get(leafOf(path)) ?? null;
  }

  isSkipped(path: string): boolean {
    return this.folders.get(parentOf(path))?.skipped.includes(leafOf(path)) ?? false;
  }

  /** Everything listed beneath a folder, each folder before its content. */
  *beneath(folder: string): Generator<[string, Entry]> {
    for (const [name, entry] of decodeEntries(this.folders.get(folder))) {
      yield [childOf(folder, name), entry];
      if (entry.type === 'folder') yield* this.beneath(childOf(folder, name));
    }
  }
}

export async function readListing(folder: string): Promise<Listing | null> {
  const stored = await readRecords<object, ListedFolder>(join(folder, LISTING));
  return stored && new Listing(stored.rows);
}

export function writeListing(folder: string, folders: ListedFolder[]): Promise<void> {
  return writeRecords(join(folder, LISTING), {}, folders);
}

/** A checkpoint of the first release, which has no signatures. */
export async function readManifest(folder: string): Promise<Listing | null> {
  const stored = await readRecords<object, ManifestRow>(join(folder, 'manifest.jsonl'));
  if (stored === null) return null;
  const listed = [...Map.groupBy(stored.rows, ({ path }) => parentOf(path))].map(([path, rows]) => ({
    path,
    signature: '',
    entries: encodeEntries(new Map(rows.map((row) => [leafOf(row.path), row.entry]))),
    skipped: rows.filter(({ skipped }) => skipped).map((row) => leafOf(row.path)),
    packs: [],
    files: 0,
  }));
  return new Listing(listed);
}
