import type { Request } from '../../contract/requests.ts';
import type { Decision, Denied, Undecided, Verdict } from '../../policy/decision.ts';
import type { BoxRules } from '../../rules/box-rules.ts';
import type { BoxRecord } from '../boxes/box-record.ts';

export const denial = (reason: string, remedy: string | null = null): Denied => ({
  effect: 'deny',
  rule: null,
  reason,
  remedy,
  quiet: false,
});

/** What a prompt needs of each box that waits on it. */
export interface Asker {
  readonly policy: BoxRules;
  readonly record: BoxRecord;
  readonly askSeconds: number;
  peek(request: Request): Decision;
  unanswered(request: Request, decision: Undecided, why: string): Denied;
  conclude(request: Request, verdict: Verdict, asked: boolean): Verdict;
}
