import type { Choice, Offer } from '../contract/prompts.ts';
import { SCOPES, type Kind, type Request, type Scope } from '../contract/requests.ts';
import { plural, PUBLIC_WEB } from '../contract/text.ts';
import { cautionFor } from './caution.ts';
import type { Undecided } from './decision.ts';
import { isAddress, splitTarget } from './host.ts';
import { foldersAbove, pathIsWithin, pathKey, type Platform } from './path-key.ts';
import { covers, isFileKind, isSite, LIST_PREFIX, PACK_PREFIX, ruleKey, SITE_PREFIX, urlPattern } from './targets.ts';

/** Earlier approvals that it takes before a card preselects their common parent, their domain, or "everywhere". */
const REPEATED = 2;
/** How many folders down an approval may lie and still count as nearby. */
const NEARBY = 3;
const MOST_FOLDER_CHOICES = 4;
/** Unrelated sites that a project must have been allowed before a card offers it any public web page. */
const SEVERAL_SITES = 3;
/** A host with such a name serves pages to read. Any other may be an API, for which a rule to read would not do. */
const SERVES_PAGES = /^(www|docs?|developers?|learn|help|wiki|blog|manual|reference)\./;
/** Where tools keep their files: `~/.tool`, `~/.config/tool` and their like. */
const TOOL_PART =
  /^\/(\.config\/|\.local\/share\/|library\/application support\/|appdata\/(local|roaming)\/|\.(?!config\/|local\/))[^/]+\/[^/]+$/i;

/** An earlier "allow" on an ordinary card. */
export interface Approval {
  project: string;
  kind: Kind;
  /** What was asked for. */
  target: string;
  /** The target of the rule that the person chose. */
  chosen: string;
  scope: Scope;
}

/** What the learner is told about the machine and the past. It only shapes a card; it never grants. */
export interface Surroundings {
  platform: Platform;
  home: string;
  project: string;
  approvals: readonly Approval[];
  /** Earlier requests of this kind, for showing what a choice would have covered. */
  past: readonly string[];
  /** The pack that the request belongs to. */
  pack: { name: string; label: string; readOnly: boolean; covers(target: string): boolean } | null;
  /** The root of the git repository around a path. */
  repositoryOf(path: string): string | null;
  /** Home, a folder of many projects, or one that holds something sensitive. */
  isTooWide(folder: string): boolean;
  /** The domain that one owner holds; null for a public suffix or a host where strangers get subdomains. */
  ownDomainOf(host: string): string | null;
}

type Draft = Omit<Choice, 'covers'>;
type Past = Pick<Surroundings, 'approvals' | 'project' | 'platform'>;

interface Drafts {
  choices: Draft[];
  suggested: string;
  because?: string;
}

const VERBS: Record<Kind, string> = {
  connect: 'connect to',
  send: 'send to',
  read: 'read',
  write: 'write to',
  'open-url': 'open',
  sign: 'sign with the key',
  publish: 'publish port',
};

const draft = (target: string, label: string, more: Partial<Draft> = {}): Draft => ({
  target,
  label,
  readOnly: false,
  broad: false,
  ...more,
});

function shown(path: string, { home, platform }: Surroundings): string {
  return platform !== 'win32' && (path === home || path.startsWith(`${home}/`)) ? `~${path.slice(home.length)}` : path;
}

function exactDraft({ kind, target, isFolder }: Request, around: Surroundings): Draft {
  if (isFileKind(kind)) {
    const label = `${VERBS[kind]} ${isFolder ? 'everything in ' : ''}${shown(target, around)}`;
    return draft(target, label, { broad: isFolder === true && around.isTooWide(target) });
  }
  // Picking a pack's one host must not give more there than the pack would.
  const readOnly = kind === 'connect' && around.pack?.readOnly === true;
  return draft(target, `${readOnly ? 'read from' : VERBS[kind]} ${target}`, { readOnly });
}

/**
 * Whether a folder is one thing to read, as a repository is: a project beside this one, or one part of a tool's folder,
 * such as its plug-ins. The tool's folder itself is not, because its sign-in tends to lie at the top.
 */
function isOneWhole(folder: string, { home, project, platform }: Surroundings): boolean {
  const [key, homeKey] = [pathKey(folder, platform), pathKey(home, platform)];
  const parentOf = (each: string): string => each.slice(0, each.lastIndexOf('/'));
  const isBeside = parentOf(key) === parentOf(pathKey(project, platform)) && parentOf(key) !== homeKey;
  return isBeside || (pathIsWithin(folder, home, platform) && TOOL_PART.test(key.slice(homeKey.length)));
}

