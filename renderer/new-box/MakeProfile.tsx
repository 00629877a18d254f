import { useId, useState, type ReactElement, type SyntheticEvent } from 'react';
import { messageOf } from '../../electron/contract/errors.ts';
import { call } from '../broker.ts';
import { Button, Dialog, Notice, TextField, toast, Untrusted } from '../ui/index.ts';

interface MakeProfileProps {
  command: string;
  onMade: (name: string) => void;
}

function ProfileDialog({ onMade, onClose, ...given }: MakeProfileProps & { onClose: () => void }): ReactElement {
  const form = useId();
  const [command, setCommand] = useState(given.command);
  const [host, setHost] = useState('');
  const [variable, setVariable] = useState('');
  const [error, setError] = useState<string | null>(null);

  async function save(event: SyntheticEvent): Promise<void> {
    event.preventDefault();
    try {
      const wanted = { command, modelHost: host.trim() || undefined, keyVariable: variable.trim() || undefined };
      const { name, file } = await call('profiles.make', wanted);
      toast(`Saved ${file}`);
      onClose();
      onMade(name);
    } catch (failure) {
      setError(messageOf(failure));
    }
  }

  const footer = (
    <>
      <Button onPress={onClose}>Cancel</Button>
      <Button variant="primary" type="submit" form={form} isDisabled={command.trim() === ''}>
        Make profile
      </Button>
    </>
  );
  return (
    <Dialog title="Make a profile for an agent" onClose={onClose} footer={footer}>
      <form id={form} className="stack" onSubmit={(event) => void save(event)}>
        <p className="muted">
          A profile lists the agent beside the others, keeps its state for each project, and lets it reach its model.
        </p>
        <TextField
          label="Command"
          mono
          autoFocus
          placeholder="aider --yes-always"
          value={command}
          onChange={setCommand}
        />
        <TextField
          label="Its model’s host"
          mono
          placeholder="api.example.com"
          description="Optional. Without it, the box asks you."
          value={host}
          onChange={setHost}
        />
        <TextField
          label="The variable that holds its key"
          mono
          placeholder="EXAMPLE_API_KEY"
          description="Optional. The box gets a placeholder, and the key goes only to that host."
          value={variable}
          onChange={setVariable}
        />
        {error !== null && (
          <Notice tone="danger">
            <Untrusted text={error} multiline />
          </Notice>
        )}
      </form>
    </Dialog>
  );
}

/** Turns the command that was typed into a profile of the person's own. */
export function MakeProfile(props: MakeProfileProps): ReactElement {
  const [isOpen, setOpen] = useState(false);
  return (
    <div className="row">
      <p className="grow muted small">Is this an agent that you will use again?</p>
      <Button size="small" onPress={() => setOpen(true)}>
        Make a profile…
      </Button>
      {isOpen && <ProfileDialog {...props} onClose={() => setOpen(false)} />}
    </div>
  );
}
