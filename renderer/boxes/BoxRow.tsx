import { Moon, ShieldAlert } from 'lucide-react';
import { memo, type ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import { statusOf, waitingCount } from '../../electron/contract/status.ts';
import { plural, reveal } from '../../electron/contract/text.ts';
import { Lines } from '../changes/Lines.tsx';
import { useStore } from '../store.ts';
import { Badge, baseName, Untrusted } from '../ui/index.ts';
import { useChangeSize } from './change-size.ts';
import { StatusIcon } from './StatusIcon.tsx';
import { useUnseen } from './unseen.ts';

function ChangeSize({ box }: { box: Box }): ReactElement | null {
  const totals = useChangeSize(box);
  if (!totals?.files) return null;
  const { files, linesAdded: added, linesRemoved: removed } = totals;
  const whose =
    box.workspace === 'live' ? 'Changed in its folder, by this box or by anyone else' : 'Changed in its draft';
  return (
    <span title={whose}>
      {added + removed === 0 ? plural(files, 'file') : <Lines added={added} removed={removed} />}
    </span>
  );
}

/** What a box is about, and beneath that how it is doing. */
export const BoxRow = memo(function BoxRow({ box }: { box: Box }): ReactElement {
  const waiting = useStore(({ prompts }) => waitingCount(prompts, box.id));
  const unseen = useUnseen(({ ids }) => ids.has(box.id));
  const status = statusOf(box, waiting);
  const live = box.state !== 'ended';
  // A running box is listed under its project, and an ended one is not.
  const place = live ? box.branch : baseName(box.repository);
  return (
    <>
      <StatusIcon status={status} labelled={false} />
      <span className="box-row grow" data-status={status.kind} data-unseen={unseen} data-live={live}>
        <span className="box-row-line">
          <span className="box-row-title grow truncate" title={box.title ?? box.name}>
            <Untrusted text={box.title ?? box.name} />
          </span>
          {live && box.lights.privateData && (
            <ShieldAlert className="marked" role="img" aria-label="Holds private data" />
          )}
          {live && box.away && <Moon role="img" aria-label="Away" />}
          {waiting > 0 && <Badge tone="warn">{waiting}</Badge>}
        </span>
        <span className="box-row-line box-row-facts" title={reveal(box.activityMessage ?? '')}>
          <span className="grow truncate">
            <span className="box-row-status">{status.text}</span>
            {place !== null && (
              <>
                {' · '}
                <Untrusted text={place} />
              </>
            )}
          </span>
          <ChangeSize box={box} />
        </span>
      </span>
    </>
  );
});
