import type { ReactElement, ReactNode } from 'react';
import { call } from '../broker.ts';
import { confirm, Target, Untrusted } from '../ui/index.ts';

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

/** Lists all that clearing a box's mark affects, and clears it if the person agrees. */
export async function clearMark(box: string): Promise<void> {
  const { boxes, paths, rules } = await call('rules.clearing', { box });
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
  if (await confirm({ title: 'Clear the private-data mark?', body, action: 'Clear the mark', danger: true })) {
    await call('boxes.clearMark', { box });
  }
}
