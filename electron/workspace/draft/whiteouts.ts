import { execFile } from 'node:child_process';
import { existsSync, linkSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { errnoOf } from '../../contract/errors.ts';
import type { Root } from '../../system/files/root.ts';
import { nativeHelper } from '../../system/installation.ts';
import type { WorkspaceStorage } from '../storage/storage.ts';

/** Hides `path` in the layers below. Node cannot make the device that does so, but it can link to one. */
export async function whiteOut(storage: WorkspaceStorage, layer: Root, path: string): Promise<void> {
  const model = storage.folderOf('.whiteout');
  if (!existsSync(model)) await promisify(execFile)(nativeHelper('vitrine-whiteout'), [model], { env: {} });
  try {
    layer.at(path, (pinned) => linkSync(model, pinned));
  } catch (error) {
    if (errnoOf(error) !== 'EMLINK') throw error;
    rmSync(model, { force: true });
    await whiteOut(storage, layer, path);
  }
}
