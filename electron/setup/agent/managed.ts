// The administrator's settings for an agent. They bind in every box, a bare one too, or no box starts.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../contract/errors.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { ManagedFile } from '../../profiles/setup-schema.ts';
import { realPathOrNull } from '../../system/paths.ts';
import type { Loaded } from './loaded.ts';
import type { Findings } from '../findings.ts';
import { formatSettings, isSettingsFile, readProjectSettings, readSettings, readSharedSettings } from './formats.ts';
import { entriesOf } from './references.ts';
import { find, leaves, type Table } from './tree.ts';

export interface Managed extends Loaded {
  contents: ManagedFile;
}

const TITLE = 'Managed settings';
const ASK_ADMINISTRATOR = { advice: 'Ask your administrator to repair the file.' };

const pathOf = ({ path }: ManagedFile): string | undefined => (path as Record<string, string>)[process.platform];

/** The flags that the managed files on this machine call for. */
export const managedFlags = ({ setup }: Profile): string[] =>
  setup.managed.flatMap((spec) => {
    const path = pathOf(spec);
    return path !== undefined && existsSync(path) ? spec.flags.map((word) => word.replace('{path}', path)) : [];
  });

/** Reads the settings among the managed files. Any other, such as instructions, is shown as it is. */
export function loadManaged({ setup }: Profile, findings: Findings): Managed[] {
  return setup.managed.flatMap((contents) => {
    const path = pathOf(contents);
    if (path === undefined || !existsSync(path)) return [];
    const names = statSync(path).isDirectory() ? entriesOf(path).map(({ name }) => join(path, name)) : [path];
    return names.sort().flatMap((name): Managed[] => {
      const real = realPathOrNull(name);
      if (real === null) return [];
      try {
        if (isSettingsFile(name))
          return [{ contents, real, name, settings: readSettings(real, name), isTrusted: true }];
        findings.contribution.shown.push({ path: real, target: name, why: 'managed settings', required: true });
        findings.list('brought', TITLE, name);
      } catch (error) {
        findings.list('blocked', TITLE, `They must bind, but cannot be read: ${messageOf(error)}.`, ASK_ADMINISTRATOR);
      }
      return [];
    });
  });
}

/** Shows a cleaned file at its own path. `canMove`: the back end can show one file in the place of another. */
export function showManaged({ real, name, settings }: Managed, canMove: boolean, findings: Findings): void {
  const content = formatSettings(settings, name);
  const { shown, files } = findings.contribution;
  if (content === formatSettings(readSharedSettings(real, name), name)) {
    shown.push({ path: real, target: name, why: 'managed settings', required: true });
  } else if (canMove) files.push({ target: name, content });
  else {
    const detail = `${name} holds a secret, and this sandbox cannot show the box a copy without it.`;
    return findings.list('blocked', TITLE, detail, { advice: 'Choose another sandbox.' });
  }
  findings.list('brought', TITLE, name);
}

/** For a file that is merged into the person's settings: blocks the launch where the project's would outrank it. */
export function checkNotOutranked({ contents, name, settings }: Managed, project: string, findings: Findings): void {
  findings.list('brought', TITLE, `${name}, as part of the box's ~/${contents.mergeInto ?? ''}`);
  if (contents.outrankedBy === undefined) return;
  let rival: Table;
  try {
    rival = readProjectSettings(project, contents.outrankedBy);
  } catch (error) {
    const detail = `The project's settings could override them, and cannot be checked: ${messageOf(error)}.`;
    return findings.list('blocked', TITLE, detail, { advice: `Make ${contents.outrankedBy} a plain, valid file.` });
  }
  const clash = leaves(settings).find(({ path, value }) =>
    find(rival, path.join('.')).some((other) => other.value !== value),
  );
  if (!clash) return;
  const key = clash.path.join('.');
  findings.list('blocked', TITLE, `In a box the project's ${key} would override the one in ${name}.`, {
    advice: `Remove ${key} from ${contents.outrankedBy}.`,
  });
}
