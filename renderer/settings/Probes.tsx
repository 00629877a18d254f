import { Check, Minus, X } from 'lucide-react';
import type { ReactElement } from 'react';
import type { BackendName, ProbeResult } from '../../electron/contract/backends.ts';
import { CommandLine } from '../ui/index.ts';

const MARKS = { Holds: Check, Broken: X, 'Not claimed': Minus };

/** What a back end's self-test found. */
export function Probes({ backend, probes }: { backend: BackendName; probes: ProbeResult[] }): ReactElement {
  return (
    <div className="probes small">
      <ul>
        {probes.map(({ probe, claimed, holds, detail }) => {
          const outcome = holds ? 'Holds' : claimed ? 'Broken' : 'Not claimed';
          const Mark = MARKS[outcome];
          return (
            <li key={probe} data-outcome={outcome}>
              <Mark role="img" aria-label={outcome} />
              <span>
                {probe}. {detail}
              </span>
            </li>
          );
        })}
      </ul>
      <p className="muted">
        This command also tries your agents and everyday tools, and writes a file for a bug report:
      </p>
      <CommandLine command={`vitrine doctor --backend ${backend} --report`} />
    </div>
  );
}
