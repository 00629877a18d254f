import type { Request } from '../contract/requests.ts';
import { PUBLIC_WEB, shellWord } from '../contract/text.ts';
import { checkCeiling, type Ceiling } from './ceiling.ts';
import {
  denies,
  matches,
  patternMatches,
  patternOf,
  type Clause,
  type ClauseSource,
  type Match,
  type Place,
} from './clauses.ts';
import type { Allowed, Decision, Denied, Grant, Undecided } from './decision.ts';
import { pathIsWithin } from './path-key.ts';
import type { PathPattern } from './path-pattern.ts';
import { fileKey, isFileKind, isHostKind, isWildcard, LIST_PREFIX, requestKeys, targetOfUrl } from './targets.ts';

/** Everything that decides for one box. */
export interface Policy extends Place {
  /** Vitrine's own files, as denials. */
  own: ClauseSource;
  ceiling: Ceiling | null;
  /** Allow and deny clauses from every other source. */
  rules: readonly ClauseSource[];
  /** As denials: of `read` or `connect` for private data, of `write` for what the host will run. */
  sensitive: readonly ClauseSource[];
  /** Probes that are refused silently where they would have asked. A `read` clause leaves writing to ask. */
  quiet: readonly ClauseSource[];
  /** Refused silently even under a wider grant: caches, start-up files, the agent's state and its telemetry. */
  withheld: readonly ClauseSource[];
  /** The keys of the agent's model hosts. */
  modelKeys: ReadonlySet<string>;
  /** Whether a pack lists this method and path as reading. */
  isRead(request: Request): boolean;
}

export function allowCommand({ kind, target }: Pick<Request, 'kind' | 'target'>): string {
  return `vitrine rules add allow ${kind} ${shellWord(target)}`;
}

function deny(rule: string | null, reason: string, remedy: string | null, quiet = false): Denied {
  return { effect: 'deny', rule, reason, remedy, quiet };
}

const ask = (reason: string, sensitive = false): Undecided => ({ effect: 'ask', reason, sensitive, afterMark: false });

const AGREED = { effect: 'allow', kind: 'publish', rule: 'person', why: 'you' } as const;

/** The project, or the git folder that belongs to it. */
const isProject = ({ clause }: Match): boolean => clause.implied === true && clause.kind === 'write';

function appliesTo({ only }: Clause, request: Request): boolean {
  return only === undefined || (request.concern === 'runs-on-host' && only === (request.detail ?? ''));
}

function allows(clause: Clause, request: Request, isRead: () => boolean): boolean {
  if (clause.effect !== 'allow') return false;
  if (clause.kind === request.kind) return true;
  if (request.kind === 'read') return clause.kind === 'write';
  if (request.kind === 'connect') return clause.kind === 'send';
  if (request.kind !== 'send' || clause.target === PUBLIC_WEB) return false;
  return (!clause.readOnly && request.concern !== 'credential') || isRead();
}

const isPublicOnly = ({ target, publicOnly }: Clause): boolean => publicOnly === true || isWildcard(target);

function liftsConcern({ clause, width }: Match, { concern }: Request): boolean {
  if (concern === 'private-address') return !isPublicOnly(clause);
  if (concern !== 'runs-on-host') return true;
  return clause.personal === true && (width === 0 || /[\\/]\.git[\\/]./.test(clause.target));
}

function whyAsk(request: Request, found: readonly Match[]): string {
  if (request.concern === 'private-address') {
    const source = found.some(({ clause }) => clause.publicOnly) ? "the image's list of sources" : 'a wildcard';
    return `Only ${source} allows this name, and it leads to a private network`;
  }
  if (request.concern === 'runs-on-host') return 'Your machine would later run what is written here';
  if (request.concern === 'credential') return 'It would be sent with your credential';
  const isReadable = found.some(({ clause }) => clause.effect === 'allow');
  return isReadable ? 'It is allowed for reading only' : 'No rule covers it';
}

/** What one request has met on its way through the steps. */
interface Case {
  policy: Policy;
  request: Request;
  keys: string[];
  /** The permitted path of the administrator's that the request lies in. */
  bound: Clause | undefined;
  /** `connect`: something forbids sending there, so the gateway must look at each request. */
  sendingDenied: boolean;
}

