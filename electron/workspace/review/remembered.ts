// On the command line, reviewing and applying are two commands. While a box runs, what the first showed is stored for the
// second. An ended box can change nothing, so then there is nothing to bind.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { isFolded, type Reviewed } from '../../contract/changes.ts';
import { readRecord, writeRecords } from '../storage/records.ts';
import type { Workspace } from '../workspace.ts';
import type { Item } from './review.ts';

const fileOf = ({ folder }: Workspace): string => join(folder, 'shown.json');

export function remembered(workspace: Workspace): Reviewed | undefined {
  const stored = readRecord<{ run: number; reviewed: Reviewed }>(fileOf(workspace));
  return stored?.run === workspace.record.run ? stored.reviewed : undefined;
}

/** With `commits`, the items are all that there are. */
export async function remember(workspace: Workspace, items: Item[], commits?: string): Promise<void> {
  if (!workspace.running && commits !== undefined) return forget(workspace);
  const earlier = commits === undefined ? remembered(workspace) : undefined;
  const shown = items
    .filter(({ change }) => !isFolded(change))
    .map(({ change }): [string, string] => [change.path, change.version]);
  const files = [...new Map([...(earlier?.files ?? []), ...shown])];
  const reviewed: Reviewed = { ...(earlier ?? { complete: commits !== undefined, commits }), files };
  await writeRecords(fileOf(workspace), { run: workspace.record.run, reviewed }, [], false);
}

export function forget(workspace: Workspace): void {
  rmSync(fileOf(workspace), { force: true });
}
