import './wall.css';
import { Columns3, LayoutGrid } from 'lucide-react';
import { memo, useState, type ReactElement } from 'react';
import { Button as Pressable } from 'react-aria-components';
import type { Box } from '../../electron/contract/boxes.ts';
import { statusOf, waitingCount } from '../../electron/contract/status.ts';
import { inListOrder } from '../boxes/order.ts';
import { StatusIcon } from '../boxes/StatusIcon.tsx';
import { navigate } from '../navigation.ts';
import { useStore } from '../store.ts';
import { Badge, Button, Empty, Page, Segmented, Untrusted } from '../ui/index.ts';
import { Miniature } from './Miniature.tsx';

const JUST_ENDED_MS = 15_000;
const SHOWN = [
  { value: 'running', label: 'Running' },
  { value: 'all', label: 'All' },
] as const;

const Tile = memo(function Tile({ box }: { box: Box }): ReactElement {
  const waiting = useStore(({ prompts }) => waitingCount(prompts, box.id));
  const status = statusOf(box, waiting);
  return (
    <li className="tile" data-status={status.kind}>
      <Pressable className="tile-head" onPress={() => navigate({ page: 'box', box: box.id })}>
        <StatusIcon status={status} />
        <strong className="tile-name truncate">
          <Untrusted text={box.title ?? box.name} />
        </strong>
        {waiting > 0 ? (
          <Badge tone="warn">{waiting} waiting</Badge>
        ) : (
          <span className="tile-status truncate muted small">
            {status.kind === 'running' && !box.worktree ? box.workspace : status.text}
          </span>
        )}
      </Pressable>
      <Miniature key={box.runs} box={box} />
    </li>
  );
});

export function WallPage(): ReactElement {
  const [shown, setShown] = useState<'running' | 'all'>('running');
  const [since] = useState(() => new Date(Date.now() - JUST_ENDED_MS).toISOString());
  // A box that has just ended, or ends while it is being watched, keeps its place.
  const all = useStore((state) => state.boxes);
  const boxes = shown === 'all' ? inListOrder(all) : all.filter(({ ended }) => ended === null || ended > since);
  const group = boxes.findLast((box) => box.group !== null)?.group;
  return (
    <Page
      title="Wall"
      flush
      actions={
        <>
          {group && (
            <Button icon={Columns3} onPress={() => navigate({ page: 'compare', group })}>
              Compare forks
            </Button>
          )}
          <Segmented label="Boxes to show" options={SHOWN} value={shown} onChange={setShown} />
        </>
      }
    >
      {boxes.length === 0 ? (
        <Empty
          icon={LayoutGrid}
          title="Nothing is running"
          action={<Button onPress={() => navigate({ page: 'new' })}>Start a box</Button>}
        >
          Every box’s terminal shows here, live.
        </Empty>
      ) : (
        <ul className="wall" aria-label="Terminals" data-few={boxes.length <= 4} data-many={boxes.length > 12}>
          {boxes.map((box) => (
            <Tile key={box.id} box={box} />
          ))}
        </ul>
      )}
    </Page>
  );
}
