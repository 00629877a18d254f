import { X } from 'lucide-react';
import type { ReactElement } from 'react';
import { create } from 'zustand';
import type { Box } from '../../electron/contract/boxes.ts';
import { Advice, OFFERS_IMAGE } from '../boxes/Advice.tsx';
import { IconButton } from '../ui/index.ts';

const useDismissed = create<Record<string, boolean>>()(() => ({}));

/** An agent folds away the output of a `sudo` that failed, so the person would never see the hint there. */
export function SystemOffer({ box }: { box: Box }): ReactElement | null {
  const isDismissed = useDismissed((boxes) => boxes[box.id]);
  const hint = box.notices.findLast((notice) => OFFERS_IMAGE.test(notice));
  if (hint === undefined || isDismissed) return null;
  return (
    <div className="state-banner" role="status">
      <p className="grow">
        <Advice text={hint} project={box.project} />
      </p>
      <IconButton size="small" icon={X} label="Dismiss" onPress={() => useDismissed.setState({ [box.id]: true })} />
    </div>
  );
}
