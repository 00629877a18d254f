import { History } from 'lucide-react';
import type { ReactElement } from 'react';
import type { CheckpointReport } from '../../electron/contract/changes.ts';
import { formatBytes, plural } from '../../electron/contract/text.ts';
import { Button, Popover, Untrusted } from '../ui/index.ts';

const WHY = { ignored: 'ignored by git', 'too-large': 'too large', unreadable: 'unreadable' } as const;

export function CheckpointNote({ checkpoint }: { checkpoint: CheckpointReport }): ReactElement {
  const { files, milliseconds, storedBytes, leftOut, leftOutCount } = checkpoint;
  const trigger = (
    <Button variant="quiet" icon={History}>
      Checkpoint
    </Button>
  );
  return (
    <Popover title="Checkpoint" trigger={trigger} placement="bottom end">
      <p>
        {plural(files, 'file')}, taken in {milliseconds.toLocaleString('en')} ms before the box started. It added{' '}
        {formatBytes(storedBytes)} to the disk.
      </p>
      {leftOutCount > 0 && <p className="muted">Undo does not cover these:</p>}
      {leftOutCount > 0 && (
        <ul className="left-out" tabIndex={0}>
          {leftOut.map(({ path, why }) => (
            <li key={path}>
              <Untrusted mono text={path} /> <span className="muted small">{WHY[why]}</span>
            </li>
          ))}
          {leftOutCount > leftOut.length && <li className="muted">and {leftOutCount - leftOut.length} more</li>}
        </ul>
      )}
    </Popover>
  );
}
