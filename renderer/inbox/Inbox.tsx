import './inbox.css';
import { Inbox as InboxIcon, Moon, PanelRightClose, Pin } from 'lucide-react';
import { useEffect, useState, type ReactElement } from 'react';
import { Button as Pressable } from 'react-aria-components';
import type { Prompt, Refusal } from '../../electron/contract/prompts.ts';
import { plural } from '../../electron/contract/text.ts';
import { AskingAgents } from '../boxes/AskingAgents.tsx';
import { call, useQuery } from '../broker.ts';
import { navigate, useNavigation } from '../navigation.ts';
import { useStore } from '../store.ts';
import { attempt, Badge, Button, Empty, IconButton, Target, Untrusted } from '../ui/index.ts';
import { useAway } from './away.ts';
import { Card, KIND_SIGNS } from './Card.tsx';
import { Digest } from './Digest.tsx';
import { BoxName } from './Request.tsx';
import { toggleEmptyInbox, useInboxLayout } from './selection.ts';
import { sentenceCase } from './wording.ts';

const MOST_QUEUED = 50;

/** One card is open at a time, and stays open until it is answered: later ones queue beneath and move nothing. */
function useOpenPrompt(prompts: Prompt[], shownBox: string | null): [Prompt | undefined, (id: string) => void] {
  const [picked, setPicked] = useState<string | null>(null);
  const held = prompts.filter((prompt) => prompt.held);
  const open =
    prompts.find(({ id }) => id === picked) ??
    held.find(({ boxes }) => shownBox !== null && boxes.includes(shownBox)) ??
    held[0] ??
    prompts[0];
  // An offer holds nothing up, so it gives way to a request that does.
  if (open?.held && open.id !== picked) setPicked(open.id);
  useEffect(() => setPicked(null), [shownBox]);
  return [open, setPicked];
}

function Queued({ prompt, onPress }: { prompt: Prompt; onPress: () => void }): ReactElement {
  const { icon: Icon } = KIND_SIGNS[prompt.kind];
  return (
    <li>
      <Pressable className="queued" onPress={onPress}>
        <Icon aria-hidden />
        <span className="grow">
          <span className="row small">
            <span className="grow truncate muted">
              <BoxName id={prompt.box} /> · {prompt.held ? prompt.kind : 'suggestion'}
            </span>
            {prompt.sensitive && <Badge tone="danger">Sensitive</Badge>}
          </span>
          {prompt.held ? (
            <Target value={prompt.target} />
          ) : (
            <Untrusted text={sentenceCase(prompt.choices[0]?.label ?? prompt.target)} />
          )}
        </span>
      </Pressable>
    </li>
  );
}

export function Inbox(): ReactElement | null {
  const prompts = useStore((state) => state.prompts);
  const { view } = useNavigation();
  const shownBox = view.page === 'box' ? view.box : null;
  const decided = useStore(({ boxes }) =>
    boxes.reduce((sum, box) => sum + (shownBox === null || box.id === shownBox ? box.decided : 0), 0),
  );
  const refusals = useQuery('refusals.list', {}, { topics: ['refusals'] }).data ?? [];
  const away = useAway();
  const { pinned } = useInboxLayout();
  const [open, pick] = useOpenPrompt(prompts, shownBox);
  const [reviewed, setReviewed] = useState<Refusal[]>([]);
  const reviewing = reviewed.length > 0;
  const waiting = prompts.filter(({ held }) => held).length;
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Vitrine` : 'Vitrine';
  }, [waiting]);

  // A diff needs the width more than an empty inbox does.
  const besideTerminals = (view.page === 'box' && view.tab !== 'changes') || view.page === 'wall';
  if (
    !open &&
    !reviewing &&
    !((besideTerminals && pinned) || ((besideTerminals || view.page === 'new') && (away || refusals.length > 0)))
  )
    return null;
  const queue = prompts.filter((prompt) => prompt !== open);
  // Asked for anew: the digest never grows, and `refusals` can be a moment behind.
  const review = (): Promise<void> => call('refusals.list', {}).then(setReviewed);
  const comeBack = (): void => attempt(call('away.set', { away: false }).then(review));
  return (
    <aside className="inbox" aria-label="Asking">
      <div className="page-head">
        <h2>Asking</h2>
        <span className="grow row" role="status">
          {waiting > 0 && (
            <Badge tone="warn">
              {waiting}
              <span className="visually-hidden"> waiting</span>
            </Badge>
          )}
        </span>
        <IconButton
          icon={pinned ? PanelRightClose : Pin}
          label={pinned ? 'Hide when empty' : 'Keep in view'}
          onPress={toggleEmptyInbox}
        />
      </div>
      <div className="inbox-body">
        {open && <Card key={open.id} prompt={open} />}
        {queue.length > 0 && (
          <ul aria-label="Also waiting">
            {queue.slice(0, MOST_QUEUED).map((prompt) => (
              <Queued key={prompt.id} prompt={prompt} onPress={() => pick(prompt.id)} />
            ))}
            {queue.length > MOST_QUEUED && <li className="queued muted">and {queue.length - MOST_QUEUED} more</li>}
          </ul>
        )}
        {!open && away && (
          <Empty icon={Moon} title="You are away" action={<Button onPress={comeBack}>I’m back</Button>}>
            Nothing waits. Whatever would ask is denied, and listed for your return.
          </Empty>
        )}
        {!open && !away && (
          <AskingAgents>
            <Empty icon={InboxIcon} title="Nothing is waiting">
              When a box reaches outside, it pauses and asks here.
            </Empty>
          </AskingAgents>
        )}
      </div>
      {refusals.length > 0 && (
        <div className="inbox-refusals">
          <span className="grow">{plural(refusals.length, 'request')} refused</span>
          <Button size="small" onPress={() => attempt(review())}>
            Review
          </Button>
        </div>
      )}
      <div className="inbox-foot">
        <Button
          variant="quiet"
          size="small"
          className="numeric"
          onPress={() =>
            navigate(shownBox === null ? { page: 'insights' } : { page: 'box', box: shownBox, tab: 'activity' })
          }
        >
          {decided.toLocaleString('en')} decided without asking
        </Button>
      </div>
      {reviewing && <Digest refusals={reviewed} onClose={() => setReviewed([])} />}
    </aside>
  );
}
