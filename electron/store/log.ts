import type { LogEntry, LogQuery } from '../contract/log.ts';
import type { Effect, Kind } from '../contract/requests.ts';
import type { Connection } from './connection.ts';

export const LOG_DAYS = 90;
export const LOG_ENTRIES = 200_000;
const FLUSH_MS = 25;
/** What is held while the store cannot be written. */
const MOST_PENDING = 10_000;

type NewEntry = Omit<LogEntry, 'id' | 'time'> & { time: number };

/** Every decision. Entries are written in batches, which keeps the disk out of a connection's latency. */
export class LogTable {
  readonly #store: Connection;
  #pending: NewEntry[] = [];
  #timer: NodeJS.Timeout | undefined;
  /** Called after entries have been written. */
  onWritten: () => void = () => undefined;

  constructor(store: Connection) {
    this.#store = store;
  }

  append(entry: Omit<NewEntry, 'time'>): void {
    if (this.#pending.length < MOST_PENDING) this.#pending.push({ ...entry, time: Date.now() });
    this.#timer ??= setTimeout(() => {
      this.flush();
    }, FLUSH_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#pending.length === 0) return;
    try {
      this.#store.transaction(() => {
        const insert = this.#store.statement(
          `INSERT INTO log (time, box, project, kind, target, decision, rule, reason, via, asked)
           VALUES (:time, :box, :project, :kind, :target, :decision, :rule, :reason, :via, :asked)`,
        );
        for (const entry of this.#pending) insert.run({ ...entry, asked: Number(entry.asked) });
      });
    } catch {
      // A full disk: the entries stay pending, and the next flush tries again.
      return;
    }
    this.#pending = [];
    this.onWritten();
  }

  /** `box` is an id. */
  query({ box, search, decision, kind, order, cursor, limit }: LogQuery): LogEntry[] {
    this.flush();
    const filters: [string, string | number | undefined][] = [
      ['box = ?', box],
      ['decision = ?', decision],
      ['kind = ?', kind],
      [`instr(lower(target || ' ' || reason || ' ' || coalesce(via, '')), lower(?)) > 0`, search],
      [order === 'newest' ? 'id < ?' : 'id > ?', cursor === undefined ? undefined : Number(cursor)],
    ];
    const used = filters.filter((filter): filter is [string, string | number] => filter[1] !== undefined);
    const where = ['1', ...used.map(([clause]) => clause)].join(' AND ');
    return this.#store
      .statement(`SELECT * FROM log WHERE ${where} ORDER BY id ${order === 'newest' ? 'DESC' : 'ASC'} LIMIT ?`)
      .all(...used.map(([, value]) => value), limit)
      .map((row) => ({
        id: String(row.id),
        time: new Date(Number(row.time)).toISOString(),
        box: String(row.box),
        project: String(row.project),
        kind: row.kind as Kind,
        target: String(row.target),
        decision: row.decision as Effect,
        rule: row.rule as string | null,
        reason: String(row.reason),
        via: row.via as string | null,
        asked: row.asked === 1,
      }));
  }

  has(box: string): boolean {
    return this.#store.statement('SELECT 1 FROM runs WHERE box = ?').get(box) !== undefined;
  }

  /** Drops what is past the retention limits. Ids rise with time, so both limits cut at one id. */
  prune(now: number): void {
    const store = this.#store;
    const before = now - LOG_DAYS * 86_400_000;
    const bounds = store
      .statement(
        `SELECT (SELECT min(id) FROM log) AS first, (SELECT max(id) FROM log) AS last,
                (SELECT id FROM log WHERE time >= ? ORDER BY id LIMIT 1) AS recent, (SELECT min(time) FROM runs) AS run`,
      )
      .get(before);
    const last = Number(bounds?.last ?? 0);
    const keepFrom = Math.max(Number(bounds?.recent ?? last + 1), last - LOG_ENTRIES + 1);
    if (Number(bounds?.first ?? Infinity) < keepFrom) store.statement('DELETE FROM log WHERE id < ?').run(keepFrom);
    if (Number(bounds?.run ?? Infinity) < before) store.statement('DELETE FROM runs WHERE time < ?').run(before);
  }
}
