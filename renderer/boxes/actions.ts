import { Columns3, Copy, Moon, Pause, Pencil, Play, Plus, RotateCw, CircleStop, Sun, Trash2 } from 'lucide-react';
import type { Box } from '../../electron/contract/boxes.ts';
import { messageOf, VitrineError } from '../../electron/contract/errors.ts';
import { plural, reveal, shellWord } from '../../electron/contract/text.ts';
import { call } from '../broker.ts';
import { navigate } from '../navigation.ts';
import { attempt, confirm, copyText, toast, type MenuAction } from '../ui/index.ts';
import { renameBox } from './Rename.tsx';
import { resumeBox } from './resume.ts';

const isGuarded = (error: unknown): boolean => error instanceof VitrineError && error.code === 'conflict';

/** The broker's reason, without its last sentence: that tells the command line what the dialog's button does. */
const reasonIn = (error: unknown): string => messageOf(error).replace(/[^.]*--force\.$/, '');

export async function removeBox({ id, name, workspace, worktree, project, agent }: Box): Promise<void> {
  const title = `Remove ${reveal(name)}?`;
  if (workspace === 'live') {
    const body = worktree
      ? `This deletes its worktree, ${reveal(project)}, with the files there that git ignores.`
      : 'Its changes stay in the project, but can no longer be undone from here, and it cannot be resumed.';
    if (!(await confirm({ title, body, action: 'Remove', danger: true }))) return;
  } else if (agent) {
    const body = 'This deletes its draft. Unless that has been applied, its conversation goes with it.';
    if (!(await confirm({ title, body, action: 'Remove', danger: true }))) return;
  }
  try {
    await call('boxes.remove', { box: id });
  } catch (error) {
    if (!isGuarded(error)) throw error;
    const loss = worktree
      ? 'Uncommitted files will be lost. A branch with commits of its own is kept.'
      : 'That will be lost.';
    if (!(await confirm({ title, body: `${reasonIn(error)} ${loss}`, action: 'Discard and remove', danger: true })))
      return;
    await call('boxes.remove', { box: id, force: true });
  }
}

export async function removeEnded(boxes: Box[]): Promise<void> {
  const title = `Remove ${plural(boxes.length, 'ended box', 'ended boxes')}?`;
  const body =
    'They can no longer be resumed or undone. Their drafts go, with the conversations in them, and so do their worktrees, with the files that git ignores. Boxes with changes that were never applied or merged are kept.';
  if (!(await confirm({ title, body, action: 'Remove', danger: true }))) return;
  let kept = 0;
  for (const { id } of boxes) {
    await call('boxes.remove', { box: id }).catch((error: unknown) => {
      if (!isGuarded(error)) throw error;
      kept += 1;
    });
  }
  if (kept > 0) toast(`Kept ${plural(kept, 'box', 'boxes')} with work that would have been lost`);
}

/** What can be done to a box as it is now. The box's menu and the palette both list these. */
export function boxActions(box: Box): MenuAction[] {
  const { id, group, away } = box;
  const live = box.state !== 'ended';
  const frozen = box.state === 'frozen';
  const all: (MenuAction | false)[] = [
    group !== null && { label: 'Compare forks', icon: Columns3, run: () => navigate({ page: 'compare', group }) },
    live && {
      label: frozen ? 'Thaw this box' : 'Freeze this box',
      icon: frozen ? Play : Pause,
      run: () => attempt(call('boxes.panic', { action: frozen ? 'thaw' : 'freeze', box: id })),
    },
    live && {
      label: away ? 'Turn off away mode for this box' : 'Turn on away mode for this box',
      icon: away ? Sun : Moon,
      run: () => attempt(call('away.set', { away: !away, box: id })),
    },
    live && { label: 'Copy the attach command', icon: Copy, run: () => copyText(`vitrine attach ${shellWord(id)}`) },
    !live && { label: 'Resume this box', icon: RotateCw, run: () => attempt(resumeBox(box)) },
    { label: 'Rename this box…', icon: Pencil, run: () => renameBox(box) },
    {
      label: 'New box in this project',
      icon: Plus,
      run: () => navigate({ page: 'new', project: box.worktree ? box.repository : box.project }),
    },
    live && {
      label: 'Stop this box',
      icon: CircleStop,
      danger: true,
      run: () => attempt(call('boxes.stop', { box: id })),
    },
    !live && { label: 'Remove this box', icon: Trash2, danger: true, run: () => attempt(removeBox(box)) },
  ];
  return all.filter((action) => action !== false);
}
