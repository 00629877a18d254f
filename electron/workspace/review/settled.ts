import { collect, fileContent, ifReadable, learnHash, TEXT_LIMIT } from '../../system/files/content.ts';
import { entryAt, same, untouched } from '../../system/files/entry.ts';
import type { Pair } from '../survey/pair.ts';
import type { Workspace } from '../workspace.ts';
import { mergeText } from './merge.ts';

/** Whether the project holds the change from `before` to `after` already, as it does once a branch of it is merged. */
export async function projectHasChange(workspace: Workspace, { path, before, after, guessed }: Pair): Promise<boolean> {
  const { project } = workspace;
  if (path.includes('node_modules/') || project.refuses(path)) return false;
  const now = entryAt(project, path);
  if (now === null || after === null) return now === after;
  if (before && !guessed && untouched(now, before)) return false;
  if (now.type === 'folder' && after.type === 'folder' && before?.type !== 'folder') return true;
  if (now.size === after.size && after.hash !== undefined) await learnHash(project, path, now);
  if (same(now, after)) return true;

  const isText = [before, now, after].every((entry) => entry?.type === 'file' && entry.size <= TEXT_LIMIT);
  if (!isText || guessed || (before?.mode !== after.mode && now.mode !== after.mode)) return false;
  const [base, theirs] = [await workspace.bytes('project', path, before), await workspace.bytes('tree', path, after)];
  const ours = await ifReadable(collect(fileContent(project, path, now)));
  const merged = base && ours && theirs && mergeText(base, ours, theirs);
  return Buffer.isBuffer(merged) && ours?.equals(merged) === true;
}
