import { statSync } from 'node:fs';
import { join } from 'node:path';
import { BoxTable } from './boxes.ts';
import { Connection } from './connection.ts';
import { isSuspect } from './damage.ts';
import { LogTable } from './log.ts';
import { MIGRATIONS } from './migrations/index.ts';
import { anOlderBrokerRuns } from './older-brokers.ts';
import { openDatabase } from './open.ts';
import { RefusalTable } from './refusals.ts';
import { SettingTable } from './settings.ts';

/** The state folder's database. Only its broker opens it. */
export class Store extends Connection {
  readonly boxes: BoxTable = new BoxTable(this);
  readonly log: LogTable = new LogTable(this);
  readonly refusals: RefusalTable = new RefusalTable(this);
  readonly settings: SettingTable = new SettingTable(this);

  constructor(state: string) {
    const file = join(state, 'vitrine.db');
    super(
      file,
      openDatabase(file, MIGRATIONS, () => anOlderBrokerRuns(state)),
    );
  }

  /**
   * Brings the file up to date, so that it can be copied or replaced while its broker has nothing to do. Returns the
   * function that tells whether it is still sound and as it was left.
   */
  rest(): () => boolean {
    const stamp = (): string => {
      const stats = statSync(this.file, { throwIfNoEntry: false });
      return [stats?.ino, stats?.size, stats?.mtimeMs].join();
    };
    try {
      this.log.flush();
      this.statement('PRAGMA wal_checkpoint(TRUNCATE)').get();
    } catch {
      // As on a full disk. The write-ahead log still holds everything.
    }
    const left = stamp();
    return () => stamp() === left && !isSuspect(this.file);
  }

  close(): void {
    if (!this.db.isOpen) return;
    this.log.flush();
    this.db.close();
  }
}
