import type { Refusal } from '../contract/prompts.ts';
import type { Kind, Request } from '../contract/requests.ts';
import type { Connection } from './connection.ts';

/** Requests that were denied because nobody answered them. */
export class RefusalTable {
  readonly #store: Connection;

  constructor(store: Connection) {
    this.#store = store;
  }

  /** `missed`: a person would have been asked, had they been there. Only those make up the digest. */
  add(refusal: Omit<Refusal, 'count' | 'time' | 'kind' | 'target'>, request: Request, missed: boolean): void {
    const { kind, target } = request;
    const { box, project, sensitive, afterMark, remedy } = refusal;
    this.#store
      .statement(
        `INSERT INTO refusals VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?)
         ON CONFLICT DO UPDATE SET count = count + 1, time = excluded.time, after_mark = excluded.after_mark,
                                   missed = max(missed, excluded.missed), remedy = excluded.remedy,
                                   request = iif(request ->> 'concern' IS NULL, excluded.request, request)`,
      )
      .run(
        box,
        kind,
        target,
        project,
        Number(sensitive),
        Number(afterMark),
        Number(missed),
        remedy,
        Date.now(),
        JSON.stringify({ ...request, command: undefined }),
      );
    this.#store.statement('UPDATE runs SET refused = refused + 1 WHERE box = ?').run(box);
  }

  /** The request as the box made it. Where it made several, the one with a concern is kept. */
  request(box: string, kind: Kind, target: string): Request | null {
    const select = this.#store.statement('SELECT request FROM refusals WHERE box = ? AND kind = ? AND target = ?');
    const text = select.get(box, kind, target)?.request;
    return typeof text === 'string' ? (JSON.parse(text) as Request) : null;
  }

  /** One box's refusals, or without a box the digest. */
  list(box?: string): Refusal[] {
    return this.#store
      .statement('SELECT * FROM refusals WHERE box = ?1 OR (?1 IS NULL AND missed) ORDER BY rowid')
      .all(box ?? null)
      .map((row) => ({
        box: String(row.box),
        project: String(row.project),
        kind: row.kind as Kind,
        target: String(row.target),
        sensitive: row.sensitive === 1,
        afterMark: row.after_mark === 1,
        count: Number(row.count),
        time: new Date(Number(row.time)).toISOString(),
        remedy: String(row.remedy),
      }));
  }

  dismiss(box?: string, target?: string, kind?: Kind): void {
    this.#store
      .statement(
        'DELETE FROM refusals WHERE (?1 IS NULL OR box = ?1) AND (?2 IS NULL OR target = ?2) AND (?3 IS NULL OR kind = ?3)',
      )
      .run(box ?? null, target ?? null, kind ?? null);
  }
}
