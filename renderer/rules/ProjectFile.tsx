import type { ReactElement } from 'react';
import { plural } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { Button, confirm, Loaded, Target, toast, Untrusted, useAction } from '../ui/index.ts';
import { ProjectPicker, useProjectChoice } from './pickers.tsx';

function Lines({ label, lines }: { label: string; lines: string[] }): ReactElement {
  return (
    <ul aria-label={label}>
      {lines.map((line) => (
        <li key={line}>
          <Untrusted mono text={line} />
        </li>
      ))}
    </ul>
  );
}

function Pending({ project, pending, digest }: { project: string; pending: string[]; digest: string }): ReactElement {
  const [approve, approving] = useAction(async () => {
    const body = (
      <div className="stack">
        <p>A box or a commit may have written this. It applies to every box in the project.</p>
        <Lines label="Changes" lines={pending} />
      </div>
    );
    if (!(await confirm({ title: 'Loosen the project’s policy?', body, action: 'Approve', danger: true }))) return;
    await call('rules.approveProjectPolicy', { project, digest });
    toast(`Approved ${plural(pending.length, 'change')}`);
  });
  return (
    <div className="panel stack">
      <div className="row">
        <h3 className="grow">Not applied until you approve</h3>
        <Button size="small" isPending={approving} onPress={() => approve()}>
          Approve…
        </Button>
      </div>
      <Lines label="Awaiting approval" lines={pending} />
    </div>
  );
}

/** A project's `.vitrine.json`: what is in force, and what awaits approval, even after its card was declined. */
export function ProjectFileTab(): ReactElement {
  const choice = useProjectChoice();
  const { project } = choice;
  const query = useQuery('rules.projectPolicy', project === undefined ? null : { project }, { topics: ['rules'] });
  return (
    <div className="stack rules-tab">
      <div className="rule-fields">
        <ProjectPicker choice={choice} />
      </div>
      {project !== undefined && (
        <Loaded query={query}>
          {({ file, inForce, pending, digest }) => (
            <>
              <p className="muted">
                A denial in <Target value={file} /> applies at once. Whatever loosens the policy waits for you.
              </p>
              {pending.length > 0 && <Pending project={project} pending={pending} digest={digest} />}
              <h3>{inForce.length > 0 ? 'In force' : 'Nothing from it is in force'}</h3>
              <Lines
                label="In force"
                lines={inForce.map(({ effect, kind, target }) => `${effect} ${kind} ${target}`)}
              />
            </>
          )}
        </Loaded>
      )}
    </div>
  );
}