function grant({ policy, request, bound, sendingDenied }: Case, usable: Match[], sensitive: boolean): Allowed | null {
  const isWhole = ({ clause }: Match): boolean => clause.kind === 'connect' && !clause.readOnly;
  const isFile = isFileKind(request.kind);
  const chosen = isFile ? usable.at(-1) : (usable.find(isWhole) ?? usable[0]);
  if (!chosen) return null;
  const { clause } = chosen;
  const hasRoot = isFile && !clause.target.startsWith(LIST_PREFIX) && clause.only === undefined;
  const root = bound && pathIsWithin(bound.target, clause.target, policy.platform) ? bound.target : clause.target;
  const checked = {
    ...request,
    readOnly: request.kind === 'connect' && (sendingDenied || !isWhole(chosen)),
    byWildcard: isHostKind(request.kind) && usable.every((match) => isPublicOnly(match.clause)),
    publicPage: clause.target === PUBLIC_WEB,
    ...(hasRoot && { root }),
  };
  return { effect: 'allow', grant: checked as Grant, rule: clause.rule, reason: `Allowed by ${clause.why}`, sensitive };
}

function quietClause({ policy, request, keys }: Pick<Case, 'policy' | 'request' | 'keys'>): Clause | undefined {
  const found = matches([...policy.withheld, ...policy.quiet], keys);
  return found.find(({ clause }) => clause.rule !== 'probe' || request.kind === 'read')?.clause;
}

/** Why a request's target is sensitive, if it is. */
export function sensitiveGuard(policy: Policy, request: Request): Clause | undefined {
  const found = matches(policy.sensitive, requestKeys(request, policy.platform));
  return found.find(({ clause }) => denies(clause, request.kind))?.clause;
}

/** Steps 5 to 7: sensitive targets, allow rules, ask. */
function decideByGrants(at: Case, found: Match[]): Decision {
  const { policy, request, keys } = at;
  const guards = matches(policy.sensitive, keys).filter(({ clause }) => denies(clause, request.kind));
  const [guard] = guards;
  const [withheld] = matches(policy.withheld, keys);
  const usable = found.filter(
    (match) =>
      allows(match.clause, request, () => policy.isRead(request)) &&
      liftsConcern(match, request) &&
      (!guard || (match.clause.personal === true && match.width <= guard.width)) &&
      (!withheld || match.width <= withheld.width),
  );
  const isPrivate = guards.some(({ clause }) => clause.kind !== 'write');
  const allowed = grant(at, usable, isPrivate);
  if (allowed) return allowed;
  const quiet = request.concern === undefined ? quietClause(at) : undefined;
  if (quiet) return deny('quiet', quiet.why, allowCommand(request), true);
  return guard ? ask(guard.clause.why, true) : ask(whyAsk(request, found));
}

/** Step 3. */
function standingDenial(policy: Policy, request: Request, found: Match[]): Clause | undefined {
  const isRead = (): boolean => policy.isRead(request);
  const project = found.find(isProject)?.width ?? Infinity;
  const isNamedSince = (denial: Match): boolean =>
    found.some(
      ({ clause, width }) =>
        clause.personal === true &&
        allows(clause, request, isRead) &&
        (isHostKind(request.kind) ? !isWildcard(clause.target) : width <= denial.width),
    );
  return found.find((match) => {
    const { clause, width } = match;
    if (!denies(clause, request.kind) || (clause.kind === 'send' && isRead())) return false;
    return !(clause.sparesProject && width > project) && !(clause.learned && isNamedSince(match));
  })?.clause;
}

function isWayOut({ policy, request, keys }: Case, found: Match[]): boolean {
  if (request.kind === 'read') return false;
  if (request.kind === 'write') return !found.some(isProject);
  return !policy.modelKeys.has(keys[0] ?? '');
}

/**
 * The first step that applies wins: Vitrine's own files, the administrator, deny rules, the mark, sensitive targets,
 * allow rules, ask. `markedAt` is the policy's revision when the box was last given sensitive data.
 */
