import { History, RotateCw } from 'lucide-react';
import type { ReactElement } from 'react';
import { plural } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { navigate, useNavigation } from '../navigation.ts';
import { useStore } from '../store.ts';
import { attempt, Button, Untrusted, useAction } from '../ui/index.ts';
import { resumeAll } from './resume.ts';

/** The boxes that were running when Vitrine last stopped. It stays until each is resumed, or the person declines. */
export function ResumeOffer(): ReactElement | null {
  const boxes = useStore((state) => state.boxes).filter(({ interrupted }) => interrupted);
  const [resume, resuming] = useAction(async () => {
    const from = useNavigation.getState().view;
    await resumeAll(boxes);
    const [first] = boxes;
    if (!first || from.page !== 'new' || useNavigation.getState().view !== from) return;
    navigate(boxes.length > 1 ? { page: 'wall' } : { page: 'box', box: first.id });
  });
  const waiting = boxes.filter(({ state }) => state === 'ended');
  if (waiting.length === 0) return null;
  return (
    <section className="resume-offer" aria-label="Interrupted boxes">
      <History aria-hidden />
      <div className="grow">
        <strong>{plural(waiting.length, 'box was', 'boxes were')} running when Vitrine last stopped</strong>
        <p className="muted small truncate">
          <Untrusted text={waiting.map(({ title, name }) => title ?? name).join(' · ')} />
        </p>
      </div>
      <Button variant="quiet" isDisabled={resuming} onPress={() => attempt(call('boxes.dismissInterrupted', {}))}>
        Not now
      </Button>
      <Button variant="primary" icon={RotateCw} isPending={resuming} onPress={() => resume()}>
        Resume all
      </Button>
    </section>
  );
}
