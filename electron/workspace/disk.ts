import { existsSync } from 'node:fs';
import type { DiskEntry } from '../contract/changes.ts';
import { Root } from '../system/files/root.ts';
import { scan } from '../system/files/scan.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import type { Workspaces } from './workspaces.ts';

type Use = Omit<DiskEntry, 'name'>;

/** What a workspace's folder takes on disk. A file with several names, such as a shared pack, is split among them. */
async function diskUse(folder: string): Promise<number> {
  using root = new Root(folder);
  let bytes = 0;
  await scan(root, '', {
    unreadable() {},
    visit(path, entry, { blocks, nlink }) {
      bytes += (process.platform === 'win32' ? entry.size : blocks * 512) / (entry.type === 'file' ? nlink : 1);
      // The kernel's own, and in use while the box runs.
      return !/^(tree|git)-work$/.test(path);
    },
  });
  return Math.round(bytes);
}

export async function listDiskUse(workspaces: Workspaces): Promise<Use[]> {
  const { storage } = workspaces;
  const changes = await workspaces.changes();
  const entries: Use[] = [];
  for (const id of storage.ids().filter((each) => existsSync(storage.recordFile(each)))) {
    const bytes = await diskUse(storage.folderOf(id)).catch(() => 0);
    const described = changes.open(id, async (workspace): Promise<Use> => {
      const { kind, project, boxes } = workspace.record;
      const kept = workspace.running ? 'running' : await changes.whyKept(workspace).catch(() => 'unreadable' as const);
      return {
        box: boxes.at(-1) ?? id,
        project: project.folder,
        kind: kind === 'live' ? 'checkpoint' : kind,
        bytes,
        kept,
      };
    });
    entries.push(
      await described.catch((): Use => ({ box: id, project: '', kind: 'draft', bytes, kept: 'unreadable' })),
    );
  }
  return entries;
}

export async function prune(workspaces: Workspaces): Promise<{ removed: number; bytes: number }> {
  const { storage } = workspaces;
  const changes = await workspaces.changes();
  const remove = async (id: string): Promise<boolean> => {
    if (existsSync(storage.recordFile(id))) {
      return changes.destroy(
        id,
        async (workspace) => !workspace.running && (await changes.whyKept(workspace)) === null,
      );
    }
    // One that is being made has no record yet, but its lock is held.
    const isLitter = !storage.isRunning(id);
    if (isLitter) await removeTree(storage.folderOf(id));
    return isLitter;
  };
  // All are measured first: removing one checkpoint moves its share of a pack to the others.
  const sizes = new Map<string, number>();
  for (const id of storage.ids()) sizes.set(id, await diskUse(storage.folderOf(id)).catch(() => 0));
  const freed = { removed: 0, bytes: 0 };
  for (const [id, bytes] of sizes) {
    // What cannot be read is kept, and listed as such.
    if (!(await remove(id).catch(() => false))) continue;
    freed.removed++;
    freed.bytes += bytes;
  }
  return freed;
}
