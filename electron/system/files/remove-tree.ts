import { randomUUID } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { errnoOf } from '../../contract/errors.ts';
import { childOf } from './names.ts';
import { pace } from './pace.ts';
import { isAbsent, Root } from './root.ts';

/** Deeper folders are moved to the top first, so that no depth can exhaust descriptors or the stack. */
const MAX_DEPTH = 32;
/** Windows will not remove what a virus scanner, or a process that is just ending, still has open. */
const WINDOWS_RETRIES = process.platform === 'win32' ? 20 : 0;
const RETRY_MS = 100;

/** Removes `path` and all beneath it, whatever its permissions, following no link. It need not exist. */
export async function removeBeneath(root: Root, path: string): Promise<void> {
  const stats = root.stat(path);
  if (stats?.isDirectory()) {
    const empty = async (folder: string, depth: number): Promise<void> => {
      for (const name of root.names(folder)) {
        await pace();
        const child = childOf(folder, name);
        const found = root.stat(child);
        if (found?.isDirectory()) {
          if ((found.mode & 0o700) !== 0o700) root.setMode(child, 0o700);
          if (depth === MAX_DEPTH) root.rename(child, childOf(path, randomUUID()));
          else await empty(child, depth + 1);
        }
        root.remove(child);
      }
    };
    while (root.names(path).length > 0) await empty(path, 0);
  }
  root.remove(path);
}

/** The same, for an absolute path whose parent is trusted. */
export async function removeTree(path: string, retries = WINDOWS_RETRIES): Promise<void> {
  let parent: Root;
  try {
    parent = new Root(await realpath(dirname(path)));
  } catch (error) {
    if (isAbsent(error)) return;
    throw error;
  }
  try {
    await removeBeneath(parent, basename(path));
  } catch (error) {
    // Something else is removing the same tree, as when `vitrine rm` meets the tidying of old boxes.
    if (isAbsent(error)) return await removeTree(path, retries);
    if (retries === 0 || !['EBUSY', 'EPERM', 'ENOTEMPTY'].includes(errnoOf(error) ?? '')) throw error;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    await removeTree(path, retries - 1);
  } finally {
    parent.close();
  }
}
