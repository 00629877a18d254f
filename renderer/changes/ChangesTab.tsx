import './changes.css';
import { Columns2, FileCheck, FileX, Rows2, X } from 'lucide-react';
import { useState, type ReactElement, type ReactNode } from 'react';
import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { Box } from '../../electron/contract/boxes.ts';
import { type ChangeList } from '../../electron/contract/changes.ts';
import { plural } from '../../electron/contract/text.ts';
import { DraftSystemNotice } from '../images/DraftSystemNotice.tsx';
import { Button, Empty, ErrorState, IconButton, Loading, Notice, Select, Toolbar, Untrusted } from '../ui/index.ts';
import { ChangeActions, updating } from './ChangeActions.tsx';
import { CheckpointNote } from './CheckpointNote.tsx';
import { CommitsButton } from './Commits.tsx';
import { ConfirmChanges, type Confirmation } from './ConfirmChanges.tsx';
import { DiffPane } from './DiffPane.tsx';
import { FileTree } from './FileTree.tsx';
import { Lines } from './Lines.tsx';
import { MovedRefs } from './MovedRefs.tsx';
import { forgetTicks, useTicks } from './ticks.ts';
import { useChanges } from './use-changes.ts';

const useLayout = create<{ split: boolean }>()(
  persist((): { split: boolean } => ({ split: false }), { name: 'diff-layout' }),
);

/** A number for each answer of the broker. */
const revisions = new WeakMap<ChangeList, number>();
let lastRevision = 0;
function revisionOf(list: ChangeList): number {
  if (!revisions.has(list)) revisions.set(list, ++lastRevision);
  return revisions.get(list) ?? 0;
}

interface ReviewProps {
  box: Box;
  list: ChangeList;
  turn?: number;
  onTurn: (turn?: number) => void;
}

function TurnPicker({ list: { turns }, turn, onTurn }: Omit<ReviewProps, 'box'>): ReactElement {
  const each = turns.toReversed().map(({ number, files }) => ({
    value: String(number),
    label: `Turn ${number}`,
    description: plural(files, 'file'),
  }));
  return (
    <Select
      label="Which changes to show"
      hideLabel
      options={[{ value: 'all', label: 'All turns' }, ...each]}
      value={String(turn ?? 'all')}
      onChange={(value) => onTurn(value === 'all' ? undefined : Number(value))}
    />
  );
}

