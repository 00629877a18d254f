// Puts the gate's requests to the Authority: each that needs a person, and of the others enough to explain the log.
import type { Request } from '../contract/requests.ts';
import type { Allowed, Authority, Decision, Grant } from '../policy/decision.ts';
import type { Grafts } from './grafts.ts';
import type { Call, Helper } from './helper.ts';
import { programOf, type Program } from './programs.ts';
import { targetOf } from './protocol.ts';
import { foldersAbove } from './roots.ts';

/** How many cards one program may raise while it works through a folder whose names alone it was shown. */
const MOST_SWEEP_CARDS = 3;
/** A program that pauses for this long is no longer sweeping. */
const SWEEP_PAUSE_MS = 5000;
const MOST_REMEMBERED = 4096;

interface Sweep {
  cards: Promise<unknown>[];
  open: number;
  lastAt: number;
}

export interface Asking {
  /** Refuses in place of a card, and logs nothing. */
  unless?: (program: Program) => boolean;
  /** The caller's, where that is known already. */
  program?: Program;
}

const keyOf = ({ rule, grant }: Allowed): string => `${grant.kind} ${rule} ${grant.root ?? grant.target}`;

export class Consent {
  readonly #authority: Authority;
  readonly #helper: Helper;
  readonly #grafts: Grafts;
  readonly #logged = new Set<string>();
  readonly #namesOnly = new Set<string>();
  readonly #sweeps = new Map<number, Sweep>();

  constructor(authority: Authority, helper: Helper, grafts: Grafts) {
    this.#authority = authority;
    this.#helper = helper;
    this.#grafts = grafts;
  }

  peek(request: Request): Decision {
    return this.#authority.peek(request);
  }

  /** The grant, where it can be acted on with no word to the Authority: its rule's first use is in the log. */
  routine(request: Request): Grant | null {
    const decision = this.peek(request);
    const isRoutine = decision.effect === 'allow' && !decision.sensitive && this.#logged.has(keyOf(decision));
    return isRoutine && request.concern === undefined ? decision.grant : null;
  }

  /** The grant, for what is not worth a line in the log. */
  unlogged(request: Request): Grant | null {
    const decision = this.peek(request);
    return decision.effect === 'allow' && !decision.sensitive && request.concern === undefined ? decision.grant : null;
  }

  /** The box has seen what `folder` holds, though it may not read it all. */
  sawNames(folder: string): void {
    if (this.#namesOnly.size < MOST_REMEMBERED) this.#namesOnly.add(folder);
  }

  programOf(call: Call): Promise<Program> {
    return programOf(this.#helper, call.thread);
  }

  refuse(request: Request, reason: string): void {
    this.#authority.refuse(request, reason);
  }

  async obtain(call: Call, wanted: Request, asking: Asking = {}): Promise<Grant | 'denied' | 'spared'> {
    const routine = this.routine(wanted);
    if (routine) return routine;
    const { unless, program = await this.programOf(call) } = asking;
    const request = program.name
      ? { ...wanted, via: [program.name, [program.name, ...program.arguments].join(' ')].join('\n') }
      : wanted;
    const asks = this.peek(request).effect === 'ask';
    if (asks && unless?.(program)) return 'spared';
    const sweeping =
      asks && request.kind === 'read' && foldersAbove(request.target).some((each) => this.#namesOnly.has(each));
    return (await (sweeping ? this.#sweep(program, request, call) : this.#request(request, call))) ?? 'denied';
  }

  async #request(request: Request, call: Call): Promise<Grant | null> {
    const verdict = await this.#authority.request(request, call.signal());
    if (verdict.effect === 'deny') return null;
    const wayOut = verdict.sensitive ? await this.#grafts.stillWritable() : null;
    if (wayOut !== null) {
      this.refuse(
        request,
        `A program had ${targetOf(wayOut)} open and could write it there. Start a new box to read it`,
      );
      return null;
    }
    if (this.#logged.size >= MOST_REMEMBERED) this.#logged.clear();
    this.#logged.add(keyOf(verdict));
    return verdict.grant;
  }

  async #sweep({ process }: Program, request: Request, call: Call): Promise<Grant | null> {
    for (const [each, { open, lastAt }] of this.#sweeps) {
      if (open === 0 && performance.now() - lastAt > SWEEP_PAUSE_MS) this.#sweeps.delete(each);
    }
    const sweep = this.#sweeps.get(process) ?? { cards: [], open: 0, lastAt: 0 };
    this.#sweeps.set(process, sweep);
    sweep.open++;
    try {
      if (sweep.cards.length < MOST_SWEEP_CARDS) {
        const card = this.#request(request, call);
        sweep.cards.push(card);
        return await card;
      }
      await Promise.allSettled(sweep.cards);
      if (this.peek(request).effect !== 'ask') return await this.#request(request, call);
      this.refuse(request, 'The program is working through a whole folder. Add the folder to the box to let it');
      return null;
    } finally {
      sweep.open--;
      sweep.lastAt = performance.now();
    }
  }
}
