import type { FixedAccess } from '../../backends/plan.ts';
import { messageOf } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import type { Request } from '../../contract/requests.ts';
import { reveal, shellWord } from '../../contract/text.ts';
import { allowCommand } from '../../policy/decide.ts';
import type { Allowed, Authority, Decision, Denied, FileGrant, Undecided, Verdict } from '../../policy/decision.ts';
import type { PathPattern } from '../../policy/path-pattern.ts';
import { isFileKind } from '../../policy/targets.ts';
import type { Store } from '../../store/store.ts';
import { isWithin } from '../../system/paths.ts';
import type { Places } from '../../system/places.ts';
import { Allowance } from './allowance.ts';
import type { BoxRules, LaunchOffer } from '../../rules/box-rules.ts';
import type { BoxRecord } from '../boxes/box-record.ts';
import type { Intent } from '../launch/intent.ts';
import { denial, type Asker } from './asker.ts';
import { BoxMarks } from './box-marks.ts';
import { FixedGrants } from './fixed-grants.ts';
import type { Marks } from './marks.ts';
import type { Prompts } from './prompts.ts';
import { UnheededDenials } from './unheeded-denials.ts';

const MOST_TARGET_LENGTH = 10_240;
const MOST_REFUSALS = 200;
const MOST_COMMAND = 300;

interface Needs {
  store: Store;
  places: Places;
  marks: Marks;
  prompts: Prompts;
  emit: Emit;
}

/** A back end that knows the command line of the program gives it after the name, on a second line. */
function withCommand(request: Request): Request {
  const end = request.via?.indexOf('\n') ?? -1;
  if (request.via === undefined || end === -1) return request;
  return { ...request, via: request.via.slice(0, end), command: request.via.slice(end + 1, end + MOST_COMMAND).trim() };
}

/** Turns one box's requests into verdicts: by its policy, else by a person, and always into the log. */
export class BoxAuthority implements Authority, Asker {
  readonly policy: BoxRules;
  readonly record: BoxRecord;
  readonly askSeconds: number;
  readonly #needs: Needs;
  readonly #intent: Intent;
  readonly #listeners = new Set<() => void>();
  readonly #logAllowance = new Allowance(5000, 200);
  readonly #refused = new Set<string>();
  readonly #marks: BoxMarks;
  readonly #unheeded: UnheededDenials;
  /** What the box could do with its project as a whole when it started. No back end can take that away. */
  readonly #projectKinds: ('read' | 'write')[];
  #fixed: FixedGrants | null = null;
  #unlogged = 0;
  #ended = false;

  constructor(needs: Needs, intent: Intent, record: BoxRecord) {
    this.#needs = needs;
    this.#intent = intent;
    this.policy = intent.policy;
    this.record = record;
    this.#marks = new BoxMarks(needs.marks, needs.places, intent, record);
    this.askSeconds = intent.options.askTimeout ?? needs.store.settings.get().askTimeout;
    const tools = intent.mounts.map(({ target }) => target);
    this.#unheeded = new UnheededDenials(this, record.box.project, tools);
    this.#projectKinds = (['read', 'write'] as const).filter((kind) => this.#hasProject(kind));
  }

