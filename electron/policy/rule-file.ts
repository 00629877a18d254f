import type { Effect, Kind } from '../contract/requests.ts';
import type { ImportReport } from '../contract/rules.ts';

/** A rule as a file gives it. Its target has not been checked. */
export interface WrittenRule {
  effect: Effect;
  kind: Kind;
  target: string;
  scope?: 'project' | 'everywhere';
  project?: string;
  readOnly?: boolean;
  /** Set where it was learned from cards. Such a rule lapses, and such a denial gives way to a grant. */
  origin?: 'answer' | 'denied-twice';
  line: number;
}

export interface RuleFile extends Pick<ImportReport, 'format' | 'skipped'> {
  rules: WrittenRule[];
}
