import type { Client } from '../contract/api.ts';
import type { Change } from '../contract/changes.ts';
import { VitrineError } from '../contract/errors.ts';
import type { ChangeListing } from './types.ts';

export async function diff(client: Client, box: string): Promise<ChangeListing[]> {
  const changes: ChangeListing[] = [];
  for (let offset: number | null = 0; offset !== null;) {
    const page: { changes: Change[]; next: number | null; unavailable: string | null } = await client.call(
      'changes.list',
      { box, offset },
    );
    if (page.unavailable !== null) throw new VitrineError('unavailable', page.unavailable);
    for (const { path, change, from, runsOnHost, ignored } of page.changes)
      changes.push({ path, change, from, runsOnHost, ignored });
    offset = page.next;
  }
  return changes;
}
