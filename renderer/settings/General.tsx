import { useState, type ReactElement, type ReactNode } from 'react';
import { RUNGS } from '../../electron/contract/advice.ts';
import type { Settings } from '../../electron/contract/settings.ts';
import { call } from '../broker.ts';
import { useDoctor } from '../ladder/doctor.ts';
import { WORKSPACES } from '../new-box/workspaces.ts';
import { useStore } from '../store.ts';
import { attempt, Button, NumberField, Section, Segmented, Select, Switch, TextField, toast } from '../ui/index.ts';

const THEMES = [
  { value: 'system', label: 'System' },
  { value: 'light', label: 'Light' },
  { value: 'dark', label: 'Dark' },
] as const;

const save = (change: Partial<Settings>): void => attempt(call('settings.set', change));

function Setting({ title, note, children }: { title: string; note?: string; children: ReactNode }): ReactElement {
  return (
    <div className="setting">
      <div className="grow">
        {title}
        {note && <span className="field-note">{note}</span>}
      </div>
      {children}
    </div>
  );
}

export function General(): ReactElement {
  const settings = useStore((state) => state.settings);
  const [font, setFont] = useState(settings.terminalFont);
  const [editor, setEditor] = useState(settings.editor);
  const reports = useDoctor().data?.backends ?? [];
  const offered = new Set([
    ...reports.filter(({ available }) => available).map(({ backend }) => backend),
    ...(settings.backend ? [settings.backend] : []),
  ]);
  const backends = [
    { value: 'default' as const, label: 'This system’s default' },
    ...[...offered].map((value) => ({ value, label: RUNGS[value].title })),
  ];
  return (
    <>
      <Section title="Appearance">
        <div className="settings-group">
          <Setting title="Theme">
            <Segmented label="Theme" options={THEMES} value={settings.theme} onChange={(theme) => save({ theme })} />
          </Setting>
          <Setting title="Terminal font" note="The name of an installed monospace font.">
            <TextField
              label="Terminal font"
              hideLabel
              placeholder="System monospace"
              maxLength={200}
              value={font}
              onChange={(terminalFont) => {
                setFont(terminalFont);
                save({ terminalFont });
              }}
            />
          </Setting>
          <Setting title="Terminal font size">
            <NumberField
              label="Terminal font size"
              hideLabel
              minValue={8}
              maxValue={32}
              step={1}
              value={settings.terminalFontSize}
              onChange={(size) => size && save({ terminalFontSize: size })}
            />
          </Setting>
        </div>
      </Section>
      <Section title="Opening files">
        <div className="settings-group">
          <Setting
            title="Editor"
            note="The name or full path of an editor with a window of its own, such as code or zed."
          >
            <TextField
              label="Editor"
              hideLabel
              placeholder="Find one"
              maxLength={1000}
              value={editor}
              onChange={(name) => {
                setEditor(name);
                save({ editor: name });
              }}
            />
          </Setting>
        </div>
      </Section>
      <Section title="New boxes" description="What the form starts with. The command line does not read these.">
        <div className="settings-group">
          <Setting title="Workspace" note={WORKSPACES.find(({ value }) => value === settings.workspace)?.description}>
            <Segmented
              label="Workspace"
              options={WORKSPACES}
              value={settings.workspace}
              onChange={(workspace) => save({ workspace })}
            />
          </Setting>
          <Setting title="Isolation">
            <Select
              label="Isolation"
              hideLabel
              options={backends}
              value={settings.backend ?? 'default'}
              onChange={(value) => save({ backend: value === 'default' ? null : value })}
            />
          </Setting>
        </div>
      </Section>
      <Section title="Asking">
        <div className="settings-group">
          <Setting title="Seconds to answer" note="A card that nobody answers is denied after this long.">
            <NumberField
              label="Seconds to answer"
              hideLabel
              minValue={5}
              maxValue={86_400}
              step={1}
              value={settings.askTimeout}
              onChange={(seconds) => seconds && save({ askTimeout: seconds })}
            />
          </Setting>
          <Setting title="Notify me when a box waits" note="Only while the window is in the background.">
            <Switch
              aria-label="Notify me when a box waits"
              isSelected={settings.notifications}
              onChange={(notifications) => save({ notifications })}
            />
          </Setting>
        </div>
      </Section>
      <Section title="Sign-in">
        <div className="settings-group">
          <Setting
            title="Shared sign-ins"
            note="A subscription’s token lives inside the box. After you sign in, a card offers to share it among projects."
          >
            <Button
              onPress={() =>
                attempt(call('profiles.forgetSignIns', {}).then(() => toast('No sign-in is shared among projects')))
              }
            >
              Stop sharing
            </Button>
          </Setting>
        </div>
      </Section>
    </>
  );
}