function Review({ box, list, turn, onTurn }: ReviewProps): ReactElement {
  const { changes, totals, refs, checkpoint } = list;
  const { split } = useLayout();
  const [shownPath, show] = useState<string>();
  const [confirmation, setConfirmation] = useState<Confirmation | null>(null);
  const ticksKey = `${box.id} ${turn ?? ''}`;
  const { isChosen, choose, arrivals } = useTicks(ticksKey, changes);
  const [failure, setFailure] = useState<string | null>(null);
  const live = list.workspace === 'live';
  const wiped = list.wiped.at(-1);
  const moreWiped = list.wiped.length - 1;
  const chosen = changes.filter(isChosen);
  const shown = changes.find(({ path }) => path === shownPath) ?? changes.find(({ by }) => by === 'box') ?? changes[0];
  const unnamed = changes.filter((change) => !live && change.runsOnHost && !isChosen(change)).length;

  return (
    <div className="changes">
      <Toolbar>
        <span className="grow row">
          <strong className="numeric">{plural(totals.files, 'file')}</strong>
          <Lines added={totals.linesAdded} removed={totals.linesRemoved} />
          {refs.length > 0 && list.commits.length === 0 && (
            <span className="muted truncate">
              commits on <Untrusted text={refs.join(', ')} />
            </span>
          )}
        </span>
        {list.commits.length > 0 && <CommitsButton box={box.id} list={list} />}
        {list.turns.length > 0 && <TurnPicker list={list} turn={turn} onTurn={onTurn} />}
        {checkpoint && <CheckpointNote checkpoint={checkpoint} />}
        <ChangeActions
          box={box}
          list={list}
          chosen={chosen}
          turn={turn}
          onConfirm={setConfirmation}
          onAllDone={() => forgetTicks(ticksKey)}
          onFailure={setFailure}
        />
      </Toolbar>
      <div className="change-notices">
        {failure !== null && (
          <Notice
            tone="danger"
            action={<IconButton size="small" icon={X} label="Dismiss" onPress={() => setFailure(null)} />}
          >
            <Untrusted text={failure} multiline />
          </Notice>
        )}
        {unnamed > 0 && failure === null && (
          <Notice tone="warn">
            Your computer may later run {unnamed} of these files, outside any box. Read and tick each one that you want
            applied.
          </Notice>
        )}
        {list.destination?.refusal && <Notice tone="warn">{list.destination.refusal}</Notice>}
        {list.isBehind && !list.destination?.refusal && (changes.length > 0 || refs.length > 0) && (
          <Notice
            action={
              <Button
                size="small"
                isDisabled={box.state !== 'ended'}
                onPress={() => setConfirmation(updating(box, list))}
              >
                Update…
              </Button>
            }
          >
            The project has moved on since this draft began.
            {box.state !== 'ended' && ' Stop the box to update the draft.'}
          </Notice>
        )}
        {!live && <DraftSystemNotice box={box} />}
        {wiped && (
          <Notice
            tone="warn"
            action={
              <Button size="small" onPress={() => onTurn(wiped.turn)}>
                Show turn {wiped.turn}
              </Button>
            }
          >
            Turn {wiped.turn} wiped out a change to <Untrusted mono text={wiped.path} /> that was not the box’s own
            {moreWiped > 0 && `, and ${plural(moreWiped, 'other')} went the same way`}. Undo it in that turn to have it
            back.
          </Notice>
        )}
        {arrivals.length > 0 && (
          <Notice
            action={
              <Button size="small" onPress={() => choose(arrivals, true)}>
                Tick {arrivals.length === 1 ? 'it' : 'them'}
              </Button>
            }
          >
            {plural(arrivals.length, 'file')} changed after you chose, and {arrivals.length === 1 ? 'is' : 'are'} not
            ticked.
          </Notice>
        )}
        {list.next !== null && (
          <Notice>
            Showing the first {changes.length.toLocaleString('en')} of {plural(totals.files + totals.ignored, 'change')}
            . With all ticked, {live ? 'Undo' : 'Apply'} covers the rest too.
          </Notice>
        )}
      </div>
      {shown ? (
        <div className="change-panes">
          <FileTree
            changes={changes}
            shown={shown.path}
            onShow={show}
            isChosen={isChosen}
            onChoose={choose}
            guardsHost={!live}
          />
          <DiffPane
            key={shown.path}
            box={box.id}
            change={shown}
            layout={split ? 'split' : 'unified'}
            turn={turn}
            conflicts={list.conflicts.some(({ path }) => path === shown.path)}
            alsoChanged={list.alsoChanged.includes(shown.path)}
            revision={revisionOf(list)}
            actions={
              <IconButton
                size="small"
                icon={split ? Rows2 : Columns2}
                label={split ? 'Show unified' : 'Show side by side'}
                onPress={() => useLayout.setState({ split: !split })}
              />
            }
          />
        </div>
      ) : (
        <Empty
          icon={FileCheck}
          title={list.canTakeBack ? `Everything has been ${live ? 'undone' : 'applied'}` : 'No files have changed'}
        >
          {box.state !== 'ended' && 'Changes appear here as the box makes them.'}
        </Empty>
      )}
      {confirmation && (
        <ConfirmChanges box={box.id} confirmation={confirmation} onClose={() => setConfirmation(null)} />
      )}
    </div>
  );
}

function ChangedFiles({ box }: { box: Box }): ReactElement {
  const [picked, pick] = useState<{ box: string; turn?: number }>();
  const turn = picked?.box === box.id ? picked.turn : undefined;
  const { data, error, reload } = useChanges(box, 'list', turn);
  if (error !== null) return <ErrorState title="The changes could not be read" message={error} onRetry={reload} />;
  if (data === undefined) return <Loading>Comparing…</Loading>;
  if (data.unavailable === null)
    return <Review box={box} list={data} turn={turn} onTurn={(number) => pick({ box: box.id, turn: number })} />;
  return (
    <Empty icon={FileX} title="Nothing to review">
      <Untrusted text={data.unavailable} />
    </Empty>
  );
}

export function ChangesTab({ box }: { box: Box }): ReactElement {
  return (
    <>
      <ChangedFiles box={box} />
      <MovedRefs box={box} />
    </>
  );
}

/** The number beside the tab's name. */
export function ChangeCount({ box }: { box: Box }): ReactNode {
  const files = useChanges(box, 'count').data?.totals.files ?? 0;
  return files > 0 && <span className="change-count numeric">{files.toLocaleString('en')}</span>;
}
