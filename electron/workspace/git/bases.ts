import { lstatSync } from 'node:fs';
import { hashOf, TEXT_LIMIT } from '../../system/files/content.ts';
import { entryAt, plannedEntry, untouched } from '../../system/files/entry.ts';
import { ancestorsOf, nameToBytes } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import type { Pair } from '../survey/pair.ts';
import type { Workspace } from '../workspace.ts';
import { headCommit } from '../../system/git/refs.ts';
import { ScratchRepository } from './scratch.ts';

const MAX_FILES = 500;
const MAX_BYTES = 32_000_000;

function lostItsBase({ project, record }: Workspace, { path, before, after, guessed }: Pair): boolean {
  if (guessed) return before?.type === 'file';
  if (before) {
    if (before.type !== 'file' || before.hash !== undefined || before.blob !== undefined) return false;
    const now = entryAt(project, path);
    return now === null || !untouched(now, before);
  }
  if (record.kind !== 'draft' || record.base === 'at-start' || after?.type !== 'file' || path.includes('node_modules/'))
    return false;
  // It looks added, but the person may have deleted it since the draft began. That would show in its folder's time.
  const folder = ancestorsOf(path)
    .values()
    .map((name) => project.stat(name))
    .find(Boolean);
  return (folder ?? lstatSync(project.path)).mtimeMs > record.resumed;
}

/**
 * Where the person changed a file before Vitrine could keep it, the commit that the draft began on still holds an
 * ancestor of both versions. Without one the base stays unknown, and apply refuses that file.
 */
export async function recoverBases(workspace: Workspace, pairs: Pair[]): Promise<void> {
  const commit = workspace.record.start && headCommit(workspace.record.start);
  if (!commit) return;
  const lost: Pair[] = [];
  for (const pair of pairs) {
    await pace();
    if (lost.length < MAX_FILES && !/[\r\n]/.test(pair.path) && lostItsBase(workspace, pair)) lost.push(pair);
  }
  if (lost.length === 0) return;
  try {
    await readBases(workspace, commit, lost);
  } catch {
    // No git, or the commit has gone. The files stay marked, which is the safe reading.
  }
}

async function readBases(workspace: Workspace, commit: string, lost: Pair[]): Promise<void> {
  await using scratch = await ScratchRepository.create(workspace, commit);
  const input = nameToBytes(lost.map(({ path }) => `${commit}:${path}\n`).join(''));
  const answers = (await scratch.line(['cat-file', '--batch-check'], { input })).split('\n');
  let total = 0;
  const found = lost.flatMap((pair, at) => {
    const [, id, digits] = /^([0-9a-f]+) blob (\d+)$/.exec(answers[at] ?? '') ?? [];
    const size = Number(digits);
    return id !== undefined && size <= TEXT_LIMIT && (total += size) <= MAX_BYTES ? [{ pair, id, size }] : [];
  });
  if (found.length === 0) return;

  const output = await scratch.run(['cat-file', '--batch'], { input: found.map(({ id }) => `${id}\n`).join('') });
  let position = 0;
  for (const { pair, size } of found) {
    const start = output.indexOf('\n', position) + 1;
    const bytes = output.subarray(start, start + size);
    position = start + size + 1;
    const mode = (pair.before ?? pair.after)?.mode ?? 0o644;
    pair.before = {
      ...plannedEntry('file', mode, size),
      hash: hashOf(bytes),
      kept: await workspace.packs.keep([bytes]),
    };
    delete pair.guessed;
  }
}
