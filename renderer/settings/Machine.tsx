import { RotateCw } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { ladderOf, RUNGS } from '../../electron/contract/advice.ts';
import type { BackendReport, ProbeResult } from '../../electron/contract/backends.ts';
import { call, platform } from '../broker.ts';
import { useDoctor } from '../ladder/doctor.ts';
import { startTime } from '../ladder/Rung.tsx';
import { Badge, Button, Loaded, Notice, Prose, Section, Untrusted, useAction } from '../ui/index.ts';
import { Probes } from './Probes.tsx';

function Backend({ report, isDefault }: { report: BackendReport; isDefault: boolean }): ReactElement {
  const { backend, available, reason, warnings, version, startMs, verified } = report;
  const [probes, setProbes] = useState<ProbeResult[] | null>(null);
  const [selfTest, isTesting] = useAction(async () => {
    setProbes(null);
    setProbes(await call('doctor.selfTest', { backend }));
  });
  const isRefused = probes?.some(({ claimed, holds }) => claimed && !holds) === true;
  return (
    <li className="backend">
      <div className="row">
        <strong>{RUNGS[backend].title}</strong>
        <span className="grow truncate muted small">
          {[isDefault && 'default', version, startMs !== null && `starts in ${startTime(startMs)}`]
            .filter(Boolean)
            .join(' · ')}
        </span>
        {available && (
          <Button
            size="small"
            aria-label={`Self-test ${RUNGS[backend].title}`}
            isPending={isTesting}
            onPress={() => selfTest()}
          >
            Self-test
          </Button>
        )}
        {isRefused ? (
          <Badge tone="danger">Refused</Badge>
        ) : (
          <Badge tone={available ? 'ok' : isDefault ? 'danger' : 'neutral'}>
            {available ? 'Ready' : 'Unavailable'}
          </Badge>
        )}
      </div>
      {reason && (
        <p className={isDefault ? undefined : 'muted small'}>
          <Untrusted text={reason} multiline />
        </p>
      )}
      {available && <p className="muted small">{verified}</p>}
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          <Prose text={warning} />
        </Notice>
      ))}
      <div role="status">{probes && <Probes backend={backend} probes={probes} />}</div>
    </li>
  );
}

export function Machine(): ReactElement {
  const doctor = useDoctor({ fresh: true });
  const again = (
    <Button icon={RotateCw} isPending={doctor.loading} onPress={doctor.reload}>
      Check again
    </Button>
  );
  return (
    <Section title="Ways to build a box" description="Each is checked by really starting one." actions={again}>
      <Loaded query={doctor}>
        {({ backends, defaultBackend, notes }) => (
          <>
            {notes.map((note) => (
              <Notice key={note}>
                <Prose text={note} />
              </Notice>
            ))}
            <ul className="settings-group">
              {ladderOf(backends, platform).map((report) => (
                <Backend key={report.backend} report={report} isDefault={report.backend === defaultBackend} />
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </Section>
  );
}
