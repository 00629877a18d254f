import { execFile } from 'node:child_process';
import { existsSync, linkSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import { nameToBytes } from '../../system/files/names.ts';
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

/** The folders that were removed and made again, and so hide the project's. They are marked so in `copy` too. */
export async function opaqueAmong(upper: string, folders: string[], copy?: string): Promise<string[]> {
  if (folders.length === 0) return [];
  const answers = await new Promise<string>((resolve, reject) => {
    const options = { env: {}, maxBuffer: folders.length + 1024 };
    const child = execFile(
      nativeHelper('vitrine-opaque'),
      [upper, ...(copy ? [copy] : [])],
      options,
      (error, stdout, stderr) => {
        if (error)
          reject(new VitrineError('failed', `Cannot read the draft's folders: ${stderr.trim() || error.message}`));
        else resolve(stdout);
      },
    );
    // If it ends early, its exit status says why.
    child.stdin?.on('error', () => {}).end(nameToBytes(folders.map((folder) => `${folder}\0`).join('')));
  });
  return folders.filter((_, at) => answers[at] === 'y');
}
