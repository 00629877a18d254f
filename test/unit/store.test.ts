import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test as base } from 'vitest';
import { LOG_DAYS, LOG_ENTRIES } from '../../electron/store/log.ts';
import { openDatabase } from '../../electron/store/open.ts';
import { Store } from '../../electron/store/store.ts';

const test = base.extend<{ state: string }>({
  state: async ({}, use) => {
    const folder = mkdtempSync(join(tmpdir(), 'vitrine-store-'));
    await use(folder);
    rmSync(folder, { recursive: true });
  },
});

const first = `CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')`;
const second = 'ALTER TABLE notes ADD COLUMN pinned INTEGER DEFAULT 0';
const alone = () => false;

test('a migration keeps what was stored', ({ state }) => {
  const file = join(state, 'a.db');
  openDatabase(file, [first], alone).close();
  const db = openDatabase(file, [first, second], alone);
  expect(db.prepare('SELECT * FROM notes').all()).toEqual([{ text: 'kept', pinned: 0 }]);
  db.close();
});

test('a migration that fails, or finds the store in use, changes nothing', ({ state }) => {
  const file = join(state, 'a.db');
  openDatabase(file, [first], alone).close();
  expect(() => openDatabase(file, [first, `${second}; NONSENSE`], alone)).toThrow('Cannot open the store');
  expect(() => openDatabase(file, [first, second], () => true)).toThrow('an older Vitrine is using it');
  const db = openDatabase(file, [first], () => true);
  expect(db.prepare('SELECT * FROM notes').all()).toEqual([{ text: 'kept' }]);
  db.close();
});

test('a newer format is refused, untouched', ({ state }) => {
  const file = join(state, 'a.db');
  openDatabase(file, [first, second], alone).close();
  const before = readFileSync(file);
  expect(() => openDatabase(file, [first], alone)).toThrow('format 2, from a newer Vitrine');
  expect(readFileSync(file).equals(before)).toBe(true);
});

test('a damaged store is refused, untouched', ({ state }) => {
  const junk = 'not a database '.repeat(100);
  writeFileSync(join(state, 'vitrine.db'), junk);
  expect(() => new Store(state)).toThrow(/vitrine\.db is damaged/);
  expect(readFileSync(join(state, 'vitrine.db'), 'utf8')).toBe(junk);
});

test('an empty file is a first start only until the store has been made, or once it has been removed', ({ state }) => {
  const file = join(state, 'vitrine.db');
  writeFileSync(file, '');
  new Store(state).close();
  writeFileSync(file, '');
  expect(() => new Store(state)).toThrow('is damaged (it is empty)');
  rmSync(file);
  new Store(state).close();
});

test('the log keeps only what is young enough and among the newest', ({ state }) => {
  const store = new Store(state);
  const now = Date.now();
  const insert = store.statement(`INSERT INTO log VALUES (?, ?, 'b', '/p', 'connect', ?, 'allow', NULL, '', NULL, 0)`);
  const targets = () => store.log.query({ order: 'oldest', limit: 10 }).map((entry) => entry.target);
  insert.run(1, now - (LOG_DAYS + 1) * 86_400_000, 'old');
  insert.run(2, now, 'early');
  insert.run(3, now, 'late');
  store.log.prune(now);
  expect(targets()).toEqual(['early', 'late']);
  insert.run(LOG_ENTRIES + 2, now, 'newest');
  store.log.prune(now);
  expect(targets()).toEqual(['late', 'newest']);
  store.close();
});