  #hasProject(kind: 'read' | 'write'): boolean {
    return this.policy.decide({ kind, target: this.record.box.project }, null).effect === 'allow';
  }

  get markedAt(): number | null {
    return this.#marks.markedAt;
  }

  peek(request: Request): Decision {
    if (this.#ended) return denial('the box has ended');
    if (request.target.length + (request.http?.path.length ?? 0) > MOST_TARGET_LENGTH) {
      return denial('the request is too long to show in full');
    }
    try {
      return this.policy.decide(request, this.markedAt);
    } catch (error) {
      return denial(`the decision failed: ${messageOf(error)}`);
    }
  }

  async request(asked: Request, signal?: AbortSignal): Promise<Verdict> {
    const request = withCommand(asked);
    const decision = this.peek(request);
    if (decision.effect !== 'ask') return this.conclude(request, decision, false);
    const absence = this.absence();
    if (absence !== null) return this.conclude(request, this.unanswered(request, decision, absence), false);
    return this.#needs.prompts.ask(this, request, decision, signal);
  }

  /** Why nobody can be asked, or null where somebody can. */
  absence(): string | null {
    if (!this.#intent.options.ask) return 'this box runs with prompts off';
    if (!this.#needs.prompts.isAttended(this.record)) return 'nobody can be asked, as the app is not open';
    return this.record.box.away ? 'the person is away' : null;
  }

  /** Shows a card that holds nothing up, if somebody is there to see it. */
  offer(offer: LaunchOffer): void {
    if (this.absence() === null) this.#needs.prompts.offer(this, offer);
  }

  /** While a box is frozen, the time to answer its cards does not run. */
  frozenChanged(): void {
    this.#needs.prompts.refresh();
  }

  /** Denies all that the box waits on, if nobody can be asked any more. */
  withdrawIfAbsent(): void {
    const why = this.absence();
    if (why !== null) this.#needs.prompts.leave(this, (request, decision) => this.unanswered(request, decision, why));
  }

  /** Denies a request that needed a person, and keeps it for them to see later. */
  unanswered(request: Request, { sensitive, afterMark, reason }: Undecided, why: string): Denied {
    const { kind, target } = request;
    const { id, repository } = this.record.box;
    const remedy = this.#remedy(request, sensitive, afterMark);
    const key = `${kind} ${target}`;
    if (this.#refused.size < MOST_REFUSALS) this.#refused.add(key);
    if (this.#refused.has(key) && this.#logAllowance.take()) {
      const missed = this.#intent.options.ask && this.#needs.prompts.isAttended(this.record);
      try {
        this.#needs.store.refusals.add({ box: id, project: repository, sensitive, afterMark, remedy }, request, missed);
        this.#needs.emit({ type: 'changed', topic: 'refusals', box: id });
      } catch {
        // The denial stands, whether or not the disk has room for it.
      }
    }
    return { ...denial(`${reason.replace(/\.$/, '')}; ${why}`, remedy), away: this.record.box.away };
  }

  #remedy({ kind, target, concern }: Request, sensitive: boolean, afterMark: boolean): string {
    if (afterMark) return `vitrine clear ${shellWord(this.record.box.name)}`;
    if (concern === 'runs-on-host') return 'vitrine serve, or the app, and answer its prompt';
    if (sensitive && (kind === 'read' || kind === 'write')) return `vitrine run --allow-${kind} ${shellWord(target)} …`;
    return `vitrine rules add allow ${kind} ${shellWord(target)} --project ${shellWord(this.record.box.repository)}`;
  }

  /** Logs a verdict and does what must come before it takes effect. `asked` is true once for each prompt. */
  conclude(request: Request, verdict: Verdict, asked: boolean): Verdict {
    if (verdict.effect === 'allow') {
      try {
        if (verdict.sensitive) this.mark(request);
        this.#marks.delivering(verdict.grant);
      } catch (error) {
        return this.conclude(request, denial(`the box could not be marked: ${messageOf(error)}`), asked);
      }
    }
    if (verdict.effect === 'allow') this.#noteUse(request, verdict);
    if (verdict.rule !== null) this.policy.used(verdict.rule);
    const remedy = verdict.effect === 'deny' && verdict.remedy ? `. To allow it: ${verdict.remedy}` : '';
    this.#log(request, verdict, remedy ? verdict.reason.replace(/\.$/, '') + remedy : verdict.reason, asked);
    return verdict;
  }

  /** Every way out of every box under the mark is cut before this returns. */
  mark(request: Request): void {
    this.#marks.mark(request);
  }

  /** For a back end that cannot change a running box's folders: these are the ones that it has. */
  fix(access: FixedAccess): void {
    this.#fixed = new FixedGrants(this, this.record.box.project, access);
  }

  /** What the box can still reach against the rules, because it cannot be taken from a running box. Null where it obeys them. */
  disobeys(): string | null {
    const { lost = null, unguarded = [] } = this.#fixed?.compare() ?? {};
    for (const path of unguarded.slice(0, 5)) {
      this.record.notice(
        `The new denial of ${reveal(path)} holds from the next start. Until then the box can have that path if it appears.`,
      );
    }
    const kind = this.#projectKinds.find((each) => !this.#hasProject(each));
    return kind ? `The box may no longer ${kind} ${reveal(this.record.box.project)}.` : lost;
  }

  unheededDenials(): string[] {
    return this.#unheeded.sentences();
  }

  /** Where the box may have a denied file all the same, the sentence that says why. */
  caveat(request: Request): string | null {
    if (!isFileKind(request.kind) || this.peek(request).effect !== 'deny') return null;
    return (
      (request.kind === 'read' ? this.#unheeded.caveat(request.target) : null) ?? this.#fixed?.caveat(request) ?? null
    );
  }

  /** As `peek`, but for a file it also says what the back end has really given the box. */
  explain(request: Request): Decision {
    const decision = this.peek(request);
    const caveat = this.caveat(request);
    if (caveat !== null) return { ...decision, reason: `${decision.reason}. ${caveat.replace(/\.$/, '')}` };
    if (this.#fixed === null || !isFileKind(request.kind) || decision.effect === 'deny') return decision;
    const comesWithBox = decision.effect === 'allow' && decision.rule === 'built-in';
    if (decision.effect === 'allow' && (comesWithBox || this.#fixed.opens(request))) return decision;
    const remedy = decision.effect === 'ask' ? allowCommand(request) : 'Start the box again';
    return denial(`${decision.reason}, but the folders of this box were fixed when it started`, remedy);
  }

  #noteUse(request: Request, { grant }: Allowed): void {
    const { kind, target } = request;
    if (this.#intent.profile.modelHosts.includes(target)) return;
    if (kind === 'connect') this.record.light('untrustedInput', request);
    const { project, repository } = this.record.box;
    const staysInside =
      kind === 'read' || (kind === 'write' && [project, repository].some((own) => isWithin(target, own)));
    if (!staysInside && !(kind === 'connect' && grant.readOnly)) this.record.light('wayOut', request);
  }

  #log({ kind, target, via, http }: Request, { effect, rule }: Verdict, reason: string, asked: boolean): void {
    const { id, repository } = this.record.box;
    if (!asked) this.record.count('decided');
    if (!asked && !this.#logAllowance.take()) {
      this.#unlogged++;
      return;
    }
    const skipped =
      this.#unlogged > 0 ? ` (${String(this.#unlogged)} earlier decisions were past the log's rate limit)` : '';
    this.#unlogged = 0;
    this.#needs.store.log.append({
      box: id,
      project: repository,
      kind,
      target: target.slice(0, 4096),
      decision: effect,
      rule,
      reason:
        ((http ? `${http.method} ${http.path.slice(0, 256).replace(/\?.*/s, '')}: ` : '') + reason).slice(0, 4096) +
        skipped,
      via: via?.slice(0, 256) ?? null,
      asked,
    });
  }

  refuse(request: Request, reason: string): void {
    // No rule lifts a guard's refusal, unless all that it did was to spare the person a card for a file.
    const isLiftable = isFileKind(request.kind) && this.peek(request).effect === 'ask';
    this.#log(withCommand(request), { ...denial(reason), rule: isLiftable ? null : 'guard' }, reason, false);
  }

  exceptionsBeneath(kind: 'read' | 'write', folder: string): string[] {
    return this.policy.exceptionsBeneath(kind, folder);
  }

  patternsBeneath(kind: 'read' | 'write', folder: string): PathPattern[] {
    return this.policy.patternsBeneath(kind, folder);
  }

  fileGrants(): FileGrant[] {
    return this.policy.fileGrants();
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Rules or marks have changed. */
  changed(): void {
    if (this.#ended) return;
    this.#marks.refresh();
    // Clearing the mark cannot take away private data that the box has for as long as it runs.
    for (const request of this.#fixed?.sensitive() ?? []) this.mark(request);
    for (const text of this.unheededDenials()) this.record.notice(text);
    for (const listener of [...this.#listeners]) listener();
  }

  close(): void {
    this.#ended = true;
    this.#listeners.clear();
    this.#needs.prompts.leave(this, () => denial('the box ended before anyone answered'));
    this.policy.close();
    this.#marks.close();
    this.#needs.store.log.flush();
  }
}
