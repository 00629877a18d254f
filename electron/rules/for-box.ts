import type { Reach } from '../contract/rules.ts';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { Offer } from '../contract/prompts.ts';
import type { Request } from '../contract/requests.ts';
import { plural } from '../contract/text.ts';
import { ClauseIndex, type Clause } from '../policy/clauses.ts';
import { decide, exceptionsBeneath, patternsBeneath, type Policy } from '../policy/decide.ts';
import type { Decision, FileGrant, Undecided } from '../policy/decision.ts';
import type { Pack } from '../policy/packs.ts';
import type { PathPattern } from '../policy/path-pattern.ts';
import { isOrdinary, suggest } from '../policy/suggest.ts';
import { hostTarget } from '../policy/host.ts';
import {
  isFileKind,
  isHostKind,
  LIST_PREFIX,
  loopbackPorts,
  PACK_PREFIX,
  packNamed,
  requestKeys,
  sampleTarget,
  urlPattern,
} from '../policy/targets.ts';
import { holderOf, type NewRule } from '../store/rules.ts';
import type { Answer, BoxRules, LaunchOffer, PolicySubject } from './box-rules.ts';
import type { Administrator } from './admin.ts';
import { asOnDisk, PLATFORM } from './files.ts';
import type { KnownPaths } from './known-paths.ts';
import { holdingsOf } from './holdings.ts';
import { launchClauses } from './launch-clauses.ts';
import { packOffers, projectPolicyOffers } from './launch-offers.ts';
import { allPacks, Packs } from './packs.ts';
import { PROJECT_FILE, type ProjectFile } from './project-file.ts';
import type { Lesson, Records } from './records.ts';
import { isTooWide, surroundingsOf, type Setting } from './surroundings.ts';
import { worktreeDenials } from './worktree-denials.ts';
import { checkedRule } from './written-rules.ts';
import { whyGrantIsVoid } from './written-path.ts';

/** What every box of a broker shares. */
export interface Shared {
  home: string;
  records: Records;
  administrator: Administrator;
  knownPaths: KnownPaths;
  used(rule: string): void;
  closed(boxId: string): void;
}

export class PolicyForBox implements BoxRules {
  readonly subject: PolicySubject;
  readonly projectFile: ProjectFile;
  readonly notices: string[] = [];
  readonly #shared: Shared;
  readonly setting: Setting;
  readonly #fixed: ClauseIndex;
  /** Whose stored rules apply. */
  readonly #holders: string[];
  #env: Record<string, string> | undefined;

