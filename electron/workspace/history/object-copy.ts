// Where no gate can refuse a box's writes, a repository's objects are copied before it starts and put back when it ends.
import { createHash, randomUUID } from 'node:crypto';
import { closeSync, constants, mkdirSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readRange, writeContent } from '../../system/files/content.ts';
import { ancestorsOf, childOf, parentOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { isAbsent, Root } from '../../system/files/root.ts';
import { isGitObject } from '../git/paths.ts';
import { readRecords, writeRecords } from '../storage/records.ts';
import { gitFolders, namesIn } from './snapshot.ts';
import { makeFolders } from './write-refs.ts';

const MOST_BYTES = 1 << 30;
const MOST_FILES = 50_000;
const AT_ONCE = 16;
/** Written last. A copy that a crash or a full disk cut short must never be put in place of a sound object. */
const SIZES = 'sizes.jsonl';
const CACHES = [
  'objects/info/commit-graph',
  'objects/info/commit-graphs/commit-graph-chain',
  'objects/pack/multi-pack-index',
];

function* objectsIn(root: Root, folder: string, depth = 0): Generator<[path: string, size: number]> {
  const names = depth > 2 ? [] : namesIn(root, folder);
  for (const [at, stats] of (names.length > 0 ? root.statEach(folder, names) : []).entries()) {
    const path = childOf(folder, names[at] ?? '');
    if (stats?.isDirectory()) yield* objectsIn(root, path, depth + 1);
    else if (stats?.isFile() && isGitObject(path)) yield [path, stats.size];
  }
}

async function copyOne(root: Root, path: string, to: string): Promise<void> {
  let descriptor: number | undefined;
  try {
    descriptor = root.openFile(path);
    mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
    const from = process.platform === 'linux' ? `/proc/self/fd/${String(descriptor)}` : join(root.path, path);
    await copyFile(from, to, constants.COPYFILE_FICLONE);
  } catch (error) {
    if (!isAbsent(error)) throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** False, with nothing copied, where the repository is too large. */
export async function copyObjects(root: Root, copy: string): Promise<boolean> {
  const sizes: [path: string, size: number][] = [];
  let bytes = 0;
  for (const store of gitFolders(root).flatMap((each) =>
    ['objects', 'lfs/objects'].map((name) => childOf(each, name)),
  )) {
    for (const [path, size] of objectsIn(root, store)) {
      if (sizes.push([path, size]) > MOST_FILES || (bytes += size) > MOST_BYTES) return false;
    }
  }
  const waiting = sizes.values();
  const work = async (): Promise<void> => {
    for (const [path] of waiting) await copyOne(root, path, join(copy, path));
  };
  mkdirSync(copy, { recursive: true, mode: 0o700 });
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  await writeRecords(join(copy, SIZES), {}, sizes);
  return true;
}

async function* contentOf(root: Root, path: string): AsyncGenerator<Buffer> {
  const descriptor = root.openFile(path);
  try {
    yield* readRange(descriptor, 0, root.stat(path)?.size ?? 0);
  } finally {
    closeSync(descriptor);
  }
}

async function digestOf(root: Root, path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of contentOf(root, path)) hash.update(chunk);
  return hash.digest('hex');
}

/** Puts back each object that is missing or differs, and gives how many differed. `git gc` removes some in good faith. */
export async function restoreObjects(root: Root, copy: string): Promise<number> {
  const listed = await readRecords<object, [string, number]>(join(copy, SIZES));
  if (listed === null) return 0;
  using saved = new Root(copy);
  let damaged = 0;
  for (const [path, size] of listed.rows) {
    await pace();
    const [now, kept] = [root.stat(path), saved.stat(path)];
    if (kept?.size !== size) continue;
    // A change time cannot be set back, so an object that is older than its copy has not been written since.
    const isSame = now !== null && now.isFile() && now.size === size;
    if (isSame && (now.ctimeMs < kept.ctimeMs || (await digestOf(root, path)) === (await digestOf(saved, path))))
      continue;
    if (now) damaged++;
    for (const folder of ancestorsOf(path)) if (root.stat(folder)?.isDirectory() === false) root.remove(folder);
    makeFolders(root, parentOf(path));
    if (now?.isDirectory()) root.rename(path, childOf(parentOf(path), `tmp_${randomUUID()}`));
    const partial = childOf(parentOf(path), `tmp_${randomUUID()}`);
    await writeContent(root, partial, 0o444, contentOf(saved, path));
    root.rename(partial, path);
  }
  // Whatever harmed an object may have harmed these too, and git makes them again.
  for (const folder of damaged > 0 ? gitFolders(root) : []) {
    for (const cache of CACHES) root.remove(childOf(folder, cache));
  }
  return damaged;
}
