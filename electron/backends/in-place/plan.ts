// Seatbelt and MXC can open or close a path, but cannot show it elsewhere. This turns a plan's targets into its sources.
import type { PlatformPath } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { GIT_CONTROL_NAMES, NESTED_GIT_FOLDERS } from '../../policy/git-files.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import type { FixedAccess, Mask, Mount, Plan, Source } from '../plan.ts';

export interface Opening {
  path: string;
  access: 'read' | 'write';
  isFolder: boolean;
}

export type Closing = Pick<Mask, 'path' | 'access'>;

/** Stands in the private home for a mount that the plan shows there. */
export interface HomeLink {
  /** Relative to the private home, with `/`. */
  name: string;
  to: Opening;
}

/** Every path in it is the host's own. */
export interface InPlacePlan {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  home: string;
  project: string;
  open: Opening[];
  /** A closing beats an opening at or above it, and yields to one strictly beneath it. */
  closed: Closing[];
  links: HomeLink[];
}

export interface Surroundings {
  paths: PlatformPath;
  /** What no box may see. A box's own folders may lie inside these. */
  hidden: string[];
  /** Whether the host has a plain file at this path. */
  isFile(path: string): boolean;
}

/** The rest of `path` below `folder`: empty if they are the same, null if it lies outside. */
export function below(paths: PlatformPath, folder: string, path: string): string | null {
  if (!paths.isAbsolute(path) || (paths.sep === '/' && !path.startsWith(folder))) return null;
  const rest = paths.relative(folder, path);
  return rest === '..' || rest.startsWith(`..${paths.sep}`) || paths.isAbsolute(rest) ? null : rest;
}

export function pathOf(source: Source): string {
  if (source.kind === 'bind') return source.path;
  throw new VitrineError('unavailable', 'This back end cannot mount an overlay. Use --workspace copy.');
}

const openingOf = ({ source, access, isFolder }: Mount): Opening => ({ path: pathOf(source), access, isFolder });

/** Where the host keeps what the innermost of `mounts` shows at `path`; null if none does. */
export function locate(paths: PlatformPath, mounts: Mount[], path: string): string | null {
  for (const { source, target } of mounts.toSorted((a, b) => b.target.length - a.target.length)) {
    const rest = below(paths, target, path);
    if (rest !== null) return paths.join(pathOf(source), rest);
  }
  return null;
}

/** Replaces a path wherever it stands in a text, but not where it is only a part of another path. */
export function replacePath(text: string, from: string, to: string): string {
  const path = from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return text.replace(new RegExp(`(?<=^|[\\s"'=:])${path}(?=$|[\\\\/"'\\n])`, 'g'), () => to);
}

/** What git on the host obeys. Submodules and other worktrees hold more of the same, at any depth. */
function gitClosings({ git, project }: Plan, paths: PlatformPath): Closing[] {
  if (!git) return [];
  const steering = [...GIT_CONTROL_NAMES, ...NESTED_GIT_FOLDERS];
  const pointer = paths.join(project.target, '.git');
  return [
    ...[git.commonDir, git.gitDir].flatMap((folder) => steering.map((name) => paths.join(folder, name))),
    ...(pointer === git.gitDir ? [] : [pointer]),
  ].map((path) => ({ path, access: 'read' }));
}

function homeLinks({ home, env }: Plan, mounts: Mount[], paths: PlatformPath): HomeLink[] {
  if (env.HOME !== home.target) return [];
  const inHome = mounts.filter(({ target }) => below(paths, home.target, target));
  return inHome
    .filter(({ target }) => !inHome.some((outer) => below(paths, outer.target, target)))
    .map((mount) => ({
      name: paths.relative(home.target, mount.target).replaceAll(paths.sep, '/'),
      to: openingOf(mount),
    }));
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

export function inPlace(plan: Plan, granted: FixedAccess, surroundings: Surroundings): InPlacePlan {
  const { paths, hidden } = surroundings;
  const home: Mount = { ...plan.home, access: 'write', isFolder: true };
  const project = pathOf(plan.project.source);
  const given = [...plan.mounts, ...granted.mounts];
  const mounts = [plan.project, ...given];
  const mounted = (path: string): string => locate(paths, mounts, path) ?? path;
  // A variable that names one of the person's own files goes on naming it, so that using it asks them.
  const anywhere = (value: string): string =>
    locate(paths, surroundings.isFile(value) ? mounts : [...mounts, home], value) ?? value;
  // What the box has installed for itself is in its private home, where nothing shows it at the usual path.
  const searched = (folder: string): string[] => [
    ...new Set([locate(paths, [...mounts, home], folder) ?? folder, mounted(folder)]),
  ];
  const env = Object.entries(plan.env).map(([name, value]): [string, string] => {
    if (name === 'PATH') return [name, value.split(paths.delimiter).flatMap(searched).join(paths.delimiter)];
    return [name, value === plan.home.target ? pathOf(home.source) : anywhere(value)];
  });

  // What the box writes to in place of something else must leave the original shut, even under a wider grant.
  const isMoved = project !== plan.project.target;
  const originals = [plan.project, ...plan.mounts].filter(
    ({ source, target, access }) =>
      pathOf(source) !== target && access === 'write' && below(paths, BOX_RUNTIME, target) === null,
  );
  const ownGit: Opening[] = plan.git ? [{ path: plan.git.gitDir, access: 'write', isFolder: true }] : [];
  const open = distinct([...[home, ...mounts].map(openingOf), ...ownGit]);
  const readOnlyInside = open.filter(
    ({ path, access }) =>
      access === 'read' && open.some((outer) => outer.access === 'write' && below(paths, outer.path, path)),
  );
  const closed = distinct<Closing>([
    ...hidden.map((path): Closing => ({ path, access: 'none' })),
    ...originals.map(({ target }): Closing => ({ path: target, access: 'none' })),
    ...plan.masks.map(({ path, access }) => ({ path: mounted(path), access })),
    ...granted.masks.map(({ path, access }) => ({ path: locate(paths, [plan.project], path) ?? path, access })),
    ...readOnlyInside.map(({ path }): Closing => ({ path, access: 'read' })),
    ...gitClosings(plan, paths),
  ]);
  // A profile's flags quote the project's path, which doubles a backslash.
  const moved = (word: string): string =>
    replacePath(word, plan.project.target, project).replaceAll(JSON.stringify(plan.project.target), () =>
      JSON.stringify(project),
    );

  return {
    command: plan.command.map((word) => (isMoved ? moved(word) : word)),
    cwd: mounted(plan.cwd),
    env: Object.fromEntries(env),
    home: pathOf(home.source),
    project,
    open,
    closed,
    links: homeLinks(plan, given, paths),
  };
}

/** What a box may do at a path. The innermost entry decides, and a closing wins a tie. */
export function accessAt(
  paths: PlatformPath,
  { open, closed }: Pick<InPlacePlan, 'open' | 'closed'>,
  path: string,
): 'none' | 'read' | 'write' {
  const covers = (entry: { path: string }): boolean => below(paths, entry.path, path) !== null;
  const allows = (wanted: 'read' | 'write'): boolean => {
    const closings = closed.filter((entry) => covers(entry) && (entry.access === 'none' || wanted === 'write'));
    return open
      .filter((entry) => covers(entry) && (entry.access === 'write' || wanted === 'read'))
      .some((entry) => closings.every((closing) => below(paths, closing.path, entry.path)));
  };
  return allows('write') ? 'write' : allows('read') ? 'read' : 'none';
}
