import { useEffect, type ReactElement, type ReactNode } from 'react';
import type { ViewType } from 'react-diff-view';
import type { Change } from '../../electron/contract/changes.ts';
import { AUTHORS } from '../../electron/contract/describe-changes.ts';
import { useQuery } from '../broker.ts';
import { OpenInEditor } from '../terminal/OpenInEditor.tsx';
import { Badge, Loaded, Untrusted } from '../ui/index.ts';
import { Sides } from './DiffText.tsx';
import { noteRead } from './ticks.ts';

const TYPES = { file: 'file', link: 'symbolic link', folder: 'folder', special: 'socket, pipe or device' } as const;

function factsOf({ before, after }: Change): string[] {
  const entry = after ?? before;
  if (before && after && before.type !== after.type) return [`Was a ${TYPES[before.type]}, now a ${TYPES[after.type]}`];
  if (entry?.type === 'link') return ['Symbolic link'];
  if (before && after && before.mode !== after.mode) return [`Mode ${before.mode} → ${after.mode}`];
  return !before && after?.type === 'file' && /^[1357]/.test(after.mode) ? ['Executable'] : [];
}

interface DiffPaneProps {
  box: string;
  change: Change;
  layout: ViewType;
  turn?: number;
  alsoChanged: boolean;
  conflicts: boolean;
  /** Differs whenever the list has been read again. */
  revision: number;
  actions: ReactNode;
}

export function DiffPane({
  box,
  change,
  layout,
  turn,
  alsoChanged,
  conflicts,
  revision,
  actions,
}: DiffPaneProps): ReactElement {
  const query = useQuery('changes.file', { box, path: change.path, turn }, { revision });
  useEffect(() => query.data && noteRead(box, query.data.change), [box, query.data]);
  return (
    <section className="diff-pane" aria-label="Difference">
      <header className="diff-head">
        <div className="grow diff-title">
          <span className="mono">
            {change.from !== null && (
              <span className="muted">
                <Untrusted text={change.from} /> →{' '}
              </span>
            )}
            <Untrusted text={change.path} />
          </span>
          {change.runsOnHost && <Badge tone="warn">Runs on the host</Badge>}
          {change.by !== null && change.by !== 'box' && <Badge>{AUTHORS[change.by]}</Badge>}
          {change.onlyCopy && <Badge tone="warn">Git has no copy</Badge>}
          {conflicts ? (
            <Badge tone="danger">Conflicts with your change</Badge>
          ) : (
            alsoChanged && <Badge tone="accent">You changed it too</Badge>
          )}
          {factsOf(change).map((fact) => (
            <Badge key={fact}>{fact}</Badge>
          ))}
        </div>
        {change.change !== 'deleted' && <OpenInEditor box={box} path={change.path} />}
        {actions}
      </header>
      <div className="diff-body" tabIndex={0}>
        <Loaded query={query}>{(diff) => <Sides diff={diff} turn={turn} layout={layout} takesComments />}</Loaded>
      </div>
    </section>
  );
}
