import { Play, RotateCw } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import { statusOf } from '../../electron/contract/status.ts';
import { call, useQuery } from '../broker.ts';
import { navigate, type BoxTab } from '../navigation.ts';
import { Ago, attempt, Button, Untrusted, useAction } from '../ui/index.ts';
import { removeBox } from './actions.ts';
import { resumeBox } from './resume.ts';
import { StatusIcon } from './StatusIcon.tsx';

function EndedActions({ box, tab }: { box: Box; tab: BoxTab }): ReactElement {
  const obstacle = useQuery('boxes.resumeObstacle', { box: box.id }, { topics: ['changes'], box: box.id }).data;
  const [resume, resuming] = useAction(async () => (await resumeBox(box)) && navigate({ page: 'box', box: box.id }));
  const isDiscarded = obstacle?.kind === 'draft';
  return (
    <>
      <Button size="small" variant="quiet" onPress={() => attempt(removeBox(box))}>
        Remove
      </Button>
      {tab !== 'changes' && !isDiscarded && (
        <Button size="small" onPress={() => navigate({ page: 'box', box: box.id, tab: 'changes' })}>
          Review changes
        </Button>
      )}
      <Button
        size="small"
        variant={tab === 'changes' ? 'default' : 'primary'}
        icon={RotateCw}
        isPending={resuming}
        onPress={() => resume()}
      >
        {isDiscarded ? 'Start afresh' : 'Resume'}
      </Button>
    </>
  );
}

/** Why the box is not simply running. It lies outside the terminal, where the box cannot draw. */
export function StateBanner({ box, tab }: { box: Box; tab: BoxTab }): ReactElement | null {
  if (box.state === 'running' || (box.state === 'starting' && box.detail === null)) return null;
  const status = statusOf(box);
  return (
    <div className="state-banner" role="status" data-status={status.kind}>
      <StatusIcon status={status} />
      <p className="grow">
        <strong>{status.text}</strong>{' '}
        <span className="muted">
          {box.detail === null ? box.ended && <Ago time={box.ended} /> : <Untrusted text={box.detail} multiline />}
        </span>
      </p>
      {box.state === 'frozen' && (
        <Button size="small" icon={Play} onPress={() => attempt(call('boxes.panic', { action: 'thaw', box: box.id }))}>
          Thaw
        </Button>
      )}
      {box.state === 'ended' && <EndedActions box={box} tab={tab} />}
    </div>
  );
}
