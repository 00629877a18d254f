import { closeSync, lchownSync, lstatSync, renameSync } from 'node:fs';
import { errnoOf } from '../../contract/errors.ts';
import { fileContent, writeContent } from '../../system/files/content.ts';
import { flushAll } from '../../system/files/flush.ts';
import { entryAt, same, type Entry } from '../../system/files/entry.ts';
import { childOf, parentOf } from '../../system/files/names.ts';
import type { Root } from '../../system/files/root.ts';
import type { Edit } from './history.ts';

const WINDOWS = process.platform === 'win32';

/** One system call's worth of an edit. Replacing a folder with a file, or the reverse, takes two. */
export interface Step {
  index: number;
  place: Edit['place'];
  path: string;
  from: Entry | null;
  to: Entry | null;
}

/** To Windows a link may be a folder, and no rename replaces a folder. */
function canReplace(before: Entry, after: Entry): boolean {
  if (WINDOWS && (before.type === 'link' || after.type === 'link')) return false;
  return (before.type === 'folder') === (after.type === 'folder');
}

/** Removals from the leaves up, then the rest from the top down. Edits are in order of path within the project. */
export function stepsOf(edits: Edit[]): Step[] {
  const removals: Step[] = [];
  const rest: Step[] = [];
  for (const [index, { place, path, before, after }] of edits.entries()) {
    if (same(before, after)) continue;
    const removes = before !== null && (after === null || !canReplace(before, after));
    if (removes) removals.push({ index, place, path, from: before, to: null });
    if (after) rest.push({ index, place, path, from: removes ? null : before, to: after });
  }
  // Windows must know whether a link leads to a file, so links come after all else.
  if (WINDOWS) rest.sort((a, b) => Number(a.to?.type === 'link') - Number(b.to?.type === 'link'));
  return [...removals.reverse(), ...rest];
}

/** Used only where the state folder is on another file system. The journal implies it, so a roll-back removes it. */
export function temporaryPath(path: string, id: string): string {
  return childOf(parentOf(path), `.vitrine-${id}.tmp`);
}

/** A file made in place would take the group of the one it replaces, or of a set-group-id folder. */
function inheritGroup(root: Root, path: string, file: string): void {
  const parent = parentOf(path) === '' ? lstatSync(root.path) : root.stat(parentOf(path));
  const model = root.stat(path) ?? (parent && parent.mode & 0o2000 ? parent : null);
  try {
    if (model && model.gid !== process.getgid?.()) lchownSync(file, -1, model.gid);
  } catch (error) {
    if (errnoOf(error) !== 'EPERM' && errnoOf(error) !== 'EINVAL') throw error;
  }
}

/** A Windows link depends on where it lies, so it is made in place, and the journal holds only its name. */
export function stageLink(journal: Root, name: string, target: string): void {
  if (WINDOWS) closeSync(journal.createFile(name, 0o600));
  else journal.makeLink(name, target);
}

/** Makes `step.path` what `step.to` says, in one rename for a file. `name` is its content in the journal's folder. */
export async function perform(root: Root, step: Step, journal: Root, name: string, id: string): Promise<void> {
  const { path, from, to } = step;
  if (to === null) return root.remove(path);
  if (to.type === 'folder') {
    if (from === null) root.makeFolder(path, to.mode);
    // The mask may have taken bits off, and an inherited set-group-id bit stays.
    return root.setMode(path, ((root.stat(path)?.mode ?? 0) & 0o2000) | to.mode);
  }
  if (WINDOWS && to.target !== undefined) return root.makeLink(path, to.target);
  const file = `${journal.path}/${name}`;
  try {
    inheritGroup(root, path, file);
    root.at(path, (pinned) => renameSync(file, pinned));
  } catch (error) {
    if (errnoOf(error) !== 'EXDEV') throw error;
    const temporary = temporaryPath(path, id);
    const staged = entryAt(journal, name) ?? to;
    if (to.target !== undefined) root.makeLink(temporary, to.target);
    else {
      await writeContent(root, temporary, to.mode, fileContent(journal, name, staged));
      await flushAll(root, [temporary]);
    }
    root.rename(temporary, path);
  }
}
