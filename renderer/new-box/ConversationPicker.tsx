import type { ReactElement } from 'react';
import { reveal } from '../../electron/contract/text.ts';
import type { Conversation } from '../../electron/contract/resume.ts';
import { Select } from '../ui/index.ts';

const NEW = 'new';
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

interface ConversationPickerProps {
  conversations: Conversation[];
  value: string | undefined;
  onChange: (id: string | undefined) => void;
}

/** Offered only to somebody who has talked to this agent about this project outside a box. */
export function ConversationPicker({ conversations, value, onChange }: ConversationPickerProps): ReactElement | null {
  if (conversations.length === 0) return null;
  const options = [
    { value: NEW, label: 'Begin a new one' },
    ...conversations.map(({ id, title, changed }) => ({
      value: id,
      label: reveal(title ?? 'Untitled'),
      description: WHEN.format(new Date(changed)),
    })),
  ];
  return (
    <div className="field">
      <Select
        label="Conversation"
        options={options}
        value={value ?? NEW}
        onChange={(id) => onChange(id === NEW ? undefined : id)}
      />
      {value !== undefined && <p className="field-note">The box goes on with a copy. Your own stays as it is.</p>}
    </div>
  );
}
