// Delegates control groups to the test user, as a desktop session does, so that memory and CPU limits can be tested.
// Each is a child of the group this process is in, whose own settings and limits stay as they are.
import { chownSync, existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { say } from '../commands.js';

const CONTROLLERS = ['memory', 'cpu', 'pids'];

/** The folders of this process's groups that can give a child one of the controllers. */
function ownGroups() {
  return [...readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:([^:\n]*):(.*)$/gm)].flatMap(
    ([, names, path]) => {
      const folder = join('/sys/fs/cgroup', names ?? '', path ?? '');
      const offered = join(folder, 'cgroup.subtree_control');
      const all = existsSync(offered) ? readFileSync(offered, 'utf8').split(/\s+/) : (names ?? '').split(',');
      const controllers = CONTROLLERS.filter((name) => all.includes(name));
      return controllers.length > 0 && existsSync(folder) ? [{ folder, controllers, unified: names === '' }] : [];
    },
  );
}

/**
 * @param {string} name
 * @param {number} uid
 * @returns {string[]} the groups made, each with a `tests` group to run in
 */
export function delegateGroups(name, uid) {
  return ownGroups().flatMap(({ folder, controllers, unified }) => {
    const group = join(folder, name);
    try {
      mkdirSync(join(group, 'tests'), { recursive: true });
    } catch {
      // Containers mount the hierarchy read-only. The tests of limits will say what is missing.
      return [];
    }
    if (unified) writeFileSync(join(group, 'cgroup.subtree_control'), controllers.map((each) => `+${each}`).join(' '));
    for (const path of [group, join(group, 'tests')]) {
      for (const file of ['.', 'cgroup.procs']) chownSync(join(path, file), uid, -1);
    }
    return [group];
  });
}

/**
 * Where a test's Kubernetes may make groups: one child of this process's own in every hierarchy. None is made here.
 * @param {string} name
 */
export function clusterGroupsFor(name) {
  return [...readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:([^:\n]*):(.*)$/gm)].flatMap(
    ([, names, path]) => {
      const hierarchy = join('/sys/fs/cgroup', names?.replace('name=', '') || 'unified');
      return existsSync(hierarchy) ? [{ hierarchy, group: join(hierarchy, path ?? '', `${name}-cluster`) }] : [];
    },
  );
}

/** @param {string[]} groups */
export function enterGroups(groups) {
  for (const group of groups) writeFileSync(join(group, 'tests/cgroup.procs'), '0');
}

/** @param {string} group */
export async function removeGroup(group) {
  for (const entry of readdirSync(group, { withFileTypes: true })) {
    if (entry.isDirectory()) await removeGroup(join(group, entry.name));
  }
  // A group is busy until its last process has finished dying.
  for (let attempt = 0; attempt < 100; attempt++) {
    try {
      return rmdirSync(group);
    } catch {
      await delay(50);
    }
  }
  say(`could not remove ${group}`);
}
