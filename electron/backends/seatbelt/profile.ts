// From an in-place plan to a Seatbelt profile. No path is ever written into the text: each travels as a parameter.
import { posix } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { accessAt, below, type Closing, type InPlacePlan, type Opening } from '../in-place/plan.ts';
import type { AroundProject } from './around-project.ts';

/** Each is an argument of `sandbox-exec`, and thousands take it seconds to compile. */
const MOST_PATHS = 2000;

/** The files of `profiles/seatbelt`. */
export interface BaseProfile {
  defaults: string;
  allowed: string;
  denied: string;
}

export interface Confinement extends Pick<InPlacePlan, 'open' | 'closed'>, AroundProject {
  proxyPort: number;
  /** Sockets that the box may connect to, besides its own. */
  sockets: string[];
  /** Where the box may make sockets of its own. */
  socketFolders: string[];
  /** A live repository: git on the host writes through any link that it finds there. */
  repository: string | null;
  /** Ends each of this box's denials in the system log. */
  tag: string;
}

export interface Profile {
  text: string;
  /** All but `TTY` and `MARK`, which are known only once the terminal and the warden exist. */
  parameters: Record<string, string>;
}

function ancestors(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === path ? [] : [parent, ...ancestors(parent)];
}

/**
 * Rules follow names, so a path that could be renamed could be moved out from under its rule, and a folder that could
 * be replaced by a link would open something else at the next launch.
 */
function pinned(confinement: Confinement): string[] {
  const { open, closed, repository } = confinement;
  const above = closed.flatMap(({ path }) => ancestors(path));
  const roots = open.filter(({ isFolder }) => isFolder).map(({ path }) => path);
  const candidates = new Set([...above, ...roots, ...(repository === null ? [] : [repository])]);
  return [...candidates].filter((path) => accessAt(posix, confinement, path) === 'write');
}

export function seatbeltProfile(base: BaseProfile, confinement: Confinement): Profile {
  const { open, closed, listed, absent, proxyPort, sockets, socketFolders, repository, tag } = confinement;
  const names = new Map<string, string>();
  const filter = (kind: 'subpath' | 'literal', path: string): string => {
    if (!names.has(path)) names.set(path, `P${names.size}`);
    return `(${kind} (param "${names.get(path) ?? ''}"))`;
  };
  const subpath = (path: string): string => filter('subpath', path);
  // A rule with no filter would apply to everything.
  const rule = (head: string, filters: string[], tail = ''): string[] =>
    filters.length === 0 ? [] : [`(${head}\n  ${filters.join('\n  ')}${tail})`];
  const allow = (operations: string, filters: string[]): string[] => rule(`allow ${operations}`, filters);
  const deny = (operations: string, filters: string[]): string[] =>
    rule(`deny ${operations}`, filters, '\n  (with message (param "TAG"))');
  const shut = (closing: Closing, openings: Opening[]): string => {
    const spared = openings.filter(({ path }) => below(posix, closing.path, path));
    const exceptions = spared.map(({ path }) => `(require-not ${subpath(path)})`);
    return spared.length === 0
      ? subpath(closing.path)
      : `(require-all ${subpath(closing.path)} ${exceptions.join(' ')})`;
  };
  const writable = open.filter(({ access }) => access === 'write');
  const unreadable = closed.filter(({ access }) => access === 'none');

  const rules = [
    base.defaults,
    base.allowed,
    ...allow(
      'file-read* file-clone',
      open.map(({ path }) => subpath(path)),
    ),
    ...allow(
      'file-read-data',
      listed.map((path) => filter('literal', path)),
    ),
    ...allow(
      'file-write* file-link',
      writable.map(({ path }) => subpath(path)),
    ),
    ...allow(
      'network-bind network-inbound',
      socketFolders.map((path) => `(local unix-socket ${subpath(path)})`),
    ),
    ...allow('network-outbound', [
      `(remote tcp "localhost:${proxyPort}")`,
      ...[...sockets, ...socketFolders].map((path) => `(remote unix-socket ${subpath(path)})`),
    ]),
    // A rule for one operation outranks a rule for its family, so the denials are at least as exact as what they undo.
    ...deny(
      'file-read-data file-read-xattr file-clone',
      unreadable.map((closing) => shut(closing, open)),
    ),
    ...deny(
      'file-write* file-link',
      closed.map((closing) => shut(closing, writable)),
    ),
    ...deny(
      'file-write-create file-write-unlink',
      pinned(confinement).map((path) => filter('literal', path)),
    ),
    ...deny(
      'file-write-unlink',
      writable.filter(({ isFolder }) => !isFolder).map(({ path }) => filter('literal', path)),
    ),
    ...deny(
      'file-write-create',
      repository === null ? [] : [`(require-all ${subpath(repository)} (vnode-type SYMLINK))`],
    ),
    // The way to an opening must stay visible.
    ...rule(
      'deny file-read-metadata file-read-data file-test-existence',
      absent
        .filter((path) => accessAt(posix, confinement, path) === 'none')
        .filter((path) => open.every((opening) => below(posix, path, opening.path) === null))
        .map(subpath),
      '\n  (with errno ENOENT)',
    ),
    base.denied,
  ];
  if (names.size > MOST_PATHS) {
    throw new VitrineError(
      'limit',
      `This box's file rules name ${names.size} paths, and Seatbelt takes ${MOST_PATHS}. Replace some with their folder.`,
    );
  }
  const parameters = Object.fromEntries([...names].map(([path, name]) => [name, path]));
  return { text: rules.join('\n'), parameters: { TAG: tag, ...parameters } };
}
