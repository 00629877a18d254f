import { GitCommitHorizontal } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { ChangeList, Commit } from '../../electron/contract/changes.ts';
import { plural } from '../../electron/contract/text.ts';
import { useQuery } from '../broker.ts';
import { Button, Dialog, Loaded, Untrusted } from '../ui/index.ts';

const FILES_NAMED = 30;

function CommitRow({ box, commit }: { box: string; commit: Commit }): ReactElement {
  const { id, subject, files, fileCount } = commit;
  const [isOpen, setOpen] = useState(false);
  const query = useQuery('changes.commit', isOpen ? { box, commit: id } : null);
  return (
    <li>
      <div className="row">
        <span className="mono muted">{id.slice(0, 7)}</span>
        <span className="grow truncate">
          <Untrusted text={subject} />
        </span>
        <Button size="small" variant="quiet" aria-expanded={isOpen} onPress={() => setOpen(!isOpen)}>
          {isOpen ? 'Hide' : 'Show'}
        </Button>
      </div>
      <p className="muted small">
        <Untrusted text={files.slice(0, FILES_NAMED).join(', ') || 'No files'} />
        {fileCount > FILES_NAMED && ` and ${plural(fileCount - FILES_NAMED, 'other')}`}
      </p>
      {isOpen && (
        <Loaded query={query}>
          {(text) => (
            <pre className="commit-text" tabIndex={0}>
              <Untrusted text={text} multiline />
            </pre>
          )}
        </Loaded>
      )}
    </li>
  );
}

export function CommitList({ box, list }: { box: string; list: ChangeList }): ReactElement {
  return (
    <ul className="review-list" aria-label="Commits">
      {list.commits.map((commit) => (
        <CommitRow key={commit.id} box={box} commit={commit} />
      ))}
      {list.moreCommits > 0 && <li className="muted">and {plural(list.moreCommits, 'earlier commit')}</li>}
    </ul>
  );
}

export function CommitsButton({ box, list }: { box: string; list: ChangeList }): ReactElement {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <Button variant="quiet" icon={GitCommitHorizontal} onPress={() => setOpen(true)}>
        {plural(list.commits.length + list.moreCommits, 'commit')}
      </Button>
      {isOpen && (
        <Dialog
          wide
          title="Commits that the project lacks"
          onClose={close}
          footer={<Button onPress={close}>Close</Button>}
        >
          <p className="muted">
            On <Untrusted text={list.refs.join(', ')} />. A commit arrives whole, whichever files are ticked.
          </p>
          <CommitList box={box} list={list} />
        </Dialog>
      )}
    </>
  );
}