export function decide(policy: Policy, request: Request, markedAt: number | null): Decision {
  const { kind } = request;
  const keys = requestKeys(request, policy.platform);
  if (keys.length === 0) return deny(null, `It is not a valid target for ${kind}`, null);

  const own = matches([policy.own], keys).find(({ clause }) => denies(clause, kind))?.clause;
  if (own) return deny(own.rule, own.why, own.remedy ?? null);

  // Opening a URL reaches its host, so whatever forbids the host forbids the URL.
  const site = kind === 'open-url' ? targetOfUrl(request.target) : null;
  const siteKeys = site === null ? [] : requestKeys({ kind: 'connect', target: site }, policy.platform);
  // A refused probe must still look absent, or the program that made it stops.
  const looksAbsent = (): boolean => isFileKind(kind) && quietClause({ policy, request, keys }) !== undefined;

  const limit = policy.ceiling && checkCeiling(policy.ceiling, kind, [...keys, ...siteKeys], policy);
  if (limit && 'refusal' in limit) {
    return deny(
      'administrator',
      limit.refusal,
      'Ask your administrator. To read the policy: vitrine rules admin',
      looksAbsent(),
    );
  }

  const found = matches(policy.rules, keys).filter(({ clause }) => appliesTo(clause, request));
  if (kind === 'publish' && request.agreed) found.push({ clause: { ...AGREED, target: request.target }, width: 0 });
  const denial = standingDenial(policy, request, [
    ...found,
    ...matches(policy.rules, siteKeys),
    ...patternMatches(policy.rules, keys, policy),
  ]);
  if (denial) return deny(denial.rule, `Denied by ${denial.why}`, denial.remedy ?? null, looksAbsent());

  const sendingDenied =
    kind === 'connect' &&
    (found.some(({ clause }) => denies(clause, 'send')) ||
      (policy.ceiling !== null && 'refusal' in checkCeiling(policy.ceiling, 'send', keys, policy)));
  const at: Case = { policy, request, keys, bound: limit?.bound, sendingDenied };
  const usual = decideByGrants(at, found);
  if (markedAt === null || usual.effect === 'deny' || !isWayOut(at, found)) return usual;

  const since = found.filter(({ clause }) => (clause.madeForBox ?? -1) > markedAt && clause.target !== PUBLIC_WEB);
  const renewed = decideByGrants(at, since);
  if (renewed.effect === 'allow') return renewed;
  const reason = 'This box has been given sensitive data, and this is a way out';
  return { effect: 'ask', reason, sensitive: renewed.effect === 'ask' && renewed.sensitive, afterMark: true };
}

/** The patterns that deny `kind`, and could match something beneath `folder`. */
export function patternsBeneath(policy: Policy, kind: 'read' | 'write', folder: string): PathPattern[] {
  return [...(policy.ceiling ? [policy.ceiling.index] : []), ...policy.rules]
    .flatMap((source) => source.patterns?.() ?? [])
    .filter((clause) => denies(clause, kind))
    .map((clause) => patternOf(clause, policy))
    .filter((pattern) => pattern.reachesInto(folder));
}

/** Paths strictly beneath `folder` that a grant of `kind` on it does not open, patterns aside. None is in another. */
export function exceptionsBeneath(policy: Policy, kind: 'read' | 'write', folder: string): string[] {
  const { own, ceiling, rules, sensitive, withheld, platform } = policy;
  const key = fileKey(folder, platform);
  const paths = [own, ...(ceiling ? [ceiling.index] : []), ...rules, ...sensitive, ...withheld]
    .flatMap((source) => source.denialsBeneath(key))
    .filter((clause) => denies(clause, kind) && clause.only === undefined)
    .map((clause) => clause.target);
  const byKey = new Map(paths.map((path) => [fileKey(path, platform), path]));
  const isOutermost = (target: string): boolean =>
    !requestKeys({ kind, target }, platform).some((each, width) => width > 0 && byKey.has(each));
  return [...byKey.values()].filter(isOutermost).sort();
}
