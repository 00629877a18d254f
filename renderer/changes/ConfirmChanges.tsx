import { useState, type ReactElement, type ReactNode } from 'react';
import {
  isFolded,
  type Change,
  type ChangeList,
  type Conflict,
  type ConflictChoice,
} from '../../electron/contract/changes.ts';
import { describeDestination } from '../../electron/contract/describe-changes.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import { plural, reveal } from '../../electron/contract/text.ts';
import { useQuery } from '../broker.ts';
import { Badge, Button, Dialog, Loaded, Notice, Segmented, Untrusted, useAction } from '../ui/index.ts';
import { CommitList } from './Commits.tsx';
import { Sides } from './DiffText.tsx';
import { changedSinceRead, selectionOf } from './ticks.ts';

const FILES_NAMED = 200;
const CONFLICTS_SHOWN = 20;

interface ConflictProps {
  box: string;
  turn?: number;
  conflict: Conflict;
  isUndo: boolean;
  showsSides: boolean;
  value: ConflictChoice | undefined;
  onChange: (choice: ConflictChoice) => void;
}

function ConflictRow({ box, turn, conflict, isUndo, showsSides, value, onChange }: ConflictProps): ReactElement {
  const { path, why, choices } = conflict;
  const query = useQuery('changes.file', showsSides ? { box, path, turn } : null);
  const labels = { mine: 'Keep mine', theirs: isUndo ? 'Undo it anyway' : 'Take the box’s', markers: 'Leave markers' };
  return (
    <section className="conflict stack" aria-label={`Conflict in ${reveal(path)}`}>
      <div className="row">
        <span className="grow">
          <Untrusted mono text={path} /> <span className="muted small">{why}</span>
        </span>
        <Segmented<ConflictChoice | ''>
          label={`What to do with ${reveal(path)}`}
          options={choices.map((choice) => ({ value: choice, label: labels[choice] }))}
          value={value ?? ''}
          onChange={(choice) => choice && onChange(choice)}
        />
      </div>
      {showsSides && (
        <div className="diff-body" tabIndex={0}>
          <Loaded query={query}>{(diff) => <Sides diff={diff} turn={turn} layout="unified" />}</Loaded>
        </div>
      )}
    </section>
  );
}

function FileList({ box, files, more }: { box: string; files: Change[]; more: number }): ReactElement {
  const listed = files.filter((change) => !isFolded(change)).slice(0, FILES_NAMED);
  const folded = files.filter(isFolded).length;
  const unlisted = files.length - folded - listed.length + more;
  return (
    <ul className="review-list" aria-label="Files" tabIndex={0}>
      {listed.map((change) => (
        <li key={change.path} className="row">
          <span className="grow truncate">
            <Untrusted mono text={change.path} />
          </span>
          {changedSinceRead(box, change) && <Badge tone="warn">Changed since you read it</Badge>}
          <span className="muted small">{change.change}</span>
        </li>
      ))}
      {unlisted > 0 && <li className="muted">and {plural(unlisted, 'other')}</li>}
      {folded > 0 && <li className="muted">{plural(folded, 'path')} that git ignores</li>}
    </ul>
  );
}

export interface Confirmation {
  title: string;
  /** The verb on the button that agrees. */
  action: string;
  note?: ReactNode;
  /** As it was when the dialog opened. The action is bound to it. */
  list: ChangeList;
  chosen: Change[];
  turn?: number;
  /** The project is not written, so there is no destination and no list to show. */
  onlyConflicts?: boolean;
  run: (params: ReturnType<typeof selectionOf> & { choices: [string, ConflictChoice][] }) => Promise<unknown>;
}

/** Names all that an apply or an undo is about to do, and has the person settle each conflict. */
export function ConfirmChanges({
  box,
  confirmation,
  onClose,
}: {
  box: string;
  confirmation: Confirmation;
  onClose: () => void;
}): ReactElement {
  const { title, action, note, list, chosen, turn, onlyConflicts, run } = confirmation;
  const [choices, setChoices] = useState<ReadonlyMap<string, ConflictChoice>>(new Map());
  const [failure, setFailure] = useState<string | null>(null);
  const selection = selectionOf(list, chosen);
  const everything = selection.paths.includes('.');
  const destination = onlyConflicts ? null : list.destination;
  const paths = new Set(chosen.map(({ path }) => path));
  const conflicts = everything && destination?.newBranch ? [] : list.conflicts.filter(({ path }) => paths.has(path));
  const problem = failure ?? (everything ? destination?.refusal : null) ?? null;
  const [act, isActing] = useAction(() =>
    run({ ...selection, choices: [...choices] }).then(onClose, (error: unknown) => setFailure(messageOf(error))),
  );
  const footer = (
    <>
      <Button autoFocus onPress={onClose}>
        Cancel
      </Button>
      <Button
        variant="primary"
        isDisabled={conflicts.some(({ path }) => !choices.has(path))}
        isPending={isActing}
        onPress={() => act()}
      >
        {action}
      </Button>
    </>
  );
  const more = everything ? list.totals.files + list.totals.ignored - list.changes.length : 0;
  return (
    <Dialog
      role="alertdialog"
      wide={conflicts.length > 0 || list.commits.length > 0}
      title={title}
      onClose={onClose}
      footer={footer}
    >
      {problem !== null && (
        <Notice tone="danger">
          <Untrusted text={problem} multiline />
        </Notice>
      )}
      {destination && (
        <p>
          <Untrusted text={describeDestination(destination, everything).join(' ')} multiline />
        </p>
      )}
      {note && <p>{note}</p>}
      {!onlyConflicts && chosen.length > 0 && <FileList box={box} files={chosen} more={more} />}
      {destination && everything && list.commits.length > 0 && <CommitList box={box} list={list} />}
      {conflicts.map((conflict, at) => (
        <ConflictRow
          key={conflict.path}
          box={box}
          turn={turn}
          conflict={conflict}
          isUndo={list.workspace === 'live'}
          showsSides={at < CONFLICTS_SHOWN}
          value={choices.get(conflict.path)}
          onChange={(choice) => setChoices(new Map([...choices, [conflict.path, choice]]))}
        />
      ))}
    </Dialog>
  );
}
