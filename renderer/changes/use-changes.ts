import { useEffect } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import type { ChangeList } from '../../electron/contract/changes.ts';
import { useQuery, type Query } from '../broker.ts';

/** The most that the tab lists. Past it, the totals still count everything. */
export const MOST_LISTED = 5000;

/** Asks again `everyMs` after each answer, so that a slow answer never has the next question waiting behind it. */
export function usePolling({ data, error, reload }: Query<unknown>, everyMs: number | null): void {
  useEffect(() => {
    if (everyMs === null) return;
    const timer = setTimeout(reload, everyMs);
    return () => clearTimeout(timer);
  }, [data, error, reload, everyMs]);
}

export function useChanges({ id, state }: Box, detail: 'count' | 'list', turn?: number): Query<ChangeList> {
  const params = detail === 'list' ? { box: id, limit: MOST_LISTED, lines: true, turn } : { box: id, limit: 0 };
  const query = useQuery('changes.list', params, { topics: ['changes'], box: id, revision: state });
  // A live box's project is walked on each look, and a big change is slow to read: both earn a longer rest.
  const { checkpoint, totals } = query.data ?? {};
  const size = (checkpoint?.files ?? 0) + (totals?.files ?? 0) + (totals?.ignored ?? 0);
  // After the box has ended, the person can still edit, commit or switch, which bears on conflicts and the destination.
  const rest = 1000 + size / 20;
  usePolling(query, detail === 'list' ? rest * (state === 'running' ? 1 : 2) : state === 'running' ? rest * 4 : null);
  return query;
}
