// A private home is its boxes' to write, even now, so no link in it is followed.
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, readSync, writeFileSync } from 'node:fs';
import { errnoOf, messageOf } from '../contract/errors.ts';
import { Root } from '../system/files/root.ts';
import { digestOf } from '../system/short-names.ts';

const MOST_BYTES = 16 * 1024 * 1024;

/** Null where there is no such file. Throws for a link, or a file of no sane size. */
export function readHomeFile(home: string, relative: string): Buffer | null {
  let descriptor: number | undefined;
  try {
    using root = new Root(home);
    descriptor = root.openFile(relative);
    const { size } = fstatSync(descriptor);
    if (size > MOST_BYTES) throw new Error('it is larger than 16 MiB');
    const content = Buffer.alloc(size);
    return content.subarray(0, readSync(descriptor, content));
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return null;
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function writeHomeFile(home: string, relative: string, content: string | Buffer, mode = 0o600): void {
  using root = new Root(home);
  const names = relative.split('/');
  for (let depth = 1; depth < names.length; depth++) {
    const folder = names.slice(0, depth).join('/');
    if (!root.stat(folder)) root.makeFolder(folder, 0o700);
  }
  const staging = `${relative}.${randomUUID()}`;
  const descriptor = root.createFile(staging, mode);
  try {
    writeFileSync(descriptor, content);
    root.rename(staging, relative);
  } finally {
    closeSync(descriptor);
    root.remove(staging);
  }
}

/** A copy of the person's settings that the box may change, as its tools expect to. It must hold no secret. */
export interface HomeFile {
  /** Beneath home, with forward slashes. */
  path: string;
  content: string;
  /** The person's files that it was made of. */
  from: string[];
  executable?: boolean;
}

/** In each private home: the digest of every copy as it was last written. */
const RECORD = '.config/vitrine-copies.json';

function readRecord(home: string): Map<string, unknown> {
  try {
    return new Map(Object.entries(JSON.parse(readHomeFile(home, RECORD)?.toString() ?? '{}') as object));
  } catch {
    return new Map();
  }
}

const digests = new Map<string, { content: string; digest: string }>();

function digestOfCopy({ path, content }: HomeFile): string {
  const known = digests.get(path);
  const digest = known?.content === content ? known.digest : digestOf(content, 16);
  digests.set(path, { content, digest });
  return digest;
}

/**
 * Brings a private home up to date. A box's changes to a copy last until the person's own file changes, and are then
 * kept beside it. Returns what the person should be told.
 */
export function updateHomeFiles(home: string, files: HomeFile[]): string[] {
  const record = readRecord(home);
  const wanted = new Map(files.map((file) => [file.path, file]));
  const stale = files.filter((file) => record.get(file.path) !== digestOfCopy(file)).map(({ path }) => path);
  // The box can write the record too. That reaches no further than its own home, and costs a bounded time.
  const gone = [...record.keys()].filter((path) => !wanted.has(path)).slice(0, 256);
  const notices: string[] = [];
  const attempt = (path: string, step: () => void): void => {
    try {
      step();
    } catch (error) {
      notices.push(
        `The box's ~/${path} was left as it is (${messageOf(error)}). \`vitrine reset\` clears the private home.`,
      );
    }
  };
  const update = (path: string): void => {
    const [file, written] = [wanted.get(path), record.get(path)];
    record.delete(path);
    const current = readHomeFile(home, path);
    const isChanged = current !== null && digestOf(current.toString(), 16) !== written;
    if (!file) {
      using root = new Root(home);
      if (current !== null && !isChanged) root.remove(path);
      return;
    }
    if (isChanged && current.toString() !== file.content) {
      writeHomeFile(home, `${path}.replaced`, current);
      notices.push(`Your own settings have replaced the box's ~/${path}, which is kept there as ~/${path}.replaced.`);
    }
    writeHomeFile(home, path, file.content, file.executable ? 0o700 : 0o600);
    record.set(path, digestOfCopy(file));
  };
  for (const path of [...stale, ...gone]) attempt(path, () => update(path));
  if (stale.length + gone.length > 0)
    attempt(RECORD, () => writeHomeFile(home, RECORD, JSON.stringify(Object.fromEntries(record))));
  return notices.slice(0, 5);
}
