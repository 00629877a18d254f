import { HardDrive } from 'lucide-react';
import type { ReactElement } from 'react';
import type { DiskEntry } from '../../electron/contract/changes.ts';
import { formatBytes } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { navigate } from '../navigation.ts';
import {
  Badge,
  Button,
  confirm,
  Empty,
  Loaded,
  Section,
  Table,
  Target,
  toast,
  Untrusted,
  useAction,
  type Column,
} from '../ui/index.ts';

const KINDS = { draft: 'Draft', copy: 'Copy', checkpoint: 'Checkpoint' } as const;
const KEPT = {
  running: 'Running',
  unapplied: 'Not applied',
  undone: 'Holds undone files',
  unreadable: 'Unreadable',
} as const;

const COLUMNS: Column<DiskEntry>[] = [
  { title: 'Box', cell: ({ name, box }) => <Untrusted text={name ?? box} /> },
  { title: 'Project', width: '1.5fr', cell: ({ project }) => <Target value={project} /> },
  { title: 'Kind', width: '90px', cell: ({ kind }) => KINDS[kind] },
  {
    title: 'Status',
    width: '140px',
    cell: ({ kept }) =>
      kept ? (
        <Badge tone={kept === 'running' ? 'ok' : 'warn'}>{KEPT[kept]}</Badge>
      ) : (
        <span className="muted">Can be pruned</span>
      ),
  },
  {
    title: 'Size',
    width: '72px',
    align: 'end',
    cell: ({ bytes }) => <span className="numeric">{formatBytes(bytes)}</span>,
  },
  {
    title: 'Review',
    hideTitle: true,
    width: '80px',
    align: 'end',
    cell: ({ box, name }) =>
      name !== null && (
        <Button size="small" variant="quiet" onPress={() => navigate({ page: 'box', box, tab: 'changes' })}>
          Review
        </Button>
      ),
  },
];

const sum = (entries: DiskEntry[]): number => entries.reduce((total, { bytes }) => total + bytes, 0);

export function DiskPanel(): ReactElement {
  const query = useQuery('disk.list', {}, { topics: ['changes'] });
  const entries = query.data ?? [];
  const prunable = entries.filter(({ kept }) => kept === null);
  const [prune, pruning] = useAction(async () => {
    const body =
      'This removes the checkpoints and applied drafts of ended boxes, so their changes can no longer be undone. Drafts that were not applied stay, and so do files that an undo took out.';
    if (!(await confirm({ title: `Free ${formatBytes(sum(prunable))}?`, body, action: 'Prune', danger: true }))) return;
    toast(`Freed ${formatBytes((await call('disk.prune', {})).bytes)}`);
  });
  return (
    <Section
      title="Drafts and checkpoints"
      description={
        entries.length > 0 &&
        `${formatBytes(sum(entries))} in all, of which ${formatBytes(sum(prunable))} can be pruned.`
      }
      actions={
        <Button isDisabled={prunable.length === 0} isPending={pruning} onPress={() => prune()}>
          Prune…
        </Button>
      }
    >
      <Loaded query={query}>
        {(rows) => (
          <Table
            label="Drafts and checkpoints"
            columns={COLUMNS}
            rows={rows}
            rowKey={({ box }) => box}
            empty={
              <Empty icon={HardDrive} title="Nothing is stored">
                Drafts, and the checkpoints that undo needs, are listed here.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Section>
  );
}
