import type { Effect, Kind, Scope } from '../contract/requests.ts';
import type { Origin, Rule } from '../contract/rules.ts';
import { listedFolder, shellWord } from '../contract/text.ts';
import type { Clause, ClauseSource } from '../policy/clauses.ts';
import type { Platform } from '../policy/path-key.ts';
import { PACK_KEY, ruleKey } from '../policy/targets.ts';
import type { Connection } from './connection.ts';

export const LAPSE_MS = 90 * 86_400_000;
/** A box chooses what is looked up, so what is remembered of it has a bound, in characters. */
const MOST_REMEMBERED = 4_000_000;

/** `target` is in its one spelling. */
export interface NewRule extends Omit<Rule, 'id' | 'created' | 'lastUsed' | 'expires'> {
  only?: string;
}

/** A card's target is a name that the box chose, so a `*` in it is no pattern. */
const IS_PATTERN = `instr(key, '*') AND origin IN ('added', 'imported')`;

/**
 * A denial that the person wrote for one box lasts as long as that box is listed, or resuming would lift it unseen. One
 * from a card need not: the card comes again.
 */
const OUTLASTS_RUN = `(effect = 'deny' AND origin != 'answer')`;
/** A box is given its rules a moment before it is listed. */
const UNLISTED_MS = 60_000;

const IS_SAME = `holder = :holder AND key = :key AND effect = :effect AND kind = :kind AND only IS :only
  AND (key != '${PACK_KEY}' OR target = :target)`;

type Row = Record<string, unknown>;

export const rowId = (id: string): number => (/^r\d{1,15}$/.test(id) ? Number(id.slice(1)) : -1);
const timeOf = (value: unknown): string | null => (value === null ? null : new Date(Number(value)).toISOString());

/** One counter orders rules and marks. A clock would not do, because it can step back. */
export function nextRevision(store: Pick<Connection, 'statement'>): number {
  return Number(
    store.statement('UPDATE policy_revision SET revision = revision + 1 RETURNING revision').get()?.revision,
  );
}

export function holderOf({ scope, project, box }: Pick<NewRule, 'scope' | 'project' | 'box'>): string {
  return scope === 'everywhere' ? scope : `${scope}:${(scope === 'box' ? box : project) ?? ''}`;
}

function toRule(row: Row): Rule {
  return {
    id: `r${String(row.id)}`,
    effect: row.effect as Effect,
    kind: row.kind as Kind,
    target: String(row.target),
    scope: row.scope as Scope,
    project: row.project as string | null,
    box: row.box as string | null,
    readOnly: row.read_only === 1,
    origin: row.origin as Origin,
    created: new Date(Number(row.created)).toISOString(),
    lastUsed: timeOf(row.last_used),
    expires: timeOf(row.expires),
  };
}

function inWords(target: string): string {
  const folder = listedFolder(target);
  return folder === null ? shellWord(target) : `the names in ${shellWord(folder)}`;
}

const WHERE: Record<Scope, string> = { box: 'for this box', project: 'for this project', everywhere: 'everywhere' };

function toClause(row: Row): Clause {
  const { id, effect, kind, target, scope, readOnly, origin } = toRule(row);
  const twice = origin === 'denied-twice' ? ', made when you denied it twice' : '';
  return {
    effect,
    kind,
    target,
    readOnly,
    rule: id,
    why: `rule ${id} (${effect} ${kind} ${inWords(target)} ${WHERE[scope]}${twice})`,
    remedy: `vitrine rules remove ${id}`,
    personal: true,
    ...(effect === 'deny' && {
      sparesProject: scope !== 'everywhere' && (origin === 'answer' || origin === 'denied-twice'),
      learned: origin === 'denied-twice',
    }),
    ...(scope === 'box' && { madeForBox: Number(row.revision) }),
    ...(typeof row.only === 'string' && { only: row.only }),
  };
}

/**
 * The stored rules. They are never loaded whole: a request looks its few keys up in the table's index, and the results
 * are shared by every box until a rule changes. So neither a launch nor a decision grows with their number.
 */
export class RuleTable {
  readonly #store: Connection;
  readonly #platform: Platform;
  readonly #remembered = new Map<string, Map<string, readonly Clause[]>>();
  #rememberedSize = 0;
  #revision: unknown;

  constructor(store: Connection, platform: Platform) {
    this.#store = store;
    this.#platform = platform;
    this.changed();
  }

  /** Whether policy has changed since the last call. A transaction that was rolled back has not changed it. */
  changed(): boolean {
    const before = this.#revision;
    this.#revision = this.#store.statement('SELECT revision FROM policy_revision').get()?.revision;
    if (before === this.#revision) return false;
    this.#forget();
    return true;
  }

  /** Part of every transaction that changes policy. Returns the new revision. */
  revise(): number {
    return nextRevision(this.#store);
  }

  #forget(): void {
    this.#remembered.clear();
    this.#rememberedSize = 0;
  }

  #clauses(holder: string, memo: string, where: string, ...values: string[]): readonly Clause[] {
    // A new box has no rules of its own, and is asked about hundreds of keys as it starts.
    const first = this.#select(holder, 'first', '1 LIMIT 1', []);
    return first.length === 0 ? first : this.#select(holder, memo, where, values);
  }

