// What a plan made on macOS or Windows must give up to be a Linux box. Pure.
import { delimiter } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { isWithin } from '../../system/paths.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { POSIX_PATH } from '../../system/search-path.ts';
import type { FixedAccess, Mount, Plan } from '../plan.ts';
import { translated } from './linux-paths.ts';

const LINUX_SHELL = '/bin/bash';
const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/etc', '/opt', '/dev', '/proc'];

/** The host's programs cannot run on Linux, and first on `PATH` they would shadow those that can. */
export function withoutHostPrograms(plan: Plan): Plan {
  const isVitrines = (folder: string): boolean => folder.startsWith(`${BOX_RUNTIME}/`);
  const all = (plan.env.PATH ?? '').split(delimiter);
  const searched = all.filter((folder) => !isVitrines(folder));
  const isToolchain = ({ access, target }: Mount): boolean =>
    access === 'read' && searched.some((folder) => isWithin(folder, target));
  const coversSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));
  // These hold only what a box has put in its private home, such as its global installs.
  const own = searched.filter(
    (folder) =>
      isWithin(folder, plan.home.target) &&
      ![plan.project, ...plan.mounts].some(({ target }) => isWithin(folder, target)),
  );
  const [program, ...rest] = plan.command;
  const isHostShell = program === plan.env.SHELL || program === 'powershell';
  return {
    ...plan,
    command: isHostShell && rest.length === 0 ? [LINUX_SHELL] : plan.command,
    // The system has no other locale, and a Mac's terminal names some, such as `UTF-8`, that no Linux has.
    env: {
      ...Object.fromEntries(Object.entries(plan.env).filter(([name]) => !name.startsWith('LC_'))),
      LANG: 'C.UTF-8',
      PATH: [...all.filter(isVitrines), ...own.map(translated), POSIX_PATH].join(':'),
      SHELL: LINUX_SHELL,
    },
    mounts: plan.mounts.filter((mount) => !isToolchain(mount) && !coversSystem(mount.target)),
    links: plan.links.filter(({ path }) => !coversSystem(path)),
  };
}

/**
 * A mask covers one spelling of a name, and these hosts answer to many: `.ENV`, `ENV~1`, another Unicode form. So a
 * folder with an exception in it is never shared. A grant is left out, and a folder that the box needs refuses it.
 */
export function withoutExceptions(
  plan: Plan,
  access: FixedAccess,
  notice: (text: string) => void,
): { plan: Plan; access: FixedAccess } {
  const masks = [...plan.masks, ...access.masks];
  const keep = (mount: Mount): boolean => {
    const mask = masks.find(
      (each) => isWithin(each.path, mount.target) && (each.access === 'none' || mount.access === 'write'),
    );
    if (!mask) return true;
    const why = `${mask.path} is denied, and a Linux box could reach it here by another spelling of its name`;
    if (mount === plan.project || (mount.access === 'write' && plan.mounts.includes(mount)))
      throw new VitrineError('refused', `${why}. Move it out of ${mount.target}, or choose another back end.`);
    notice(`${mount.target} is left out of this box: ${why}.`);
    return false;
  };
  keep(plan.project);
  return {
    plan: { ...plan, mounts: plan.mounts.filter(keep) },
    access: { ...access, mounts: access.mounts.filter(keep) },
  };
}
