import { useId, useState, type ReactElement } from 'react';
import { messageOf } from '../../electron/contract/errors.ts';
import type { Effect, Kind } from '../../electron/contract/requests.ts';
import { Button, Checkbox, Dialog, Segmented, Select, TextField, toast, useAction } from '../ui/index.ts';
import { EXAMPLES, KIND_OPTIONS, ProjectPicker, useProjectChoice } from './pickers.tsx';
import { addReviewed } from './review.tsx';

const EFFECTS = [
  { value: 'allow', label: 'Allow' },
  { value: 'deny', label: 'Deny' },
] as const;

export const SCOPE_OPTIONS = [
  { value: 'project', label: 'One project' },
  { value: 'everywhere', label: 'Everywhere' },
] as const;

const HINTS: Record<Kind, string> = {
  connect: 'A host, host:port, *.domain, site:DOMAIN or pack:NAME. No port means 80 and 443.',
  send: 'A host that may be sent to, even with your credential.',
  read: 'A file, or a folder and everything beneath it.',
  write: 'A file, or a folder and everything beneath it. Writing includes reading.',
  'open-url': 'A site, a page or one whole URL.',
  sign: "A key's fingerprint, as ssh-add -l shows it.",
  publish: 'A port inside the box, which programs on this computer could then reach.',
};

export function AddRule({ onClose }: { onClose: () => void }): ReactElement {
  const form = useId();
  const choice = useProjectChoice();
  const [effect, setEffect] = useState<Effect>('allow');
  const [kind, setKind] = useState<Kind>('connect');
  const [target, setTarget] = useState('');
  const [scope, setScope] = useState<'project' | 'everywhere'>('project');
  const [readOnly, setReadOnly] = useState(false);
  const [error, setError] = useState<string | null>(null);
  const canBeReadOnly = effect === 'allow' && kind === 'connect';

  const [add, adding] = useAction(async () => {
    const project = scope === 'project' ? choice.project : undefined;
    try {
      const rule = await addReviewed({
        effect,
        kind,
        target: target.trim(),
        scope,
        project,
        readOnly: canBeReadOnly && readOnly,
      });
      if (rule === null) return;
      toast(`Added rule ${rule.id}`);
      onClose();
    } catch (failure) {
      setError(messageOf(failure));
    }
  });

  const footer = (
    <>
      <Button onPress={onClose}>Cancel</Button>
      <Button variant="primary" type="submit" form={form} isPending={adding} isDisabled={target.trim() === ''}>
        Add rule
      </Button>
    </>
  );
  return (
    <Dialog title="Add a rule" onClose={onClose} footer={footer}>
      <form
        id={form}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          add();
        }}
      >
        <div className="rule-fields">
          <Segmented label="Effect" hideLabel={false} options={EFFECTS} value={effect} onChange={setEffect} />
          <Select label="Kind" options={KIND_OPTIONS} value={kind} onChange={setKind} />
        </div>
        <TextField
          label="Target"
          mono
          autoFocus
          placeholder={EXAMPLES[kind]}
          description={
            HINTS[kind] +
            (effect === 'deny' && (kind === 'read' || kind === 'write') ? ' A pattern such as **/.env* works too.' : '')
          }
          error={error}
          value={target}
          onChange={(text) => {
            setTarget(text);
            setError(null);
          }}
        />
        {canBeReadOnly && (
          <Checkbox isSelected={readOnly} onChange={setReadOnly}>
            For reading only: sending there still asks
          </Checkbox>
        )}
        <div className="rule-fields">
          <Segmented label="For" hideLabel={false} options={SCOPE_OPTIONS} value={scope} onChange={setScope} />
          {scope === 'project' && <ProjectPicker choice={choice} />}
        </div>
      </form>
    </Dialog>
  );
}
