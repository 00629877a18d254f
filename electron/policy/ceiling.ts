import { isRemoteKind, type AnyBackendName, type BackendName } from '../contract/backends.ts';
import type { Kind } from '../contract/requests.ts';
import { denies, matches, patternMatches, type Clause, type ClauseIndex, type Place } from './clauses.ts';

export type PermitKind = 'connect' | 'read' | 'write';

/** The administrator's policy. It grants nothing: it bounds what anything else can. */
export interface Ceiling {
  file: string;
  /** Denials, and as allowing clauses the permitted targets. */
  index: ClauseIndex;
  /** The kinds that have a list of permitted targets, and the line of each list. */
  limited: Partial<Record<PermitKind, number>>;
  weakestBackend: { name: BackendName; line: number } | null;
  /** The line that forbids remotes. */
  noRemotes?: number;
}

/** How much stands between a box and the host's kernel: a policy, a second kernel or account, a virtual machine. */
const STRENGTH: Record<BackendName, number> = {
  bubblewrap: 1,
  runc: 1,
  seatbelt: 1,
  'mxc-process': 1,
  'mxc-session': 2,
  wsl: 2,
  gvisor: 2,
  qemu: 3,
  firecracker: 3,
  'apple-container': 3,
};

/** A remote counts as the weakest, since it may be this very machine. */
export const isWeaker = (backend: AnyBackendName, than: BackendName): boolean =>
  (isRemoteKind(backend) ? 1 : STRENGTH[backend]) < STRENGTH[than];

/** The lists that a request of each kind must be on. Writing implies reading, so it answers to both. */
const LISTS: Record<Kind, PermitKind[]> = {
  connect: ['connect'],
  send: ['connect'],
  'open-url': ['connect'],
  read: ['read'],
  write: ['write', 'read'],
  sign: [],
  publish: [],
};

export const ceilingLine = (file: string, line: number): string =>
  `the administrator's policy (${file}, line ${line.toString()})`;

/** The reason for a refusal; else the narrowest permitted path that bounds the request, if one does. */
export function checkCeiling(
  ceiling: Ceiling,
  kind: Kind,
  keys: readonly string[],
  place: Place,
): { refusal: string } | { bound: Clause | undefined } {
  const found = matches([ceiling.index], keys);
  const denial = [...found, ...patternMatches([ceiling.index], keys, place)].find(({ clause }) =>
    denies(clause, kind),
  )?.clause;
  if (denial) return { refusal: `Forbidden by ${denial.why}` };
  const bounds = [];
  for (const list of LISTS[kind]) {
    const line = ceiling.limited[list];
    if (line === undefined) continue;
    const permit = found.findLast(
      ({ clause }) =>
        clause.effect === 'allow' && (clause.kind === list || (list === 'read' && clause.kind === 'write')),
    );
    if (!permit) return { refusal: `Not among the targets permitted by ${ceilingLine(ceiling.file, line)}` };
    bounds.push(permit);
  }
  return { bound: bounds.sort((a, b) => a.width - b.width)[0]?.clause };
}
