// What the rules deny inside the project. See docs/internals/gate.md for how each kind is enforced.
import { basename } from 'node:path/posix';
import type { Authority } from '../policy/decision.ts';
import type { Denial } from '../system/files/find-denied.ts';
import { isWithin } from '../system/paths.ts';
import { targetOf } from './protocol.ts';

/** Whether a rule denies `path`. Vitrine's own files and sensitive paths never change, and have fixed masks. */
export function isDeniedByRule(authority: Authority, path: string): boolean {
  // What cannot be read cannot be written, so this finds both kinds.
  const decision = authority.peek({ kind: 'write', target: targetOf(path) });
  return decision.effect === 'deny' && decision.rule !== 'vitrine' && decision.rule !== 'quiet';
}

/** The paths that rules name, whether or not they exist. */
export function deniedPaths(authority: Authority, project: string): string[] {
  const kinds = ['read', 'write'] as const;
  const paths = new Set(kinds.flatMap((kind) => authority.exceptionsBeneath(kind, project)));
  return [...paths].filter((path) => isDeniedByRule(authority, path));
}

export const denialOf = (path: string): Denial => ({
  names: [basename(path)],
  covers: (other) => other === path,
  reachesInto: (folder) => isWithin(path, folder),
});
