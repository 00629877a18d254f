import { useState, type ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import type { Change, ChangeList } from '../../electron/contract/changes.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import { call } from '../broker.ts';
import { Button, Dialog, TextField, toast, useAction } from '../ui/index.ts';
import { CommitList } from './Commits.tsx';
import { describeOutcome } from './outcome.ts';
import { selectionOf } from './ticks.ts';

export function BranchDialog({
  box,
  list,
  chosen,
  onClose,
}: {
  box: Box;
  list: ChangeList;
  chosen: Change[];
  onClose: () => void;
}): ReactElement {
  const [branch, setBranch] = useState(box.name.replace(/[^\w-]+/g, '-'));
  const [error, setError] = useState<string>();
  const [create, creating] = useAction(async () => {
    try {
      toast(
        describeOutcome(
          'Made a branch with',
          await call('changes.apply', { box: box.id, ...selectionOf(list, chosen), branch }),
        ),
      );
      onClose();
    } catch (failure) {
      setError(messageOf(failure));
    }
  });
  const footer = (
    <>
      <Button onPress={onClose}>Cancel</Button>
      <Button variant="primary" isDisabled={branch === ''} isPending={creating} onPress={() => create()}>
        Create branch
      </Button>
    </>
  );
  return (
    <Dialog title="Apply as a branch" onClose={onClose} footer={footer}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (branch !== '' && !creating) create();
        }}
      >
        <TextField
          label="Branch name"
          description="It gets the box’s commits whole, and one more with the chosen files. Your own files stay as they are."
          mono
          autoFocus
          value={branch}
          error={error}
          onChange={(value) => {
            setBranch(value);
            setError(undefined);
          }}
        />
      </form>
      {list.commits.length > 0 && <CommitList box={box.id} list={list} />}
    </Dialog>
  );
}
