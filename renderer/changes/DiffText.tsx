import 'react-diff-view/style/index.css';
import { FileQuestion } from 'lucide-react';
import { useMemo, useState, type ReactElement, type ReactNode } from 'react';
import { Decoration, Diff, Hunk, type RenderToken, type TokenNode, type ViewType } from 'react-diff-view';
import type { FileDiff, FileFacts } from '../../electron/contract/changes.ts';
import { formatBytes, plural } from '../../electron/contract/text.ts';
import { useLineComments } from '../comments/use-line-comments.tsx';
import { Button, Empty, Untrusted } from '../ui/index.ts';
import { colour, parseHunks, uncoloured } from './hunks.ts';

const LINES_AT_A_TIME = 1500;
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

interface TextProps {
  diff: FileDiff;
  layout: ViewType;
  takesComments?: boolean;
}

function Text({ diff: { hunks: text, change }, layout, takesComments }: TextProps): ReactNode {
  const [limit, setLimit] = useState(LINES_AT_A_TIME);
  const { path, before, after } = change;
  const { hunks, more, remarks } = useMemo(() => parseHunks(text, limit), [text, limit]);
  const comments = useLineComments(path, hunks);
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
        {...(takesComments && comments)}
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

/** The box's change, and beneath it the person's where they have changed the file too, or whatever followed `turn`. */
export function Sides({ diff, layout, takesComments, turn }: TextProps & { turn?: number }): ReactElement {
  const own =
    diff.hunks === '' ? withoutText(diff) : <Text diff={diff} layout={layout} takesComments={takesComments} />;
  if (!diff.yours) return own;
  const facts = diff.change.before ?? diff.change.after;
  return (
    <>
      <h3 className="diff-side">The box’s change</h3>
      {own}
      <h3 className="diff-side">{turn === undefined ? 'Your change' : `Changed after turn ${turn}`}</h3>
      <Text
        diff={{ ...diff, hunks: diff.yours, change: { ...diff.change, before: facts, after: facts } }}
        layout={layout}
      />
    </>
  );
}
