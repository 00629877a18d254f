import './settings.css';
import type { ComponentType, ReactElement } from 'react';
import { Tab, TabList, TabPanel, Tabs } from 'react-aria-components';
import { DiskPanel } from '../changes/DiskPanel.tsx';
import { ImagesPanel } from '../images/ImagesPanel.tsx';
import { navigate, type SettingsSection } from '../navigation.ts';
import { SecretsPanel } from '../secrets/SecretsPanel.tsx';
import { useStore } from '../store.ts';
import { Page } from '../ui/index.ts';
import { General } from './General.tsx';
import { Machine } from './Machine.tsx';
import { Remotes } from './Remotes.tsx';
import { Shortcuts } from './Shortcuts.tsx';

function Disk(): ReactElement {
  return (
    <>
      <DiskPanel />
      <ImagesPanel />
    </>
  );
}

const SECTIONS: { id: SettingsSection; title: string; Panel: ComponentType }[] = [
  { id: 'general', title: 'General', Panel: General },
  { id: 'secrets', title: 'Secrets', Panel: SecretsPanel },
  { id: 'remotes', title: 'Remotes', Panel: Remotes },
  { id: 'disk', title: 'Disk', Panel: Disk },
  { id: 'machine', title: 'This machine', Panel: Machine },
  { id: 'keys', title: 'Keyboard', Panel: Shortcuts },
];

export function SettingsPage({ section }: { section: SettingsSection }): ReactElement {
  const version = useStore((state) => state.version);
  return (
    <Page title="Settings" flush actions={<span className="muted small">Vitrine {version}</span>}>
      <Tabs
        className="tabs"
        selectedKey={section}
        onSelectionChange={(key) => navigate({ page: 'settings', section: key as SettingsSection })}
      >
        <TabList className="tab-list" aria-label="Settings">
          {SECTIONS.map(({ id, title }) => (
            <Tab key={id} id={id} className="tab">
              {title}
            </Tab>
          ))}
        </TabList>
        {SECTIONS.map(({ id, Panel }) => (
          <TabPanel key={id} id={id} className="tab-panel settings-panel">
            <Panel />
          </TabPanel>
        ))}
      </Tabs>
    </Page>
  );
}