  constructor(subject: PolicySubject, projectFile: ProjectFile, shared: Shared) {
    const { boxId, project, repository, clientEnv, modelHosts } = subject;
    const { home, records, administrator, knownPaths } = shared;
    this.subject = subject;
    this.projectFile = projectFile;
    this.#shared = shared;
    this.#fixed = new ClauseIndex(launchClauses(subject, home), PLATFORM);
    this.#holders = (['box', 'project', 'everywhere'] as const).map((scope) =>
      holderOf({ scope, project: repository, box: boxId }),
    );
    const packs = new Packs({ home, project, env: clientEnv, image: subject.image }, repository);
    const policy: Policy = {
      platform: PLATFORM,
      project,
      own: knownPaths.own,
      get ceiling() {
        return administrator.ceiling;
      },
      rules: [
        this.#fixed,
        ...this.#holders.flatMap((holder) => [
          records.rules.source(holder),
          ...(project === repository ? [] : [worktreeDenials(records.rules.source(holder), repository, project)]),
          packs.source(() => records.rules.packRules(holder)),
        ]),
        {
          at: (key) => projectFile.index.at(key),
          denialsBeneath: (key) => projectFile.index.denialsBeneath(key),
          patterns: () => projectFile.index.patterns(),
        },
      ],
      ...knownPaths.forBox(subject),
      modelKeys: new Set(
        modelHosts.flatMap((target) => requestKeys({ kind: 'connect', target }, PLATFORM).slice(0, 1)),
      ),
      isRead: (request) => packs.isRead(request),
    };
    this.setting = { records, policy, packs, home, project, repository };

    for (const { why, target } of this.#fixed.clauses.filter(({ personal }) => personal === false).slice(0, 5)) {
      this.notices.push(`${why} leads to ${target} through a link in the project, which a box could have made.`);
    }
    const given = [...this.#fixed.clauses, ...projectFile.index.clauses];
    const grants = given.filter(({ effect, kind }) => effect === 'allow' && isFileKind(kind));
    this.notices.push(...grants.flatMap(({ target }) => whyGrantIsVoid(target) ?? []).slice(0, 5));
    const { pending } = projectFile.describe();
    if (pending.length > 0) {
      const changes = plural(pending.length, 'change');
      this.notices.push(
        `${PROJECT_FILE} has ${changes} that would loosen the policy, not applied. Review with: vitrine rules approve`,
      );
    }
  }

  /** Refuses a project that the administrator or a denial forbids, and tells of flags that can have no effect. */
  assertLaunchable(): void {
    const { project, options } = this.subject;
    const { ceiling } = this.setting.policy;
    const kind = (options.workspace ?? 'live') === 'live' ? 'write' : 'read';
    const reach = ceiling && this.decide({ kind, target: project }, null);
    if (reach?.effect === 'deny' && reach.rule === 'administrator') {
      throw new VitrineError('refused', `A box cannot ${kind} ${project}. ${reach.reason}.`);
    }
    const read = this.decide({ kind: 'read', target: project, isFolder: true }, null);
    if (read.effect === 'deny' && read.remedy !== null && read.rule !== 'vitrine') {
      throw new VitrineError('refused', `${project} cannot be a project. ${read.reason}. To allow it: ${read.remedy}`);
    }
    for (const { effect, kind: wanted, target, rule, why } of this.#fixed.clauses) {
      if (rule !== 'flag' || effect !== 'allow' || target.includes('*')) continue;
      const decision = this.decide(
        { kind: wanted, target: wanted === 'connect' ? sampleTarget(target) : target },
        null,
      );
      if (decision.effect === 'deny' && this.notices.length < 5)
        this.notices.push(`${why} is overruled. ${decision.reason}.`);
    }
  }

  get env(): Record<string, string> {
    return (this.#env ??= this.setting.packs.env());
  }

  get nestedUserNamespaces(): boolean {
    const granted = this.#packRules().filter(({ effect }) => effect === 'allow');
    return granted.some(
      ({ target }) => allPacks().find(({ name }) => name === packNamed(target))?.nestedUserNamespaces,
    );
  }

  decide(request: Request, markedAt: number | null): Decision {
    try {
      return decide(this.setting.policy, request, markedAt);
    } catch (error) {
      const reason = `The rules could not be read (${messageOf(error)})`;
      return { effect: 'deny', rule: null, reason, remedy: 'vitrine doctor', quiet: false };
    }
  }

  used(rule: string): void {
    this.#shared.used(rule);
  }

  offer(request: Request, decision: Undecided): Offer {
    const offer = suggest(request, decision, surroundingsOf(request, this.setting));
    return { ...offer, denialLasts: this.denialLasts(request, decision) };
  }

  #lesson(request: Request, decision: Undecided, effect: Answer['effect']): Lesson | null {
    const { repository, boxId, options } = this.subject;
    const teaches = isOrdinary(request, effect === 'allow' ? decision : { ...decision, sensitive: false });
    return teaches ? { request, project: repository, run: options.group ?? boxId } : null;
  }

  denialLasts(request: Request, decision: Undecided): boolean {
    const lesson = this.#lesson(request, decision, 'deny');
    return lesson !== null && this.#shared.records.denialWouldLast(lesson);
  }

  #ruleFor({ effect, target, scope }: Answer): Omit<NewRule, 'kind' | 'readOnly'> {
    const { repository, boxId } = this.subject;
    const project = scope === 'everywhere' ? null : repository;
    return { effect, target, scope, project, box: scope === 'box' ? boxId : null, origin: 'answer' };
  }

  record(request: Request, decision: Undecided, answer: Answer): string {
    const isPack = answer.target.startsWith(PACK_PREFIX);
    const isAllow = answer.effect === 'allow';
    const rule: NewRule = {
      ...this.#ruleFor(answer),
      kind: isPack ? 'connect' : request.kind,
      readOnly:
        isAllow && (isPack || request.kind === 'connect') && this.setting.packs.packFor(request)?.readOnly === true,
    };
    if (request.concern === 'runs-on-host') rule.only = request.detail ?? '';
    if (request.kind === 'open-url' && answer.target === request.target) rule.target = urlPattern(answer.target);
    // Refusing a look at home must not shut everything beneath it for good.
    const isListing = request.kind === 'read' && request.isFolder === true && answer.target === request.target;
    if (!isAllow && isListing && !decision.sensitive && isTooWide(request.target, this.setting)) {
      rule.target = LIST_PREFIX + request.target;
    }
    return this.#shared.records.answer(checkedRule(rule), this.#lesson(request, decision, answer.effect)).id;
  }

  exceptionsBeneath(kind: 'read' | 'write', folder: string): string[] {
    return exceptionsBeneath(this.setting.policy, kind, folder).map(asOnDisk);
  }

  patternsBeneath(kind: 'read' | 'write', folder: string): PathPattern[] {
    return patternsBeneath(this.setting.policy, kind, folder);
  }

  #packRules(): Clause[] {
    return this.#holders.flatMap((holder) => this.#shared.records.rules.packRules(holder));
  }

  /** Only those that stand: a path that a denial or the administrator overrules is left out. */
  fileGrants(): FileGrant[] {
    const { records, packs } = this.setting;
    const named = [
      ...this.#fixed.clauses,
      ...this.projectFile.index.clauses,
      ...this.#holders.flatMap((holder) => records.rules.fileAllows(holder)),
      ...this.#packRules().flatMap((rule) => packs.expand(rule, 'folders', (index) => index.clauses)),
    ];
    const grants = new Map<string, FileGrant>();
    for (const { effect, kind, target, implied, only } of named) {
      if (effect !== 'allow' || !isFileKind(kind) || implied || only !== undefined) continue;
      const kinds = kind === 'write' ? (['write', 'read'] as const) : [kind];
      const stands = kinds.find((each) => this.decide({ kind: each, target }, null).effect === 'allow');
      if (stands && grants.get(target)?.kind !== 'write') grants.set(target, { kind: stands, path: target });
    }
    return [...grants.values()];
  }

  hostLoopbackPorts(): number[] {
    const { records, packs } = this.setting;
    const named = [
      ...this.#fixed.clauses,
      ...this.projectFile.index.clauses,
      ...this.#holders.flatMap((holder) => records.rules.loopbackAllows(holder)),
      ...this.#packRules().flatMap((rule) => packs.expand(rule, 'hosts', (index) => index.clauses)),
    ];
    const ports = named.flatMap(({ effect, kind, target }) =>
      effect === 'allow' && isHostKind(kind) ? loopbackPorts(target) : [],
    );
    const stands = (port: number): boolean =>
      this.decide({ kind: 'connect', target: hostTarget('127.0.0.1', port) }, null).effect === 'allow';
    return [...new Set(ports)].filter(stands).sort((a, b) => a - b);
  }

  holdings(markedAt: number | null): Reach[] {
    const { records, packs, policy } = this.setting;
    const clauses = [
      ...this.#fixed.clauses,
      ...this.projectFile.index.clauses,
      ...this.#holders.flatMap((holder) => records.rules.of(holder)),
      ...(policy.ceiling?.index.clauses.filter(({ effect }) => effect === 'deny') ?? []),
    ];
    const parts = (clause: Clause): readonly Clause[] =>
      packNamed(clause.target) === null
        ? [clause]
        : (['hosts', 'folders'] as const).flatMap((part) => packs.expand(clause, part, (index) => index.clauses));
    return holdingsOf(clauses, parts, (request) => this.decide(request, markedAt));
  }

  limitedKinds(): string[] {
    return Object.keys(this.setting.policy.ceiling?.limited ?? {});
  }

  launchOffers(): LaunchOffer[] {
    const { records, repository } = this.setting;
    const { profile, options, boxId } = this.subject;
    const decided = new Set(this.#packRules().map(({ target }) => packNamed(target)));
    const isOpen = ({ name }: Pack): boolean => !decided.has(name) && !records.answers.wasOffered(repository, name);
    const open = profile.offersPacks ? allPacks().filter(isOpen) : [];
    const offers = packOffers(open, this.setting, ({ name, readOnly }, scope) => {
      const request: Request = { kind: 'connect', target: PACK_PREFIX + name };
      const rule = this.#ruleFor({ effect: 'allow', target: request.target, scope });
      records.answer(
        { ...rule, kind: 'connect', readOnly },
        { request, project: repository, run: options.group ?? boxId },
      );
    });
    return [...projectPolicyOffers(this.projectFile, records), ...offers];
  }

  close(): void {
    this.#shared.closed(this.subject.boxId);
  }
}
