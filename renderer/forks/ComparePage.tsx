import './forks.css';
import { Play } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import type { Fork } from '../../electron/contract/changes.ts';
import { call, useQuery } from '../broker.ts';
import { usePolling } from '../changes/use-changes.ts';
import { useStore } from '../store.ts';
import { attempt, Button, Loaded, Page, TextField, useAction } from '../ui/index.ts';
import { ForkCard } from './ForkCard.tsx';

function CheckForm({ group, forks }: { group: string; forks: Fork[] }): ReactElement {
  const earlier = forks.find(({ check }) => check)?.check?.command ?? [];
  const [line, setLine] = useState(earlier[1] === '-c' ? (earlier[2] ?? '') : earlier.join(' '));
  const [check, sent] = useAction(() => call('forks.check', { group, command: ['sh', '-c', line] }));
  const busy = sent || forks.some((fork) => fork.check?.exitCode === null);
  const ready = line.trim() !== '' && forks.some(({ totals }) => totals);
  return (
    <form
      className="fork-check"
      onSubmit={(event) => {
        event.preventDefault();
        if (ready && !busy) check();
      }}
    >
      <TextField label="Check command" placeholder="npm test" mono value={line} onChange={setLine} />
      <div className="row">
        <Button type="submit" icon={Play} isDisabled={!ready} isPending={busy}>
          Run on each
        </Button>
        {busy && <Button onPress={() => attempt(call('forks.cancelCheck', { group }))}>Cancel</Button>}
      </div>
      <p className="muted small">It runs in a box over each fork, and whatever it writes is thrown away.</p>
    </form>
  );
}

export function ComparePage({ group }: { group: string }): ReactElement {
  const states = useStore(({ boxes }) => boxes.flatMap((box) => (box.group === group ? [box.state] : [])).join());
  const query = useQuery('forks.compare', { group }, { topics: ['forks', 'changes'], revision: states });
  usePolling(query, states.includes('running') ? 2000 : null);
  return (
    <Page title="Compare forks">
      <Loaded query={query}>
        {(forks) => (
          <>
            <CheckForm group={group} forks={forks} />
            <div className="forks">
              {forks.map((fork) => (
                <ForkCard
                  key={fork.box.id}
                  fork={fork}
                  others={forks.filter((other) => other !== fork && other.totals)}
                />
              ))}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
