import { useState, type ReactElement } from 'react';
import { create } from 'zustand';
import type { Box } from '../../electron/contract/boxes.ts';
import { call } from '../broker.ts';
import { Button, Dialog, TextField, useAction } from '../ui/index.ts';

const useRenaming = create<{ box: Box | null }>(() => ({ box: null }));
const close = (): void => useRenaming.setState({ box: null });

export function renameBox(box: Box): void {
  useRenaming.setState({ box });
}

function TitleDialog({ box }: { box: Box }): ReactElement {
  const [title, setTitle] = useState(box.title ?? '');
  const [save, saving] = useAction(() => call('boxes.rename', { box: box.id, title }).then(close));
  const footer = (
    <>
      <Button onPress={close}>Cancel</Button>
      <Button variant="primary" isPending={saving} onPress={() => save()}>
        Rename
      </Button>
    </>
  );
  return (
    <Dialog title="Rename this box" onClose={close} footer={footer}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          save();
        }}
      >
        <TextField
          label="Title"
          description={`On the command line it is still ${box.name}.`}
          autoFocus
          maxLength={80}
          value={title}
          onFocus={({ target }) => target.select()}
          onChange={setTitle}
        />
      </form>
    </Dialog>
  );
}

export function Rename(): ReactElement | null {
  const { box } = useRenaming();
  return box && <TitleDialog box={box} />;
}
