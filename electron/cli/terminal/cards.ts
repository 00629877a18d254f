import type { Client } from '../../contract/api.ts';
import { messageOf } from '../../contract/errors.ts';
import type { Prompt } from '../../contract/prompts.ts';
import type { Effect, Scope } from '../../contract/requests.ts';
import { reveal } from '../../contract/text.ts';
import { bold, headline, keyRow, requestLines, ruleLines } from './card-text.ts';
import type { Dialog, DialogHost } from './dialog.ts';

/** The cards that wait for one box. */
export class WaitingCards {
  readonly #prompts = new Map<string, Prompt>();
  readonly #name: string;

  constructor(name: string) {
    this.#name = name;
  }

  /** Says that this terminal shows the box's cards, and calls `changed` with whether a new one has come. */
  async follow(client: Client, box: string, changed: (isNew: boolean) => void): Promise<void> {
    const take = (prompt: Prompt): void => {
      const isNew = !this.#prompts.has(prompt.id);
      if (prompt.boxes.includes(box)) this.#prompts.set(prompt.id, prompt);
      else if (!this.#prompts.delete(prompt.id)) return;
      changed(isNew);
    };
    client.onEvent((event) => {
      if (event.type === 'prompt') take(event.prompt);
      else if (event.type === 'prompt-ended' && this.#prompts.delete(event.prompt)) changed(false);
    });
    await Promise.all([client.call('events.watch', {}), client.call('prompts.attend', { box })]);
    (await client.call('prompts.list', {})).forEach(take);
  }

  /** Those that hold the box up come first. */
  list(): Prompt[] {
    return [...this.#prompts.values()].sort((a, b) => Number(b.held) - Number(a.held));
  }

  summary(): string | null {
    const [first, ...rest] = this.list();
    return first ? headline(first, this.#name) + (rest.length > 0 ? `, and ${String(rest.length)} more` : '') : null;
  }

  lines(prompt: Prompt): string[] {
    return requestLines(prompt, this.#name);
  }
}

interface Draft {
  prompt: Prompt;
  target: string;
  scope: Scope;
  isConfirming: boolean;
}

const after = <T>(items: T[], item: T): T => items[(items.indexOf(item) + 1) % items.length] ?? item;

/** Shows the waiting cards one at a time. No single key allows. */
export class CardDialog implements Dialog {
  readonly #client: Client;
  readonly #cards: WaitingCards;
  readonly #host: DialogHost;
  #draft: Draft | undefined;
  #problem = '';
  readonly #leaving: string;

  /** `leaving` says what comes of leaving a card unanswered. */
  constructor(client: Client, cards: WaitingCards, host: DialogHost, leaving = 'Later') {
    this.#leaving = leaving;
    this.#client = client;
    this.#cards = cards;
    this.#host = host;
    this.#pick(cards.list()[0]);
  }

  #pick(prompt: Prompt | undefined): void {
    this.#draft = prompt && { prompt, ...prompt.suggestion, isConfirming: false };
  }

  /** A card that changes or is replaced starts again from its first step. */
  refresh(): void {
    const waiting = this.#cards.list();
    if (this.#draft && waiting.length === 0) return this.#host.close();
    const same = waiting.find(({ id }) => id === this.#draft?.prompt.id);
    if (!same || same !== this.#draft?.prompt) this.#pick(same ?? waiting[0]);
    this.#host.draw();
  }

  view(): ReturnType<Dialog['view']> {
    if (!this.#draft) {
      return {
        body: ['Nothing is waiting for your answer.'],
        keys: keyRow({ Esc: 'Back', 'Ctrl-\\': 'Send that key to the box' }),
      };
    }
    const { prompt, target, scope, isConfirming } = this.#draft;
    const count = this.#cards.list().length;
    const choice = prompt.choices.find((each) => each.target === target);
    const body = [
      ...this.#cards.lines(prompt),
      '',
      ...ruleLines(choice, scope),
      ...(this.#problem ? ['', this.#problem] : []),
    ];
    if (isConfirming)
      return { body: [...body, '', bold('Allow this?')], keys: keyRow({ Enter: 'Allow', Esc: 'Cancel' }) };
    const keys = keyRow({
      a: 'Allow…',
      d: prompt.held ? 'Deny' : 'Decline',
      r: prompt.choices.length > 1 && 'Other rule',
      s: prompt.scopes.length > 1 && 'Other scope',
      n: count > 1 && `Next of ${String(count)}`,
      Esc: this.#leaving,
    });
    return { body, keys };
  }

  press(key: string, hasBeenSeen: boolean): void {
    const draft = this.#draft;
    if (!draft) return key === 'escape' || key === 'enter' ? this.#host.close() : undefined;
    const { prompt, isConfirming } = draft;
    if (isConfirming) {
      if (key === 'enter' && hasBeenSeen) return this.#answer(draft, 'allow');
      draft.isConfirming = key === 'enter';
    } else if (key === 'escape') return this.#host.close();
    else if (key === 'd' && hasBeenSeen) return this.#answer(draft, 'deny');
    else if (key === 'a') draft.isConfirming = hasBeenSeen;
    else if (key === 'r')
      draft.target = after(
        prompt.choices.map((choice) => choice.target),
        draft.target,
      );
    else if (key === 's') draft.scope = after(prompt.scopes, draft.scope);
    else if (key === 'n') this.#pick(after(this.#cards.list(), prompt));
    this.#host.draw();
  }

  get subject(): unknown {
    return this.#draft?.prompt;
  }

  #answer({ prompt, target, scope }: Draft, effect: Effect): void {
    // A denial is for this box and this target.
    const rule =
      effect === 'allow'
        ? { target: prompt.choices.length > 0 ? target : undefined, scope, sensitive: prompt.sensitive }
        : {};
    this.#problem = '';
    this.#client.call('prompts.answer', { prompt: prompt.id, effect, ...rule }).catch((error: unknown) => {
      this.#problem = `Your answer was not taken. ${reveal(messageOf(error))}`;
      this.#host.draw();
    });
  }
}
