import { messageOf, VitrineError } from '../contract/errors.ts';
import { assertNotEmptied, checkIfSuspect, diagnose, markAsMade } from './damage.ts';
import { DatabaseSync, type Database } from '../system/sqlite.ts';

const BUSY_TIMEOUT_MS = 10_000;

function formatOf(db: Database): number {
  return Number(db.prepare('PRAGMA user_version').get()?.user_version);
}

function migrate(db: Database, migrations: readonly string[], isShared: () => boolean): void {
  db.exec('BEGIN IMMEDIATE');
  const format = formatOf(db);
  if (format > 0 && format < migrations.length && isShared()) {
    throw new VitrineError(
      'conflict',
      'The store must be upgraded, and an older Vitrine is using it. Quit that one and its boxes, then try again.',
    );
  }
  for (const migration of migrations.slice(format)) db.exec(migration);
  db.exec(`PRAGMA user_version = ${Math.max(format, migrations.length).toString()}; COMMIT`);
}

/** Opens the store at the newest format. `isShared` says whether an older Vitrine has it open. */
export function openDatabase(file: string, migrations: readonly string[], isShared: () => boolean): Database {
  let db: Database | undefined;
  try {
    assertNotEmptied(file);
    db = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
    const format = formatOf(db);
    if (format > migrations.length) {
      throw new VitrineError(
        'store',
        `The store ${file} has format ${format.toString()}, from a newer Vitrine; this one reads up to ` +
          `${migrations.length.toString()}. It is untouched. Upgrade Vitrine, or set VITRINE_HOME to another folder.`,
      );
    }
    checkIfSuspect(file, db);
    db.exec('PRAGMA journal_mode = WAL');
    db.exec('PRAGMA synchronous = NORMAL');
    if (format < migrations.length) migrate(db, migrations, isShared);
    markAsMade(file);
    return db;
  } catch (error) {
    db?.close();
    const named = diagnose(file, error);
    if (named instanceof VitrineError) throw named;
    throw new VitrineError(
      'store',
      `Cannot open the store ${file} (${messageOf(error)}). Check its permissions and the free space on its disk.`,
    );
  }
}
