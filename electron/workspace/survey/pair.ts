import type { Author } from '../../contract/changes.ts';
import type { Entry } from '../../system/files/entry.ts';

/** One path that a box has touched. The two sides may turn out equal. */
export interface Pair {
  path: string;
  /** What the box started from. */
  before: Entry | null;
  after: Entry | null;
  /** The person changed it before Vitrine saw it, so `before` is their version and not the one the box started from. */
  guessed?: true;
  /** In a live project: who was at work when it changed. */
  by?: Author;
}
