// A skill or an extension often keeps its keys in an `.env` file, inside a folder that the box is shown whole.
import { join, relative } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import { shortPath, type Findings } from '../findings.ts';
import { formatSettings, readSettings } from './formats.ts';
import { holdsSecret } from '../../policy/secret-patterns.ts';
import type { Table } from './tree.ts';

function read(real: string): Table {
  try {
    return readSettings(real, '.env');
  } catch {
    return {};
  }
}

/** Covers each of these real files with a copy that lacks its secrets. `canMove`: the back end can do that. */
export function coverEnvFiles(reals: Iterable<string>, home: string, canMove: boolean, findings: Findings): void {
  const { contribution } = findings;
  for (const real of reals) {
    const name = shortPath(real, home);
    const all = Object.entries(read(real));
    const isSecret = ([key, value]: [string, unknown]): boolean => holdsSecret(key, String(value));
    if (!all.some(isSecret)) continue;
    if (!canMove) {
      if (!findings.admits(name, 'in that file'))
        contribution.shown = contribution.shown.filter(({ path }) => !isWithin(real, path));
      continue;
    }
    const kept = all.filter((entry) => !isSecret(entry) || findings.admits(entry[0], `in ${name}`));
    if (kept.length === all.length) continue;
    const content = formatSettings(Object.fromEntries(kept), '.env');
    for (const { path, target = path } of contribution.shown.filter((each) => isWithin(real, each.path)))
      contribution.files.push({ target: join(target, relative(path, real)), content });
    contribution.shown = contribution.shown.filter(({ path }) => path !== real);
  }
}
