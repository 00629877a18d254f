import { Plus, Server, Trash2 } from 'lucide-react';
import { useId, useState, type ReactElement, type SyntheticEvent } from 'react';
import { REMOTE_KINDS, type RemoteKind } from '../../electron/contract/backends.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import { REMOTE_FIELDS, REMOTES_VERIFIED, whereIs, type Remote } from '../../electron/contract/remotes.ts';
import { call } from '../broker.ts';
import { useStore } from '../store.ts';
import {
  attempt,
  Button,
  Dialog,
  Empty,
  IconButton,
  Notice,
  Section,
  Segmented,
  TextField,
  Untrusted,
} from '../ui/index.ts';

const KINDS = REMOTE_KINDS.map((value) => ({ value, label: value }));
/** The command line sets the rest. */
const FIELDS = {
  host: ['Host', 'What you would give ssh. It must let you in without a password.'],
  tools: [
    'Tools folder',
    'Optional. A folder there with your agent or other programs. A box sees no home folder there.',
  ],
  image: ['Image', 'It holds the programs that boxes run. For e2b, the name of a template.'],
  sdk: ['SDK folder', 'Where you installed the provider’s SDK, outside any project.'],
  context: ['Context', 'Optional. Without it, the one that is current in kubectl now.'],
  namespace: ['Namespace', 'Optional. Without it, the context’s.'],
  runtimeClass: ['Runtime class', 'Optional, for Kata or gVisor.'],
  probe: [
    'Probe',
    'Optional. The address and port of a server of yours that a box would reach if its network were open.',
  ],
} as const;

function AddRemote({ onClose }: { onClose: () => void }): ReactElement {
  const form = useId();
  const [kind, setKind] = useState<RemoteKind>('ssh');
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [error, setError] = useState<string | null>(null);
  const { needs, takes } = REMOTE_FIELDS[kind];
  const fields = Object.entries(FIELDS).filter(([key]) => takes.includes(key));
  const valueOf = (key: string): string => typed[key]?.trim() ?? '';
  const bind = (key: string): { value: string; onChange: (text: string) => void } => ({
    value: typed[key] ?? '',
    onChange: (text) => setTyped({ ...typed, [key]: text }),
  });
  const save = (event: SyntheticEvent): void => {
    event.preventDefault();
    const given = fields
      .filter(([key]) => valueOf(key))
      .map(([key]): [string, unknown] => [key, key === 'tools' ? [valueOf(key)] : valueOf(key)]);
    const remote = { kind, ...Object.fromEntries(given) } as Remote;
    call('remotes.add', { name: valueOf('name'), remote }).then(onClose, (failure: unknown) =>
      setError(messageOf(failure)),
    );
  };
  const footer = (
    <>
      <Button onPress={onClose}>Cancel</Button>
      <Button variant="primary" type="submit" form={form} isDisabled={!['name', ...needs].every(valueOf)}>
        Add
      </Button>
    </>
  );
  return (
    <Dialog title="Add a remote" onClose={onClose} footer={footer}>
      <form id={form} className="stack" onSubmit={save}>
        <Segmented label="Kind" options={KINDS} value={kind} onChange={setKind} />
        <TextField label="Name" mono autoFocus {...bind('name')} />
        {fields.map(([key, [label, description]]) => (
          <TextField key={key} label={label} mono description={description} {...bind(key)} />
        ))}
        {error !== null && <Notice tone="danger">{error}</Notice>}
      </form>
    </Dialog>
  );
}

function RemoteRow({ name, remote }: { name: string; remote: Remote }): ReactElement {
  const [checked, setChecked] = useState<{ available: boolean; text: string } | 'pending' | null>(null);
  const check = (): void => {
    setChecked('pending');
    call('remotes.check', { name }).then(
      ({ available, reason, startMs }) =>
        setChecked({ available, text: reason ?? `It ran a box in ${String(startMs)} ms.` }),
      (failure: unknown) => setChecked({ available: false, text: messageOf(failure) }),
    );
  };
  return (
    <section className="panel stack" aria-label={name}>
      <div className="row">
        <strong className="mono">{name}</strong>
        <span className="grow truncate muted">{whereIs(remote)}</span>
        <Button size="small" isPending={checked === 'pending'} onPress={check}>
          Check
        </Button>
        <IconButton
          size="small"
          icon={Trash2}
          label={`Remove ${name}`}
          onPress={() => attempt(call('remotes.remove', { name }))}
        />
      </div>
      <span className="muted small">
        Vitrine’s support for {remote.kind}: {REMOTES_VERIFIED[remote.kind]}
      </span>
      {checked !== null && checked !== 'pending' && (
        <Notice tone={checked.available ? undefined : 'danger'}>
          <Untrusted text={checked.text} multiline />
        </Notice>
      )}
    </section>
  );
}

export function Remotes(): ReactElement {
  const remotes = Object.entries(useStore((state) => state.settings.remotes));
  const [isAdding, setAdding] = useState(false);
  return (
    <Section
      title="Remotes"
      description="Other machines to run boxes on. The project goes there; your rules, cards and secrets stay here."
      actions={
        <Button icon={Plus} onPress={() => setAdding(true)}>
          Add remote
        </Button>
      }
    >
      {remotes.length === 0 && (
        <Empty icon={Server} title="No remotes yet">
          Add a machine that you reach with ssh, a Kubernetes cluster or a provider, and New box offers it.
        </Empty>
      )}
      {remotes.map(([name, remote]) => (
        <RemoteRow key={name} name={name} remote={remote} />
      ))}
      {isAdding && <AddRemote onClose={() => setAdding(false)} />}
    </Section>
  );
}
