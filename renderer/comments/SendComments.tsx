import { MessageSquare, Send, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import { plural } from '../../electron/contract/text.ts';
import { navigate } from '../navigation.ts';
import { Button, IconButton, Popover, Untrusted, useAction } from '../ui/index.ts';
import { sendComments, setComments, useComments } from './comments.ts';

/** The comments that wait to be sent, including any on a line that the agent has changed since. */
export function SendComments({ box }: { box: Box }): ReactElement {
  const comments = useComments(box.id).filter(({ text }) => text.trim() !== '');
  const [send, sending] = useAction(
    async () => (await sendComments(box, comments)) && navigate({ page: 'box', box: box.id }),
  );
  if (comments.length === 0)
    return <span className="muted small truncate">Click a line’s number to comment on it.</span>;
  return (
    <>
      <Popover
        title="Comments for the agent"
        trigger={
          <Button variant="quiet" size="small" icon={MessageSquare}>
            {plural(comments.length, 'comment')}
          </Button>
        }
      >
        {comments.map((comment, index) => (
          <div key={index} className="row">
            <p className="grow">
              <Untrusted mono text={`${comment.path}:${comment.line}`} /> <Untrusted multiline text={comment.text} />
            </p>
            <IconButton
              size="small"
              icon={Trash2}
              label="Delete this comment"
              onPress={() => setComments(box.id, (all) => all.filter((each) => each !== comment))}
            />
          </div>
        ))}
      </Popover>
      <Button variant="primary" size="small" icon={Send} isPending={sending} onPress={() => send()}>
        {box.state === 'ended' ? 'Resume and send' : 'Send to the agent'}
      </Button>
    </>
  );
}
