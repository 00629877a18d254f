// What the person has let come along to a project's boxes, beyond what comes unasked.
import { setTimeout as delay } from 'node:timers/promises';
import type { LaunchOffer } from '../../rules/box-rules.ts';
import type { Question } from '../../setup/contribution.ts';
import type { SettingTable } from '../../store/settings.ts';

/** A request that needs an answer is held this long after its card appeared. */
const WAIT_MS = 120_000;
const LOOK_MS = 200;

/** The answer, or when a card first asked for one. */
type Answers = Record<string, boolean | number | undefined>;

export class Consents {
  readonly #settings: SettingTable;
  readonly #key: string;

  constructor(settings: SettingTable, repository: string) {
    this.#settings = settings;
    this.#key = `setup-consents:${repository}`;
  }

  #answers(): Answers {
    return (this.#settings.value(this.#key) ?? {}) as Answers;
  }

  allowed(): Set<string> {
    return new Set(Object.entries(this.#answers()).flatMap(([consent, answer]) => (answer === true ? [consent] : [])));
  }

  set(consent: string, answer: boolean | number): void {
    this.#settings.setValue(this.#key, { ...this.#answers(), [consent]: answer });
  }

  /** Whether it is allowed now. While its card is up, this waits for the answer. */
  async isGiven(consent: string): Promise<boolean> {
    for (;;) {
      const answer = this.#answers()[consent];
      if (typeof answer !== 'number' || Date.now() - answer > WAIT_MS) return answer === true;
      await delay(LOOK_MS, undefined, { ref: false });
    }
  }

  /** The cards for those questions that have had no answer. */
  offers(questions: Question[]): LaunchOffer[] {
    const answers = this.#answers();
    return questions
      .filter(({ consent }) => typeof answers[consent] !== 'boolean')
      .map(({ consent: target, label, reason }) => ({
        kind: 'policy',
        target,
        reason,
        offer: {
          choices: [{ target, label, readOnly: false, broad: false, covers: { count: 0, examples: [] } }],
          suggestion: { target, scope: 'project' },
          scopes: ['project'],
          because: null,
        },
        shown: () => this.set(target, Date.now()),
        settle: ({ effect }) => this.set(target, effect === 'allow'),
      }));
  }
}
