import { useState, type ReactElement, type ReactNode } from 'react';
import { needsNaming, type CheckResult, type Fork } from '../../electron/contract/changes.ts';
import { plural } from '../../electron/contract/text.ts';
import { statusOf } from '../../electron/contract/status.ts';
import { StatusIcon } from '../boxes/StatusIcon.tsx';
import { call } from '../broker.ts';
import { ConfirmChanges, type Confirmation } from '../changes/ConfirmChanges.tsx';
import { Lines } from '../changes/Lines.tsx';
import { describeOutcome } from '../changes/outcome.ts';
import { navigate } from '../navigation.ts';
import { Badge, Button, confirm, toast, Untrusted, useAction } from '../ui/index.ts';

function describeCheck(check: CheckResult | null): ReactNode {
  if (check === null) return <span className="muted">Not run</span>;
  if (check.exitCode === null) return <Badge>Running…</Badge>;
  if (check.cancelled) return <span className="muted">Cancelled</span>;
  if (check.stale) {
    return (
      <>
        <Badge tone="warn">Out of date</Badge>
        <span className="muted small">The fork has changed since it {check.exitCode === 0 ? 'passed' : 'failed'}.</span>
      </>
    );
  }
  return (
    <>
      {check.exitCode === 0 ? (
        <Badge tone="ok">Passed</Badge>
      ) : (
        <Badge tone="danger">Failed with {check.exitCode}</Badge>
      )}
      <span className="muted small numeric">{(check.milliseconds / 1000).toFixed(1)} s</span>
    </>
  );
}

function describeChanges({ totals, problem, applied }: Fork): ReactNode {
  if (totals === null)
    return <span className="muted">{problem === null ? 'Discarded' : <Untrusted text={problem} />}</span>;
  if (totals.files === 0) return <span className="muted">{applied ? 'Applied' : 'None'}</span>;
  return (
    <>
      {plural(totals.files, 'file')}
      <Lines added={totals.linesAdded} removed={totals.linesRemoved} />
      {totals.runsOnHost > 0 && <Badge tone="warn">{plural(totals.runsOnHost, 'runs', 'run')} on the host</Badge>}
    </>
  );
}

/** `others` are the other forks that still have a draft. */
export function ForkCard({ fork, others }: { fork: Fork; others: Fork[] }): ReactElement {
  const { box, totals, check, applied } = fork;
  const status = statusOf(box);
  const [confirmation, setConfirmation] = useState<Confirmation | null>(null);
  const [keep, keeping] = useAction(async () => {
    const tried = others.filter((other) => other.applied).map((other) => other.box.name);
    // While another fork's work is in the project, this one's conflicts and destination would be shown wrongly.
    if (tried.length > 0) {
      const body = `What you applied from ${tried.join(' and ')} is taken out of the project, and can be applied again. You then see what keeping ${box.name} will do.`;
      if (!(await confirm({ title: 'Undo what you tried?', body, action: 'Undo and go on' }))) return;
      const { notes } = await call('forks.undoOthers', { box: box.id });
      if (notes.length > 0) toast(notes.join(' '));
    }
    const rest =
      others.length > 0
        ? ` ${plural(others.length, 'other fork is', 'other forks are')} stopped and discarded for good.`
        : '';
    const list = await call('changes.list', { box: box.id });
    setConfirmation({
      title: `Keep ${box.name}?`,
      action: 'Keep this fork',
      note: `You can undo that.${rest}`,
      list,
      chosen: list.changes.filter((change) => !needsNaming(change)),
      run: async (params) => toast(describeOutcome('Applied', await call('forks.keep', { box: box.id, ...params }))),
    });
  });
  return (
    <article className="fork" aria-label={box.name} data-discarded={totals === null}>
      <header className="row">
        <h2 className="grow truncate">
          <Untrusted text={box.name} />
        </h2>
        {applied && <Badge tone="accent">{others.length > 0 ? 'Applied' : 'Kept'}</Badge>}
      </header>
      {box.task !== null && (
        <p className="muted fork-task">
          <Untrusted text={box.task} multiline />
        </p>
      )}
      <dl>
        <dt>Status</dt>
        <dd>
          <StatusIcon status={status} />
          {status.text}
        </dd>
        <dt>Changes</dt>
        <dd>{describeChanges(fork)}</dd>
        {totals && <dt>Check</dt>}
        {totals && <dd>{describeCheck(check)}</dd>}
      </dl>
      {check?.output && (
        <pre className="fork-output" tabIndex={0} aria-label={`Output of the check of ${box.name}`}>
          <Untrusted text={check.output.trimEnd()} multiline />
        </pre>
      )}
      <footer className="row">
        <Button size="small" variant="quiet" onPress={() => navigate({ page: 'box', box: box.id, tab: 'terminal' })}>
          Terminal
        </Button>
        {totals && (
          <Button size="small" variant="quiet" onPress={() => navigate({ page: 'box', box: box.id, tab: 'changes' })}>
            Review
          </Button>
        )}
        <span className="grow" />
        {totals && (others.length > 0 || !applied) && (
          <Button
            size="small"
            variant={check?.exitCode === 0 && !check.stale ? 'primary' : undefined}
            isPending={keeping}
            onPress={() => keep()}
          >
            Keep…
          </Button>
        )}
      </footer>
      {confirmation && (
        <ConfirmChanges box={box.id} confirmation={confirmation} onClose={() => setConfirmation(null)} />
      )}
    </article>
  );
}
