import './project-settings.css';
import { ChevronRight, X } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { Disclosure, DisclosurePanel } from 'react-aria-components';
import { split } from 'shlex';
import type { Params } from '../../electron/contract/api.ts';
import type { ProfileSummary } from '../../electron/contract/boxes.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import type { ProjectView } from '../../electron/contract/project.ts';
import { plural, shellWord } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { attempt, Button, Checkbox, IconButton, TextField, Untrusted } from '../ui/index.ts';

type Save = (change: Omit<Params<'projects.configure'>, 'cwd'>) => Promise<unknown>;

interface SavedFieldProps {
  label: string;
  placeholder: string;
  description?: string;
  saved: string;
  save: (text: string) => Promise<unknown>;
}

/** Saves as it is typed in, so that Run never starts a box without what the form shows. */
function SavedField({ saved, save, ...field }: SavedFieldProps): ReactElement {
  const [text, setText] = useState(saved);
  const [error, setError] = useState<string | null>(null);
  const change = (next: string): void => {
    setText(next);
    Promise.try(save, next).then(
      () => setError(null),
      (cause: unknown) => setError(`This is not saved. ${messageOf(cause)}`),
    );
  };
  return <TextField {...field} mono value={text} error={error} onChange={change} />;
}

function wordsOf(line: string): string[] {
  try {
    return split(line);
  } catch {
    throw new Error('A quotation mark or a backslash is left open.');
  }
}

function Variables({ view: { variables, shell }, save }: { view: ProjectView; save: Save }): ReactElement {
  const [line, setLine] = useState('');
  const [error, setError] = useState<string | null>(null);
  const remembered = Object.entries(variables);
  const fromShell = [
    ...new Set([
      ...remembered.filter(([, value]) => value === null).map(([name]) => name),
      ...shell.map(({ name }) => name),
    ]),
  ];
  const add = (): void => {
    // People paste these from a shell's start-up file or an `.env`.
    const [, name = '', written] = /^(?:export +)?([^=]*?)(?: *= *(.*))?$/s.exec(line.trim()) ?? [];
    const value = written?.replace(/^(["'])((?:(?!\1).)*)\1$/s, '$2') ?? null;
    if (line.trim() === '') return;
    save({ variables: { [name]: value } }).then(
      () => setLine(''),
      (cause: unknown) => setError(messageOf(cause)),
    );
  };
  return (
    <>
      {fromShell.length > 0 && (
        <div className="field" role="group" aria-label="Variables from your shell">
          <span className="field-label">Variables from your shell</span>
          <div className="shell-variables">
            {fromShell.sort().map((name) => (
              <Checkbox
                key={name}
                isSelected={name in variables}
                onChange={(given) => attempt(save({ variables: { [name]: given ? null : false } }))}
              >
                <span className="mono">{name}</span>
                {shell.some((each) => each.name === name && each.looksSecret) && (
                  <span className="muted small"> · looks secret</span>
                )}
              </Checkbox>
            ))}
          </div>
          <p className="field-note">
            A box can read the ones that you tick. Keep tokens in Secrets, where it gets a placeholder.
          </p>
        </div>
      )}
      <div className="field">
        <TextField
          label="Other variables"
          mono
          placeholder="NAME=value, then Enter"
          value={line}
          error={error}
          onChange={(next) => {
            setLine(next);
            setError(null);
          }}
          onBlur={add}
          onKeyDown={(event) => (event.key === 'Enter' ? add() : event.continuePropagation())}
        />
        {remembered.map(
          ([name, value]) =>
            value !== null && (
              <div key={name} className="row">
                <span className="mono truncate grow">
                  <Untrusted text={`${name}=${value}`} />
                </span>
                <IconButton
                  icon={X}
                  label={`Forget ${name}`}
                  onPress={() => attempt(save({ variables: { [name]: false } }))}
                />
              </div>
            ),
        )}
      </div>
    </>
  );
}

function summaryOf({ variables, arguments: words, setupCommand, image, shell }: ProjectView, profile: string): string {
  const count = Object.keys(variables).length;
  const parts = [
    count > 0 && plural(count, 'variable'),
    profile in words && 'arguments',
    setupCommand !== null && 'a set-up command',
    image !== null && 'an image',
  ];
  const lacking = shell.length > 0 ? `boxes lack ${plural(shell.length, 'variable')} of your shell` : 'nothing yet';
  return parts.filter(Boolean).join(', ') || lacking;
}

/** What is remembered for the project. Give it a `key` of the project, since its fields keep what is being typed. */
export function ProjectSettings({
  project,
  profile,
}: {
  project: string;
  profile: ProfileSummary;
}): ReactElement | null {
  const where = { cwd: project, project };
  const { data, reload } = useQuery('projects.settings', where);
  if (!data) return null;
  const save: Save = (change) => call('projects.configure', { ...where, ...change }).then(reload);
  return (
    <Disclosure className="more-options project-settings">
      <Button slot="trigger" variant="quiet" size="small" icon={ChevronRight}>
        Remembered for this project <span className="muted">· {summaryOf(data, profile.name)}</span>
      </Button>
      <DisclosurePanel>
        <div className="project-settings-fields">
          <SavedField
            label="Set-up command"
            placeholder="npm ci"
            description="It runs in the box before anything else, once for each folder or worktree."
            saved={data.setupCommand ?? ''}
            save={(setupCommand) => save({ setupCommand })}
          />
          {profile.agent && (
            <SavedField
              key={profile.name}
              label={`Arguments for ${profile.title}`}
              placeholder="--model NAME"
              saved={data.arguments[profile.name]?.map(shellWord).join(' ') ?? ''}
              save={(line) => save({ arguments: { [profile.name]: wordsOf(line) } })}
            />
          )}
          <Variables view={data} save={save} />
        </div>
      </DisclosurePanel>
    </Disclosure>
  );
}
