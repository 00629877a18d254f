import type { Clause, ClauseSource } from '../policy/clauses.ts';
import { keyIsWithin, pathIsWithin } from '../policy/path-key.ts';
import { fileKey } from '../policy/targets.ts';
import { PLATFORM } from './files.ts';

/** All worktrees of a repository are one project, so what is denied in the main one is denied in a linked one too. */
export function worktreeDenials(source: ClauseSource, repository: string, worktree: string): ClauseSource {
  const [from, to] = [fileKey(worktree, PLATFORM), fileKey(repository, PLATFORM)];
  const moved = (clauses: readonly Clause[]): Clause[] =>
    clauses
      .filter(({ effect, target }) => effect === 'deny' && pathIsWithin(target, repository, PLATFORM))
      .filter(({ target }) => !pathIsWithin(target, worktree, PLATFORM))
      .map((clause) => ({ ...clause, target: worktree + clause.target.slice(repository.length) }));
  return {
    at: (key) => (key !== from && keyIsWithin(key, from) ? moved(source.at(to + key.slice(from.length))) : []),
    denialsBeneath(key) {
      if (keyIsWithin(key, from)) return moved(source.denialsBeneath(to + key.slice(from.length)));
      return keyIsWithin(from, key) ? moved(source.denialsBeneath(to)) : [];
    },
    patterns: () => moved(source.patterns?.() ?? []),
  };
}
