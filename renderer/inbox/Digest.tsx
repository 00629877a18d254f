import { X } from 'lucide-react';
import { useEffect, useState, type ReactElement } from 'react';
import type { Refusal, Remedy } from '../../electron/contract/prompts.ts';
import { plural, reveal } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { Ago, attempt, Badge, Button, Dialog, IconButton, Target, Untrusted } from '../ui/index.ts';
import { AllowRefused } from './AllowRefused.tsx';
import { BoxName } from './Request.tsx';
import { SCOPES } from './SecondStep.tsx';
import { asSentence } from './wording.ts';

const MOST_ROWS = 200;

interface RowProps {
  refusal: Refusal;
  dismissed: boolean;
  onDismiss: () => void;
  onAllowed: (allowed: boolean) => void;
}

/** Always there, so that no row changes its height and moves another under the pointer. */
function outlookOf(remedy: Remedy): string {
  if (remedy.action !== 'allow')
    return remedy.action === 'none' && remedy.allowed ? 'A rule allows it now.' : asSentence(remedy.reason);
  const { target, scope } = remedy.suggestion;
  const label = remedy.choices.find((choice) => choice.target === target)?.label ?? target;
  return `Allow lets it ${label}, ${SCOPES[scope].reach}.`;
}

function Row({ refusal, dismissed, onDismiss, onAllowed }: RowProps): ReactElement {
  const { box, project, kind, target, count, time, sensitive, afterMark } = refusal;
  const refused = { box, project, kind, target };
  const remedy = useQuery('refusals.remedy', refused, { topics: ['rules'], keepPrevious: true }).data;
  const allowed = remedy?.action === 'none' && remedy.allowed;
  useEffect(() => onAllowed(allowed), [allowed, onAllowed]);
  return (
    <li className="refusal">
      <div className="grow">
        <div>
          <span className="muted">{kind}</span> <Target value={target} />
        </div>
        <div className="muted small">
          <BoxName id={box} /> · {count > 1 && `${plural(count, 'time')} · `}
          <Ago time={time} />
        </div>
        <div className="muted small">
          <Untrusted text={remedy ? outlookOf(remedy) : '…'} />
        </div>
      </div>
      {!allowed && (sensitive || afterMark) && (
        <Badge tone="danger">{sensitive ? 'Sensitive' : 'After private data'}</Badge>
      )}
      {allowed || dismissed ? (
        <Badge>{allowed ? 'Allowed' : 'Dismissed'}</Badge>
      ) : (
        remedy && remedy.action !== 'none' && <AllowRefused refused={refused} remedy={remedy} />
      )}
      <IconButton
        size="small"
        icon={X}
        label={`Dismiss ${reveal(target)}`}
        isDisabled={allowed || dismissed}
        onPress={onDismiss}
      />
    </li>
  );
}

const dismiss = ({ box, kind, target }: Refusal): Promise<null> => call('refusals.dismiss', { box, kind, target });

/** The list is fixed when it opens, and rows keep their places: a box must not slide a new one under the pointer. */
export function Digest({ refusals, onClose }: { refusals: Refusal[]; onClose: () => void }): ReactElement {
  const rows = refusals.slice(0, MOST_ROWS);
  const [dismissed, setDismissed] = useState<readonly Refusal[]>([]);
  // An allowed row leaves the digest only when that closes, so that Undo brings it back.
  const [allowed] = useState(new Set<Refusal>());
  const close = (): void => attempt(Promise.all([...allowed].map(dismiss)).finally(onClose));
  const footer = (
    <>
      <Button onPress={() => attempt(Promise.all(rows.map(dismiss)).then(onClose))}>Dismiss all</Button>
      <Button variant="primary" onPress={close}>
        Done
      </Button>
    </>
  );
  return (
    <Dialog title="Refused while you were away" wide onClose={close} footer={footer}>
      <p className="muted">Nobody answered these, so each was denied. Allowing one makes a rule for next time.</p>
      <ul>
        {rows.map((refusal, index) => (
          <Row
            key={index}
            refusal={refusal}
            dismissed={dismissed.includes(refusal)}
            onDismiss={() => {
              setDismissed([...dismissed, refusal]);
              attempt(dismiss(refusal));
            }}
            onAllowed={(is) => void (is ? allowed.add(refusal) : allowed.delete(refusal))}
          />
        ))}
      </ul>
      {refusals.length > MOST_ROWS && <p className="muted">More follow once these are dismissed.</p>}
    </Dialog>
  );
}
