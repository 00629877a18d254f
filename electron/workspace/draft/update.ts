import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Outcome } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { writeContent } from '../../system/files/content.ts';
import { entryAt, plannedEntry, same } from '../../system/files/entry.ts';
import { flushAll } from '../../system/files/flush.ts';
import { ancestorsOf, childOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { removeBeneath } from '../../system/files/remove-tree.ts';
import { Root } from '../../system/files/root.ts';
import { updatesToApply, withFolders } from '../apply/apply.ts';
import { assertNotBusy } from '../apply/destination.ts';
import { assertNoConflicts, planUpdates, type Choose } from '../apply/plan.ts';
import { outcomeOf } from '../apply/request.ts';
import type { PlannedEdit } from '../apply/transaction.ts';
import { draftRefs } from '../git/commits.ts';
import { replayCommits } from '../git/replay.ts';
import { ScratchRepository } from '../git/scratch.ts';
import { review } from '../review/review.ts';
import { writeRecords } from '../storage/records.ts';
import { Workspace, type WorkspaceServices } from '../workspace.ts';
import { baseOf } from './base.ts';
import { makeLayers } from './create.ts';
import { finishReplacing, NEXT, READY } from './replace.ts';
import { whiteOut } from './whiteouts.ts';

type Write = Pick<PlannedEdit, 'path' | 'after' | 'content'>;

/** Makes a fresh layer differ from `real` by `writes`, which are in order of path. */
async function writeLayer({ record, storage }: Workspace, layer: Root, real: Root, writes: Write[]): Promise<void> {
  const covered = new Set<string>();
  for (const { path, after, content } of writes) {
    await pace();
    const above = ancestorsOf(path).reverse();
    if (above.some((folder) => covered.has(folder))) continue;
    for (const folder of above.filter((each) => !layer.stat(each))) {
      layer.makeFolder(folder);
      layer.setMode(folder, entryAt(real, folder)?.mode ?? 0o755);
    }
    if (after?.type !== 'folder') covered.add(path);
    if (after?.type !== 'folder' || !layer.stat(path)?.isDirectory()) await removeBeneath(layer, path);
    if (after === null) {
      if (record.kind === 'draft') await whiteOut(storage, layer, path);
    } else if (after.target !== undefined) layer.makeLink(path, after.target);
    else if (after.type === 'file') await writeContent(layer, path, after.mode, content?.() ?? []);
    else {
      if (!layer.stat(path)) layer.makeFolder(path);
      layer.setMode(path, after.mode);
    }
  }
  await flushAll(
    layer,
    writes.filter(({ after }) => after).map(({ path }) => path),
  );
}

/** Moves a draft onto the project as it is now: its files are merged as an apply would, and its commits are rebased. */
export async function updateDraft(
  services: WorkspaceServices,
  workspace: Workspace,
  choose: Choose,
  label: string,
): Promise<Outcome> {
  const { id, record, storage, project } = workspace;
  if (record.kind === 'live')
    throw new VitrineError('usage', 'This box works on the project itself, so it is always up to date.');
  if (workspace.running)
    throw new VitrineError('conflict', 'A box is running on that draft. Stop it first, and resume it afterwards.');
  assertNotBusy(workspace);
  const found = await review(workspace);
  const items = found.items.filter(({ pair }) => pair.after?.type !== 'special');
  const plan = await planUpdates(project, updatesToApply(workspace, await withFolders(items, found)), choose);
  assertNoConflicts(plan);
  const draft = await draftRefs(workspace, found.history);
  // On a branch that has no commit yet there is no tip, but the box may have committed on others.
  const sample = draft?.tip ?? Object.values(draft?.moved ?? {})[0];
  await using scratch = sample ? await ScratchRepository.create(workspace, sample) : null;
  const git = draft && scratch ? await replayCommits(workspace, scratch, draft, label) : null;
  const notes = git?.notes ?? [];

  try {
    const now = storage.now(id);
    const fresh = { ...record, created: now, resumed: now, run: record.run + 1 };
    mkdirSync(join(workspace.folder, NEXT));
    await using next = new Workspace(services, join(id, NEXT), fresh, false);
    await makeLayers(next, { signal: new AbortController().signal, progress() {}, notice: (text) => notes.push(text) });
    await baseOf(next);
    await writeLayer(
      next,
      next.tree,
      project,
      plan.edits.filter(({ before, after }) => !same(before, after)),
    );
    if (git) {
      const { root, folder } = next.draftRepository;
      const writes = [...git.files].map(([path, content]) => ({
        path: childOf(folder, path),
        after: plannedEntry('file', 0o644),
        content: () => content,
      }));
      await writeLayer(next, root, folder === '' ? workspace.repository : project, writes);
    }
    await storage.save(next.id, fresh);
    await writeRecords(join(next.folder, READY), {});
    using root = new Root(next.folder);
    await flushAll(root, ['']);
  } finally {
    await finishReplacing(workspace.folder);
  }
  if (found.history.standing.project.size > 0)
    notes.push('What was applied earlier is part of the new base, and can no longer be undone from here.');
  return outcomeOf(plan, notes);
}
