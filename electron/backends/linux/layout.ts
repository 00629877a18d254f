// Turns a plan into the steps that build its file tree. Pure: what it must know of the machine is passed in.
import { dirname, join } from 'node:path';
import { GIT_CONTROL_FILES } from '../../policy/git-files.ts';
import { isWithin } from '../../system/paths.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { strictestMasks } from '../masks.ts';
import type { FixedAccess, Mask, Mount, Plan } from '../plan.ts';
import type { Step } from './steps.ts';

export interface Surroundings {
  hostname: string;
  tmpBytes: number;
  /** What is denied inside the system's folders. */
  systemMasks: Mask[];
  /** Either the gate shows `roots`, and all that the plan has beneath them, or grants are fixed at launch. */
  files: { gate: string; roots: string[] } | FixedAccess;
}

/** The real /etc/passwd would list everyone on the machine, and may lack a person who signs in through a directory. */
function identitySteps({ user, home, system }: Plan, hostname: string): Step[] {
  const field = (text: string): string => text.replace(/[:\n]/g, '_');
  const name = field(user.name);
  const files = {
    passwd: `${name}:x:${user.uid}:${user.gid}::${field(home.target)}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
    group: `${name}:x:${user.gid}:\nnogroup:x:65534:\n`,
    hosts: `127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.0.1 ${hostname}\n`,
  };
  // An image has its own users, and a link to this.
  if (system) return [{ kind: 'file', target: `${BOX_RUNTIME}/etc/hosts`, content: files.hosts, create: true }];
  return Object.entries(files).map(([file, content]) => ({
    kind: 'file',
    target: `/etc/${file}`,
    content,
    create: true,
  }));
}

/** Without the gate this is advisory: a host program that replaces one of these files detaches its mount. */
function gitMasks({ git }: Plan): Mask[] {
  if (!git) return [];
  return [...new Set([git.commonDir, git.gitDir])].flatMap((folder) =>
    GIT_CONTROL_FILES.map(({ name, role }): Mask => ({
      path: join(folder, name),
      isFolder: role === 'hooks',
      access: 'read',
    })),
  );
}

/** The mount that shows `path`, given mounts in the order in which they are made. */
function holderOf(path: string, mounts: readonly Mount[]): Mount | undefined {
  return mounts.findLast(({ target }) => isWithin(path, target));
}

function hostPath(path: string, { source, target }: Mount): string {
  return source.kind === 'bind' ? join(source.path, path.slice(target.length)) : path;
}

function mountStep({ source, target, access }: Mount, create: boolean): Step {
  const common = { target, writable: access === 'write', create };
  return source.kind === 'bind' ? { kind: 'bind', source: source.path, ...common } : { ...source, ...common };
}

/**
 * Renaming a folder above a masked path would move the mask aside and free the name, so those folders are pinned.
 * Pins come first: one made later would have to copy every mask beneath it.
 */
function maskSteps(masks: readonly Mask[], mounts: readonly Mount[]): Step[] {
  const pins = new Map<string, Step>();
  const covers: Step[] = [];
  for (const { path, access, isFolder } of strictestMasks(masks)) {
    const holder = holderOf(path, mounts);
    if (holder?.access === 'write') {
      for (let folder = dirname(path); folder.length > holder.target.length; folder = dirname(folder)) {
        pins.set(folder, {
          kind: 'pin',
          target: folder,
          source: hostPath(folder, holder),
          writable: true,
          optional: true,
        });
      }
      if (access === 'read') covers.push({ kind: 'pin', target: path, source: hostPath(path, holder), optional: true });
    }
    if (access === 'none') covers.push({ kind: 'hide', target: path, isFolder, optional: true });
  }
  return [...[...pins.values()].sort((a, b) => a.target.length - b.target.length), ...covers];
}

export function planSteps(plan: Plan, { hostname, tmpBytes, systemMasks, files }: Surroundings): Step[] {
  const home: Mount = { ...plan.home, access: 'write', isFolder: true };
  const gated = 'gate' in files;
  // A box has terminals, descriptors and the like of its own, which the host's must not cover.
  const devices = (plan.devices ?? []).filter((path) => !/^\/dev\/(pts\/.*|ptmx|tty)$/.test(path));
  const isOurs = (path: string): boolean => !gated || !files.roots.some((root) => isWithin(path, root));
  const gateMounts = gated
    ? files.roots.map((target): Mount => ({
        source: { kind: 'bind', path: files.gate + target },
        target,
        access: 'write',
        isFolder: true,
      }))
    : [];
  const mounts = [home, ...plan.mounts, ...(gated ? [] : files.mounts), plan.project]
    .filter(({ target }) => isOurs(target))
    .concat(gateMounts)
    .sort((a, b) => a.target.length - b.target.length);
  // Anywhere else a missing target would be a placeholder among the person's own files.
  const mayCreate = (path: string, among: readonly Mount[]): boolean =>
    [undefined, home].includes(holderOf(path, among));
  const masks = [...plan.masks, ...gitMasks(plan), ...(gated ? [] : files.masks)].filter(({ path }) => isOurs(path));

  return [
    ...identitySteps(plan, hostname),
    { kind: 'tmpfs', target: '/tmp', bytes: tmpBytes, create: true },
    ...maskSteps(
      systemMasks.filter(({ path }) => !holderOf(path, mounts)),
      [],
    ),
    ...mounts.map((mount, index) => mountStep(mount, mayCreate(mount.target, mounts.slice(0, index)))),
    ...plan.links
      .filter(({ path }) => isOurs(path) && mayCreate(path, mounts))
      .map(({ path, target }): Step => ({ kind: 'link', target: path, to: target, create: true })),
    ...maskSteps(masks, mounts),
    ...devices.map((path): Step => ({ kind: 'bind', isDevice: true, source: path, target: path, create: true })),
  ];
}
