import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { readSmallFile, writeContent } from '../../system/files/content.ts';
import { nameToBytes } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { gitMode, isTrackable } from '../review/present.ts';
import type { Pair } from '../survey/pair.ts';
import type { Workspace } from '../workspace.ts';
import { isTaken, tipsOf, type DraftRefs, type GitPlan, type RepositoryEdits } from './commits.ts';
import { headCommit, isRefName } from '../../system/git/refs.ts';
import type { ScratchRepository } from './scratch.ts';

/** The person's name and address, read as text from the real repository's settings and their own. */
export function identity({ repository, places }: Workspace): Record<string, string> {
  const files = [
    join(repository.path, 'config'),
    join(places.home, '.gitconfig'),
    join(places.home, '.config/git/config'),
  ];
  const sections = files.map((file, at) => {
    try {
      const text = at === 0 ? (readSmallFile(repository, 'config')?.toString() ?? '') : readFileSync(file, 'utf8');
      return text.match(/^\s*\[user\][^[]*/gim)?.join('\n') ?? '';
    } catch {
      return '';
    }
  });
  const setting = (key: string): string | undefined =>
    new RegExp(`^\\s*${key}\\s*=\\s*"?([^"\\0\\r\\n]+)`, 'im').exec(sections.join('\n'))?.[1]?.trim();
  const [name, email] = [setting('name') ?? 'Vitrine', setting('email') ?? 'vitrine@localhost'];
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

async function indexLines(
  workspace: Workspace,
  scratch: ScratchRepository,
  pairs: Pair[],
  idLength: number,
): Promise<Buffer> {
  const present = pairs.flatMap(({ path, after }) => (isTrackable(after) ? [{ path, after }] : []));
  for (const [at, { path, after }] of present.entries()) {
    await pace();
    const content = after.target === undefined ? workspace.content('tree', path, after) : [nameToBytes(after.target)];
    await writeContent(scratch.root, `files/${at}`, 0o600, content);
  }
  const input = present.map((_, at) => `files/${at}\n`).join('');
  const ids = (await scratch.line(['hash-object', '-w', '--no-filters', '--stdin-paths'], { input })).split('\n');
  const removed = pairs
    .filter(({ after }) => !isTrackable(after))
    .map(({ path }) => `0 ${'0'.repeat(idLength)}\t${path}\0`);
  const added = present.map(({ path, after }, at) => `${gitMode(after)} ${ids[at] ?? ''}\t${path}\0`);
  return Buffer.concat([...removed, ...added].map(nameToBytes));
}

/** A new branch: the box's commits, then one more with `pairs` as the box left them, if that differs. */
export async function planBranch(
  workspace: Workspace,
  scratch: ScratchRepository,
  { real, tip }: DraftRefs,
  { name, label, pairs }: { name: string; label: string; pairs: Pair[] },
  out: RepositoryEdits,
): Promise<GitPlan & { paths: string[] }> {
  const ref = `refs/heads/${name}`;
  if (!isRefName(ref) || name === 'HEAD')
    throw new VitrineError('usage', `"${reveal(name)}" is not a valid branch name.`);
  if (isTaken(ref, real.refs) || ref === real.head) {
    throw new VitrineError(
      'conflict',
      `The branch ${name} exists, or clashes with one that does. Choose another name.`,
    );
  }
  const have = tipsOf(real);
  if (tip !== null) await scratch.pack([tip], have, true);
  const committed = await scratch.pathsIn(tip === null ? [] : [tip], have);

  await scratch.run(['read-tree', tip ?? '--empty']);
  const before = await scratch.line(['write-tree']);
  await scratch.run(['update-index', '-z', '--index-info'], {
    input: await indexLines(workspace, scratch, pairs, before.length),
  });
  const tree = await scratch.line(['write-tree']);
  const parent = tip === null ? [] : ['-p', tip];
  const commit =
    tip !== null && tree === before
      ? tip
      : await scratch.line(['commit-tree', ...parent, '-m', `Keep the changes of ${label}`, tree], {
          env: identity(workspace),
        });

  for (const file of await scratch.pack([commit], have, false)) out.copy(file, scratch, file, true);
  out.write(ref, commit);
  const { start } = workspace.record;
  const paths = await scratch.pathsBetween(start && headCommit(start), commit);
  return { edits: out.edits, refs: [name], notes: [], committed, paths };
}
