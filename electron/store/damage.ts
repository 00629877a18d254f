// Telling that the store is damaged, and moving it out of the way.
import { existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf, VitrineError } from '../contract/errors.ts';
import { isSqliteError, type Database } from '../system/sqlite.ts';

/** Empty files beside the store: it has held tables; a statement has met damage in it. */
const MADE = '.made';
const SUSPECT = '.suspect';
const ASIDE = '.damaged-';

export class DamagedStore extends VitrineError {
  readonly file: string;
  readonly problem: string;

  constructor(file: string, problem: string) {
    super(
      'store',
      `The store ${file} is damaged (${problem}). Quit the app or \`vitrine serve\` if one is running. Then restore ` +
        'the file from a backup, or have it set aside, with all its rules, by opening the app or by: vitrine run true',
    );
    this.file = file;
    this.problem = problem;
  }
}

function leaveMark(path: string): void {
  try {
    if (!existsSync(path)) writeFileSync(path, '');
  } catch {
    // As on a full disk. The next occasion tries again.
  }
}

/** Where SQLite's error means damage, names it and has the next start check the whole file. Any other is unchanged. */
export function diagnose(file: string, error: unknown): unknown {
  if (!isSqliteError(error, 'corrupt') && !isSqliteError(error, 'notADatabase')) return error;
  leaveMark(file + SUSPECT);
  return new DamagedStore(file, messageOf(error));
}

/** SQLite takes an empty file for a new store. A file that has been removed is a wish to start afresh. */
export function assertNotEmptied(file: string): void {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined) rmSync(file + MADE, { force: true });
  if (size === 0 && existsSync(file + MADE)) throw new DamagedStore(file, 'it is empty');
}

export const isSuspect = (file: string): boolean => existsSync(file + SUSPECT);

export function markAsMade(file: string): void {
  leaveMark(file + MADE);
}

/** Reads the whole of a store that is under suspicion. It may since have been restored, and is then cleared. */
export function checkIfSuspect(file: string, db: Database): void {
  if (!isSuspect(file)) return;
  const verdict = db.prepare('PRAGMA integrity_check(1)').get()?.integrity_check;
  if (verdict !== 'ok') throw new DamagedStore(file, 'it fails its integrity check');
  rmSync(file + SUSPECT, { force: true });
}

/** Returns the refusal that this start still owes the person: their deny rules have just stopped applying. */
export function setAside({ file, problem }: DamagedStore): VitrineError {
  const aside = file + ASIDE + new Date().toISOString().replaceAll(':', '');
  for (const suffix of ['', '-wal', '-shm']) if (existsSync(file + suffix)) renameSync(file + suffix, aside + suffix);
  return new VitrineError(
    'store',
    `The store ${file} is damaged (${problem}), so it has been set aside as ${aside}. ` +
      'Restore it from a backup, or start again to carry on with no rules.',
  );
}

/** For `doctor`: a line for each store that has been set aside. */
export function setAsideNotes(file: string): string[] {
  return readdirSync(dirname(file))
    .filter((name) => name.startsWith(basename(file) + ASIDE) && !/-(wal|shm)$/.test(name))
    .map((name) => join(dirname(file), name))
    .map(
      (path) => `A damaged store was set aside as ${path}, and its rules no longer apply. Delete it to end this note.`,
    );
}
