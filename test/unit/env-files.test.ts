import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { coverEnvFiles } from '../../electron/setup/agent/env-files.ts';
import { Findings } from '../../electron/setup/findings.ts';
import { Folder } from '../support/folder.ts';

test('a back end that cannot cover a .env names the folder that stays out with it', async ({ onTestFinished }) => {
  const home = new Folder(realpathSync(mkdtempSync(join(tmpdir(), 'env-'))));
  onTestFinished(() => rmSync(home.path, { recursive: true }));
  const files = [
    await home.write('plugins/one/.env', 'SEARCH_KEY=q8Zr2LmV7xT4bN1cK9wE\n'),
    await home.write('skills/one/.env', 'COLOUR=teal\n'),
  ];
  const findings = new Findings('Agent', new Set());
  for (const name of ['plugins', 'skills']) {
    findings.contribution.shown.push({ path: home.join(name), why: 'your set-up' });
    findings.list('brought', `~/${name}`, 'All of it');
  }
  coverEnvFiles(files, home.path, false, findings);
  const { shown, items, notices } = findings.contribution;
  expect(shown.map(({ path }) => path)).toEqual([home.join('skills')]);
  expect(items.map(({ name, state }) => `${name} ${state}`)).toEqual([
    '~/skills brought',
    '~/plugins/one/.env left-out',
    '~/plugins left-out',
  ]);
  expect(notices).toEqual([expect.stringContaining('~/plugins did not come along: ~/plugins/one/.env may hold')]);
});
