import { MessageCircleQuestion } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { navigate } from '../navigation.ts';
import { useStore } from '../store.ts';
import { focusTerminal } from '../terminal/requests.ts';
import { Button, Empty, Untrusted } from '../ui/index.ts';

function show(box: string): void {
  navigate({ page: 'box', box });
  focusTerminal();
}

/**
 * The agents that have a question in their terminals, or `children` where none has. The question itself is left out: a
 * box's words must not appear where cards do.
 */
export function AskingAgents({ children }: { children: ReactElement }): ReactNode {
  const asking = useStore((state) => state.boxes).filter(({ activity }) => activity === 'needs-you');
  if (asking.length === 0) return children;
  const buttons = asking.map(({ id, title, name }) => (
    <Button key={id} className="asking-agent" onPress={() => show(id)}>
      <span className="truncate">
        <Untrusted text={title ?? name} />
      </span>
    </Button>
  ));
  return (
    <Empty
      icon={MessageCircleQuestion}
      title={asking.length === 1 ? 'An agent needs you' : `${asking.length} agents need you`}
      action={buttons}
    >
      {asking.length === 1
        ? 'It is asking something in its terminal.'
        : 'They are asking something in their terminals.'}
    </Empty>
  );
}
