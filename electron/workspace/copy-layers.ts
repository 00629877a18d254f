import { join } from 'node:path';
import { formatBytes, plural, reveal } from '../contract/text.ts';
import { copyTree, type Copied } from '../system/files/copy-tree.ts';
import { layersOf, type Layer } from './layers.ts';
import type { WorkspaceRequest } from './prepared.ts';
import { writeRecords } from './storage/records.ts';

const PROGRESS_EVERY_MS = 250;

/** Fills `folder` with a copy of each layer, and lists the project's so that changes can be told from it. */
export async function copyLayers(
  request: Pick<WorkspaceRequest, 'project' | 'signal' | 'progress' | 'notice'>,
  folder: string,
  hidden: string[],
  originOf: (layer: Layer) => string,
): Promise<void> {
  const manifest: Copied[] = [];
  const unreadable: string[] = [];
  let files = 0;
  let bytes = 0;
  let reported = performance.now();
  for (const layer of layersOf(request.project)) {
    await copyTree(originOf(layer), join(folder, layer.name), {
      hidden,
      signal: request.signal,
      onUnreadable: (path) => unreadable.push(path),
      onCopied(copied) {
        if (layer.name === 'tree') manifest.push(copied);
        if (copied.original.type !== 'folder') files++;
        bytes += copied.original.size;
        if (performance.now() - reported < PROGRESS_EVERY_MS) return;
        reported = performance.now();
        request.progress(`Copying the project: ${plural(files, 'file')}, ${formatBytes(bytes)}`);
      },
    });
  }
  await writeRecords(join(folder, 'manifest.jsonl'), {}, manifest);
  if (unreadable.length === 0) return;
  request.notice(
    `The copy lacks ${plural(unreadable.length, 'path')} that you cannot ${process.platform === 'win32' ? 'read, or link to without Developer Mode' : 'read'}, such as ${reveal(unreadable[0] ?? '')}.`,
  );
}
