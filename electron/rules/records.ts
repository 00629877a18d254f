import type { Request } from '../contract/requests.ts';
import { VitrineError } from '../contract/errors.ts';
import type { Rule } from '../contract/rules.ts';
import { ruleKey } from '../policy/targets.ts';
import { AnswerTable } from '../store/answers.ts';
import { RuleTable, type NewRule } from '../store/rules.ts';
import type { Store } from '../store/store.ts';
import { PLATFORM } from './files.ts';

const DENIALS_TO_STOP_ASKING = 2;

/** What an answer is about, for the learner. `run` is the box, or its group of forks. */
export interface Lesson {
  request: Request;
  project: string;
  run: string;
}

/** Every change to the stored rules. Each is on the disk before it returns, and before anyone is told. */
export class Records {
  readonly store: Store;
  readonly rules: RuleTable;
  readonly answers: AnswerTable;
  /** Tells the broker's boxes and clients of a change that has been stored. */
  readonly announce: () => void;

  constructor(store: Store, announce: () => void) {
    this.store = store;
    this.rules = new RuleTable(store, PLATFORM);
    this.answers = new AnswerTable(store);
    this.announce = announce;
  }

  #change<T>(work: (now: number) => T): T {
    const result = this.store.durably(() => work(Date.now()));
    this.announce();
    return result;
  }

  addOne(rule: NewRule): Rule {
    return this.#change((now) => {
      if (rule.effect === 'allow') this.rules.removeDeniedTwice(rule);
      return this.rules.add(rule, now);
    });
  }

  /** All or nothing. */
  addAll(rules: readonly NewRule[]): void {
    this.#change((now) => rules.forEach((rule) => this.rules.add(rule, now)));
  }

  remove(id: string): void {
    this.#change(() => {
      if (!this.rules.remove(id))
        throw new VitrineError('not-found', `There is no rule ${id}. See: vitrine rules list`);
      this.answers.forgetRule(id);
    });
  }

  denialWouldLast({ request: { kind, target }, project, run }: Lesson): boolean {
    return this.answers.denials(project, kind, ruleKey(kind, target, PLATFORM), run) + 1 >= DENIALS_TO_STOP_ASKING;
  }

  /** `lesson` is null for an answer that must teach nothing. */
  answer(rule: NewRule, lesson: Lesson | null): Rule {
    return this.#change((now) => {
      const made = this.rules.add(rule, now);
      if (lesson === null) return made;
      const { request, project, run } = lesson;
      const { effect, scope, target: chosen } = rule;
      const { kind, target } = request;
      const key = ruleKey(kind, target, PLATFORM);
      this.answers.add({ project, run, effect, kind, target, key, chosen, scope, rule: made.id }, now);
      if (effect === 'allow' || scope !== 'box' || !this.denialWouldLast(lesson)) return made;
      this.rules.add({ ...rule, scope: 'project', project, box: null, origin: 'denied-twice' }, now);
      this.answers.forgetDenials(project, kind, key);
      return made;
    });
  }
}
