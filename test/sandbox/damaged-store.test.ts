// Nobody's deny rules may lapse without a launch being refused to say so.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '../../electron/system/sqlite.ts';
import type { Machine } from '../support/machine.ts';
import { expect, test } from '../support/sandbox.ts';

const NAMED = /vitrine\.db is damaged.*backup/;

async function storeWithRule(machine: Machine) {
  await machine.project.write('notes', 'private');
  await machine.ok(['rules', 'add', 'deny', 'read', 'notes']);
  const file = join(machine.stateDir, 'vitrine.db');
  return {
    file,
    read: () => machine.box.sh('cat notes'),
    aside: () =>
      readdirSync(machine.stateDir)
        .filter((name) => /damaged-.*Z$/.test(name))
        .map((name) => readFileSync(join(machine.stateDir, name))),
  };
}

function spoil(file: string, table: string) {
  const db = new DatabaseSync(file);
  const page = Number(db.prepare('SELECT rootpage FROM sqlite_master WHERE name = ?').get(table)?.rootpage);
  db.close();
  writeFileSync(file, readFileSync(file).fill('x', (page - 1) * 4096, page * 4096));
}

test.for(['garbage '.repeat(100), ''])('only a launch sets a damaged store aside (%#)', async (junk, { machine }) => {
  const { file, read, aside } = await storeWithRule(machine);
  writeFileSync(file, junk);
  for (const words of [['complete', '--', 'run', 'cl'], ['ls']]) {
    expect(await machine.vitrine(words)).toMatchObject({ code: 1, stderr: expect.stringMatching(NAMED) });
  }
  expect(aside()).toEqual([]);

  expect(await read()).toMatchObject({ code: 125, stdout: '', stderr: expect.stringContaining('has been set aside') });
  expect(aside().map(String)).toEqual([junk]);
  expect((await read()).stdout).toBe('private');
  expect((await machine.ok(['doctor'])).stderr).toMatch(/set aside as .*vitrine\.db\.damaged-/);
});

test.for(['rules', 'boxes', 'runs'])('damage in %s is named, then set aside', async (table, { machine }) => {
  const { file, read, aside } = await storeWithRule(machine);
  spoil(file, table);
  for (let tries = 0; aside().length === 0; tries++) {
    expect(tries).toBeLessThan(2);
    expect(await read()).toMatchObject({ code: 125, stdout: '', stderr: expect.stringMatching(NAMED) });
  }
  expect(aside()[0]!.includes('x'.repeat(4096))).toBe(true);
  expect((await read()).stdout).toBe('private');
});

test('a store that has been restored since its damage was met is kept', async ({ machine }) => {
  const { file, read, aside } = await storeWithRule(machine);
  const backup = readFileSync(file);
  spoil(file, 'rules');
  expect((await machine.vitrine(['rules', 'list'])).stderr).toMatch(NAMED);
  writeFileSync(file, backup);
  expect(await read()).toMatchObject({ code: 1, stdout: '' });
  expect(aside()).toEqual([]);
});
