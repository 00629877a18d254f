import { useState, type ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import type { ChangeList, ConflictChoice } from '../../electron/contract/changes.ts';
import { messageOf, VitrineError } from '../../electron/contract/errors.ts';
import { formatBytes, plural, reveal } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { attempt, Button, confirm, Dialog, Notice, toast, Untrusted, useAction } from '../ui/index.ts';
import { describeOutcome } from './outcome.ts';

const FILES_NAMED = 500;

/** What undo took out of the project, to be restored one by one or let go. */
export function UndoneDialog({
  box,
  list,
  onClose,
}: {
  box: Box;
  list: ChangeList;
  onClose: () => void;
}): ReactElement {
  const { undone, undoneCount } = list;
  const [failure, setFailure] = useState<{ message: string; paths: string[] | null } | null>(null);
  const [restore, isRestoring] = useAction(async (paths: string[], conflicts?: ConflictChoice) => {
    setFailure(null);
    try {
      toast(describeOutcome('Restored', await call('changes.restore', { box: box.id, paths, conflicts })));
    } catch (error) {
      const isConflict = error instanceof VitrineError && error.code === 'conflict';
      setFailure({ message: messageOf(error), paths: isConflict ? paths : null });
    }
  });
  const letGo = async (): Promise<void> => {
    const body = 'They are deleted for good, and so is the checkpoint: nothing more of this box can be undone.';
    if (
      !(await confirm({ title: `Delete ${plural(undoneCount, 'undone file')}?`, body, action: 'Delete', danger: true }))
    )
      return;
    await call('changes.discard', { box: box.id });
  };
  const footer = (
    <>
      <Button variant="quiet" isDisabled={box.state !== 'ended'} onPress={() => attempt(letGo())}>
        Delete for good…
      </Button>
      <span className="grow" />
      <Button isPending={isRestoring} onPress={() => restore([])}>
        Restore all
      </Button>
      <Button autoFocus onPress={onClose}>
        Close
      </Button>
    </>
  );
  const inConflict = failure?.paths;
  return (
    <Dialog wide title="What undo took out" onClose={onClose} footer={footer}>
      <p className="muted">These versions are kept until you restore or delete them.</p>
      {failure && (
        <Notice tone="danger">
          <div className="stack">
            <Untrusted text={failure.message} multiline />
            {inConflict && (
              <div className="row">
                <Button size="small" onPress={() => restore(inConflict, 'markers')}>
                  Keep both, with markers
                </Button>
                <Button size="small" onPress={() => restore(inConflict, 'theirs')}>
                  Replace mine
                </Button>
              </div>
            )}
          </div>
        </Notice>
      )}
      <ul className="review-list" aria-label="Undone files">
        {undone.slice(0, FILES_NAMED).map(({ path, removed, size }) => (
          <li key={path} className="row">
            <span className="grow truncate">
              <Untrusted mono text={path} />
            </span>
            <span className="muted small">
              {removed ? 'removed' : 'replaced'}, {formatBytes(size)}
            </span>
            <Button size="small" aria-label={`Restore ${reveal(path)}`} onPress={() => restore([path])}>
              Restore
            </Button>
          </li>
        ))}
        {undoneCount > FILES_NAMED && <li className="muted">and {plural(undoneCount - FILES_NAMED, 'other')}</li>}
      </ul>
    </Dialog>
  );
}
