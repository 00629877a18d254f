import './frame.css';
import type { ReactElement } from 'react';

import { BoxPage } from '../boxes/BoxPage.tsx';
import { Rename } from '../boxes/Rename.tsx';
import { ResumeOffer } from '../boxes/ResumeOffer.tsx';
import { Palette } from '../commands/Palette.tsx';
import { useShortcuts } from '../commands/shortcuts.ts';
import { ComparePage } from '../forks/ComparePage.tsx';
import { Inbox } from '../inbox/Inbox.tsx';
import { InsightsPage } from '../insights/InsightsPage.tsx';
import { useNavigation, type View } from '../navigation.ts';
import { NewBoxPage } from '../new-box/NewBoxPage.tsx';
import { RulesPage } from '../rules/RulesPage.tsx';
import { SettingsPage } from '../settings/SettingsPage.tsx';
import { Confirmations, Toaster } from '../ui/index.ts';
import { WallPage } from '../wall/WallPage.tsx';
import { Boundary } from './Boundary.tsx';
import { useFocusReturn } from './focus.ts';
import { Sidebar } from './Sidebar.tsx';

function Screen({ view }: { view: View }): ReactElement | null {
  switch (view.page) {
    case 'new':
      return <NewBoxPage key={view.project} initialProject={view.project} />;
    case 'box':
      return <BoxPage key={view.box} id={view.box} tab={view.tab ?? 'terminal'} />;
    case 'compare':
      return <ComparePage key={view.group} group={view.group} />;
    case 'wall':
      return <WallPage />;
    case 'rules':
      return <RulesPage />;
    case 'insights':
      return <InsightsPage />;
    case 'settings':
      return <SettingsPage section={view.section ?? 'general'} />;
    default:
      return null;
  }
}

export function Frame(): ReactElement {
  const { view } = useNavigation();
  useShortcuts();
  useFocusReturn();
  return (
    <div className="frame">
      <Sidebar />
      <main className="screen">
        <ResumeOffer />
        <Boundary key={view.page === 'box' ? view.box : view.page}>
          <Screen view={view} />
        </Boundary>
      </main>
      <Boundary>
        <Inbox />
      </Boundary>
      <Palette />
      <Rename />
      <Confirmations />
      <Toaster />
    </div>
  );
}
