// A transaction stages every new file and a backup of every old one in the state folder, writes its journal, marks the
// workspace as applying, and only then touches the project. It commits by one rename. A mark without that rename means
// roll back, which works from what the project holds and so can itself be killed and repeated.
import { existsSync, linkSync, mkdirSync, renameSync, rmSync, statfsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { formatBytes } from '../../contract/text.ts';
import { Changed, fileContent, learnHash, TEXT_LIMIT, writeContent, type Content } from '../../system/files/content.ts';
import { flushAll } from '../../system/files/flush.ts';
import { entryAt, same, sameWrite, type Entry } from '../../system/files/entry.ts';
import { isUnder, parentOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { Root } from '../../system/files/root.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { readRecords, writeRecords } from '../storage/records.ts';
import { projectStillHas } from '../survey/survey.ts';
import type { Workspace } from '../workspace.ts';
import { JOURNAL, type Edit, type JournalHeader } from './history.ts';
import { perform, stageLink, stepsOf, temporaryPath, type Step } from './steps.ts';

export interface PlannedEdit extends Edit {
  content?: () => Content;
}

const rootOf = (workspace: Workspace, { place }: Pick<Edit, 'place'>): Root =>
  place === 'git' ? workspace.repository : workspace.project;

function assertRoom(workspace: Workspace, edits: PlannedEdit[]): void {
  const needed = edits.reduce((sum, { after, content }) => sum + (content ? (after?.size ?? 0) : 0), 0);
  for (const folder of [workspace.folder, workspace.project.path]) {
    const { bavail, bsize } = statfsSync(folder);
    if (needed <= bavail * bsize) continue;
    const sizes = `${formatBytes(needed)} is needed and ${formatBytes(bavail * bsize)} is free`;
    throw new VitrineError('limit', `The disk that holds ${folder} is full: ${sizes}. Nothing was changed.`);
  }
}

/** Returns whether it wrote new bytes. */
async function backUp(root: Root, path: string, entry: Entry, journal: Root, name: string): Promise<boolean> {
  if (entry.target !== undefined) stageLink(journal, name, entry.target);
  if (entry.type !== 'file') return false;
  await learnHash(root, path, entry);
  try {
    // Only on Linux does `link` never follow; and a file with other names could be changed through them.
    if (process.platform === 'linux' && root.stat(path)?.nlink === 1) {
      root.at(path, (pinned) => linkSync(pinned, join(journal.path, name)));
      return false;
    }
  } catch (error) {
    if (!['EXDEV', 'EPERM', 'ENOTSUP'].includes(errnoOf(error) ?? '')) throw error;
  }
  await writeContent(journal, name, entry.mode, fileContent(root, path, entry));
  return true;
}

async function stage(workspace: Workspace, edits: PlannedEdit[], journal: Root): Promise<void> {
  const written: string[] = [];
  for (const [index, edit] of edits.entries()) {
    await pace();
    const { path, before, after, base, formerBase, content } = edit;
    const changes = !same(before, after);
    if (changes && before && (await backUp(rootOf(workspace, edit), path, before, journal, `${index}.old`))) {
      written.push(`${index}.old`);
    }
    // Once the project's file is replaced, only its hash can tell that an undo has brought it back.
    if (formerBase && before && sameWrite(formerBase, before)) formerBase.hash ??= before.hash;
    if (!changes || !after) continue;
    if (after.target !== undefined) stageLink(journal, `${index}.new`, after.target);
    if (after.type !== 'file' || !content) continue;

    const hash = await writeContent(journal, `${index}.new`, after.mode, content());
    const staged: Entry = { ...(entryAt(journal, `${index}.new`) ?? after), hash };
    written.push(`${index}.new`);
    if (
      edit.place === 'project' &&
      staged.size <= TEXT_LIMIT &&
      workspace.hasRoomToKeep &&
      !path.includes('node_modules/')
    ) {
      staged.kept = await workspace.packs.keep(fileContent(journal, `${index}.new`, staged));
    }
    if (base?.hash === hash) base.kept ??= staged.kept;
    edit.after = staged;
  }
  await workspace.packs.finish();
  await flushAll(journal, written);
}

async function flushFolders(workspace: Workspace, steps: Step[]): Promise<void> {
  for (const [place, group] of Map.groupBy(steps, (step) => step.place)) {
    await flushAll(rootOf(workspace, { place }), [...new Set(group.map(({ path }) => parentOf(path)))]);
  }
}

async function flushFolder(path: string): Promise<void> {
  using root = new Root(path);
  await flushAll(root, ['']);
}

function isAsPlanned(now: Entry | null, planned: Entry | null): boolean {
  if (now === null || planned === null) return now === planned;
  return now.type === 'folder' ? planned.type === 'folder' : sameWrite(now, planned);
}

/** Makes every edit or none. `number` is how many transactions the workspace has had. */
export async function transact(
  workspace: Workspace,
  number: number,
  header: JournalHeader,
  edits: PlannedEdit[],
): Promise<void> {
  if (edits.length === 0) return;
  assertRoom(workspace, edits);
  const { id, storage } = workspace;
  const folder = join(workspace.folder, 'applying');
  mkdirSync(folder);
  mkdirSync(join(workspace.folder, 'done'), { recursive: true });
  const mark = storage.shared('applying', id, true);
  try {
    using journal = new Root(folder);
    await stage(workspace, edits, journal);
    await writeRecords(join(folder, JOURNAL), { ...header, run: workspace.record.run }, edits);
    await writeRecords(mark, {});
    await Promise.all([folder, workspace.folder, dirname(mark)].map(flushFolder));

    const steps = stepsOf(edits);
    for (const step of steps) {
      await pace();
      const root = rootOf(workspace, step);
      if (!isAsPlanned(entryAt(root, step.path), step.from)) throw new Changed(step.path);
      await perform(root, step, journal, `${step.index}.new`, id);
    }
    await flushFolders(workspace, steps);
  } catch (error) {
    await rollBack(workspace);
    throw error;
  }
  renameSync(folder, join(workspace.folder, 'done', String(number)));
  await flushFolder(join(workspace.folder, 'done'));
  rmSync(mark);
}

async function takeBack(workspace: Workspace, step: Step, journal: Root): Promise<void> {
  const root = rootOf(workspace, step);
  const { path, from, to } = step;
  // An earlier step can make a name the short name of another file. This step then never ran.
  if (root.refuses(path)) return;
  root.remove(temporaryPath(path, workspace.id));
  // The person may have committed on top of these objects since the crash.
  if (step.place === 'git' && isUnder(path, 'objects')) return;
  // Either it never ran, or the person has been here since the crash. Both are left alone.
  const now = entryAt(root, path);
  const isMadeFolder = now?.type === 'folder' && to?.type === 'folder';
  if (!isMadeFolder && !(await projectStillHas(root, path, to, now))) return;
  if (from === null && isMadeFolder && root.names(path).length > 0) return;
  if (from && from.type !== 'folder' && journal.stat(`${step.index}.old`) === null) return;
  if (from && parentOf(path) !== '' && !root.stat(parentOf(path))?.isDirectory()) return;
  await perform(root, { ...step, from: to, to: from }, journal, `${step.index}.old`, workspace.id);
}

/** Undoes whatever an unfinished transaction did, and removes its traces. */
export async function rollBack(workspace: Workspace): Promise<void> {
  const folder = join(workspace.folder, 'applying');
  const mark = workspace.storage.shared('applying', workspace.id);
  if (!existsSync(mark) && !existsSync(folder)) return;
  const stored = existsSync(mark) ? await readRecords<JournalHeader, Edit>(join(folder, JOURNAL)) : null;
  if (stored) {
    using journal = new Root(folder);
    const steps = stepsOf(stored.rows).reverse();
    for (const step of steps) {
      await pace();
      await takeBack(workspace, step, journal);
    }
    await flushFolders(workspace, steps);
  }
  rmSync(mark, { force: true });
  await removeTree(folder);
}
