import { useState, type ReactElement } from 'react';
import type { Kind } from '../../electron/contract/requests.ts';
import type { Explanation } from '../../electron/contract/rules.ts';
import { useQuery } from '../broker.ts';
import { useStore } from '../store.ts';
import { attempt, Badge, Button, CommandLine, Select, Target, TextField, Untrusted } from '../ui/index.ts';
import { EXAMPLES, KIND_OPTIONS, ProjectPicker, useProjectChoice } from './pickers.tsx';
import { addReviewed, removeDenial } from './review.tsx';

const OUTCOMES = {
  allow: { tone: 'ok', word: 'Allowed' },
  deny: { tone: 'danger', word: 'Denied' },
  ask: { tone: 'warn', word: 'Asks' },
} as const;

function Outcome({ said }: { said: Explanation }): ReactElement {
  const { tone, word } = OUTCOMES[said.decision];
  return (
    <div className="panel stack">
      <div className="row">
        <Badge tone={tone}>{word}</Badge>
        <Target value={said.target} />
        {said.readOnly && <Badge>read-only</Badge>}
        {said.sensitive && <Badge tone="danger">sensitive</Badge>}
      </div>
      <Untrusted text={`${said.reason}.`} />
      {said.exceptions.map(({ box, decision, reason }) => (
        <p key={box}>
          <Badge tone={OUTCOMES[decision].tone}>{OUTCOMES[decision].word}</Badge>{' '}
          <Untrusted text={`In ${box}: ${reason}.`} />
        </p>
      ))}
      {said.decision === 'ask' && said.remedy?.endsWith('BOX') === false ? (
        <div>
          <Button
            size="small"
            onPress={() =>
              attempt(addReviewed({ effect: 'allow', kind: said.kind, target: said.target, project: said.project }))
            }
          >
            Allow in this project
          </Button>
        </div>
      ) : said.rule !== null && said.remedy?.startsWith('vitrine rules remove') ? (
        <div>
          <Button size="small" onPress={() => attempt(removeDenial(said.rule ?? '', said.reason))}>
            Remove the denial…
          </Button>
        </div>
      ) : said.remedy?.startsWith('vitrine ') ? (
        <CommandLine command={said.remedy} />
      ) : (
        said.remedy !== null && (
          <p className="muted">
            <Untrusted text={`${said.remedy}.`} />
          </p>
        )
      )}
    </div>
  );
}

export function Explain(): ReactElement {
  const home = useStore((state) => state.home);
  const choice = useProjectChoice();
  const [kind, setKind] = useState<Kind>('connect');
  const [target, setTarget] = useState('');
  const [profile, setProfile] = useState('plain');
  const profiles = useQuery('profiles.list', {}).data ?? [];
  const question = target.trim() === '' ? null : { kind, target: target.trim(), cwd: choice.project ?? home, profile };
  const { data, error } = useQuery('rules.explain', question, { topics: ['rules'], keepPrevious: true });
  return (
    <div className="stack rules-tab">
      <p className="muted">See what a box would be told, and which rule decides.</p>
      <div className="rule-fields">
        <ProjectPicker choice={choice} />
        <Select
          label="Agent"
          options={profiles.map(({ name, title }) => ({ value: name, label: title }))}
          value={profile}
          onChange={setProfile}
        />
        <Select label="Kind" options={KIND_OPTIONS} value={kind} onChange={setKind} />
      </div>
      <TextField label="Target" mono placeholder={EXAMPLES[kind]} value={target} onChange={setTarget} error={error} />
      <div aria-live="polite">{data && <Outcome said={data} />}</div>
    </div>
  );
}
