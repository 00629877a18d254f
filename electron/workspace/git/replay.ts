// Brings a draft's commits onto the project's, for a draft that is being brought up to date.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileContent, type Content } from '../../system/files/content.ts';
import { entryAt } from '../../system/files/entry.ts';
import { childOf } from '../../system/files/names.ts';
import type { Workspace } from '../workspace.ts';
import { identity } from './branch.ts';
import { isStash, isTaken, moveIndex, spareBranch, tipsOf, type DraftRefs } from './commits.ts';
import { headCommit, shortName, worktreeFolder } from '../../system/git/refs.ts';
import type { ScratchRepository } from './scratch.ts';

/** Null where they conflict. No file is checked out, so the cost follows the commits and not the tree. */
async function rebase(
  workspace: Workspace,
  scratch: ScratchRepository,
  tip: string,
  from: string,
  onto: string,
): Promise<string | null> {
  const folder = scratch.root.path;
  mkdirSync(join(folder, 'info'));
  writeFileSync(join(folder, 'info', 'sparse-checkout'), '!/*\n');
  writeFileSync(join(folder, 'HEAD'), `${tip}\n`);
  const git = [
    '-C',
    'files',
    '--work-tree=.',
    '-c',
    'core.bare=false',
    '-c',
    'core.sparseCheckout=true',
    '-c',
    'gc.auto=0',
  ];
  const options = { env: identity(workspace) };
  await scratch.run([...git, 'read-tree', '-mu', 'HEAD'], options);
  const { exitCode } = await scratch.attempt([...git, 'rebase', '--quiet', '--onto', onto, from], options);
  return exitCode === 0 ? scratch.line(['rev-parse', 'HEAD']) : null;
}

/** The files that the new draft needs in its repository's folder, and what to tell the person. */
export async function replayCommits(
  workspace: Workspace,
  scratch: ScratchRepository,
  { real, head, tip, moved }: DraftRefs,
  label: string,
): Promise<{ files: Map<string, Content>; notes: string[] }> {
  const { start, project } = workspace.record;
  const [files, notes] = [new Map<string, Content>(), [] as string[]];
  const copy = (path: string, from = path): void => {
    const entry = entryAt(scratch.root, from);
    if (entry) files.set(path, fileContent(scratch.root, from, entry));
  };
  const refs = { ...real.refs };
  const write = (path: string, text: string): void => void files.set(path, [Buffer.from(`${text}\n`)]);
  const setAside = (name: string, id: string): string => {
    const target = spareBranch(`${label}-${shortName(name).replaceAll('/', '-')}`, refs);
    write(target, (refs[target] = id));
    return shortName(target);
  };
  const [from, onto] = [start && headCommit(start), headCommit(real)];
  const tips = [...Object.values(moved), ...(tip === null ? [] : [tip])];
  await scratch.pack(tips, tipsOf(real), true);

  // A box that stayed on its first branch goes where the person has gone. One that chose a branch keeps it.
  const branch = head === start?.head || !head?.startsWith('refs/') ? real.head : head;
  let newTip = onto ?? tip;
  if (tip !== null && onto !== null && tip !== from && !(await scratch.isAncestor(tip, onto))) {
    const rebased = from === onto ? tip : await rebase(workspace, scratch, tip, from ?? '--root', onto);
    if (rebased !== null) newTip = rebased;
    else
      notes.push(
        `The box's commits conflict with yours. Their changes are now uncommitted in the draft, and the commits are on its branch ${setAside('earlier', tip)}.`,
      );
  }
  for (const [name, id] of Object.entries(moved)) {
    if (name === head || name === 'HEAD') continue;
    const clashes = name === branch || (name in refs ? refs[name] !== start?.refs[name] : isTaken(name, refs));
    if (isStash(name) || clashes)
      notes.push(`The box's ${shortName(name)} is now the draft's branch ${setAside(name, id)}.`);
    else write(name, (refs[name] = id));
  }
  for (const file of await scratch.pack(newTip === null ? tips : [newTip, ...tips], tipsOf(real), false)) copy(file);
  if (newTip === null || !project.git) return { files, notes };

  const isBranch = branch?.startsWith('refs/') === true;
  if (isBranch) write(branch, newTip);
  write(childOf(worktreeFolder(project.git), 'HEAD'), isBranch ? `ref: ${branch}` : newTip);
  if (newTip !== onto) copy(await moveIndex(workspace, scratch, onto, newTip), 'index');
  return { files, notes };
}
