import { DatabaseSync, isSqliteError } from './sqlite.ts';

export interface Lock {
  release(): void;
}

/**
 * Takes an exclusive lock that the kernel drops when this process dies, or returns null if it is held. Node has no
 * `flock`; SQLite has one for every platform.
 */
export function tryLock(file: string): Lock | null {
  const db = new DatabaseSync(file);
  try {
    db.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return {
      release: () => {
        if (db.isOpen) db.close();
      },
    };
  } catch (error) {
    db.close();
    if (isSqliteError(error, 'busy')) return null;
    throw error;
  }
}
