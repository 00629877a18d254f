import type { ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import { useQuery } from '../broker.ts';
import { ChangesTab } from '../changes/ChangesTab.tsx';
import { SendComments } from '../comments/SendComments.tsx';
import { CommentTarget } from '../comments/use-line-comments.tsx';
import { Ship } from '../ship/Ship.tsx';

/** A box's changes, and beneath them what can come next: telling the agent, or sending the work on. */
export function ChangesPanel({ box }: { box: Box }): ReactElement {
  const isAgent = useQuery('profiles.list', {}).data?.find(({ name }) => name === box.profile)?.agent ?? false;
  const canShip = box.workspace === 'live' && box.branch !== null;
  return (
    <CommentTarget value={isAgent ? box.id : null}>
      <ChangesTab box={box} />
      {(isAgent || canShip) && (
        <div className="next-steps">
          <div className="grow row">{isAgent && <SendComments box={box} />}</div>
          {canShip && <Ship box={box} />}
        </div>
      )}
    </CommentTarget>
  );
}
