// Turns a plan into what the gate always shows, and the mounts that native-helpers/gate/steps.c makes on it.
import { dirname, join } from 'node:path/posix';
import type { Mask, Mount, Plan, Source } from '../backends/plan.ts';
import { isWithin } from '../system/paths.ts';
import type { FileType } from './protocol.ts';
import { foldersAbove } from './roots.ts';
import type { Field } from './wire.ts';

/** A name that is there whatever the host or the box does, because a mount or a root depends on it. */
export interface Pin {
  type: FileType;
  link?: string;
}

type Step = [name: string, path: string, ...rest: Field[]];

/** A mount hides the gate beneath it. The gate serves a live box's repository, and any part of the project that it must. */
export type Zone = 'mount' | 'git' | 'project';

/** What the rules deny inside the project when the box starts. */
export interface ProjectDenials {
  /** The paths that rules name, whether or not they exist. */
  denied: string[];
  /** The denied paths that exist, with those that patterns match. */
  found: string[];
}

export interface Layout extends ProjectDenials {
  /** The gate serves the project's top, and its folders are grafts. Otherwise the project is one mount. */
  servesProject: boolean;
  pins: Map<string, Pin>;
  zones: Map<string, Zone>;
  steps: Step[];
}

function sourceFields(source: Source, writable: boolean): Field[] {
  const how =
    source.kind === 'bind' ? [source.path, '', 0] : [source.upper, source.work, source.lower.length, ...source.lower];
  return [Number(writable), ...how];
}

export const isDraft = ({ source, target }: Mount): boolean => source.kind !== 'bind' || source.path !== target;

/** The nearest mount or repository at or above `path`. */
export function zoneOf(zones: Map<string, Zone>, path: string): Zone | undefined {
  return zones.get(path) ?? zones.get(foldersAbove(path).find((folder) => zones.has(folder)) ?? '');
}

/**
 * Private folders that hold a mount, such as an agent's state with its sign-in. A later graft would hide the mount, and
 * without one no two boxes could share a database there, so they are mounted first.
 */
function stateFolders(plan: Plan, mounts: Mount[], isAllPrivate: (path: string) => boolean): string[] {
  const home = plan.home.target;
  const folders = mounts
    .filter(({ target }) => dirname(dirname(target)) === home)
    .map(({ target }) => foldersAbove(target).find((folder) => dirname(folder) === home));
  return [...new Set(folders)].filter(
    (folder): folder is string =>
      folder !== undefined && !isWithin(plan.project.target, folder) && isAllPrivate(folder),
  );
}

function stateSteps(folder: string, mounts: Mount[]): Step[] {
  const inside = mounts.filter(({ target }) => target !== folder && isWithin(target, folder));
  const points = inside.filter((mount) => !inside.some((outer) => foldersAbove(mount.target).includes(outer.target)));
  const made = points.flatMap(({ target, isFolder }): Step[] => [
    ...foldersAbove(target)
      .filter((above) => isWithin(above, folder))
      .reverse()
      .map((above): Step => ['make', above, 'd']),
    ['make', target, isFolder ? 'd' : 'f'],
  ]);
  return [...made, ['private', folder]];
}

/** The folders above a mask become mount points too: moving one would leave the path free for the box to fill. */
function maskSteps(masks: Mask[], mounts: Mount[], isMounted: (path: string) => boolean): Step[] {
  const steps = new Map<string, Step>();
  for (const { path, access } of masks) {
    const mount = mounts.findLast(({ target }) => isWithin(path, target));
    if (!mount || !isMounted(path)) continue;
    steps.set(path, access === 'none' ? ['hide', path] : ['fix', path, 0]);
    const between = foldersAbove(path).filter((folder) => folder !== mount.target && isWithin(folder, mount.target));
    for (const folder of mount.access === 'write' ? between : []) {
      if (!steps.has(folder)) steps.set(folder, ['fix', folder, 1]);
    }
  }
  return [...steps.values()].sort((a, b) => a[1].length - b[1].length);
}

export function layOut(
  plan: Plan,
  roots: string[],
  isAllPrivate: (path: string) => boolean,
  denials: ProjectDenials,
): Layout {
  const { git, project, home } = plan;
  // No mount can stand on a name that is missing, and the host takes one off when it replaces the file.
  const servesProject =
    project.access === 'write' && denials.denied.some((path) => !git || !isWithin(path, git.commonDir));
  const pointer = join(project.target, '.git');
  const hasPointer = git !== null && git.gitDir !== pointer;
  const pointerMount: Mount = {
    source: { kind: 'bind', path: pointer },
    target: pointer,
    access: 'read',
    isFolder: false,
  };
  const isOurs = (path: string): boolean => roots.some((root) => isWithin(path, root));
  const mounts = [...plan.mounts, project, ...(servesProject && hasPointer ? [pointerMount] : [])]
    .filter(({ target }) => isOurs(target) && target !== git?.commonDir && target !== git?.gitDir)
    .sort((a, b) => a.target.length - b.target.length);
  const states = stateFolders(plan, mounts, isAllPrivate);

  const zones = new Map<string, Zone>(
    [...states, ...mounts.map(({ target }) => target)].map((path) => [path, 'mount']),
  );
  zones.set(project.target, 'project');
  const isMounted = (path: string): boolean => {
    const zone = zoneOf(zones, path);
    return zone === 'mount' || (zone === 'project' && !servesProject);
  };
  const pins = new Map<string, Pin>();
  const pin = (path: string, what: Pin): void => {
    for (const folder of foldersAbove(path)) pins.set(folder, { type: 'd' });
    if (!pins.has(path)) pins.set(path, what);
  };
  const isBare = (path: string): boolean => !isMounted(dirname(path));
  for (const folder of [home.target, ...states]) pin(folder, { type: 'd' });
  for (const { target, isFolder } of mounts) if (isBare(target)) pin(target, { type: isFolder ? 'd' : 'f' });
  for (const { path, target } of plan.links) if (isOurs(path) && isBare(path)) pin(path, { type: 'l', link: target });

  const mounted = mounts.flatMap((mount): Step[] => {
    const { target, source, access } = mount;
    if (mount !== project) return [['mount', target, ...sourceFields(source, access === 'write')]];
    const draft = isDraft(project) ? [1, ...sourceFields(source, true)] : [0];
    const real: Step[] = servesProject ? [] : [['real', target, Number(access === 'write')]];
    return [['project', target, ...draft], ...real];
  });
  const masks = plan.masks.filter(({ path }) => !denials.found.includes(path));
  const kept: Step[] = [];
  if (git) {
    pin(git.commonDir, { type: 'd' });
    if (!isBare(git.commonDir)) {
      kept.push(['keep', git.commonDir]);
      mounted.push(['return', git.commonDir]);
    }
    zones.set(git.commonDir, 'git');
    if (hasPointer && !servesProject) masks.push({ path: pointer, isFolder: false, access: 'read' });
  }
  const steps: Step[] = [
    ['home', home.target, ...sourceFields(home.source, true)],
    ...kept,
    ...states.flatMap((folder) => stateSteps(folder, mounts)),
    ...mounted.sort((a, b) => a[1].length - b[1].length),
    ...maskSteps(masks, mounts, isMounted),
  ];
  return { ...denials, servesProject, pins, zones, steps };
}
