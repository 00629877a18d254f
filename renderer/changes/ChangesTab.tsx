import './changes.css';
import { Columns2, FileCheck, FileX, Rows2, X } from 'lucide-react';
import { useState, type ReactElement, type ReactNode } from 'react';
import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { Box } from '../../electron/contract/boxes.ts';
import { needsNaming, type Change, type ChangeList } from '../../electron/contract/changes.ts';
import { plural } from '../../electron/contract/text.ts';
import { Empty, ErrorState, IconButton, Loading, Notice, Toolbar, Untrusted } from '../ui/index.ts';
import { ChangeActions } from './ChangeActions.tsx';
import { CheckpointNote } from './CheckpointNote.tsx';
import { DiffPane } from './DiffPane.tsx';
import { FileTree } from './FileTree.tsx';
import { Lines } from './Lines.tsx';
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

function Review({ box, list }: { box: Box; list: ChangeList }): ReactElement {
  const { changes, totals, refs, checkpoint } = list;
  const { split } = useLayout();
  const [shownPath, show] = useState<string>();
  const [choices, setChoices] = useState<ReadonlyMap<string, boolean>>(new Map());
  const [failure, setFailure] = useState<string | null>(null);
  const live = list.workspace === 'live';
  const isChosen = (change: Change): boolean => choices.get(change.path) ?? !needsNaming(change);
  const chosen = changes.filter(isChosen);
  const paths = changes.every((change) => needsNaming(change) || isChosen(change))
    ? ['.', ...chosen.filter(needsNaming).map(({ path }) => path)]
    : chosen.map(({ path }) => path);
  const shown = changes.find(({ path }) => path === shownPath) ?? changes[0];
  const unnamed = changes.filter((change) => needsNaming(change) && !isChosen(change)).length;

  return (
    <div className="changes">
      <Toolbar>
        <span className="grow row">
          <strong className="numeric">{plural(totals.files, 'file')}</strong>
          <Lines added={totals.linesAdded} removed={totals.linesRemoved} />
          {refs.length > 0 && (
            <span className="muted truncate">
              commits on <Untrusted text={refs.join(', ')} />
            </span>
          )}
        </span>
        {checkpoint && <CheckpointNote checkpoint={checkpoint} />}
        <ChangeActions box={box} list={list} paths={paths} onFailure={setFailure} />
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
            onChoose={(some, value) =>
              setChoices(new Map([...choices, ...some.map(({ path }) => [path, value] as const)]))
            }
            guardsHost={!live}
          />
          <DiffPane
            key={shown.path}
            box={box.id}
            change={shown}
            layout={split ? 'split' : 'unified'}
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
          {live && list.canTakeBack
            ? 'Any commits that the box made are still in git.'
            : box.state !== 'ended' && 'Changes appear here as the box makes them.'}
        </Empty>
      )}
    </div>
  );
}

export function ChangesTab({ box }: { box: Box }): ReactElement {
  const { data, error, reload } = useChanges(box, 'list');
  if (error !== null) return <ErrorState title="The changes could not be read" message={error} onRetry={reload} />;
  if (data === undefined) return <Loading>Comparing…</Loading>;
  if (data.unavailable === null) return <Review box={box} list={data} />;
  return (
    <Empty icon={FileX} title="Nothing to review">
      <Untrusted text={data.unavailable} />
    </Empty>
  );
}

/** The number beside the tab's name. */
export function ChangeCount({ box }: { box: Box }): ReactNode {
  const files = useChanges(box, 'count').data?.totals.files ?? 0;
  return files > 0 && <span className="change-count numeric">{files.toLocaleString('en')}</span>;
}
