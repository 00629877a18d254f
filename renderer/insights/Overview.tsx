import { ChartColumn } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import type { Insights, PendingSuggestion } from '../../electron/contract/insights.ts';
import { plural } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { addReviewed } from '../rules/review.tsx';
import { useStore } from '../store.ts';
import { Badge, baseName, Button, Empty, Section, Target, toast, Untrusted, useAction } from '../ui/index.ts';
import { PromptChart } from './PromptChart.tsx';

/** Rounded down, so that 100% means that nothing asked. */
const share = (part: number, whole: number): string =>
  whole === 0 ? '–' : `${Math.floor((100 * part) / whole).toString()}%`;

function Figure({ title, value, note }: { title: string; value: string; note: string }): ReactElement {
  return (
    <div className="panel">
      <dt className="muted">{title}</dt>
      <dd className="numeric">{value}</dd>
      <dd className="muted small numeric">{note}</dd>
    </div>
  );
}

function Suggestion({ suggestion }: { suggestion: PendingSuggestion }): ReactElement {
  const { kind, target, readOnly, scope, project, because } = suggestion;
  const [accept, accepting] = useAction(async () => {
    const rule = await addReviewed({
      effect: 'allow',
      kind,
      target,
      readOnly,
      scope,
      project: project ?? undefined,
    });
    if (rule)
      toast(`Added rule ${rule.id}`, { action: { label: 'Undo', run: () => call('rules.remove', { rule: rule.id }) } });
  });
  return (
    <li className="row">
      <div className="grow">
        {kind} <Target value={target} /> {readOnly && <Badge>read-only</Badge>}
        <p className="muted small">
          <Untrusted text={because} />
        </p>
      </div>
      <Button size="small" isPending={accepting} onPress={() => accept()}>
        <Untrusted text={project === null ? 'Allow everywhere' : `Allow for ${baseName(project)}`} />
      </Button>
    </li>
  );
}

function Ranking({ title, rows }: { title: string; rows: { what: ReactNode; count: number }[] }): ReactElement {
  return (
    <Section title={title}>
      {rows.length === 0 && <p className="muted">None in this period.</p>}
      <ol className="insight-list">
        {rows.map(({ what, count }, at) => (
          <li key={at} className="row">
            <div className="grow">{what}</div>
            <span className="muted numeric">{count.toLocaleString('en')}</span>
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Overview({ insights }: { insights: Insights }): ReactElement {
  const {
    runs,
    quietRuns,
    prompts,
    refused,
    decided,
    recentRuns,
    busiestRules,
    busiestDenials,
    suggestions,
    retention,
  } = insights;
  const home = useStore((state) => state.home);
  if (runs === 0) {
    return (
      <Empty icon={ChartColumn} title="No runs in this period">
        Once boxes have run, this shows how often they asked and which rules answered for you.
      </Empty>
    );
  }
  const rules = busiestRules.map(({ reason, count }) => ({
    count,
    what: (
      <Untrusted
        text={reason
          .replace(/^Allowed by /, '')
          .replace(/^rule (\w+) \(allow (.*)\)$/s, '$2 · $1')
          .replaceAll(`${home}/`, '~/')}
      />
    ),
  }));
  const denials = busiestDenials.map(({ kind, target, reason, count }) => ({
    count,
    what: (
      <span title={reason}>
        {kind} <Target value={target} />
      </span>
    ),
  }));
  return (
    <div className="insights">
      <dl className="insight-figures">
        <Figure
          title="Prompts per run"
          value={(prompts / runs).toFixed(2)}
          note={`${plural(prompts, 'prompt')} in ${plural(runs, 'run')}`}
        />
        <Figure
          title="Runs that asked nothing"
          value={share(quietRuns, runs)}
          note={`${quietRuns.toLocaleString('en')} of ${plural(runs, 'run')}${refused > 0 ? `; ${plural(refused, 'request')} refused unanswered` : ''}`}
        />
        <Figure
          title="Decided without asking"
          value={share(decided, decided + prompts)}
          note={`${decided.toLocaleString('en')} of ${plural(decided + prompts, 'request')}`}
        />
      </dl>
      <Section
        title="Prompts in each run"
        description={recentRuns.length < runs && `The latest ${plural(recentRuns.length, 'run')}`}
      >
        <PromptChart runs={recentRuns} />
      </Section>
      {suggestions.length > 0 && (
        <Section title="Suggestions" description="Nothing is allowed until you say so.">
          <ul className="insight-list">
            {suggestions.map((each) => (
              <Suggestion key={JSON.stringify([each.project, each.kind, each.target])} suggestion={each} />
            ))}
          </ul>
        </Section>
      )}
      <div className="insight-columns">
        <Ranking title="Busiest rules" rows={rules} />
        <Ranking title="Busiest denials" rows={denials} />
      </div>
      <p className="muted small">
        The log keeps {plural(retention.days, 'day')}, and at most {plural(retention.entries, 'entry', 'entries')}.
      </p>
    </div>
  );
}
