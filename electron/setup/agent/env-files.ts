// A skill or an extension often keeps its keys in an `.env` file, inside a folder that the box is shown whole.
import { join, relative } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import { shortPath, type Findings } from '../findings.ts';
import { formatSettings, readSettings } from './formats.ts';
import { holdsSecret } from '../../policy/secret-patterns.ts';
import type { Table } from './tree.ts';

function read(real: string): Table | null {
  try {
    return readSettings(real, '.env');
  } catch {
    return null;
  }
}

/** Where no file can stand in for another, all that is shown around this one stays out with it. */
function leaveOutAround(real: string, home: string, findings: Findings): void {
  const { contribution } = findings;
  const around = contribution.shown.filter(({ path }) => isWithin(real, path));
  contribution.shown = contribution.shown.filter((each) => !around.includes(each));
  const why = `${shortPath(real, home)} may hold a secret, and this back end cannot leave out that file alone.`;
  for (const name of new Set(around.map(({ path }) => shortPath(path, home)))) {
    contribution.items = contribution.items.filter((item) => item.state !== 'brought' || item.name !== name);
    findings.list('left-out', name, why, { advice: 'Move that file elsewhere, or allow what it holds.' });
    contribution.notices.push(`${name} did not come along: ${why}`);
  }
}

/** Covers each of these real files with a copy that lacks its secrets. `canMove`: the back end can do that. */
export function coverEnvFiles(reals: Iterable<string>, home: string, canMove: boolean, findings: Findings): void {
  const { contribution } = findings;
  for (const real of reals) {
    const name = shortPath(real, home);
    const settings = read(real);
    // What cannot be searched may hold a secret.
    if (settings === null)
      contribution.notices.push(`${name} did not come along, because it cannot be read as UTF-8 text.`);
    const all = Object.entries(settings ?? {});
    const isSecret = ([key, value]: [string, unknown]): boolean => holdsSecret(key, String(value));
    if (settings && !all.some(isSecret)) continue;
    if (!canMove) {
      if (!settings || !findings.admits(name, 'in that file')) leaveOutAround(real, home, findings);
      continue;
    }
    const kept = all.filter((entry) => !isSecret(entry) || findings.admits(entry[0], `in ${name}`));
    if (settings && kept.length === all.length) continue;
    const content = formatSettings(Object.fromEntries(kept), '.env');
    for (const { path, target = path } of contribution.shown.filter((each) => isWithin(real, each.path)))
      contribution.files.push({ target: join(target, relative(path, real)), content });
    contribution.shown = contribution.shown.filter(({ path }) => path !== real);
  }
}