function fileDrafts(request: Request, exact: Draft, around: Surroundings): Drafts {
  const { kind, target, isFolder } = request;
  const { platform } = around;
  if (exact.broad) {
    if (kind === 'write') return { choices: [exact], suggested: target };
    const names = draft(LIST_PREFIX + target, `see the names in ${shown(target, around)}, and nothing inside them`);
    return { choices: [exact, names], suggested: names.target };
  }

  const repository = around.repositoryOf(target);
  const above: string[] = [];
  for (const folder of foldersAbove(target, platform)) {
    if (repository !== null && !pathIsWithin(folder, repository, platform)) break;
    if (around.isTooWide(folder)) break;
    above.push(folder);
  }
  const ownFolder = isFolder ? target : (above[0] ?? target);
  let suggested = repository !== null && above.includes(repository) ? repository : ownFolder;
  let because: string | undefined;

  const whole = kind === 'read' && repository === null && above.find((folder) => isOneWhole(folder, around));
  if (whole) suggested = whole;
  else if (repository === null) {
    // An approval to read is no evidence for writing.
    const alike = around.approvals.filter((each) => each.kind === kind || (kind === 'read' && each.kind === 'write'));
    const places = [...new Set(alike.map((each) => pathKey(each.target, platform)))];
    for (const folder of above.slice(0, NEARBY)) {
      const prefix = `${pathKey(folder, platform)}/`;
      const near = places.filter(
        (key) => key.startsWith(prefix) && key.slice(prefix.length).split('/').length <= NEARBY,
      );
      if (near.length < REPEATED) continue;
      suggested = folder;
      because = `You allowed ${plural(near.length, 'other place')} in ${shown(folder, around)}`;
      break;
    }
  }

  const folders = above
    .filter((folder, at) => at < MOST_FOLDER_CHOICES - 1 || folder === suggested)
    .map((folder) => {
      const what = folder === repository ? 'the repository' : 'everything in';
      return draft(folder, `${VERBS[kind]} ${what} ${shown(folder, around)}`);
    });
  return { choices: [exact, ...folders], suggested, because };
}

function wildcardDrafts({ kind, target }: Request, exact: Draft, around: Surroundings): Drafts {
  const { host, port } = splitTarget(target);
  const domain = kind === 'send' || around.pack || isAddress(host) ? null : around.ownDomainOf(host);
  if (domain === null || domain === host) return { choices: [exact], suggested: target };

  const wildcard = (parent: string, broad: boolean): Draft =>
    draft(`*.${parent}:${port.toString()}`, `connect to any host under ${parent}`, { broad });
  const approved = around.approvals.filter((each) => each.kind === kind && each.target !== target);
  const others = [...new Set(approved.map((each) => each.target))]
    .map(splitTarget)
    .filter((each) => each.port === port);
  for (let parent = host; parent !== domain && parent.includes('.');) {
    parent = parent.slice(parent.indexOf('.') + 1);
    const siblings = others.filter((each) => each.host.endsWith(`.${parent}`));
    if (siblings.length < REPEATED) continue;
    const learned = wildcard(parent, false);
    const because = `You allowed ${plural(siblings.length, 'other host')} under ${parent}`;
    return { choices: [exact, learned], suggested: learned.target, because };
  }
  return { choices: [exact, wildcard(domain, true)], suggested: target };
}

/** How many unrelated sites the person has let this project reach, packs aside. */
function sitesAllowed({ approvals, project }: Surroundings, domainOf: (host: string) => string | null): number {
  const hosts = approvals
    .filter((each) => each.project === project && each.kind === 'connect' && !each.chosen.startsWith(PACK_PREFIX))
    .map((each) => splitTarget(each.target))
    .filter(isWebHost);
  return new Set(hosts.map(({ host }) => domainOf(host) ?? host.split('.').slice(-2).join('.'))).size;
}

function isWebHost({ host, port }: { host: string; port: number }): boolean {
  return (port === 80 || port === 443) && !isAddress(host) && host.includes('.');
}

function hostDrafts(request: Request, exact: Draft, around: Surroundings): Drafts {
  const drafts = wildcardDrafts(request, exact, around);
  const { host, port } = splitTarget(request.target);
  if (request.kind !== 'connect' || around.pack || !isWebHost({ host, port })) return drafts;

  const domain = around.ownDomainOf(host);
  if (domain !== null && domain !== host) {
    const site = draft(SITE_PREFIX + domain, `read ${domain} and its sub-domains`, { readOnly: true });
    drafts.choices.splice(1, 0, site);
    // It covers hosts that the person has never seen, so it is preselected only for one who has chosen a site before.
    const hasChosenSite = around.approvals.some(({ chosen }) => isSite(chosen));
    if (hasChosenSite && drafts.because === undefined && SERVES_PAGES.test(host)) {
      drafts.suggested = site.target;
      drafts.because = 'You allowed another site in this way';
    }
  }
  if (sitesAllowed(around, (each) => around.ownDomainOf(each)) >= SEVERAL_SITES) {
    drafts.choices.push(draft(PUBLIC_WEB, 'read any public web page', { readOnly: true, broad: true }));
  }
  return drafts;
}

