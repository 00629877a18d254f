// Tools look through every folder above a project. The gate answers them as they come; a profile must know beforehand.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Authority } from '../../policy/decision.ts';
import { foldersAbove } from '../../policy/path-key.ts';
import { profilesFolder } from '../../system/installation.ts';

const MOST_ENTRIES = 2000;

export interface AroundProject {
  /** Folders whose names the box may see, and nothing inside them. */
  listed: string[];
  /** Files that must look absent. Cargo, for one, stops at a settings file that is there and cannot be read. */
  absent: string[];
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).slice(0, MOST_ENTRIES);
  } catch {
    return [];
  }
}

/** `others` are further folders that a rule may let the box list. */
export function aroundProject(project: string, others: string[], authority: Pick<Authority, 'peek'>): AroundProject {
  const { ancestors: sought } = JSON.parse(readFileSync(join(profilesFolder(), 'quiet.json'), 'utf8')) as {
    ancestors: string[];
  };
  const above = [...foldersAbove(project, 'darwin')];
  const entries = above.flatMap((folder) => entriesOf(folder).map((name) => join(folder, name)));
  const probes = new Set(above.flatMap((folder) => sought.map((name) => join(folder, name))));
  const read = (target: string, isFolder = false): ReturnType<Authority['peek']> =>
    authority.peek({ kind: 'read', target, isFolder });
  return {
    listed: [...new Set([...above, ...entries, ...others])].filter(
      (path) => read(path, true).effect === 'allow' && read(path).effect !== 'allow',
    ),
    absent: [...new Set([...probes, ...entries])].filter((path) => {
      const decision = read(path);
      const isProbe = decision.effect === 'deny' && decision.quiet && (decision.rule === 'probe' || probes.has(path));
      return isProbe && existsSync(path);
    }),
  };
}
