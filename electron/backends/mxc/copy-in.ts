// A session is another account, and shares one folder with the person. What it is to have is copied there.
import { copyFileSync, mkdirSync } from 'node:fs';
import path from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { formatBytes, reveal } from '../../contract/text.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { findProgram } from '../../system/search-path.ts';
import { copyTree } from '../../system/files/copy-tree.ts';
import type { BoxHost } from '../backend.ts';
import { below, locate, pathOf } from '../in-place/plan.ts';
import { NO_GRANTS, type Mount, type Plan } from '../plan.ts';
import type { Returning } from './copy-out.ts';

/** For all but the project, which has been copied once already. */
const MOST_BYTES = 4 * 1024 ** 3;

/** Where the network is open nothing could keep private data in, so it is refused before any of it is touched. */
export function refuseSensitiveGrants({ authority }: BoxHost): void {
  for (const { path: target } of authority.fileGrants()) {
    const decision = authority.peek({ kind: 'read', target });
    if (decision.effect !== 'allow' || !decision.sensitive) continue;
    throw new VitrineError(
      'refused',
      `mxc-session cannot enforce the network, so it cannot be given ${reveal(target)}, which is sensitive.`,
    );
  }
}

/** Whether the session needs a copy: it can run what is installed for everyone, and gets no sign-in. */
function isNeeded(mount: Mount, plan: Plan, personsHome: string): boolean {
  const source = pathOf(mount.source);
  if (mount.access === 'write') return mount.isFolder;
  if (source !== mount.target) return true;
  if (!isWithin(source, personsHome)) return false;
  // Of the toolchains in the person's profile, only the command's own is worth a copy at every launch.
  const searchPath = plan.env.PATH ?? '';
  const program = findProgram(plan.command[0] ?? '', searchPath, plan.cwd);
  const holds = (inner: string | null): boolean => inner !== null && isWithin(realPathOrNull(inner) ?? inner, source);
  return holds(program) || !searchPath.split(path.delimiter).filter(Boolean).some(holds);
}

/** Gives the plan with its sources in `shared`, and the folders whose changes must come back. */
export async function copyIn(
  plan: Plan,
  host: BoxHost,
  personsHome: string,
  shared: string,
): Promise<{ plan: Plan; returning: Returning[] }> {
  const granted = plan.granted ?? NO_GRANTS;
  const masks = [...plan.masks, ...granted.masks];
  const returning: Returning[] = [];
  let bytes = 0;
  const count = (size: number): void => {
    if ((bytes += size) <= MOST_BYTES) return;
    throw new VitrineError(
      'limit',
      `The box's tools and file grants are over ${formatBytes(MOST_BYTES)}, too much to copy.`,
    );
  };
  const copy = async (mount: Mount, name: string, comesBack: boolean): Promise<Mount> => {
    const from = pathOf(mount.source);
    const to = path.join(shared, name, path.basename(mount.target));
    const inside = masks.flatMap(({ path: masked, access }) => {
      const rest = below(path, mount.target, masked);
      return rest ? [{ rest, access }] : [];
    });
    mkdirSync(path.dirname(to));
    if (!mount.isFolder) copyFileSync(from, to);
    else {
      await copyTree(from, to, {
        hidden: inside.filter(({ access }) => access === 'none').map(({ rest }) => path.join(from, rest)),
        signal: new AbortController().signal,
        onCopied: ({ original }) => count(comesBack ? 0 : original.size),
        onUnreadable: () => undefined,
      });
    }
    const untouched = inside.map(({ rest }) => rest.replaceAll(path.sep, '/'));
    if (comesBack && mount.access === 'write')
      returning.push({ from: `${name}/${path.basename(to)}`, to: from, untouched });
    return { ...mount, source: { kind: 'bind', path: to } };
  };

  const project = await copy(plan.project, 'project', true);
  const home = await copy({ ...plan.home, access: 'write', isFolder: true }, 'home', false);
  // The home holds the agent's conversation. What is only linked into it stays where it is.
  const linked = [plan.project, ...plan.mounts, ...granted.mounts].map(({ target }) =>
    below(path, plan.home.target, target),
  );
  returning.push({
    from: `home/${path.basename(plan.home.target)}`,
    to: pathOf(plan.home.source),
    untouched: linked.flatMap((rest) => (rest ? [rest.replaceAll(path.sep, '/')] : [])),
  });
  const mounts: Mount[] = [];
  for (const mount of plan.mounts.filter((wanted) => isNeeded(wanted, plan, personsHome))) {
    // A writable folder that is not a grant is a draft's own copy of its repository.
    mounts.push(
      await copy(mount, String(mounts.length), pathOf(mount.source) !== mount.target && mount.access === 'write'),
    );
  }
  for (const grant of granted.mounts) {
    if (grant.access === 'write')
      host.notice(`The box has a copy of ${reveal(grant.target)}. What it writes there is not kept.`);
    mounts.push(await copy(grant, String(mounts.length), false));
  }
  const [program = '', ...args] = plan.command;
  const command = [locate(path, mounts, program) ?? program, ...args];
  return { plan: { ...plan, command, project, home, mounts, masks: [] }, returning };
}
