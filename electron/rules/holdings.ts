import type { Reach } from '../contract/rules.ts';
import type { Request } from '../contract/requests.ts';
import type { Clause } from '../policy/clauses.ts';
import type { Decision } from '../policy/decision.ts';
import { sampleRequest } from '../policy/targets.ts';
import { rowId } from '../store/rules.ts';

/**
 * One row for each rule, with what the policy really decides about its target. `parts` gives the targets that a rule
 * stands for, which for a pack are its hosts.
 */
export function holdingsOf(
  clauses: readonly Clause[],
  parts: (clause: Clause) => readonly Clause[],
  decide: (request: Request) => Decision,
): Reach[] {
  return clauses.flatMap((clause): Reach[] => {
    const { kind, target } = clause;
    const rule = rowId(clause.rule) === -1 ? null : clause.rule;
    const from = clause.why.replace(/^default: /, '');
    const row = { kind, target, rule, why: from, readOnly: clause.readOnly ?? false, overruled: null };
    const decisions = parts(clause).map((part) => {
      const concern = clause.only === undefined ? {} : ({ concern: 'runs-on-host', detail: clause.only } as const);
      return decide({ ...sampleRequest(part), isFolder: true, ...concern });
    });
    const standing = decisions.find(({ effect }) => effect === 'allow');
    if (clause.effect === 'deny') return clause.learned && standing ? [] : [{ ...row, effect: 'deny' }];
    const decision = standing ?? decisions[0];
    if (!decision) return [];
    if (decision.effect !== 'allow') return [{ ...row, effect: decision.effect, overruled: decision.reason }];
    return [{ ...row, effect: 'allow', readOnly: decision.grant.readOnly }];
  });
}
