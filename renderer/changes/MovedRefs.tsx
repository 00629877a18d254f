import './moved-refs.css';
import { GitBranch } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import { describeMove, isUndoneByDefault, REF_AUTHORS, type RefMove } from '../../electron/contract/refs.ts';
import { plural, reveal } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { Button, toast, Untrusted, useAction } from '../ui/index.ts';
import { usePolling } from './use-changes.ts';

const POLL_MS = 2000;
const MOST_ROWS = 200;

/** The branches, tags and stashes that moved while a live box ran. Each can be put back, and nothing is lost by that. */
export function MovedRefs({ box }: { box: Box }): ReactElement | null {
  const params = box.workspace === 'live' ? { box: box.id } : null;
  const query = useQuery('refs.list', params, { topics: ['changes'], box: box.id, revision: box.state });
  usePolling(query, params && box.state === 'running' ? POLL_MS : null);
  const moves = query.data ?? [];
  const [put, isBusy] = useAction(async (method: 'refs.undo' | 'refs.redo', chosen: RefMove[]) => {
    const { refs, notes } = await call(method, { box: box.id, paths: chosen.map(({ path }) => path) });
    const what = refs.length === 1 ? reveal(refs[0] ?? '') : plural(refs.length, 'ref');
    const done = refs.length === 0 ? [] : [`${method === 'refs.undo' ? 'Put back' : 'Brought forward'} ${what}.`];
    toast([...done, ...notes].join(' '));
  });
  if (moves.length === 0) return null;
  const usual = moves.filter((move) => !move.isUndone && isUndoneByDefault(move));
  return (
    <section className="moved-refs" aria-label="Changes in git">
      <div className="row">
        <GitBranch size={14} aria-hidden />
        <strong className="grow">Branches, tags and stashes</strong>
        {usual.length > 1 && (
          <Button size="small" isPending={isBusy} onPress={() => put('refs.undo', usual)}>
            Put back {usual.length === moves.length ? 'all' : usual.length}
          </Button>
        )}
      </div>
      <ul>
        {moves.slice(0, MOST_ROWS).map((move) => {
          const { path, label, by, isUndone, change } = move;
          const action = isUndone ? 'Redo' : change === 'added' ? 'Remove' : 'Put back';
          return (
            <li key={path} className="row">
              <span className="truncate">
                <Untrusted text={label} />
              </span>
              <span className="grow muted truncate">
                <Untrusted text={isUndone ? 'as it was before the box' : describeMove(move)} />
              </span>
              {by !== 'box' && !isUndone && <span className="muted small">{REF_AUTHORS[by]}</span>}
              {!(isUndone && change === 'deleted') && (
                <Button
                  size="small"
                  variant="quiet"
                  aria-label={`${action} ${reveal(label)}`}
                  isDisabled={isBusy}
                  onPress={() => put(isUndone ? 'refs.redo' : 'refs.undo', [move])}
                >
                  {action}
                </Button>
              )}
            </li>
          );
        })}
        {moves.length > MOST_ROWS && <li className="muted">and {plural(moves.length - MOST_ROWS, 'other')}</li>}
      </ul>
    </section>
  );
}
