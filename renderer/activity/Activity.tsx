import './activity.css';
import { Ban, Check, ScrollText } from 'lucide-react';
import { useState, type ReactElement, type ReactNode } from 'react';
import type { Params } from '../../electron/contract/api.ts';
import type { LogEntry } from '../../electron/contract/log.ts';
import { KINDS, type Effect, type Kind } from '../../electron/contract/requests.ts';
import { AllowRefused } from '../inbox/AllowRefused.tsx';
import { BoxName } from '../inbox/Request.tsx';
import { useStore } from '../store.ts';
import {
  Badge,
  Empty,
  Loaded,
  Prose,
  SearchField,
  Segmented,
  Select,
  Table,
  Target,
  Toolbar,
  Untrusted,
  type Column,
} from '../ui/index.ts';
import { useEntries } from './entries.ts';

const DECISIONS = [
  { value: 'all', label: 'All' },
  { value: 'allow', label: 'Allowed' },
  { value: 'deny', label: 'Denied' },
] as const;
const KIND_OPTIONS = [{ value: 'all' as const, label: 'Any kind' }, ...KINDS.map((value) => ({ value, label: value }))];
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

function When({ time }: { time: string }): ReactElement {
  const date = new Date(time);
  return (
    <time className="muted small numeric" dateTime={time} title={date.toLocaleString()}>
      {(date.toDateString() === new Date().toDateString() ? CLOCK : DAY).format(date)}
    </time>
  );
}

function What({ entry: { target, via, reason, rule, asked } }: { entry: LogEntry }): ReactElement {
  return (
    <div className="entry">
      <span>
        <Target value={target} /> {asked && <Badge>asked</Badge>}
      </span>
      <span className="muted small" title={rule === null ? undefined : `Rule ${rule}`}>
        {/* The log gives a command as the remedy. Here that is the button. */}
        <Prose text={reason.replace(/\. To allow it: vitrine rules (add|remove) .*/s, '')} />
        {via && (
          <>
            {' '}
            · via <Untrusted text={via} />
          </>
        )}
      </span>
    </div>
  );
}

/** No button can lift what these refused. */
const NEVER_ALLOWED = ['vitrine', 'administrator', 'quiet', 'guard'];

const COLUMNS: Column<LogEntry>[] = [
  { title: 'Time', width: '58px', cell: ({ time }) => <When time={time} /> },
  {
    title: 'Box',
    width: 'minmax(0, 16%)',
    cell: ({ box }) => (
      <div className="truncate">
        <BoxName id={box} />
      </div>
    ),
  },
  {
    title: 'Decision',
    width: '80px',
    cell: ({ decision, kind }) => (
      <span className="decision" data-decision={decision}>
        {decision === 'allow' ? <Check role="img" aria-label="Allowed" /> : <Ban role="img" aria-label="Denied" />}
        {kind}
      </span>
    ),
  },
  { title: 'Target and reason', cell: (entry) => <What entry={entry} /> },
  {
    title: 'Allow',
    hideTitle: true,
    width: '64px',
    align: 'end',
    cell: ({ decision, rule, box, project, kind, target }) =>
      decision === 'deny' &&
      !NEVER_ALLOWED.includes(rule ?? '') && <AllowRefused refused={{ box, project, kind, target }} />,
  },
];

interface ActivityProps {
  box?: string;
  /** Drawn at the end of the toolbar, given the filter in force. */
  actions?: (filter: Params<'log.query'>) => ReactNode;
}

/** Every decision with its reason, for one box or for all. */
export function Activity({ box, actions }: ActivityProps): ReactElement {
  const [search, setSearch] = useState('');
  const [decision, setDecision] = useState<Effect | 'all'>('all');
  const [kind, setKind] = useState<Kind | 'all'>('all');
  const home = useStore((state) => state.home);
  const filter = {
    box,
    // Paths are shown with a tilde, and stored whole.
    search: search.trim().replace(/^~(?=[\\/]|$)/, () => home) || undefined,
    decision: decision === 'all' ? undefined : decision,
    kind: kind === 'all' ? undefined : kind,
  };
  const [entries, loadOlder] = useEntries(filter);
  const empty =
    search || decision !== 'all' || kind !== 'all' ? (
      <Empty icon={ScrollText} title="Nothing matches" />
    ) : (
      <Empty icon={ScrollText} title="No decisions yet">
        Each time a box reaches outside, what was decided and why is listed here.
      </Empty>
    );
  const columns = box === undefined ? COLUMNS : COLUMNS.filter(({ title }) => title !== 'Box');
  return (
    <>
      <Toolbar>
        <SearchField label="Search activity" value={search} onChange={setSearch} />
        <span className="grow" />
        <Segmented label="Decision" options={DECISIONS} value={decision} onChange={setDecision} />
        <Select label="Kind" hideLabel options={KIND_OPTIONS} value={kind} onChange={setKind} />
        {actions?.(filter)}
      </Toolbar>
      <Loaded query={entries}>
        {(rows) => (
          <Table
            label="Activity"
            columns={columns}
            rows={rows}
            rowKey={({ id }) => id}
            empty={empty}
            onEndReached={loadOlder}
          />
        )}
      </Loaded>
    </>
  );
}
