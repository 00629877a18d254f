import { useState, type ReactElement } from 'react';
import { call } from '../broker.ts';
import { useStore } from '../store.ts';
import { attempt, Button, Notice, Untrusted } from '../ui/index.ts';

/** What a launch that has just begun is waiting for. Pulling or building an image can take minutes. */
export function StartProgress({ repository }: { repository: string }): ReactElement | null {
  const boxes = useStore((state) => state.boxes);
  const [earlier] = useState(() => new Set(boxes.map(({ id }) => id)));
  const starting = boxes.filter(
    (box) => box.state === 'starting' && box.repository === repository && !earlier.has(box.id),
  );
  // Of several forks, the first does the work and the others wait for it.
  const step = starting.toSorted((a, b) => a.started.localeCompare(b.started)).find(({ detail }) => detail)?.detail;
  if (!step) return null;
  const cancel = (): void => attempt(Promise.all(starting.map(({ id }) => call('boxes.stop', { box: id }))));
  return (
    <Notice
      action={
        <Button size="small" onPress={cancel}>
          Cancel
        </Button>
      }
    >
      <Untrusted text={step} />
    </Notice>
  );
}
