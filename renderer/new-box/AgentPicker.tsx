import type { ReactElement } from 'react';
import { Label, Radio, RadioGroup } from 'react-aria-components';
import type { ProfileSummary } from '../../electron/contract/boxes.ts';
import { Button, CommandLine } from '../ui/index.ts';

interface AgentPickerProps {
  profiles: ProfileSummary[];
  value: ProfileSummary;
  /** A remote runs its own programs, so what is installed here does not count. */
  isRemote: boolean;
  onChange: (name: string) => void;
  onCheckAgain: () => void;
}

export function AgentPicker({ profiles, value, isRemote, onChange, onCheckAgain }: AgentPickerProps): ReactElement {
  const noteOn = ({ installed, agent }: ProfileSummary): string => {
    if (!installed && !isRemote) return 'Not installed';
    if (!agent) return 'No agent';
    return isRemote ? 'If the remote has it' : 'Installed';
  };
  return (
    <div className="field">
      <RadioGroup className="field" orientation="horizontal" value={value.name} onChange={onChange}>
        <Label className="field-label">Agent</Label>
        <div className="agents">
          {profiles.map((each) => (
            <Radio key={each.name} value={each.name} className="agent" data-installed={each.installed || isRemote}>
              <strong>{each.title}</strong>
              <span className="muted small">{noteOn(each)}</span>
            </Radio>
          ))}
        </div>
      </RadioGroup>
      {!value.installed && !isRemote && (
        <>
          <div className="row">
            <p className="grow muted small">
              {value.title} is not on your PATH.{value.install && ' Install it in a terminal:'}
            </p>
            <Button variant="quiet" size="small" onPress={onCheckAgain}>
              Check again
            </Button>
          </div>
          {value.install && <CommandLine command={value.install} />}
        </>
      )}
    </div>
  );
}
