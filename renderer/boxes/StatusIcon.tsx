import { Check, CircleCheck, LoaderCircle, Minus, Pause, X, type LucideIcon } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Status } from '../../electron/contract/status.ts';

/** The rest are dots, drawn by the style sheet. */
const ICONS: Partial<Record<Status['kind'], LucideIcon>> = {
  starting: LoaderCircle,
  working: LoaderCircle,
  answered: CircleCheck,
  frozen: Pause,
  done: Check,
  stopped: Minus,
  failed: X,
};

/** Each state has its own shape, so colour is never the only sign. It needs no label where its words stand beside it. */
export function StatusIcon({
  status: { kind, text },
  labelled = true,
}: {
  status: Status;
  labelled?: boolean;
}): ReactElement {
  const Icon = ICONS[kind];
  const label = labelled ? { role: 'img', 'aria-label': text, title: text } : {};
  return (
    <span className="status-icon" data-status={kind} {...label}>
      {Icon && <Icon className={Icon === LoaderCircle ? 'spin' : undefined} aria-hidden />}
    </span>
  );
}
