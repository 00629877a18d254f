import type { Request } from '../contract/requests.ts';
import type { RuleReview } from '../contract/rules.ts';
import { PUBLIC_WEB } from '../contract/text.ts';
import { cautionFor } from '../policy/caution.ts';
import { ClauseIndex } from '../policy/clauses.ts';
import { decide, sensitiveGuard } from '../policy/decide.ts';
import { isPattern, PathPattern, splitPattern } from '../policy/path-pattern.ts';
import { suggest } from '../policy/suggest.ts';
import { isFileKind, isHostKind, sampleRequest, SITE_PREFIX } from '../policy/targets.ts';
import type { NewRule } from '../store/rules.ts';
import { PLATFORM, statOrNull } from './files.ts';
import { isTooWide, ownDomainOf, surroundingsOf, type Setting } from './surroundings.ts';
import { trackedIn } from './tracked.ts';

/** The gravest request that a rule would answer, as a box would make it. */
export function gravestRequest(rule: Pick<NewRule, 'kind' | 'target'>): Request {
  const request = sampleRequest(rule);
  if (rule.kind === 'send') return { ...request, concern: 'credential' };
  if (!isFileKind(rule.kind)) return request;
  const isFolder = statOrNull(request.target)?.isDirectory() ?? false;
  const isRun = rule.kind === 'write' && /[\\/]\.git[\\/]./.test(request.target);
  return { ...request, isFolder, ...(isRun && { concern: 'runs-on-host' }) };
}

/** The domain whose every host a rule covers, if it is such a rule. */
function domainOf({ kind, target }: NewRule): string | null {
  if (!isHostKind(kind)) return null;
  if (target.startsWith(SITE_PREFIX)) return target.slice(SITE_PREFIX.length);
  return target.startsWith('*.') ? target.slice(2).replace(/:.*/, '') : null;
}

/** An import reviews many rules in one setting. */
const trackers = new WeakMap<Setting, ReturnType<typeof trackedIn>>();

function trackedNotes(target: string, setting: Setting): string[] {
  const isTracked = trackers.get(setting) ?? trackedIn(setting.project);
  trackers.set(setting, isTracked);
  const pattern = isPattern(target) ? new PathPattern(target, setting.project, PLATFORM) : null;
  if (!isTracked(pattern ?? target)) return [];
  return [
    `Git tracks ${pattern ? 'a file that it matches' : 'it'}, so a box can still read what was staged or committed.`,
  ];
}

function denialNotes({ kind, target }: NewRule, setting: Setting): string[] {
  if (!isFileKind(kind)) return [];
  const tracked = kind === 'read' ? trackedNotes(target, setting) : [];
  if (!isPattern(target)) return tracked;
  const { names } = splitPattern(target, PLATFORM);
  return [
    ...tracked,
    ...(names.length === 1 ? [`It covers that one folder. For any depth, write **/${names.join()}.`] : []),
    ...(kind === 'write'
      ? ['A box can still make a new file that matches. To prevent that, deny its path or folder by name.']
      : []),
    ...(/[?{[]/.test(names.join()) ? ['Only * is special in it: ?, [ ] and { } stand for themselves.'] : []),
  ];
}

/** The second step that a card would take for this rule, and what else the person should know before making it. */
export function reviewRule(rule: NewRule, setting: Setting): Omit<RuleReview, 'suggestion'> {
  const { effect, kind, target, readOnly } = rule;
  if (effect === 'deny') return { target, caution: null, notes: denialNotes(rule, setting) };

  const { policy } = setting;
  const request = gravestRequest(rule);
  const guard = sensitiveGuard(policy, request);
  const domain = domainOf(rule);
  const isShared = domain !== null && ownDomainOf(domain) === null;
  const broad =
    isShared ||
    (domain !== null && !readOnly) ||
    (kind === 'open-url' && URL.parse(target)?.origin === target) ||
    (request.isFolder === true && request.target === target && isTooWide(target, setting));
  const caution = cautionFor({ target, broad }, request, { sensitive: guard !== undefined, afterMark: false }) ?? null;

  const proposed = new ClauseIndex([{ effect, kind, target, readOnly, rule: '', why: '', personal: true }], PLATFORM);
  const decision = decide({ ...policy, rules: [...policy.rules, proposed] }, request, null);
  const isOneTarget = domain === null && target !== PUBLIC_WEB && !target.startsWith('pack:');
  const notes = [
    ...(guard ? [`${guard.why}.`] : []),
    ...(isShared ? [`Strangers can get names under ${domain}.`] : []),
    ...(decision.effect === 'deny' && isOneTarget ? [`It will have no effect. ${decision.reason}.`] : []),
  ];
  return { target, caution, notes };
}

/** What a card would preselect in place of a rule that takes a second step. */
export function saferRule(rule: NewRule, setting: Setting): RuleReview['suggestion'] {
  const request = gravestRequest(rule);
  if (request.target !== rule.target || sensitiveGuard(setting.policy, request)) return null;
  const undecided = { effect: 'ask', reason: '', sensitive: false, afterMark: false } as const;
  const { choices, suggestion } = suggest(request, undecided, surroundingsOf(request, setting));
  const choice = choices.find(({ target }) => target === suggestion.target);
  return choice && choice.caution === undefined && choice.target !== rule.target ? choice : null;
}
