// Sets refs as git would, under git's own locks, but without git: it cannot work in a repository that has been wrecked.
import { closeSync, writeFileSync } from 'node:fs';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { ancestorsOf, childOf, parentOf } from '../../system/files/names.ts';
import type { Root } from '../../system/files/root.ts';
import { lostStashes } from './moves.ts';
import { namesIn, readText, SHALLOW, splitName, STASH, stashId, stashLines, type Snapshot } from './snapshot.ts';

/** A box can leave empty folders where a ref was. */
function removeIfEmpty(root: Root, folder: string): void {
  if (!root.stat(folder)?.isDirectory()) return;
  for (const name of namesIn(root, folder)) removeIfEmpty(root, childOf(folder, name));
  if (namesIn(root, folder).length === 0) root.remove(folder);
}

export function makeFolders(root: Root, folder: string): void {
  for (const each of folder === '' ? [] : [folder, ...ancestorsOf(folder)].reverse()) {
    if (!root.stat(each)) root.makeFolder(each);
  }
}

/** Replaces a file through its lock. `text` is called while the lock is held, and null removes the file. */
function replace(root: Root, path: string, text: () => string | null): void {
  const lock = `${path}.lock`;
  makeFolders(root, parentOf(path));
  let descriptor: number;
  try {
    descriptor = root.createFile(lock, 0o666);
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
    throw new VitrineError('conflict', `Git has ${reveal(lock)} locked. If no git is running, remove that file.`);
  }
  let isLocked = true;
  try {
    const content = text();
    removeIfEmpty(root, path);
    if (content === null) return root.remove(path);
    writeFileSync(descriptor, content, 'latin1');
    root.rename(lock, path);
    isLocked = false;
  } finally {
    closeSync(descriptor);
    if (isLocked) root.remove(lock);
  }
}

/** Takes one ref out of `packed-refs`, and with it any line that would make git refuse the whole file. */
function unpack(root: Root, folder: string, own: string | null): void {
  const path = childOf(folder, 'packed-refs');
  const ending = own === null ? null : ` ${Buffer.from(own).toString('latin1')}`;
  const cleaned = (text: string): string =>
    [...text.matchAll(/^(# pack-refs .*|[0-9a-f]{40,64} refs\/\S+)\n(\^[0-9a-f]{40,64}\n)?/gm)]
      .filter(([, line = '']) => ending === null || !line.endsWith(ending))
      .map(([entry]) => entry)
      .join('');
  const text = readText(root, path) ?? '';
  if (cleaned(text) !== text) replace(root, path, () => cleaned(readText(root, path) ?? ''));
}

/** Brings back the entries that are missing, in their old order and beneath any newer ones. */
function restoreStashes(root: Root, folder: string, wanted: string | null, now: string | null): void {
  const lost = new Set(lostStashes(wanted, now));
  const later = lostStashes(now, wanted);
  const lines = lost.size === 0 ? [] : [...stashLines(wanted), ...later];
  const newest = lines.at(-1);
  if (newest === undefined) return;
  replace(root, childOf(folder, `logs/${STASH}`), () => `${lines.join('\n')}\n`);
  replace(root, childOf(folder, STASH), () => `${stashId(newest)}\n`);
}

export function setRef(
  root: Root,
  name: string,
  value: string | null,
  now: string | null,
  companions: Snapshot = {},
): void {
  const [folder, own] = splitName(name);
  if (own === STASH) return restoreStashes(root, folder, value, now);
  if (name === SHALLOW) return replace(root, name, () => value);
  if (own === 'reftable') {
    for (const [file, text] of JSON.parse(value ?? '[]') as [string, string | null][]) {
      if (/^[\w.-]+$/.test(file)) replace(root, childOf(name, file), () => text);
    }
    return;
  }
  for (const [path, text] of value === null ? [] : Object.entries(companions)) {
    if (!readText(root, path)) replace(root, path, () => text);
  }
  if (own === 'HEAD' && !folder.startsWith('worktrees/')) makeFolders(root, childOf(folder, 'refs'));
  unpack(root, folder, value === null ? own : null);
  replace(root, name, () => (value === null ? null : `${value}\n`));
}
