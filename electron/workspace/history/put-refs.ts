// Puts moved refs back, or forward again. Whatever commit a ref is taken off stays reachable under `refs/vitrine/undone`.
import type { GitFolders } from '../../backends/plan.ts';
import { messageOf } from '../../contract/errors.ts';
import type { RefOutcome } from '../../contract/refs.ts';
import { reveal } from '../../contract/text.ts';
import { childOf, parentOf } from '../../system/files/names.ts';
import type { Root } from '../../system/files/root.ts';
import type { RunTool } from '../prepared.ts';
import { present, type Move } from './moves.ts';
import { SHALLOW, splitName, STASH, stashId, stashLines } from './snapshot.ts';
import { setRef } from './write-refs.ts';

interface Repository {
  boxId: string;
  git: GitFolders;
  root: Root;
  /** The path of this worktree's index. */
  index: string;
  read: () => Map<string, string>;
  runTool: RunTool;
}

const KEPT = 'refs/vitrine/undone';
const isId = (value: string | null | undefined): value is string => /^[0-9a-f]{40,64}$/.test(value ?? '');

/** In a box that has the repository alone, since a box without the gate may have written its settings. */
async function runGit({ boxId, git, runTool }: Repository, words: string[], input = ''): Promise<string | null> {
  const { exitCode, stdout } = await runTool({
    box: boxId,
    command: ['git', '-c', 'core.fsmonitor=false', '-c', 'core.hooksPath=/dev/null', ...words],
    folder: { source: { kind: 'bind', path: git.commonDir }, target: git.commonDir, access: 'write', isFolder: true },
    env: ({ path }) => ({ GIT_DIR: path(git.gitDir) }),
    input: Buffer.from(input),
  });
  return exitCode === 0 ? stdout.toString() : null;
}

function headCommit({ index }: Repository, values: Map<string, string>): string | undefined {
  const head = values.get(childOf(parentOf(index), 'HEAD'));
  return head?.startsWith('ref: ') ? values.get(head.slice('ref: '.length)) : head;
}

const idsOf = (name: string, value: string | null): string[] =>
  (name === STASH ? stashLines(value).map(stashId) : [value]).filter(isId);

/** Git outside the box may have pruned a commit since it lost its name. */
async function missingIds(repository: Repository, ids: string[]): Promise<Set<string>> {
  const checked = ids.length === 0 ? null : await runGit(repository, ['cat-file', '--batch-check'], ids.join('\n'));
  return new Set(checked?.match(/^[0-9a-f]+(?= missing$)/gm));
}

/** The shallow commits that the box added and whose parents really are absent, as after `git fetch --depth`. */
async function fetchedShallow(repository: Repository, { before }: Move, now: string | undefined): Promise<string[]> {
  const added = (now ?? '').split('\n').filter((id) => isId(id) && !before?.includes(id));
  const words = ['--shallow-file', '', 'cat-file', '--batch-check'];
  const checked =
    added.length === 0 ? '' : await runGit(repository, words, added.map((id) => `${id}\n${id}^\n`).join(''));
  const missing = new Set(checked?.match(/^\S+(?= missing$)/gm));
  return added.filter((id) => checked === null || (!missing.has(id) && missing.has(`${id}^`)));
}

/** Keeps what is staged where it can. Otherwise git would show the difference between the two commits as staged. */
async function followHead(repository: Repository, from: string | undefined, isSound: boolean): Promise<string[]> {
  const { root, index, read } = repository;
  const to = headCommit(repository, read());
  if (isSound && from === to) return [];
  if (isSound && from && to && (await runGit(repository, ['read-tree', '-m', '-i', from, to])) !== null) return [];
  if (!isSound) root.remove(index);
  const isRebuilt = (await runGit(repository, ['read-tree', to ?? '--empty'])) !== null;
  return [
    isRebuilt
      ? "Git's index was made anew, so nothing is staged. No file was changed by that."
      : "Git's index could not be brought into line. `git reset` will do that, and changes no file.",
  ];
}

export async function putRefs(repository: Repository, moves: Move[], side: 'before' | 'after'): Promise<RefOutcome> {
  const { root, index, boxId } = repository;
  const was = repository.read();
  const outcome: RefOutcome = { refs: [], notes: [] };
  const replaced: string[] = [];
  const put = (move: Move): void => {
    const { name, companions } = move;
    const now = was.get(name) ?? null;
    const { label } = present(move, now);
    try {
      if (isId(now))
        setRef(
          root,
          childOf(splitName(name)[0].replace(/^worktrees\/[^/]+$/, ''), `${KEPT}/${boxId}/${now}`),
          now,
          null,
        );
      if (name !== index) setRef(root, name, move[side], now, companions);
      if (isId(now)) replaced.push(now);
      outcome.refs.push(label);
    } catch (error) {
      outcome.notes.push(`${reveal(label)} could not be set: ${reveal(messageOf(error))}`);
    }
  };

  // Git cannot be asked anything until it has a HEAD. Removals come next, since one name can be in the way of another.
  const isFirst = (move: Move): boolean =>
    move[side] === null || move.name === SHALLOW || (splitName(move.name)[1] === 'HEAD' && !was.has(move.name));
  moves.filter(isFirst).forEach(put);
  const rest = moves.filter((move) => !isFirst(move));
  const ownIds = (move: Move): string[] => (move.name.includes('modules/') ? [] : idsOf(move.name, move[side]));
  const missing = await missingIds(repository, rest.flatMap(ownIds));
  for (const move of rest) {
    if (!ownIds(move).some((id) => missing.has(id))) put(move);
    else
      outcome.notes.push(
        `${reveal(present(move, null).label)} cannot be set, because git has since pruned its commit.`,
      );
  }

  const shallow = side === 'before' ? moves.find(({ name }) => name === SHALLOW) : undefined;
  const fetched = shallow ? await fetchedShallow(repository, shallow, was.get(SHALLOW)) : [];
  if (fetched.length > 0) setRef(root, SHALLOW, `${shallow?.before ?? ''}${fetched.join('\n')}\n`, null);

  if (outcome.refs.length === 0) return outcome;
  outcome.notes.push(...(await followHead(repository, headCommit(repository, was), was.has(index))));
  if (replaced.length > 0 && side === 'before')
    outcome.notes.push(`The commits that were undone are kept under ${KEPT}/${boxId}.`);
  return outcome;
}
