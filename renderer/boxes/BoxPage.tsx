import { Columns3, Ellipsis, PackageOpen, CircleStop } from 'lucide-react';
import type { ReactElement } from 'react';
import { Tab, TabList, TabPanel, Tabs } from 'react-aria-components';
import type { Box } from '../../electron/contract/boxes.ts';
import { AccessTab } from '../access/AccessTab.tsx';
import { Activity } from '../activity/Activity.tsx';
import { call, useQuery } from '../broker.ts';
import { ChangeCount } from '../changes/ChangesTab.tsx';
import { Boundary } from '../frame/Boundary.tsx';
import { SystemOffer } from '../images/SystemOffer.tsx';
import { navigate, type BoxTab } from '../navigation.ts';
import { useBox, useStore } from '../store.ts';
import { focusTerminal } from '../terminal/requests.ts';
import { TerminalPane } from '../terminal/TerminalPane.tsx';
import { Badge, Button, Empty, IconButton, Menu, Page, shortenHome, Untrusted, useAction } from '../ui/index.ts';
import { boxActions } from './actions.ts';
import { ChangesPanel } from './ChangesPanel.tsx';
import { renameBox } from './Rename.tsx';
import { StateBanner } from './StateBanner.tsx';
import { StatusBar } from './StatusBar.tsx';

function Heading({ box }: { box: Box }): ReactElement {
  const home = useStore((state) => state.home);
  const profile = useQuery('profiles.list', {}).data?.find(({ name }) => name === box.profile);
  const [stop, stopping] = useAction(() => call('boxes.stop', { box: box.id }));
  const { group } = box;
  const facts = [
    box.title === null ? null : box.name,
    profile?.title ?? box.profile,
    box.backend,
    box.image?.slice(box.image.lastIndexOf('/') + 1) ?? null,
    box.worktree ? 'worktree' : box.workspace,
    box.branch,
    shortenHome(box.project, home),
  ].filter((fact) => fact !== null);
  return (
    <header className="page-head">
      <h1 className="truncate box-name" onDoubleClick={() => renameBox(box)}>
        <Untrusted text={box.title ?? box.name} />
      </h1>
      <span className="grow truncate muted small">
        <Untrusted text={facts.join('  ·  ')} />
      </span>
      {box.away && box.state !== 'ended' && <Badge>Away</Badge>}
      {group !== null && (
        <IconButton icon={Columns3} label="Compare forks" onPress={() => navigate({ page: 'compare', group })} />
      )}
      {box.state !== 'ended' && (
        <Button variant="quiet" icon={CircleStop} isPending={stopping} onPress={() => stop()}>
          Stop
        </Button>
      )}
      <Menu actions={boxActions(box)}>
        <IconButton icon={Ellipsis} label="More actions" />
      </Menu>
    </header>
  );
}

export function BoxPage({ id, tab }: { id: string; tab: BoxTab }): ReactElement {
  const box = useBox(id);
  if (!box) {
    return (
      <Page title="Box">
        <Empty
          icon={PackageOpen}
          title="This box has been removed"
          action={<Button onPress={() => navigate({ page: 'new' })}>Start another</Button>}
        />
      </Page>
    );
  }
  return (
    <div className="page">
      <Heading box={box} />
      <Tabs
        key={box.runs}
        className="tabs"
        keyboardActivation="manual"
        selectedKey={tab}
        onSelectionChange={(key) => navigate({ page: 'box', box: id, tab: key as BoxTab })}
      >
        <TabList className="tab-list" aria-label="This box">
          <Tab id="terminal" className="tab" onPress={focusTerminal}>
            Terminal
          </Tab>
          <Tab id="changes" className="tab">
            Changes
            <ChangeCount box={box} />
          </Tab>
          <Tab id="activity" className="tab">
            Activity
          </Tab>
          <Tab id="access" className="tab">
            Access
          </Tab>
        </TabList>
        {/* Kept while hidden, with its scroll position and selection. */}
        <TabPanel id="terminal" className="tab-panel terminal-panel" shouldForceMount>
          <TerminalPane box={box} visible={tab === 'terminal'} />
        </TabPanel>
        <TabPanel id="changes" className="tab-panel">
          <Boundary>
            <ChangesPanel box={box} />
          </Boundary>
        </TabPanel>
        <TabPanel id="activity" className="tab-panel">
          <Activity box={id} />
        </TabPanel>
        <TabPanel id="access" className="tab-panel">
          <AccessTab box={box} />
        </TabPanel>
      </Tabs>
      <SystemOffer box={box} />
      <StateBanner box={box} tab={tab} />
      <StatusBar box={box} />
    </div>
  );
}
