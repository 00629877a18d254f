import './comments.css';
import { Plus, Trash2 } from 'lucide-react';
import { createContext, use, useState, type ReactElement, type ReactNode } from 'react';
import { getChangeKey, type ChangeData, type DiffProps, type HunkData } from 'react-diff-view';
import { IconButton, TextField } from '../ui/index.ts';
import { isOn, setComments, useComments, type LineComment } from './comments.ts';

const MOST_CHARACTERS = 4000;

/** The box whose diff is shown, if it runs an agent that comments could be sent to. */
export const CommentTarget = createContext<string | null>(null);

function commentOn(path: string, change: ChangeData): LineComment {
  const line = change.type === 'normal' ? change.newLineNumber : change.lineNumber;
  return { path, line, removed: change.type === 'delete', code: change.content, text: '' };
}

function Editor({ box, comment, isNew }: { box: string; comment: LineComment; isNew: boolean }): ReactElement {
  const remove = (): void => setComments(box, (all) => all.filter((each) => !isOn(each, comment)));
  return (
    <div className="line-comment">
      <TextField
        label={`Comment on line ${comment.line}`}
        hideLabel
        className="grow"
        rows={2}
        autoFocus={isNew}
        maxLength={MOST_CHARACTERS}
        placeholder="What should the agent change here?"
        value={comment.text}
        onBlur={() => comment.text.trim() === '' && remove()}
        onChange={(text) =>
          setComments(box, (all) => all.map((each) => (isOn(each, comment) ? { ...each, text } : each)))
        }
      />
      <IconButton size="small" icon={Trash2} label="Delete this comment" onPress={remove} />
    </div>
  );
}

/** What a diff needs so that its lines can be commented on. */
export function useLineComments(path: string, hunks: HunkData[]): Pick<DiffProps, 'widgets' | 'renderGutter'> {
  const box = use(CommentTarget);
  const comments = useComments(box ?? '').filter((comment) => comment.path === path);
  const [newest, setNewest] = useState<string>();
  if (box === null) return {};

  const widgets: Record<string, ReactNode> = {};
  for (const change of comments.length > 0 ? hunks.flatMap((hunk) => hunk.changes) : []) {
    const comment = comments.find((each) => isOn(each, commentOn(path, change)));
    const key = getChangeKey(change);
    if (comment) widgets[key] = <Editor box={box} comment={comment} isNew={key === newest} />;
  }
  const add = (change: ChangeData): void => {
    const comment = commentOn(path, change);
    setNewest(getChangeKey(change));
    setComments(box, (all) => (all.some((each) => isOn(each, comment)) ? all : [...all, comment]));
  };
  return {
    widgets,
    renderGutter: ({ change, side, renderDefault }) =>
      side === (change.type === 'delete' ? 'old' : 'new') ? (
        <button
          type="button"
          className="comment-gutter"
          // Tab stops at the changed lines only.
          tabIndex={change.type === 'normal' ? -1 : 0}
          aria-label={`Comment on ${side === 'old' ? 'removed ' : ''}line ${commentOn(path, change).line}`}
          onClick={() => add(change)}
        >
          <Plus aria-hidden />
          {renderDefault()}
        </button>
      ) : (
        renderDefault()
      ),
  };
}
