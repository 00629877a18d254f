import type { Backends } from '../../backends/registry.ts';
import { isRemoteKind } from '../../contract/backends.ts';
import type { BoxTable } from '../../store/boxes.ts';
import type { Places } from '../../system/places.ts';
import { removeBoxFolders } from '../launch/prepare.ts';
import { REFUSED } from './live-box.ts';

/** Ends the records of the boxes that died with the last broker, and clears away what they left. Their drafts stay. */
export async function endLostBoxes(places: Places, table: BoxTable, backends: Backends): Promise<void> {
  for (const { box, trifecta } of table.unended()) {
    await Promise.allSettled([
      removeBoxFolders(places, box.id),
      !isRemoteKind(box.backend) && backends.get(box.backend).then((backend) => backend.sweep?.(box.id)),
    ]);
    const detail = 'Vitrine stopped unexpectedly while this box was running.';
    const ended = new Date().toISOString();
    table.update(
      {
        ...box,
        state: 'ended',
        exitCode: REFUSED,
        reason: 'lost',
        detail,
        ended,
        ports: [],
        interrupted: box.terminal,
      },
      trifecta,
    );
  }
}
