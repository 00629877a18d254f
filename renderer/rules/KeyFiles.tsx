import './rules.css';
import type { ReactElement } from 'react';
import { plural } from '../../electron/contract/text.ts';
import { call, useQuery } from '../broker.ts';
import { attempt, baseName, Button, Notice, toast, Untrusted, useAction } from '../ui/index.ts';

const MOST_NAMED = 4;

function Names({ paths, project }: { paths: string[]; project: string }): ReactElement {
  const names = paths
    .slice(0, MOST_NAMED)
    .map((path) => (path.startsWith(project) ? path.slice(project.length + 1) : baseName(path)));
  return (
    <span title={paths.join('\n')}>
      <Untrusted mono text={names.join(', ')} />
      {paths.length > MOST_NAMED && ` and ${String(paths.length - MOST_NAMED)} more`}
    </span>
  );
}

/** Points out the files of a project that look as if they hold keys, and hides them from its boxes in one click. */
export function KeyFiles({ project }: { project: string }): ReactElement | null {
  const { data } = useQuery('rules.keyFiles', { project }, { topics: ['rules'] });
  const open = data?.files.filter(({ hidden }) => !hidden).map(({ path }) => path) ?? [];
  const [hide, hiding] = useAction(async () => {
    const rules = await Promise.all(
      open.map((target) => call('rules.add', { effect: 'deny', kind: 'read', target, project })),
    );
    const undo = (): void => attempt(Promise.all(rules.map(({ id }) => call('rules.remove', { rule: id }))));
    toast(`Hid ${plural(rules.length, 'file')} from this project’s boxes`, { action: { label: 'Undo', run: undo } });
  });
  const inGit = data?.files.filter(({ tracked }) => tracked).map(({ path }) => path) ?? [];
  if (open.length + inGit.length === 0) return null;

  return (
    <Notice tone="warn">
      <span className="row">
        <span className="grow">
          {open.length > 0 && (
            <>
              The box could read {plural(open.length, 'file')} that may hold keys:{' '}
              <Names paths={open} project={project} />.
              {data?.complete === false && ' The project is large, so there may be others.'}{' '}
            </>
          )}
          {inGit.length > 0 && (
            <>
              Git tracks <Names paths={inGit} project={project} />. A box can read what was committed, even where the
              file is hidden.
            </>
          )}
        </span>
        {open.length > 0 && (
          <Button size="small" isPending={hiding} onPress={() => hide()}>
            {open.length === 1 ? 'Hide it' : 'Hide them'}
          </Button>
        )}
      </span>
    </Notice>
  );
}
