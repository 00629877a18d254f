import type { Client } from '../contract/api.ts';
import type { Change } from '../contract/changes.ts';
import { VitrineError } from '../contract/errors.ts';
import { changeListing, moveListing, type ChangeListing } from '../control/listings.ts';

export async function diff(client: Client, box: string): Promise<ChangeListing[]> {
  const changes: ChangeListing[] = [];
  for (let offset: number | null = 0; offset !== null;) {
    const page: { changes: Change[]; next: number | null; unavailable: string | null } = await client.call(
      'changes.list',
      { box, offset },
    );
    if (page.unavailable !== null) throw new VitrineError('unavailable', page.unavailable);
    changes.push(...page.changes.map(changeListing));
    offset = page.next;
  }
  const moves = await client.call('refs.list', { box });
  return [...changes, ...moves.filter(({ isUndone }) => !isUndone).map(moveListing)];
}
