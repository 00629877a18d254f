import type * as Sqlite from 'node:sqlite';

/** Some Node 24 releases warn that SQLite is experimental, and a box's standard error must hold only its own bytes. */
function loadQuietly(): typeof Sqlite {
  const emitWarning = process.emitWarning.bind(process);
  process.emitWarning = () => undefined;
  try {
    return process.getBuiltinModule('node:sqlite');
  } finally {
    process.emitWarning = emitWarning;
  }
}

export const { DatabaseSync } = loadQuietly();
export type Database = Sqlite.DatabaseSync;

const RESULTS = { busy: 5, corrupt: 11, full: 13, constraint: 19, notADatabase: 26 };

export function isSqliteError(error: unknown, kind: keyof typeof RESULTS): boolean {
  return error instanceof Error && 'errcode' in error && (Number(error.errcode) & 0xff) === RESULTS[kind];
}
