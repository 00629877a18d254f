import { VitrineError } from '../../contract/errors.ts';
import type { Remedy } from '../../contract/prompts.ts';
import type { Kind, Scope } from '../../contract/requests.ts';
import type { Undecided } from '../../policy/decision.ts';
import type { BoxRules } from '../../rules/box-rules.ts';
import { imaginedBox } from '../../rules/explain.ts';
import { gravestRequest } from '../../rules/review.ts';
import type { Rulebook } from '../../rules/rulebook.ts';
import { rowId } from '../../store/rules.ts';
import type { Store } from '../../store/store.ts';
import { markKey, type Marks } from './marks.ts';

interface Refused {
  box: string;
  project: string;
  kind: Kind;
  target: string;
}

/** Answers a request after it was denied, from the digest or the log, with what its card would have offered. */
export class Remedies {
  readonly #rulebook: Rulebook;
  readonly #store: Store;
  readonly #marks: Marks;

  constructor(rulebook: Rulebook, store: Store, marks: Marks) {
    this.#rulebook = rulebook;
    this.#store = store;
    this.#marks = marks;
  }

  #find({ box, project, kind, target }: Refused): { remedy: Remedy; policy?: BoxRules; decision?: Undecided } {
    const row = this.#store.boxes.find(box);
    const running = this.#rulebook.ofRunning(box);
    const place = { folder: row?.box.project ?? project, repository: project };
    const policy =
      running ?? this.#rulebook.hypothetical(imaginedBox(place, { boxId: box, profile: row?.box.profile }));
    const request = this.#store.refusals.request(box, kind, target) ?? gravestRequest({ kind, target });
    const decision = policy.decide(request, this.#marks.markedAt(row?.trifecta.markKeys ?? [markKey.project(project)]));
    const { reason } = decision;
    if (decision.effect === 'deny' && decision.rule !== null && rowId(decision.rule) !== -1) {
      return { remedy: { action: 'remove-denial', rule: decision.rule, reason } };
    }
    if (decision.effect !== 'ask') return { remedy: { action: 'none', allowed: decision.effect === 'allow', reason } };

    const offer = policy.offer(request, decision);
    const scopes = offer.scopes.filter((scope) => running !== undefined || scope !== 'box');
    const [narrowest] = scopes;
    if (narrowest === undefined) {
      const why = 'This can be allowed for one box only, and that box has ended. It will ask again next time';
      return { remedy: { action: 'none', allowed: false, reason: why } };
    }
    const scope = scopes.includes(offer.suggestion.scope) ? offer.suggestion.scope : narrowest;
    const suggestion = { ...offer.suggestion, scope };
    return {
      remedy: { action: 'allow', ...offer, scopes, suggestion, request, sensitive: decision.sensitive },
      policy,
      decision,
    };
  }

  describe(refused: Refused): Remedy {
    return this.#find(refused).remedy;
  }

  /** Returns the id of the rule. */
  allow(refused: Refused, answer: { choice: string; scope: Scope; confirmed: boolean }): string {
    const { remedy, policy, decision } = this.#find(refused);
    if (remedy.action !== 'allow') throw new VitrineError('conflict', `${remedy.reason}.`);
    const choice = remedy.choices.find(({ target }) => target === answer.choice);
    if (!choice || !policy || !decision || !remedy.scopes.includes(answer.scope)) {
      throw new VitrineError('conflict', 'That rule is no longer on offer. Look at the request again.');
    }
    if (choice.caution !== undefined && !answer.confirmed) throw new VitrineError('refused', choice.caution);
    return policy.record(remedy.request, decision, { effect: 'allow', target: choice.target, scope: answer.scope });
  }
}
