import { plural, reveal } from '../../electron/contract/text.ts';
import { call, callShell } from '../broker.ts';
import { confirm } from '../ui/index.ts';
import type { FileReference } from './file-references.ts';

const MOST_NAMED = 5;
/** For each box, the warning that the person has already agreed to. */
const agreed = new Map<string, string>();

/** An editor is outside the box, and runs a project's tasks, linters and hooks without asking. */
async function warningFor(box: string): Promise<{ title: string; body: string; key: string } | null> {
  const { workspace, changes, totals, unavailable, version } = await call('changes.list', { box, limit: 100 });
  if (workspace === 'draft' || workspace === 'copy') {
    const body =
      'This box works on a draft. Your editor shows the file as it is in your project, without the changes that you have not applied.';
    return { title: 'Open your own version of this file?', body, key: 'draft' };
  }
  if (unavailable !== null) {
    const body =
      'Vitrine cannot tell what this box has changed. Your editor is outside the box, and may run the project’s tasks, linters and hooks as you.';
    return { title: 'Your editor may run what the box wrote', body, key: 'unknown' };
  }
  const risky = changes.filter(({ runsOnHost }) => runsOnHost);
  if (totals.runsOnHost === 0) return null;
  const names = risky.slice(0, MOST_NAMED).map(({ path }) => reveal(path));
  const others = totals.runsOnHost - names.length;
  const what =
    names.length === 0
      ? `${plural(others, 'file')} of tasks, hooks or settings`
      : names.join(', ') + (others > 0 ? ` and ${plural(others, 'other file')}` : '');
  const body = `The box has changed ${what}. Your editor is outside the box, and may run what is in ${totals.runsOnHost === 1 ? 'that file' : 'those files'} as you. Look in Changes first.`;
  // A box could bury such a file under many others, and change it after the person has agreed.
  const key = risky.length === totals.runsOnHost ? JSON.stringify(risky) : version.list;
  return { title: 'Your editor may run what the box wrote', body, key };
}

/** Opens a file of the box's project in the person's editor, after any warning. */
export async function openInEditor(box: string, file: FileReference): Promise<void> {
  await callShell('shell.openInEditor', { box, ...file, checkOnly: true });
  const warning = await warningFor(box);
  if (warning && agreed.get(box) !== warning.key) {
    if (!(await confirm({ ...warning, action: 'Open anyway', danger: warning.key !== 'draft' }))) return;
    agreed.set(box, warning.key);
  }
  await callShell('shell.openInEditor', { box, ...file });
}
