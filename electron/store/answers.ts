import type { Effect, Kind, Scope } from '../contract/requests.ts';
import type { Entry } from '../policy/policy-file.ts';
import type { Approval } from '../policy/suggest.ts';
import { LAPSE_MS, rowId } from './rules.ts';
import type { Connection } from './connection.ts';

const MOST_ANSWERS = 2000;

export interface StoredAnswer extends Approval {
  effect: Effect;
  run: string;
  key: string;
  rule: string;
}

export interface StoredProjectPolicy {
  folder: string;
  entries: Entry[];
  declined: string | null;
}

/** What the person has answered, apart from the rules that it made: cards, pack offers and project policies. */
export class AnswerTable {
  readonly #store: Connection;

  constructor(store: Connection) {
    this.#store = store;
  }

  add(answer: StoredAnswer, time: number): void {
    const { lastInsertRowid } = this.#store
      .statement(
        `INSERT INTO answers (time, project, run, effect, kind, target, key, chosen, scope, rule)
         VALUES (:time, :project, :run, :effect, :kind, :target, :key, :chosen, :scope, :rule)`,
      )
      .run({ ...answer, time, rule: rowId(answer.rule) });
    this.#store
      .statement('DELETE FROM answers WHERE id <= ? OR time < ?')
      .run(Number(lastInsertRowid) - MOST_ANSWERS, time - LAPSE_MS);
  }

  approvals(): Approval[] {
    return this.#store
      .statement(`SELECT * FROM answers WHERE effect = 'allow' ORDER BY id`)
      .all()
      .map((row) => ({
        project: String(row.project),
        kind: row.kind as Kind,
        target: String(row.target),
        chosen: String(row.chosen),
        scope: row.scope as Scope,
      }));
  }

  /** In how many runs besides this one the person has denied it since they last allowed it. */
  denials(project: string, kind: Kind, key: string, besides: string): number {
    const same = 'project = ?1 AND kind = ?2 AND key = ?3';
    const row = this.#store
      .statement(
        `SELECT count(DISTINCT run) AS runs FROM answers WHERE ${same} AND effect = 'deny' AND run != ?4
         AND id > (SELECT coalesce(max(id), 0) FROM answers WHERE ${same} AND effect = 'allow')`,
      )
      .get(project, kind, key, besides);
    return Number(row?.runs);
  }

  forgetDenials(project: string, kind: Kind, key: string): void {
    this.#store
      .statement(`DELETE FROM answers WHERE project = ? AND kind = ? AND key = ? AND effect = 'deny'`)
      .run(project, kind, key);
  }

  /** A revoked rule is no evidence of what the person wants. */
  forgetRule(rule: string): void {
    this.#store.statement('DELETE FROM answers WHERE rule = ?').run(rowId(rule));
  }

  wasOffered(project: string, pack: string): boolean {
    const select = this.#store.statement('SELECT 1 FROM pack_offers WHERE project = ? AND pack = ?');
    return select.get(project, pack) !== undefined;
  }

  noteOffered(project: string, pack: string): void {
    this.#store.statement('INSERT OR IGNORE INTO pack_offers VALUES (?, ?)').run(project, pack);
  }

  projectPolicy(project: string): StoredProjectPolicy | null {
    const row = this.#store.statement('SELECT * FROM project_policies WHERE project = ?').get(project);
    if (!row) return null;
    const entries = JSON.parse(String(row.entries)) as Entry[];
    return { folder: String(row.folder), entries, declined: row.declined as string | null };
  }

  setProjectPolicy(project: string, { folder, entries, declined }: StoredProjectPolicy): void {
    this.#store
      .statement('INSERT OR REPLACE INTO project_policies VALUES (?, ?, ?, ?)')
      .run(project, folder, JSON.stringify(entries), declined);
  }
}
