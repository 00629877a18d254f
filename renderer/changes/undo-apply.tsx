import type { ReactElement } from 'react';
import type { Applied, Outcome } from '../../electron/contract/changes.ts';
import { VitrineError } from '../../electron/contract/errors.ts';
import { plural } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { confirm, Untrusted } from '../ui/index.ts';

const FILES_NAMED = 200;

function describeApplied({ files, fileCount, refs }: Applied): ReactElement {
  return (
    <div className="stack">
      <p>What was applied leaves the project, and is in the draft again. Edits that you have made since are kept.</p>
      {fileCount > 0 && (
        <ul className="review-list" aria-label="Files" tabIndex={0}>
          {files.map(({ path, added }) => (
            <li key={path} className="row">
              <span className="grow truncate">
                <Untrusted mono text={path} />
              </span>
              <span className="muted small">{added ? 'will be removed' : 'will be put back'}</span>
            </li>
          ))}
          {fileCount > files.length && <li className="muted">and {plural(fileCount - files.length, 'other')}</li>}
        </ul>
      )}
      {refs.length > 0 && (
        <p>
          In git, these are taken back too, unless one has moved since: <Untrusted text={refs.join(', ')} />.
        </p>
      )}
    </div>
  );
}

/** Takes back what was applied from a draft, after naming it. Null where the person declines. */
export async function undoApply(box: string, paths: string[]): Promise<Outcome | null> {
  const { applied, canTakeBack } = await call('changes.list', { box, paths, limit: FILES_NAMED });
  if (applied && canTakeBack) {
    if (!(await confirm({ title: 'Undo what was applied?', body: describeApplied(applied), action: 'Undo' })))
      return null;
  }
  try {
    return await call('changes.undo', { box, paths });
  } catch (error) {
    if (!(error instanceof VitrineError) || !error.message.startsWith('Nothing was changed: ')) throw error;
    const body = <Untrusted text={error.message} multiline />;
    const agreed = await confirm({ title: 'Leave these files as they are?', body, action: 'Undo the rest' });
    return agreed ? await call('changes.undo', { box, paths, conflicts: 'mine' }) : null;
  }
}
