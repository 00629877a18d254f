import { randomBytes } from 'node:crypto';
import { VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import type { AnswerInput, Prompt } from '../../contract/prompts.ts';
import type { Request } from '../../contract/requests.ts';
import { reveal } from '../../contract/text.ts';
import type { Denied, Undecided, Verdict } from '../../policy/decision.ts';
import { isFileKind } from '../../policy/targets.ts';
import type { Answer, LaunchOffer } from '../../rules/box-rules.ts';
import type { BoxRecord } from '../boxes/box-record.ts';
import type { Caller } from '../caller.ts';
import { denial, type Asker } from './asker.ts';
import { Countdown } from './countdown.ts';
import type { Marks } from './marks.ts';

const MOST_PROMPTS_PER_BOX = 32;
/** A launch offer holds nothing up, so it can wait much longer than a request. */
const OFFER_SECONDS = 3600;

interface Waiter {
  request: Request;
  resolve(verdict: Verdict): void;
}

interface Open {
  key: string;
  prompt: Prompt;
  /** What it is about: a held request, or an offer made at launch. */
  subject: { request: Request; decision: Undecided } | { offer: LaunchOffer };
  /** The boxes that wait on it. A box stays when its callers give up, since they tend to retry. */
  members: Map<Asker, Set<Waiter>>;
  countdown: Countdown;
}

function checkedAnswer(prompt: Prompt, input: AnswerInput): Answer {
  const allow = input.effect === 'allow';
  if (allow && prompt.sensitive && !input.sensitive) {
    throw new VitrineError(
      'refused',
      `${reveal(prompt.target)} is sensitive: the box, and its model's provider, would see it. Add --sensitive to allow it.`,
    );
  }
  const exact = prompt.choices[0]?.target ?? prompt.target;
  const target = input.exact ? exact : (input.target ?? (allow ? prompt.suggestion.target : exact));
  if (target !== exact && !prompt.choices.some((choice) => choice.target === target)) {
    const choices = prompt.choices.map((choice) => reveal(choice.target)).join(', ');
    throw new VitrineError('usage', `This prompt does not offer ${reveal(target)}. It offers: ${choices}.`);
  }
  const scope = input.scope ?? (allow ? prompt.suggestion.scope : 'box');
  if (allow && !prompt.scopes.includes(scope)) {
    throw new VitrineError('refused', `This prompt can be allowed only with the scope ${prompt.scopes.join(' or ')}.`);
  }
  return { effect: input.effect, target, scope };
}

/** The requests that are held for a person. */
export class Prompts {
  readonly #marks: Marks;
  readonly #emit: Emit;
  readonly #attendants = new Set<(box: BoxRecord) => boolean>();
  readonly #byKey = new Map<string, Open>();

  constructor(marks: Marks, emit: Emit) {
    this.#marks = marks;
    this.#emit = emit;
  }

  /** For as long as this session lasts, it shows a person the cards of the boxes that `shows` picks. */
  attend(session: Caller, shows: (box: BoxRecord) => boolean): void {
    this.#attendants.add(shows);
    session.onClose(() => void this.#attendants.delete(shows));
  }

  isAttended(box: BoxRecord): boolean {
    return this.#attendants.values().some((shows) => shows(box));
  }

  list(): Prompt[] {
    return [...this.#byKey.values()].map((open) => open.prompt);
  }

  /** Holds a request. Those that would make the same card share one, across forks too unless it is for one box only. */
  ask(box: Asker, request: Request, decision: Undecided, signal?: AbortSignal): Promise<Verdict> {
    const gaveUp = denial('the request was withdrawn');
    if (signal?.aborted) return Promise.resolve(gaveUp);
    return new Promise((resolve) => {
      const withdraw = (): void => {
        for (const open of this.#byKey.values()) open.members.get(box)?.delete(waiter);
        resolve(gaveUp);
        this.refresh();
      };
      const waiter: Waiter = {
        request,
        resolve: (verdict) => {
          signal?.removeEventListener('abort', withdraw);
          resolve(verdict);
        },
      };
      signal?.addEventListener('abort', withdraw, { once: true });
      this.#hold(box, decision, waiter);
    });
  }

  #hold(box: Asker, decision: Undecided, waiter: Waiter): void {
    const { request } = waiter;
    const { id, group } = box.record.box;
    const { sensitive, afterMark, reason } = decision;
    const asker = sensitive || afterMark || request.concern === 'runs-on-host' ? id : (group ?? id);
    const keyOf = (kind: Request['kind']): string =>
      JSON.stringify([asker, kind, request.target, request.concern, request.http, request.detail]);
    const key = keyOf(request.kind);
    // To write is also to read, so a read and a write of one path that wait together are one card.
    const alike = (kind: 'read' | 'write'): Open | undefined => {
      const other = isFileKind(request.kind) && kind !== request.kind ? this.#byKey.get(keyOf(kind)) : undefined;
      return other?.prompt.sensitive === sensitive ? other : undefined;
    };
    let open = this.#byKey.get(key) ?? alike('write');
    const read = alike('read');
    if (!open) {
      if (this.list().filter((prompt) => prompt.box === id).length >= MOST_PROMPTS_PER_BOX) {
        const why = `the box already has ${String(MOST_PROMPTS_PER_BOX)} prompts waiting`;
        waiter.resolve(box.conclude(request, box.unanswered(request, decision, why), false));
        return;
      }
      const afterReading = afterMark ? this.#marks.events(box.record.trifecta.markKeys).map((e) => e.target) : [];
      const card = { ...request, ...box.policy.offer(request, decision), sensitive, reason };
      open = this.#open(
        key,
        box,
        { request, decision },
        { ...card, afterReading: [...new Set(afterReading)], held: true },
      );
      box.record.tellStarter(
        `Waiting for your answer: ${request.kind} ${request.target}. ` +
          `Answer in the app, or run: vitrine answer ${open.prompt.id} allow${sensitive ? ' --sensitive' : ''}`,
      );
    }
    for (const [member, waiters] of read?.members ?? []) this.#join(open, member, waiters);
    if (read) {
      read.members.clear();
      this.#announce(read);
    }
    this.#join(open, box, [waiter]);
  }

  /** Shows a card that no request of the box waits on. */
  offer(box: Asker, offer: LaunchOffer): void {
    const { kind, target, reason, detail, held = false } = offer;
    const { id, group, repository } = box.record.box;
    const key = JSON.stringify([held ? [group ?? id, reason] : repository, kind, target, detail]);
    const card = { kind, target, reason, detail, ...offer.offer, sensitive: false, afterReading: [], held };
    if (!this.#byKey.has(key)) offer.shown();
    this.#join(this.#byKey.get(key) ?? this.#open(key, box, { offer }, card), box);
  }

  #open(
    key: string,
    box: Asker,
    subject: Open['subject'],
    card: Omit<Prompt, 'id' | 'box' | 'boxes' | 'created' | 'expires'>,
  ): Open {
    const seconds = card.held ? box.askSeconds : OFFER_SECONDS;
    const now = Date.now();
    const prompt: Prompt = {
      id: randomBytes(4).toString('hex'),
      box: box.record.box.id,
      boxes: [],
      ...card,
      created: new Date(now).toISOString(),
      expires: new Date(now + seconds * 1000).toISOString(),
    };
    const countdown = new Countdown(seconds * 1000, () => {
      const why = `nobody answered within ${String(seconds)} s`;
      this.#settle(open, (member, request, decision) => member.unanswered(request, decision, why));
    });
    const open: Open = { key, prompt, subject, members: new Map(), countdown };
    this.#byKey.set(key, open);
    box.record.count('asked');
    return open;
  }

  #join(open: Open, box: Asker, waiters: Iterable<Waiter> = []): void {
    open.members.set(box, new Set([...(open.members.get(box) ?? []), ...waiters]));
    this.#announce(open);
  }

  /** Brings a card up to date with who waits on it, and tells the clients if it has changed. */
  #announce(open: Open): void {
    const members = [...open.members.keys()];
    const [first] = members;
    if (first === undefined) {
      open.countdown.pause();
      this.#byKey.delete(open.key);
      return this.#emit({ type: 'prompt-ended', prompt: open.prompt.id });
    }
    const { prompt, subject, countdown } = open;
    const next: Prompt = { ...prompt, box: first.record.box.id, boxes: members.map(({ record }) => record.box.id) };
    if ('request' in subject) {
      const waiters = [...open.members.values()].flatMap((each) => [...each]);
      next.abandoned = waiters.length === 0;
      next.alsoReads = prompt.kind === 'write' && waiters.some(({ request }) => request.kind === 'read');
      next.denialLasts = first.policy.denialLasts(subject.request, subject.decision);
      next.paused = members.every(({ record }) => record.box.state === 'frozen');
      if (next.paused) countdown.pause();
      else if (prompt.paused) next.expires = countdown.run().toISOString();
    }
    if (JSON.stringify(next) === JSON.stringify(prompt)) return;
    open.prompt = next;
    this.#emit({ type: 'prompt', prompt: next });
  }

  refresh(): void {
    for (const open of this.#byKey.values()) this.#announce(open);
  }

  /** Ends the wait of some of a prompt's boxes, and the prompt once none is left. */
  #settle(
    open: Open,
    verdictFor: (box: Asker, request: Request, decision: Undecided) => Verdict | Undecided,
    boxes: Asker[] = [...open.members.keys()],
  ): void {
    const leaving = boxes.map((box) => ({ box, waiters: [...(open.members.get(box) ?? [])] }));
    for (const box of boxes) open.members.delete(box);
    this.#announce(open);
    if (!('request' in open.subject)) return;
    const { request, decision } = open.subject;
    for (const { box, waiters } of leaving) {
      const verdict = verdictFor(box, request, decision);
      const reads = waiters.filter((waiter) => waiter.request.kind !== request.kind);
      if (verdict.effect === 'ask') {
        for (const waiter of waiters.filter((each) => !reads.includes(each))) this.#hold(box, verdict, waiter);
        for (const waiter of reads) this.#settleRead(box, waiter, box.peek(waiter.request));
        continue;
      }
      // With nobody left waiting nothing is delivered, so there is a decision to log but nothing to mark.
      const logged = verdict.effect === 'allow' && waiters.length === 0 ? { ...verdict, sensitive: false } : verdict;
      const concluded = box.conclude(request, logged, open.members.size === 0 && box === boxes[0]);
      for (const waiter of waiters) {
        if (reads.includes(waiter)) this.#settleRead(box, waiter, verdictFor(box, waiter.request, decision));
        else waiter.resolve(concluded);
      }
    }
  }

  /** A read that waited on a write's card needs a verdict of its own, since it may be what marks the box. */
  #settleRead(box: Asker, waiter: Waiter, verdict: Verdict | Undecided): void {
    if (verdict.effect === 'ask') this.#hold(box, verdict, waiter);
    else waiter.resolve(box.conclude(waiter.request, verdict, false));
  }

  /** Stores the answer, and only then lets the request go on. If it cannot be stored, the prompt stays. */
  answer(input: AnswerInput): void {
    const open = [...this.#byKey.values()].find(({ prompt }) => prompt.id === input.prompt);
    if (!open) {
      throw new VitrineError(
        'not-found',
        `No prompt ${reveal(input.prompt)} is waiting: it was answered, or timed out.`,
      );
    }
    const answer = checkedAnswer(open.prompt, input);
    const members = [...open.members.keys()];
    // Storing a rule makes every waiting prompt be reconsidered. This one is settled below.
    this.#byKey.delete(open.key);
    try {
      if ('offer' in open.subject) open.subject.offer.settle(answer);
      else {
        const { request, decision } = open.subject;
        for (const box of answer.scope === 'box' ? members : members.slice(0, 1))
          box.policy.record(request, decision, answer);
      }
    } catch (error) {
      this.#byKey.set(open.key, open);
      throw error;
    }
    this.#settle(open, (box, request) => {
      const decision = box.peek(request);
      if (answer.effect === 'deny' && decision.effect !== 'deny') return denial('you denied it');
      return decision.effect === 'allow' ? { ...decision, answered: true } : decision;
    });
  }

  /** Rules or marks have changed: settles what they now decide, and replaces a card whose reason has changed. */
  reconsider(): void {
    for (const open of [...this.#byKey.values()]) {
      if (!('request' in open.subject)) continue;
      const { request, decision } = open.subject;
      const isSame = (box: Asker): boolean => {
        const now = box.peek(request);
        return now.effect === 'ask' && now.afterMark === decision.afterMark;
      };
      const changed = [...open.members.keys()].filter((box) => !isSame(box));
      if (changed.length > 0) this.#settle(open, (box, each) => box.peek(each), changed);
    }
    this.refresh();
  }

  /** Denies all that a box waits on. */
  leave(box: Asker, deny: (request: Request, decision: Undecided) => Denied): void {
    for (const open of [...this.#byKey.values()]) {
      if (open.members.has(box)) this.#settle(open, (_, request, decision) => deny(request, decision), [box]);
    }
  }
}
