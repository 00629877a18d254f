import './setup.css';
import { Check, ChevronRight, CircleMinus, KeyRound, OctagonX } from 'lucide-react';
import type { ReactElement } from 'react';
import { Disclosure, DisclosurePanel } from 'react-aria-components';
import type { Preview } from '../../electron/contract/boxes.ts';
import type { SetupItem } from '../../electron/contract/setup.ts';
import { call, type Query } from '../broker.ts';
import { attempt, Button, Prose, Switch, Untrusted } from '../ui/index.ts';

const STATES = {
  brought: { Icon: Check, label: 'Comes along' },
  placeholder: { Icon: KeyRound, label: 'Comes as a placeholder' },
  'left-out': { Icon: CircleMinus, label: 'Left out' },
  blocked: { Icon: OctagonX, label: 'Stops the box from starting' },
};

type Allow = (consent: string, allow: boolean) => void;

function Item({ item, allow }: { item: SetupItem; allow: Allow }): ReactElement {
  const { name, state, detail, remedy, allowedBy } = item;
  const { Icon, label } = STATES[state];
  return (
    <li data-state={state}>
      <Icon role="img" aria-label={label} />
      <div className="grow">
        <Untrusted text={name} />
        <p className="muted small">
          <Prose text={remedy && 'advice' in remedy ? `${detail} ${remedy.advice}` : detail} />
        </p>
      </div>
      {remedy && 'consent' in remedy && (
        <Button size="small" onPress={() => allow(remedy.consent, true)}>
          <Untrusted text={remedy.label} />
        </Button>
      )}
      {allowedBy !== undefined && (
        <Button size="small" variant="quiet" onPress={() => allow(allowedBy, false)}>
          Take back
        </Button>
      )}
    </li>
  );
}

function Items({ items, allow }: { items: SetupItem[]; allow: Allow }): ReactElement {
  return (
    <>
      {[...Map.groupBy(items, ({ group }) => group)].map(([group, members]) => (
        <div key={group} className="setup-group">
          <h3 className="muted small">{group}</h3>
          <ul>
            {members.map((item) => (
              <Item key={`${item.name} ${item.detail}`} item={item} allow={allow} />
            ))}
          </ul>
        </div>
      ))}
    </>
  );
}

function Folded({ title, items, allow }: { title: string; items: SetupItem[]; allow: Allow }): ReactElement | null {
  if (items.length === 0) return null;
  const names = [...new Set(items.map(({ name }) => name))].join(', ');
  return (
    <Disclosure className="setup-fold">
      <Button slot="trigger" variant="quiet" size="small" icon={ChevronRight}>
        {title} ({items.length})
        <span className="muted truncate">
          <Untrusted text={names} />
        </span>
      </Button>
      <DisclosurePanel>
        <Items items={items} allow={allow} />
      </DisclosurePanel>
    </Disclosure>
  );
}

interface SetupPanelProps {
  preview: Query<Preview>;
  bare: boolean;
  onBare: (bare: boolean) => void;
}

/** What of the person's set-up would come along to the box, and what would not. */
export function SetupPanel({ preview: { data, error, reload }, bare, onBare }: SetupPanelProps): ReactElement | null {
  if (!data || error !== null) return null;
  const allow: Allow = (consent, allowed) =>
    attempt(call('setup.allow', { cwd: data.project, project: data.project, consent, allow: allowed }).then(reload));
  const where = (...states: SetupItem['state'][]): SetupItem[] =>
    data.setup.filter(({ state }) => states.includes(state));
  return (
    <section className="field setup" aria-label="Your set-up">
      <div className="row">
        <h2 className="field-label grow">Your set-up</h2>
        <Switch isSelected={bare} onChange={onBare}>
          Bare box
        </Switch>
      </div>
      {bare && (
        <p className="muted">Your own settings stay out. Managed settings and your choice of provider still apply.</p>
      )}
      {!bare && data.setup.length === 0 && <p className="muted">No settings were found to bring.</p>}
      <Items items={where('blocked')} allow={allow} />
      <Folded title="Comes along" items={where('brought', 'placeholder')} allow={allow} />
      <Folded title="Left out" items={where('left-out')} allow={allow} />
    </section>
  );
}
