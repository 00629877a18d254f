import './rules.css';
import { Download, Plus, Upload } from 'lucide-react';
import { useState, type ReactElement } from 'react';
import { Tab, TabList, TabPanel, Tabs } from 'react-aria-components';
import { call, useQuery } from '../broker.ts';
import { attempt, Badge, Button, Loaded, openFile, Page, saveFile, toast } from '../ui/index.ts';
import { AddRule } from './AddRule.tsx';
import { Administrator } from './Administrator.tsx';
import { Explain } from './Explain.tsx';
import { ImportRules } from './ImportRules.tsx';
import { ProjectFileTab } from './ProjectFile.tsx';
import { RuleList } from './RuleList.tsx';

async function exportRules(): Promise<void> {
  const path = await saveFile('vitrine-rules.json', await call('rules.export', {}));
  if (path !== null) toast(`Saved ${path}`);
}

export function RulesPage(): ReactElement {
  const admin = useQuery('rules.admin', {}, { topics: ['rules'] });
  const [adding, setAdding] = useState(false);
  const [importing, setImporting] = useState<string | null>(null);
  const chooseFile = async (): Promise<void> => setImporting((await openFile(['json', 'jsonc']))?.path ?? null);
  const actions = (
    <>
      <Button variant="quiet" icon={Download} onPress={() => attempt(chooseFile())}>
        Import
      </Button>
      <Button variant="quiet" icon={Upload} onPress={() => attempt(exportRules())}>
        Export
      </Button>
      <Button icon={Plus} onPress={() => setAdding(true)}>
        Add rule
      </Button>
    </>
  );
  return (
    <Page title="Rules" actions={actions} flush>
      <Tabs className="tabs">
        <TabList className="tab-list" aria-label="Rules">
          <Tab id="rules" className="tab">
            Your rules
          </Tab>
          <Tab id="explain" className="tab">
            Explain
          </Tab>
          <Tab id="project" className="tab">
            Project file
          </Tab>
          <Tab id="admin" className="tab">
            Administrator
            {admin.data?.state === 'in-force' && <Badge>in force</Badge>}
            {admin.data?.state === 'refused' && <Badge tone="danger">broken</Badge>}
          </Tab>
        </TabList>
        <TabPanel id="rules" className="tab-panel">
          <RuleList />
        </TabPanel>
        <TabPanel id="explain" className="tab-panel">
          <Explain />
        </TabPanel>
        <TabPanel id="project" className="tab-panel">
          <ProjectFileTab />
        </TabPanel>
        <TabPanel id="admin" className="tab-panel">
          <Loaded query={admin}>{(policy) => <Administrator policy={policy} />}</Loaded>
        </TabPanel>
      </Tabs>
      {adding && <AddRule onClose={() => setAdding(false)} />}
      {importing !== null && <ImportRules file={importing} onClose={() => setImporting(null)} />}
    </Page>
  );
}
