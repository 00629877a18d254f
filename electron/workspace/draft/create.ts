import { makeUpperLayers } from '../layers.ts';
import type { WorkspaceRequest } from '../prepared.ts';
import type { Workspace } from '../workspace.ts';
import { keepGitState } from './base-git.ts';
import { layBase, recordSmallBase } from './base.ts';

/** Makes a new draft's layers from the project as it is now, and notes its base in its record. */
export async function makeLayers(
  workspace: Workspace,
  request: Pick<WorkspaceRequest, 'signal' | 'progress' | 'notice'>,
): Promise<void> {
  const { record, folder, places } = workspace;
  const { project } = record;
  await keepGitState(workspace);
  if (record.kind === 'copy') {
    const { copyLayers } = await import('../copy-layers.ts');
    return copyLayers({ ...request, project }, folder, places.hidden, ({ real }) => real);
  }
  makeUpperLayers(folder, project);
  record.base = (await recordSmallBase(workspace)) ? 'at-start' : 'later';
  if (record.base === 'at-start') await layBase(workspace);
}
