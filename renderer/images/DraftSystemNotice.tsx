import type { ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import { describeSystems } from '../../electron/contract/images.ts';
import { call, useQuery } from '../broker.ts';
import { Button, confirm, Notice, toast, Untrusted, useAction } from '../ui/index.ts';

const WARNING =
  'Nobody has reviewed these files, and every later box of the project on that image will run them. Do this only if you trust what the box did. Undo does not take it back; removing the image under Disk does.';

/** What a draft has changed on an image is not among its files, so Apply leaves it. */
export function DraftSystemNotice({ box }: { box: Box }): ReactElement | null {
  const systems = useQuery('changes.system', { box: box.id }, { topics: ['images'], revision: box.state }).data ?? [];
  const isRunning = box.state !== 'ended';
  const [keep, keeping] = useAction(async () => {
    if (!(await confirm({ title: 'Keep this system for the project?', body: WARNING, action: 'Keep', danger: true })))
      return;
    await call('changes.applySystem', { box: box.id });
    toast('The project now has what the draft installed.');
  });
  if (systems.length === 0) return null;
  return (
    <Notice
      action={
        <Button size="small" isDisabled={isRunning} isPending={keeping} onPress={() => keep()}>
          Keep for the project…
        </Button>
      }
    >
      This draft also changed its system, <Untrusted text={describeSystems(systems)} />. Apply leaves that in the draft.
      {isRunning && ' Stop the box to keep it for the project.'}
    </Notice>
  );
}
