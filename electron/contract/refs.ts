import * as z from 'zod';
import { boxRef, path, returning } from './method.ts';

/** Something that a live box's repository had at its start, and has no more: a branch, a tag, stashes, `HEAD`. */
export interface RefMove {
  /** Such as `.git/refs/heads/main`. Undo takes it as it takes a file's path. */
  path: string;
  /** Such as `branch main`. */
  label: string;
  change: 'added' | 'modified' | 'deleted';
  /** A commit's short id, a branch's name, or a count of stashes. */
  before: string | null;
  after: string | null;
  /** `both`: the box and somebody else. `unknown`: this back end cannot tell, or the broker did not see the box end. */
  by: 'box' | 'both' | 'unknown';
  /** It has been put back, and can be brought forward again. */
  isUndone: boolean;
}

export interface RefOutcome {
  /** The labels of what was put back, or brought forward. */
  refs: string[];
  notes: string[];
}

export const REF_AUTHORS: Record<Exclude<RefMove['by'], 'box'>, string> = {
  both: 'Changed by the box and by someone else',
  unknown: 'Vitrine cannot tell who changed it',
};

/** Whether undoing everything includes it. Bringing back what was deleted takes nothing from anybody. */
export const isUndoneByDefault = ({ by, change }: Pick<RefMove, 'by' | 'change'>): boolean =>
  by === 'box' || change === 'deleted';

export function describeMove({ change, before, after }: RefMove): string {
  if (change === 'modified') return `moved from ${before ?? ''} to ${after ?? ''}`;
  return change === 'added' ? `made at ${after ?? ''}` : `lost${before === null ? '' : ` (${before})`}`;
}

const chosen = () => ({ box: boxRef, paths: z.array(path).min(1).max(100_000) });

export const refMethods = {
  'refs.list': returning<RefMove[]>()({ box: boxRef }),
  'refs.undo': returning<RefOutcome>()(chosen),
  'refs.redo': returning<RefOutcome>()(chosen),
};
