import type { ReactElement, ReactNode } from 'react';
import { stillMarked } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { confirm, Target, toast, Untrusted } from '../ui/index.ts';

function List({ title, items }: { title: string; items: ReactNode[] }): ReactElement | null {
  if (items.length === 0) return null;
  return (
    <div>
      <h3>{title}</h3>
      <ul>
        {items.map((item, at) => (
          <li key={at}>{item}</li>
        ))}
      </ul>
    </div>
  );
}

/** Lists all that clearing the mark of a box or a project affects, and clears it if the person agrees. */
export async function clearMark(of: { box: string } | { project: string }): Promise<void> {
  const { boxes, paths, rules } = await call('rules.clearing', of);
  const body = (
    <div className="stack">
      <p>
        Earlier rules apply again without asking. A running box, and any file it wrote, may still hold what it read.
      </p>
      <List
        title="Running boxes that stop asking"
        items={boxes.map((name) => (
          <Untrusted key={name} text={name} />
        ))}
      />
      <List
        title="No longer marked"
        items={paths.map((path) => (
          <Target key={path} value={path} />
        ))}
      />
      <List
        title="Answers that are taken back"
        items={rules.map(({ id, effect, kind, target }) => (
          <span key={id}>
            {effect} {kind} <Target value={target} />
          </span>
        ))}
      />
    </div>
  );
  if (!(await confirm({ title: 'Clear the private-data mark?', body, action: 'Clear the mark', danger: true }))) return;
  await ('box' in of ? call('boxes.clearMark', of) : call('projects.clearMark', { ...of, cwd: of.project }));
  const left = await call('rules.clearing', of);
  if (left.boxes.length > 0) toast(stillMarked(left.boxes));
}
