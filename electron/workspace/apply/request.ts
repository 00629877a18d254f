import type { Outcome, Reviewed } from '../../contract/changes.ts';
import { plural, reveal } from '../../contract/text.ts';
import { same } from '../../system/files/entry.ts';
import { parentOf } from '../../system/files/names.ts';
import type { Selection } from '../review/selection.ts';
import type { Edit } from './history.ts';
import type { Choose, ProjectPlan } from './plan.ts';

/** What a person asked to have applied, undone or restored. */
export interface ChangeRequest {
  selection: Selection;
  choose: Choose;
  /** Each list that it is bound to. */
  reviewed: Reviewed[];
}

export function leftOutNote(paths: string[], why: string): string[] {
  if (paths.length === 0) return [];
  const more = paths.length > 5 ? ` and ${paths.length - 5} more` : '';
  return [`${plural(paths.length, 'path')} ${why}: ${paths.slice(0, 5).map(reveal).join(', ')}${more}.`];
}

/** Folders that only hold files, and a nested repository's bookkeeping, are not counted. */
export function countedEdits(edits: Edit[]): Edit[] {
  const parents = new Set(edits.map(({ path }) => parentOf(path)));
  return edits.filter(
    ({ path, before, after }) =>
      !same(before, after) && !parents.has(path) && !/(^|\/)\.git\/(?!hooks|config)/.test(path),
  );
}

export function outcomeOf({ edits, merged, marked }: ProjectPlan, notes: string[]): Outcome {
  return {
    files: countedEdits(edits).length,
    merged,
    held: [],
    refs: [],
    notes: [...leftOutNote(marked, 'left with conflict markers to resolve'), ...notes],
  };
}
