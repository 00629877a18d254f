import type { SQLInputValue, StatementSync } from 'node:sqlite';
import { VitrineError } from '../contract/errors.ts';
import { diagnose } from './damage.ts';
import { isSqliteError, type Database } from '../system/sqlite.ts';

type Statement = Pick<StatementSync, 'get' | 'all' | 'run'>;

/** Statements and transactions on the state folder's database. */
export class Connection {
  readonly file: string;
  readonly db: Database;
  readonly #statements = new Map<string, Statement>();

  constructor(file: string, db: Database) {
    this.file = file;
    this.db = db;
  }

  statement(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#prepare(sql)));
    return statement;
  }

  /** Damage shows only when its page is read, which may be in upkeep that ignores errors. So it is caught here. */
  #prepare(sql: string): Statement {
    const watched = <T>(work: () => T): T => {
      try {
        return work();
      } catch (error) {
        throw diagnose(this.file, error);
      }
    };
    const prepared = watched(() => this.db.prepare(sql));
    return {
      get: (...values: unknown[]) => watched(() => prepared.get(...(values as SQLInputValue[]))),
      all: (...values: unknown[]) => watched(() => prepared.all(...(values as SQLInputValue[]))),
      run: (...values: unknown[]) => watched(() => prepared.run(...(values as SQLInputValue[]))),
    };
  }

  /** Survives a crash of the broker, though perhaps not a power cut. Inside another transaction it joins that one. */
  transaction<T>(work: () => T): T {
    const { db } = this;
    const isOpen = (): boolean => db.isTransaction;
    if (isOpen()) return work();
    try {
      this.statement('BEGIN IMMEDIATE').run();
      const result = work();
      this.statement('COMMIT').run();
      return result;
    } catch (error) {
      if (isOpen()) db.exec('ROLLBACK');
      if (!isSqliteError(error, 'full')) throw error;
      throw new VitrineError(
        'store',
        `The disk that holds ${this.file} is full. Nothing was changed; free some space.`,
      );
    }
  }

  /** Returns only once the change is on the disk. */
  durably<T>(work: () => T): T {
    if (this.db.isTransaction) return work();
    this.db.exec('PRAGMA synchronous = FULL');
    try {
      return this.transaction(work);
    } finally {
      this.db.exec('PRAGMA synchronous = NORMAL');
    }
  }
}