function urlDrafts({ target }: Request, exact: Draft): Drafts {
  const page = urlPattern(target).replace(/\?.*/s, '');
  const { origin } = new URL(page);
  const wider = [
    draft(page, `open ${page} with any query`),
    draft(origin, `open any page of ${origin}`, { broad: true }),
  ];
  return { choices: [exact, ...wider.filter((each) => each.target !== target)], suggested: page };
}

function widerDrafts(request: Request, exact: Draft, around: Surroundings): Drafts {
  if (request.kind === 'sign' || request.kind === 'publish') return { choices: [exact], suggested: exact.target };
  if (request.kind === 'open-url') return urlDrafts(request, exact);
  const drafts = (isFileKind(request.kind) ? fileDrafts : hostDrafts)(request, exact, around);
  if (around.pack === null) return drafts;
  const pack = draft(PACK_PREFIX + around.pack.name, around.pack.label, { readOnly: around.pack.readOnly });
  return { choices: [...drafts.choices, pack], suggested: pack.target };
}

function withCoverage(choice: Draft, kind: Kind, { past, pack, platform }: Surroundings): Choice {
  const covered = past.filter((target) =>
    choice.target.startsWith(PACK_PREFIX)
      ? pack?.covers(target)
      : covers({ kind, target: choice.target }, { kind, target, isFolder: true }, platform),
  );
  return { ...choice, covers: { count: covered.length, examples: covered.slice(0, 5) } };
}

/** The other projects where the person made this same rule. */
function madeElsewhere(kind: Kind, target: string, { approvals, project, platform }: Past): number {
  const isPack = target.startsWith(PACK_PREFIX);
  const key = ruleKey(kind, target, platform);
  const same = approvals.filter((each) =>
    isPack ? each.chosen === target : each.kind === kind && ruleKey(kind, each.chosen, platform) === key,
  );
  return new Set(same.filter((each) => each.scope !== 'box' && each.project !== project).map((each) => each.project))
    .size;
}

/** The project, or everywhere once the same rule has been made in several. For a read-only pack, one other will do. */
export function learnedScope(
  kind: Kind,
  { target, readOnly }: Pick<Choice, 'target' | 'readOnly'>,
  around: Past,
): { scope: Scope; because: string | null } {
  const projects = madeElsewhere(kind, target, around);
  if (projects < (readOnly && target.startsWith(PACK_PREFIX) ? 1 : REPEATED))
    return { scope: 'project', because: null };
  return { scope: 'everywhere', because: `You made this rule in ${plural(projects, 'other project')}` };
}

/** Whether an answer to this card may teach the learner anything. */
export function isOrdinary(request: Request, decision: Undecided): boolean {
  return !decision.sensitive && !decision.afterMark && request.concern === undefined && request.kind !== 'sign';
}

/** The rules that a card offers, and the narrowest of them that will end the asking. */
export function suggest(request: Request, decision: Undecided, around: Surroundings): Offer {
  const { kind, target, concern } = request;
  const exact = exactDraft(request, around);
  const finished = (choice: Draft): Choice => ({
    ...withCoverage(choice, kind, around),
    caution: cautionFor(choice, request, decision),
  });
  if (!isOrdinary(request, decision)) {
    const thisBoxOnly = decision.sensitive || decision.afterMark || concern === 'runs-on-host';
    const scope = !thisBoxOnly && concern === 'private-address' ? 'project' : 'box';
    const choices = [finished(exact)];
    return {
      choices,
      suggestion: { target, scope },
      scopes: thisBoxOnly ? ['box'] : ['box', 'project'],
      because: null,
    };
  }
  const drafts = widerDrafts(request, exact, around);
  const isBroad = drafts.suggested === target && exact.broad;
  const suggested = drafts.choices.find((choice) => choice.target === drafts.suggested) ?? exact;
  const { scope, because } = learnedScope(kind, suggested, around);
  return {
    choices: drafts.choices.map(finished),
    suggestion: { target: drafts.suggested, scope: isBroad ? 'box' : scope },
    scopes: [...SCOPES],
    because: [drafts.because, because].filter(Boolean).join('. ') || null,
  };
}
