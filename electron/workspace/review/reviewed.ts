import { isFolded, type Reviewed } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { hashOf } from '../../system/files/content.ts';
import type { Item } from './review.ts';

/** One version for a whole list. What is folded away was not read, and may go on changing. */
export function filesVersion(items: Item[]): string {
  const listed = items.filter(({ internal, change }) => !internal && !isFolded(change));
  return hashOf(Buffer.from(listed.map(({ change }) => change.version).join()));
}

function unseen(what: string): VitrineError {
  return new VitrineError(
    'conflict',
    `${what} changed since you looked, so nothing was done. Look at the changes again first.`,
  );
}

/** Throws unless `chosen`, out of `all`, is as the person saw it. */
export function assertReviewed(lists: Reviewed[], chosen: Item[], all: Item[]): void {
  for (const { list, files, complete } of lists) {
    if (list !== undefined && list !== filesVersion(all)) throw unseen('Some files');
    const versions = new Map(files);
    const differs = ({ change, internal }: Item): boolean =>
      !internal &&
      !isFolded(change) &&
      (versions.has(change.path) ? versions.get(change.path) !== change.version : complete);
    const paths = chosen.filter(differs).map(({ change }) => reveal(change.path));
    if (paths.length > 0)
      throw unseen(paths.slice(0, 10).join(', ') + (paths.length > 10 ? ` and ${paths.length - 10} more` : ''));
  }
}

export function assertCommitsReviewed(lists: Reviewed[], version: string): void {
  if (lists.some(({ commits }) => commits !== undefined && commits !== version))
    throw unseen("The box's commits, or the project's branch,");
}
