import type { Contents } from '../../profiles/setup-schema.ts';
import type { Table } from './tree.ts';

/** A settings file that has been read. */
export interface Loaded {
  contents: Contents;
  /** Its real path, and its name in messages. */
  real: string;
  name: string;
  settings: Table;
  /** No box could have written it, or the person has said to go by it all the same. */
  isTrusted: boolean;
}