  #select(holder: string, memo: string, where: string, values: string[]): readonly Clause[] {
    const known = this.#remembered.get(holder)?.get(memo);
    if (known) return known;
    const select = this.#store.statement(`SELECT * FROM rules WHERE holder = ? AND ${where}`);
    const clauses = select.all(holder, ...values).map(toClause);
    if ((this.#rememberedSize += memo.length + 100) > MOST_REMEMBERED) this.#forget();
    const memos = this.#remembered.get(holder) ?? new Map<string, readonly Clause[]>();
    this.#remembered.set(holder, memos.set(memo, clauses));
    return clauses;
  }

  source(holder: string): ClauseSource {
    return {
      at: (key) => this.#clauses(holder, key, 'key = ?', key),
      // "0" is the character after "/".
      denialsBeneath: (key) =>
        this.#clauses(
          holder,
          `<${key}`,
          `effect = 'deny' AND key > ? AND key < ? AND NOT (${IS_PATTERN})`,
          `${key}/`,
          `${key}0`,
        ),
      patterns: () =>
        this.#clauses(holder, 'patterns', `effect = 'deny' AND key >= 'f:' AND key < 'f;' AND ${IS_PATTERN}`),
    };
  }

  packRules(holder: string): readonly Clause[] {
    return this.#clauses(holder, PACK_KEY, 'key = ?', PACK_KEY);
  }

  fileAllows(holder: string): readonly Clause[] {
    return this.#clauses(holder, 'files', `effect = 'allow' AND key >= 'f:' AND key < 'f;'`);
  }

  loopbackAllows(holder: string): readonly Clause[] {
    return this.#clauses(holder, 'loopback', `effect = 'allow' AND key > 'h:127.0.0.1:' AND key < 'h:127.0.0.1;'`);
  }

  of(holder: string): readonly Clause[] {
    return this.#clauses(holder, 'all', '1 ORDER BY id');
  }

  /** The stored rule that adding this one would replace. */
  find(rule: NewRule): Rule | null {
    const row = this.#store.statement(`SELECT * FROM rules WHERE ${IS_SAME}`).get(this.#identity(rule));
    return row ? toRule(row) : null;
  }

  #identity(rule: NewRule): Record<string, string | null> {
    const { effect, kind, target, only = null } = rule;
    return { holder: holderOf(rule), key: ruleKey(kind, target, this.#platform), effect, kind, target, only };
  }

  all(): Rule[] {
    return this.#store.statement('SELECT * FROM rules ORDER BY id').all().map(toRule);
  }

  /** Each with the policy's revision when it was made. */
  ofBox(box: string): (Rule & { revision: number })[] {
    const rows = this.#store.statement('SELECT * FROM rules WHERE box = ? ORDER BY id').all(box);
    return rows.map((row) => ({ ...toRule(row), revision: Number(row.revision) }));
  }

  /** A rule that is there already keeps its id and is made afresh, which counts after a mark. */
  add(rule: NewRule, now: number): Rule {
    const store = this.#store;
    const { effect, scope, origin } = rule;
    const isLearned = origin === 'denied-twice' || (origin === 'answer' && effect === 'allow');
    const fresh = {
      readOnly: Number(rule.readOnly),
      origin,
      now,
      expires: isLearned && scope !== 'box' ? now + LAPSE_MS : null,
    };
    return store.transaction(() => {
      const values = { ...this.#identity(rule), ...fresh, revision: this.revise() };
      const existing = store
        .statement(
          `UPDATE rules SET created = :now, revision = :revision, read_only = :readOnly,
             origin = iif(expires IS NULL, origin, :origin), expires = iif(expires IS NULL, NULL, :expires)
           WHERE ${IS_SAME} RETURNING *`,
        )
        .get(values);
      if (existing) return toRule(existing);
      const row = store
        .statement(
          `INSERT INTO rules
             (holder, key, effect, kind, target, scope, project, box, read_only, only, origin, created, expires, revision)
           VALUES
             (:holder, :key, :effect, :kind, :target, :scope, :project, :box, :readOnly, :only, :origin, :now, :expires, :revision)
           RETURNING *`,
        )
        .get({ ...values, scope, project: rule.project, box: rule.box });
      return toRule(row ?? {});
    });
  }

  /** Looks first, so that having nothing to remove takes no write lock. */
  #removeWhere(where: string, ...values: (string | number)[]): Rule[] {
    const store = this.#store;
    if (!store.statement(`SELECT 1 FROM rules WHERE ${where} LIMIT 1`).get(...values)) return [];
    return store.transaction(() => {
      this.revise();
      const rows = store.statement(`DELETE FROM rules WHERE ${where} RETURNING *`).all(...values);
      return rows.map(toRule);
    });
  }

  remove(id: string): Rule | undefined {
    return this.#removeWhere('id = ?', rowId(id))[0];
  }

  /** Removes what held for one run of the box. */
  removeOfBox(box: string): void {
    this.#removeWhere(`box = ? AND NOT ${OUTLASTS_RUN}`, box);
  }

  /** The person has changed their mind about something that they had denied twice. */
  removeDeniedTwice({ kind, target, project }: NewRule): void {
    const where = `origin = 'denied-twice' AND expires IS NOT NULL AND key = ? AND project = coalesce(nullif(?, ''), project)`;
    this.#removeWhere(where, ruleKey(kind, target, this.#platform), project ?? '');
  }

  /** Drops lapsed rules, and those of boxes that have been removed or whose broker died. */
  sweep(now: number): void {
    this.#removeWhere('expires <= ?', now);
    this.#removeWhere(
      `box IS NOT NULL AND NOT ${OUTLASTS_RUN} AND box NOT IN (SELECT id FROM boxes WHERE ended IS NULL)`,
    );
    this.#removeWhere('box IS NOT NULL AND created < ? AND box NOT IN (SELECT id FROM boxes)', now - UNLISTED_MS);
  }

  noteUses(uses: ReadonlyMap<string, number>): void {
    const update = this.#store.statement('UPDATE rules SET last_used = ?1, expires = max(expires, ?2) WHERE id = ?3');
    this.#store.transaction(() => {
      for (const [id, time] of uses) update.run(time, time + LAPSE_MS, rowId(id));
    });
  }
}
