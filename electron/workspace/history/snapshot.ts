// The files in which git keeps its names for commits. They are read as plain files, because a launch cannot wait for git,
// and because git cannot read a repository that a box has wrecked.
import { closeSync, readSync } from 'node:fs';
import { GIT_CONTROL_FILES, NESTED_GIT_FOLDERS } from '../../policy/git-files.ts';
import { readSmallFile } from '../../system/files/content.ts';
import { childOf, leafOf, parentOf } from '../../system/files/names.ts';
import { isAbsent, type Root } from '../../system/files/root.ts';

/** By path inside the repository's common folder. Each character is one byte. */
export type Snapshot = Record<string, string>;

export const STASH = 'refs/stash';
/** Lists the commits whose parents git treats as absent. `git gc` drops whatever lies behind them. */
export const SHALLOW = 'shallow';
export const MOST_REF_BYTES = 1024;
const MOST_FILE_BYTES = 64 << 20;
const MOST_BYTES = 128 << 20;
const MOST_NESTED = 5000;
const MOST_FILES = 100_000;
const MOST_DEPTH = 64;
const VALUE = /^([0-9a-f]{40}|[0-9a-f]{64}|ref: refs\/\S+)$/;
const PACKED_LINE = /^([0-9a-f]{40}|[0-9a-f]{64}) (refs\/\S+)$/gm;
/** A worktree's or a submodule's folder is no repository without these. */
export const COMPANIONS = GIT_CONTROL_FILES.filter(({ role }) => role !== 'hooks').map(({ name }) => name);

export const readText = (root: Root, path: string, limit = MOST_FILE_BYTES): string | null =>
  readSmallFile(root, path, limit)?.toString('latin1') ?? null;

export function namesIn(root: Root, folder: string): string[] {
  try {
    return folder === '' || root.stat(folder) ? root.names(folder) : [];
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

/** The common folder itself, and those of its linked worktrees and submodules. */
export function gitFolders(root: Root): string[] {
  const folders = [''];
  const parents = [...NESTED_GIT_FOLDERS];
  let room = MOST_NESTED;
  for (const parent of parents) {
    for (const name of parent.split('/').length > MOST_DEPTH ? [] : namesIn(root, parent)) {
      if (room-- === 0) return folders;
      const path = childOf(parent, name);
      // A submodule's name may hold slashes.
      if (!root.stat(`${path}/HEAD`) && !root.stat(`${path}/objects`)) parents.push(path);
      else {
        folders.push(path);
        parents.push(...NESTED_GIT_FOLDERS.map((each) => childOf(path, each)));
      }
    }
  }
  return folders;
}

function isSoundIndex(root: Root, path: string): boolean {
  if (!root.stat(path)?.isFile()) return false;
  const [descriptor, start] = [root.openFile(path), Buffer.alloc(32)];
  try {
    return readSync(descriptor, start) === start.length && start.toString('latin1', 0, 4) === 'DIRC';
  } finally {
    closeSync(descriptor);
  }
}

/**
 * `index` is the path of this worktree's index, of which only its soundness is noted. A box can make any number of
 * files here, of any size, so reading stops at a limit. That must not keep undo from what the box did to the refs that
 * it began with: `known` are their files, and they are read first.
 */
export function takeSnapshot(root: Root, index: string, known: string[] = []): { files: Snapshot; isCut: boolean } {
  const files = new Map<string, string>(isSoundIndex(root, index) ? [[index, '']] : []);
  const room = { files: MOST_FILES + known.length, bytes: MOST_BYTES };
  let isCut = false;
  const add = (path: string): boolean => {
    if (files.has(path)) return true;
    const isRef = /^(HEAD|refs\/.+)$/s.test(splitName(path)[1]) && !path.endsWith(`logs/${STASH}`);
    const bytes = readSmallFile(root, path, isRef ? MOST_REF_BYTES : Math.min(MOST_FILE_BYTES, room.bytes));
    if (bytes === null) return false;
    room.bytes -= bytes.length;
    files.set(path, bytes.toString('latin1'));
    return true;
  };
  const addTree = (folder: string): void => {
    for (const path of namesIn(root, folder).map((name) => childOf(folder, name))) {
      if (room.files-- <= 0 || path.split('/').length > MOST_DEPTH) return void (isCut = true);
      if (!path.endsWith('.lock') && !add(path)) addTree(path);
    }
  };
  known.filter((path) => path !== index).forEach(add);
  for (const folder of gitFolders(root)) {
    const present = new Set(namesIn(root, folder));
    const among = (names: string[]): string[] =>
      names.filter((name) => present.has(name)).map((name) => childOf(folder, name));
    among(['HEAD', 'packed-refs', ...(folder === '' ? [SHALLOW] : COMPANIONS)]).forEach(add);
    among(['refs', 'reftable']).forEach(addTree);
    if (present.has('logs')) add(childOf(folder, `logs/${STASH}`));
  }
  return { files: Object.fromEntries(files), isCut };
}

/** A ref's name, split into the git folder that has it and the name that it has there. */
export function splitName(name: string): [folder: string, own: string] {
  const [, folder = '', own] = /^((?:worktrees|modules)\/.+?)\/(refs\/.+|reftable(?:\/.+)?)$/s.exec(name) ?? [];
  if (own !== undefined) return [folder, own];
  return /^(worktrees|modules)\//.test(name) ? [parentOf(name), leafOf(name)] : ['', name];
}

export const isValue = (text: string): boolean => VALUE.test(text);
export const stashLines = (log: string | null): string[] => log?.split('\n').filter(Boolean) ?? [];
export const stashId = (line: string): string => line.split(' ')[1] ?? '';

/**
 * Each ref's value, by name. The stash's is its whole log. A reftable is one value for all its refs, since only git can
 * read it. A ref that is damaged has none.
 */
export function valuesOf(snapshot: Snapshot): Map<string, string> {
  const values = new Map<string, string>();
  const files = Object.entries(snapshot).map(([path, text]) => [...splitName(path), path, text] as const);
  for (const [folder, , , text] of files.filter(([, own]) => own === 'packed-refs')) {
    for (const [, id = '', name = ''] of text.matchAll(PACKED_LINE))
      values.set(childOf(folder, Buffer.from(name, 'latin1').toString()), id);
  }
  for (const [folder, own, path, text] of files) {
    if (own === 'index' || path === SHALLOW) values.set(path, text);
    else if (own === 'reftable/tables.list') {
      const table = (name: string): [string, string?] => [name, snapshot[childOf(folder, `reftable/${name}`)]];
      values.set(parentOf(path), JSON.stringify([...text.split('\n').filter(Boolean), 'tables.list'].map(table)));
    } else if (own === 'HEAD' || own.startsWith('refs/')) {
      if (isValue(text.trim())) values.set(path, text.trim());
      else values.delete(path);
    }
  }
  for (const name of [...values.keys()].filter((each) => splitName(each)[1] === STASH)) {
    const log = stashLines(snapshot[childOf(splitName(name)[0], `logs/${STASH}`)] ?? null);
    values.set(name, log.filter((line) => isValue(stashId(line))).join('\n'));
  }
  return values;
}
