import type { Effect, Kind } from '../contract/requests.ts';
import type { Platform } from './path-key.ts';
import { isPattern, PathPattern } from './path-pattern.ts';
import { isFileKind, isHostKind, ruleKey } from './targets.ts';

/** One thing allowed or denied. Stored rules, flags, policy files, profiles and packs all come down to these. */
export interface Clause {
  effect: Effect;
  kind: Kind;
  target: string;
  /** A stored rule's id, or a built-in source such as `flag`. */
  rule: string;
  /** Where it comes from, as words that follow "Allowed by" or "Denied by". */
  why: string;
  /** `deny`: how to lift it. */
  remedy?: string;
  readOnly?: boolean;
  /** The person gave this very target. Only such a clause opens something sensitive or lifts a concern. */
  personal?: boolean;
  /** An image named this host, so it opens no private network. */
  publicOnly?: boolean;
  /** It comes with the box, like the project. */
  implied?: boolean;
  /** Set on a rule for one box: the policy's revision when it was made. */
  madeForBox?: number;
  /** A denial from a card in this project. Cards are about what lies outside, so it does not shut the project. */
  sparesProject?: boolean;
  /** A denial that the person did not write. It stands in for the asking, so a grant that names the target lifts it. */
  learned?: boolean;
  /** It answers one `runs-on-host` request, whose detail this is, and applies to no other. */
  only?: string;
}

export interface ClauseSource {
  at(key: string): readonly Clause[];
  /** The denials whose keys lie strictly beneath a file key. */
  denialsBeneath(key: string): readonly Clause[];
  /** The denials whose targets are patterns. No key finds those. */
  patterns?(): readonly Clause[];
}

const NONE: readonly Clause[] = [];

export class ClauseIndex implements ClauseSource {
  readonly clauses: readonly Clause[];
  readonly #byKey = new Map<string, Clause[]>();
  readonly #fileDenials: [key: string, clause: Clause][] = [];
  /** The same by each folder above them, since a launch asks about every one of its mounts. */
  #beneath: Map<string, Clause[]> | undefined;
  readonly #patterns: Clause[] = [];
  /** Hosts are slow to normalise and a launch asks only about files, so they wait for the first other question. */
  readonly #waiting: Clause[] = [];
  readonly #platform: Platform;

  constructor(clauses: readonly Clause[], platform: Platform) {
    this.clauses = clauses;
    this.#platform = platform;
    for (const clause of clauses) {
      if (isHostKind(clause.kind)) this.#waiting.push(clause);
      else if (clause.effect === 'deny' && isFileKind(clause.kind) && isPattern(clause.target))
        this.#patterns.push(clause);
      else this.#add(clause);
    }
  }

  #add(clause: Clause): void {
    const key = ruleKey(clause.kind, clause.target, this.#platform);
    const others = this.#byKey.get(key);
    if (others) others.push(clause);
    else this.#byKey.set(key, [clause]);
    if (clause.effect === 'deny' && key.startsWith('f:')) this.#fileDenials.push([key, clause]);
  }

  at(key: string): readonly Clause[] {
    if (this.#waiting.length > 0 && !key.startsWith('f:') && !key.startsWith('l:')) {
      for (const clause of this.#waiting) this.#add(clause);
      this.#waiting.length = 0;
    }
    return this.#byKey.get(key) ?? NONE;
  }

  denialsBeneath(key: string): readonly Clause[] {
    if (!this.#beneath) {
      this.#beneath = new Map();
      for (const [each, clause] of this.#fileDenials) {
        for (let end = each.indexOf('/'); end >= 0; end = each.indexOf('/', end + 1)) {
          const others = this.#beneath.get(each.slice(0, end));
          if (others) others.push(clause);
          else this.#beneath.set(each.slice(0, end), [clause]);
        }
      }
    }
    return this.#beneath.get(key) ?? NONE;
  }

  patterns(): readonly Clause[] {
    return this.#patterns;
  }
}

export interface Match {
  clause: Clause;
  /** The place of its key among the request's: 0 is the narrowest. */
  width: number;
}

const compareText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/** Narrowest first, then by name, so that the order in which rules were made never matters. */
export function matches(sources: readonly ClauseSource[], keys: readonly string[]): Match[] {
  const found: Match[] = [];
  keys.forEach((key, width) => {
    for (const source of sources) for (const clause of source.at(key)) found.push({ clause, width });
  });
  return found.sort(
    (a, b) => a.width - b.width || compareText(a.clause.rule, b.clause.rule) || compareText(a.clause.why, b.clause.why),
  );
}

/** Where a box works, which is where a pattern for every project starts. */
export interface Place {
  project: string;
  platform: Platform;
}

const compiled = new WeakMap<Clause, { project: string; pattern: PathPattern }>();

export function patternOf(clause: Clause, { project, platform }: Place): PathPattern {
  const known = compiled.get(clause);
  if (known?.project === project) return known.pattern;
  const pattern = new PathPattern(clause.target, project, platform);
  compiled.set(clause, { project, pattern });
  return pattern;
}

/** The patterns that cover a request with these keys. */
export function patternMatches(sources: readonly ClauseSource[], keys: readonly string[], place: Place): Match[] {
  const own = keys.findIndex((key) => key.startsWith('f:'));
  const key = keys[own]?.slice('f:'.length);
  if (key === undefined) return [];
  return sources
    .flatMap((source) => source.patterns?.() ?? NONE)
    .flatMap((clause) => {
      const above = patternOf(clause, place).matchAbove(key);
      return above === null ? [] : [{ clause, width: own + above }];
    });
}

/** What cannot be read cannot be written, and what cannot be reached cannot be sent to or opened. */
export function denies(clause: Clause, kind: Kind): boolean {
  if (clause.effect !== 'deny') return false;
  if (clause.kind === 'read') return kind === 'read' || kind === 'write';
  return clause.kind === kind || (clause.kind === 'connect' && (kind === 'send' || kind === 'open-url'));
}
