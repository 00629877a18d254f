import { useState, type ReactElement } from 'react';
import type { ImportReport, RuleChange } from '../../electron/contract/rules.ts';
import { plural } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { asSentence } from '../inbox/wording.ts';
import {
  Badge,
  baseName,
  Button,
  confirm,
  Dialog,
  Notice,
  Segmented,
  Target,
  toast,
  Untrusted,
  useAction,
} from '../ui/index.ts';
import { SCOPE_OPTIONS } from './AddRule.tsx';
import { ProjectPicker, useProjectChoice } from './pickers.tsx';

const MOST_SHOWN = 200;

function Change({
  change: { change, effect, kind, target, project, readOnly, caution, notes },
}: {
  change: RuleChange;
}): ReactElement {
  return (
    <li className="rule-cell">
      <span>
        <Badge tone={effect === 'allow' ? 'ok' : 'danger'}>{effect}</Badge> {kind} <Target value={target} />{' '}
        {readOnly && <Badge>read-only</Badge>} {change === 'changed' && <Badge tone="warn">changes a rule</Badge>}{' '}
        <span className="muted small">
          <Untrusted text={project === null ? 'everywhere' : `for ${baseName(project)}`} />
        </span>
      </span>
      {caution !== null && <strong className="small rule-caution">{caution}</strong>}
      {notes.length > 0 && (
        <span className="muted small">
          <Untrusted text={notes.join(' ')} />
        </span>
      )}
    </li>
  );
}

function Preview({ report: { changes, unchanged, skipped } }: { report: ImportReport }): ReactElement {
  const grave = changes.filter(({ caution }) => caution !== null);
  const shown = [...grave, ...changes.filter(({ caution }) => caution === null).slice(0, MOST_SHOWN)];
  return (
    <>
      <h3>{changes.length === 0 ? 'Nothing would change' : `${plural(changes.length, 'rule')} to add or change`}</h3>
      <ul className="stack rule-preview" aria-label="Changes">
        {shown.map((change, at) => (
          <Change key={at} change={change} />
        ))}
        {shown.length < changes.length && <li className="muted">and {changes.length - shown.length} more</li>}
      </ul>
      {unchanged > 0 && <p className="muted">{plural(unchanged, 'rule is', 'rules are')} there already.</p>}
      {skipped.length > 0 && <h3>Not carried over</h3>}
      <ul className="stack rule-preview">
        {skipped.slice(0, MOST_SHOWN).map(({ item, why }, at) => (
          <li key={at} className="rule-cell">
            <Untrusted mono text={item} />
            <span className="muted small">
              <Untrusted text={asSentence(why)} />
            </span>
          </li>
        ))}
      </ul>
    </>
  );
}

export function ImportRules({ file, onClose }: { file: string; onClose: () => void }): ReactElement {
  const choice = useProjectChoice();
  const [scope, setScope] = useState<'project' | 'everywhere'>('project');
  const source = { file, scope, project: choice.project };
  const { data: report, error } = useQuery('rules.import', { ...source, preview: true }, { topics: ['rules'] });
  const grave = report?.changes.filter(({ caution }) => caution !== null) ?? [];
  const [run, running] = useAction(async () => {
    const body = (
      <ul className="stack rule-preview">
        {grave.map((change, at) => (
          <Change key={at} change={change} />
        ))}
      </ul>
    );
    const title = `Import ${plural(grave.length, 'risky rule')}?`;
    if (grave.length > 0 && !(await confirm({ title, body, action: 'Import anyway', danger: true }))) return;
    const { changes } = await call('rules.import', { ...source, digest: report?.digest });
    toast(`Imported ${plural(changes.length, 'rule')}`);
    onClose();
  });

  const footer = (
    <>
      <Button onPress={onClose}>Cancel</Button>
      <Button variant="primary" isPending={running} isDisabled={!report?.changes.length} onPress={() => run()}>
        {grave.length > 0 ? 'Import…' : 'Import'}
      </Button>
    </>
  );
  return (
    <Dialog title="Import rules" wide onClose={onClose} footer={footer}>
      <Target value={file} />
      <p className="muted">Exported rules keep their own scopes. The entries of any other file get this one.</p>
      <div className="rule-fields">
        <Segmented label="For" hideLabel={false} options={SCOPE_OPTIONS} value={scope} onChange={setScope} />
        {scope === 'project' && <ProjectPicker choice={choice} />}
      </div>
      {report && <Preview report={report} />}
      {error && (
        <Notice tone="danger">
          It cannot be imported. <Untrusted text={error} />
        </Notice>
      )}
    </Dialog>
  );
}
