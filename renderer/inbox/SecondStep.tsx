import type { ReactElement } from 'react';
import type { Scope } from '../../electron/contract/requests.ts';
import { Untrusted } from '../ui/index.ts';

export const SCOPES: Record<Scope, { label: string; reach: string }> = {
  box: { label: 'This box', reach: 'for this box only' },
  project: { label: 'Project', reach: 'for every box in this project' },
  everywhere: { label: 'Everywhere', reach: 'for every box in every project' },
};

/** The question before a risky rule, wherever it is made. `label` is the rule in plain words. */
export function SecondStep({ caution, label, scope }: { caution: string; label: string; scope: Scope }): ReactElement {
  return (
    <p role="alert">
      <strong>{caution}</strong> Let it <Untrusted text={label} />, {SCOPES[scope].reach}?
    </p>
  );
}
