import type { ReactElement } from 'react';
import { Label, Radio, RadioGroup } from 'react-aria-components';
import type { Choice } from '../../electron/contract/prompts.ts';
import { plural, PUBLIC_WEB } from '../../electron/contract/text.ts';
import { useStore } from '../store.ts';
import { Badge, shortenHome, Target, Untrusted } from '../ui/index.ts';
import { isNamedGrant, sentenceCase } from './wording.ts';

const EXAMPLES = 3;

function Covers({
  covers: { count, examples },
  open,
}: {
  covers: Choice['covers'];
  open: boolean;
}): ReactElement | null {
  if (count === 0) return null;
  return (
    <span className="choice-note">
      Would have covered {plural(count, 'earlier request')}
      {open &&
        examples.slice(0, EXAMPLES).map((example) => (
          <span key={example} className="choice-example">
            <Target value={example} />
          </span>
        ))}
    </span>
  );
}

/** The label, with a target that ends it moved to a line of its own, or left out where the headline already shows it. */
function Wording({
  choice: { label, target, broad, readOnly },
  requested,
}: {
  choice: Choice;
  requested: string;
}): ReactElement {
  const shown = shortenHome(
    target,
    useStore((state) => state.home),
  );
  const exact = target === requested;
  const lead = label.endsWith(` ${shown}`) ? label.slice(0, -shown.length) : null;
  const noun = /^[^/]+:\d+$/.test(target) ? 'host ' : lead?.endsWith(' in ') ? 'folder ' : '';
  const needsTarget = !exact && !isNamedGrant(target) && (lead !== null || !label.includes(shown));
  return (
    <>
      <span className="choice-label">
        <Untrusted text={sentenceCase(lead === null ? label : exact ? `${lead}this ${noun}only` : lead)} />{' '}
        {broad && <Badge tone="warn">broad</Badge>} {readOnly && !/\bread/.test(label) && <Badge>read only</Badge>}
      </span>
      {needsTarget && (
        <span className="choice-target">
          <Target value={target} />
        </span>
      )}
    </>
  );
}

interface ChoicesProps {
  choices: Choice[];
  /** The request's own target, which the card already shows. */
  requested: string;
  value: string;
  onChange: (target: string) => void;
}

/** The rules that Allow could make, narrowest first. */
export function Choices({ choices, requested, value, onChange }: ChoicesProps): ReactElement {
  return (
    <RadioGroup className="choices" value={value} onChange={onChange}>
      <Label className="card-label">Rule</Label>
      {choices.map((choice) => (
        <Radio key={choice.target} value={choice.target} className="choice">
          <span className="radio-mark" />
          <span className="grow">
            <Wording choice={choice} requested={requested} />
            {choice.target === PUBLIC_WEB && <span className="choice-note">{choice.caution}</span>}
            <Covers covers={choice.covers} open={choice.target === value} />
          </span>
        </Radio>
      ))}
    </RadioGroup>
  );
}
