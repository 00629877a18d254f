import './access.css';
import { FolderPlus, KeyRound } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Box } from '../../electron/contract/boxes.ts';
import type { Scope } from '../../electron/contract/requests.ts';
import type { Reach } from '../../electron/contract/rules.ts';
import { reveal } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { addReviewed, removeDenial } from '../rules/review.tsx';
import {
  attempt,
  Badge,
  baseName,
  Button,
  chooseFolder,
  Empty,
  Loaded,
  Menu,
  Notice,
  Table,
  Target,
  toast,
  Toolbar,
  Prose,
  useAction,
  type Column,
} from '../ui/index.ts';

/** Revoking removes the rule itself, so each row says how far that reaches. */
const RULE_SCOPES: Record<Scope, string> = {
  box: 'your rule for this box',
  project: 'your rule for every box in this project',
  everywhere: 'your rule for every project',
};

function Revoke({ rule, row: { effect, overruled, target, why } }: { rule: string; row: Reach }): ReactElement {
  const isDenial = effect === 'deny' && overruled === null;
  const [revoke, revoking] = useAction(() =>
    isDenial ? removeDenial(rule, `${target} is denied by ${why}`) : call('rules.remove', { rule }),
  );
  return (
    <Button size="small" aria-label={`Revoke ${reveal(target)}`} isPending={revoking} onPress={() => revoke()}>
      Revoke
    </Button>
  );
}

const DECISIONS = {
  allow: { tone: 'ok', word: 'allowed' },
  deny: { tone: 'danger', word: 'denied' },
  ask: { tone: 'warn', word: 'asks' },
} as const;

const COLUMNS: Column<Reach>[] = [
  {
    title: 'Decision',
    width: '62px',
    cell: ({ effect }) => <Badge tone={DECISIONS[effect].tone}>{DECISIONS[effect].word}</Badge>,
  },
  { title: 'Kind', width: '58px', cell: ({ kind }) => <span className="small">{kind}</span> },
  {
    title: 'Target and reason',
    cell: ({ target, why, readOnly, overruled }) => (
      <div className="holding">
        <Target value={target} />
        <span className="muted small">
          <Prose text={`${why}${readOnly ? ', for reading only' : ''}${overruled === null ? '' : `. ${overruled}.`}`} />
        </span>
      </div>
    ),
  },
  {
    title: 'Revoke',
    hideTitle: true,
    width: '68px',
    align: 'end',
    cell: (row) => row.rule !== null && <Revoke rule={row.rule} row={row} />,
  },
];

async function addFolder(box: Box, kind: 'read' | 'write'): Promise<void> {
  const target = await chooseFolder(
    `Let ${reveal(box.name).slice(0, 100)} ${kind === 'read' ? 'read' : 'read and write'} a folder`,
    box.project,
  );
  if (target === null) return;
  const rule = await addReviewed({ effect: 'allow', kind, target, scope: 'box', box: box.id });
  if (rule) toast(`Added ${baseName(target)} to this box`);
}

export function AccessTab({ box }: { box: Box }): ReactElement {
  const live = box.state !== 'ended';
  const access = useQuery('rules.access', live ? { box: box.id } : null, {
    topics: ['rules', 'secrets'],
    revision: `${box.state} ${String(box.lights.privateData)}`,
  });
  const rules = useQuery('rules.list', live ? {} : null, { topics: ['rules'] }).data;
  if (!live) {
    return (
      <Empty icon={KeyRound} title="This box holds nothing now">
        Its access ended with it. Activity shows what it used.
      </Empty>
    );
  }
  const { heldFiles } = box.capabilities;
  const actions = [
    { label: 'To read…', run: () => attempt(addFolder(box, 'read')) },
    { label: 'To read and write…', run: () => attempt(addFolder(box, 'write')) },
  ];
  const scopes = new Map<string | null, Scope>(rules?.map(({ id, scope }) => [id, scope]));
  // What the person granted comes first: it is what they may want to take back.
  const ordered = (rows: Reach[]): Reach[] =>
    rows
      .toSorted((a, b) => Number(a.rule === null) - Number(b.rule === null))
      .map((row) => {
        const scope = scopes.get(row.rule);
        return scope ? { ...row, why: RULE_SCOPES[scope] } : row;
      });
  return (
    <>
      <Toolbar>
        <p className="grow muted">
          {heldFiles
            ? 'Anything not listed here asks first.'
            : 'On this back end, folders are fixed when a box starts. Taking one away stops the box.'}
        </p>
        <Menu actions={actions}>
          <Button icon={FolderPlus} isDisabled={!heldFiles}>
            Add a folder
          </Button>
        </Menu>
      </Toolbar>
      <Loaded query={access}>
        {({ holdings, secrets, notes }) => (
          <>
            {notes.length + secrets.length > 0 && (
              <div className="stack access-notes">
                {notes.map((note) => (
                  <Notice key={note} tone="warn">
                    {note}
                  </Notice>
                ))}
                {secrets.map(({ name, hosts }) => (
                  <p key={name} className="muted">
                    <Prose text={`It can use the secret ${name} with ${hosts.join(', ')}, and never sees its value.`} />
                  </p>
                ))}
              </div>
            )}
            <Table label="Access" columns={COLUMNS} rows={ordered(holdings)} rowKey={(row) => JSON.stringify(row)} />
          </>
        )}
      </Loaded>
    </>
  );
}
