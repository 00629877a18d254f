// The files in which an agent keeps its conversations. Boxes write them, so each read is bounded and follows no link.
import { createHash, randomUUID } from 'node:crypto';
import { closeSync, existsSync, fstatSync, readSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes } from '../../contract/text.ts';
import type { ConversationProfile } from '../../profiles/conversation-schema.ts';
import { writeHomeFile } from '../../setup/home-files.ts';
import { isAbsent, Root } from '../../system/files/root.ts';

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const MOST_ENTRIES = 50_000;
const MOST_DEPTH = 4;
const HEAD_BYTES = 256_000;
const MOST_REPORTED = 50;
/** The most that is copied at once. */
export const MOST_BYTES = 256_000_000;

/** `folder` lies in `base`, which is trusted. */
interface TranscriptFolder {
  base: string;
  folder: string;
}

/** At most `most` bytes of a file: its start, or its end. Empty where there is no such file. */
function readPart(base: string, path: string, most: number, part: 'start' | 'end' = 'start'): Buffer {
  let descriptor: number | undefined;
  try {
    using root = new Root(base);
    descriptor = root.openFile(path);
    const { size } = fstatSync(descriptor);
    const content = Buffer.alloc(Math.min(size, most));
    const from = part === 'start' ? 0 : size - content.length;
    return content.subarray(0, readSync(descriptor, content, 0, content.length, from));
  } catch (error) {
    if (isAbsent(error)) return Buffer.alloc(0);
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The ids that an agent has written to `file` in its home, latest first. */
export function reportedIds(home: string, file: string): string[] {
  return [...new Set(readPart(home, file, HEAD_BYTES, 'end').toString().match(UUID)?.reverse())].slice(
    0,
    MOST_REPORTED,
  );
}

/** One stored conversation. */
export class StoredConversation {
  /** Relative to the folder of transcripts. */
  readonly path: string;
  readonly changed: number;
  readonly size: number;
  readonly #profile: ConversationProfile;
  readonly #place: TranscriptFolder;

  constructor(profile: ConversationProfile, place: TranscriptFolder, path: string, { mtimeMs, size }: Stats) {
    this.#profile = profile;
    this.#place = place;
    this.path = path;
    this.changed = mtimeMs;
    this.size = size;
  }

  #read(path: string, most: number): Buffer {
    return readPart(this.#place.base, posix.join(this.#place.folder, path), most);
  }

  get id(): string | undefined {
    return posix.basename(this.path).match(UUID)?.[0] ?? this.#read(this.path, 4096).toString().match(UUID)?.[0];
  }

  /** Every agent puts at least the start of the id in the file's name, which spares reading the others. */
  hasId(id: string): boolean {
    return this.path.includes(id.slice(0, 8)) && this.id === id;
  }

  belongsTo(cwd: string): boolean {
    const mark = this.#profile.belongs
      .replace('{cwdHash}', createHash('sha256').update(cwd).digest('hex'))
      .replace('{cwd}', () => JSON.stringify(cwd));
    return this.#read(this.path, HEAD_BYTES).includes(mark);
  }

  /** The first thing that the person said. What an agent adds in their name begins with a tag or a heading. */
  get opening(): string | null {
    const head = this.#read(this.path, HEAD_BYTES).toString();
    const said = head.matchAll(new RegExp(this.#profile.said, 'g')).map(([, json = '""']) => json);
    const first = said.find((json) => !/^"[<#]/.test(json));
    try {
      return first === undefined ? null : String(JSON.parse(first));
    } catch {
      return null;
    }
  }

  /** The files of a copy, by their paths in a home. With `newId` it is a conversation of its own. */
  files(newId?: string): Map<string, Buffer> {
    const { folder, beside } = this.#profile;
    let content = this.#read(this.path, MOST_BYTES + 1);
    if (content.length > MOST_BYTES) {
      throw new VitrineError('limit', `A conversation of more than ${formatBytes(MOST_BYTES)} cannot be copied.`);
    }
    let name = posix.basename(this.path);
    const { id } = this;
    if (newId !== undefined && id !== undefined) {
      content = Buffer.from(content.toString().replaceAll(id, newId));
      name = name.replace(id, newId).replace(id.slice(0, 8), newId.slice(0, 8));
    }
    const near = (other: string): string => posix.join(posix.dirname(this.path), other);
    const others = beside.map((other) => [posix.join(folder, near(other)), this.#read(near(other), 8192)] as const);
    return new Map([[posix.join(folder, near(name)), content], ...others.filter(([, bytes]) => bytes.length > 0)]);
  }

  /** Copies it into another home. One that has gone on differently there is left alone, and this gets a new id. */
  copyTo(home: string): void {
    const [[path, content] = ['', Buffer.alloc(0)], ...others] = this.files();
    const existing = readPart(home, path, MOST_BYTES);
    if (existing.subarray(0, content.length).equals(content)) return;
    const continues = content.subarray(0, existing.length).equals(existing);
    const [transcript = [path, content]] = continues ? [] : this.files(randomUUID());
    const missing = others.filter(([other]) => readPart(home, other, 1).length === 0);
    for (const [name, bytes] of [transcript, ...missing]) writeHomeFile(home, name, bytes);
  }
}

/** Newest first. */
export function conversationsIn(profile: ConversationProfile, place: TranscriptFolder): StoredConversation[] {
  if (!existsSync(place.base)) return [];
  using root = new Root(place.base);
  const pattern = new RegExp(profile.file);
  const found: StoredConversation[] = [];
  let entries = 0;
  const walk = (folder: string, depth: number): void => {
    const inBase = posix.join(place.folder, folder);
    if (!root.stat(inBase)?.isDirectory()) return;
    const names = root.names(inBase).slice(0, MOST_ENTRIES - entries);
    entries += names.length;
    for (const [index, stats] of root.statEach(inBase, names).entries()) {
      const path = posix.join(folder, names[index] ?? '');
      if (stats?.isDirectory() && depth < MOST_DEPTH) walk(path, depth + 1);
      if (stats?.isFile() && pattern.test(path)) found.push(new StoredConversation(profile, place, path, stats));
    }
  };
  walk('', 1);
  return found.sort((a, b) => b.changed - a.changed);
}
