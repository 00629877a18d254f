import 'react-diff-view/style/index.css';
import { FileQuestion } from 'lucide-react';
import { useMemo, useState, type ReactElement, type ReactNode } from 'react';
import { Decoration, Diff, Hunk, type RenderToken, type TokenNode, type ViewType } from 'react-diff-view';
import type { Change, FileDiff, FileFacts } from '../../electron/contract/changes.ts';
import { formatBytes, plural } from '../../electron/contract/text.ts';
import { useQuery } from '../broker.ts';
import { Badge, Button, Empty, Loaded, Untrusted } from '../ui/index.ts';
import { colour, parseHunks, uncoloured } from './hunks.ts';

const LINES_AT_A_TIME = 1500;
const TYPES = { file: 'file', link: 'symbolic link', folder: 'folder', special: 'socket, pipe or device' } as const;
const OMITTED = {
  binary: 'Binary file',
  encoding: 'Only the encoding, or bytes that are not text, changed',
  'too-large': 'Too large to show',
  'no-base': 'The other version was not kept',
} as const;

const renderToken: RenderToken = (token, renderDefault, index) => {
  if (token.type === 'text') return <Untrusted key={index} text={String(token.value)} multiline />;
  const names = (token.properties as { className?: string[] } | undefined)?.className?.filter(
    (name) => name !== 'token',
  );
  // A language's own class names, such as `table` or `row`, would pick up the app's styles.
  return (
    <span key={index} className={token.type === 'edit' ? 'diff-code-edit' : undefined} data-token={names?.join(' ')}>
      {token.children?.map((child: TokenNode, at) => renderToken(child, renderDefault, at))}
    </span>
  );
};

function factsOf({ before, after }: Change): string[] {
  const entry = after ?? before;
  if (before && after && before.type !== after.type) return [`Was a ${TYPES[before.type]}, now a ${TYPES[after.type]}`];
  if (entry?.type === 'link') return ['Symbolic link'];
  if (before && after && before.mode !== after.mode) return [`Mode ${before.mode} → ${after.mode}`];
  return !before && after?.type === 'file' && /^[1357]/.test(after.mode) ? ['Executable'] : [];
}

function withoutText({ change, omitted }: FileDiff): ReactElement {
  const { before, after } = change;
  const { type } = after ?? before ?? { type: 'file' };
  const sizes = [before, after]
    .filter((side): side is FileFacts => side?.type === 'file')
    .map(({ size }) => formatBytes(size));
  const plain =
    type === 'special'
      ? 'A socket, pipe or device is never applied'
      : type === 'folder'
        ? 'Folder'
        : before && after
          ? 'Same content'
          : 'Empty file';
  return (
    <Empty icon={FileQuestion} title={omitted ? OMITTED[omitted] : plain}>
      {omitted && sizes.join(' → ')}
    </Empty>
  );
}

function Text({ diff: { hunks: text, change }, layout }: { diff: FileDiff; layout: ViewType }): ReactNode {
  const [limit, setLimit] = useState(LINES_AT_A_TIME);
  const { path, before, after } = change;
  const { hunks, more, remarks } = useMemo(() => parseHunks(text, limit), [text, limit]);
  const tokens = useMemo(() => colour(hunks, path) ?? uncoloured(hunks), [hunks, path]);
  return (
    <>
      <Diff
        viewType={layout}
        diffType={!before ? 'add' : after ? 'modify' : 'delete'}
        hunks={hunks}
        tokens={tokens}
        renderToken={renderToken}
        optimizeSelection
      >
        {(each) =>
          each.flatMap((hunk) => [
            <Decoration key={`at ${hunk.content}`}>{hunk.content}</Decoration>,
            <Hunk key={hunk.content} hunk={hunk} />,
          ])
        }
      </Diff>
      <div className="row diff-foot">
        {more > 0 && (
          <Button size="small" onPress={() => setLimit(limit + LINES_AT_A_TIME)}>
            Show more of {plural(more, 'line')}
          </Button>
        )}
        {(after ?? before)?.type === 'file' && <span className="muted small">{remarks.join(' · ')}</span>}
      </div>
    </>
  );
}

interface DiffPaneProps {
  box: string;
  change: Change;
  layout: ViewType;
  alsoChanged: boolean;
  /** Differs whenever the list has been read again. */
  revision: number;
  actions: ReactNode;
}

export function DiffPane({ box, change, layout, alsoChanged, revision, actions }: DiffPaneProps): ReactElement {
  const query = useQuery('changes.file', { box, path: change.path }, { revision });
  return (
    <section className="diff-pane" aria-label="Difference">
      <header className="diff-head">
        <div className="grow diff-title">
          <span className="mono">
            {change.from !== null && (
              <span className="muted">
                <Untrusted text={change.from} /> →{' '}
              </span>
            )}
            <Untrusted text={change.path} />
          </span>
          {change.runsOnHost && <Badge tone="warn">Runs on the host</Badge>}
          {alsoChanged && <Badge tone="accent">You changed it too</Badge>}
          {factsOf(change).map((fact) => (
            <Badge key={fact}>{fact}</Badge>
          ))}
        </div>
        {actions}
      </header>
      <div className="diff-body" tabIndex={0}>
        <Loaded query={query}>
          {(diff) => (diff.hunks === '' ? withoutText(diff) : <Text diff={diff} layout={layout} />)}
        </Loaded>
      </div>
    </section>
  );
}
