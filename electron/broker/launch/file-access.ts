import { lstatSync, type Stats } from 'node:fs';
import { join, relative } from 'node:path';
import { strictestMasks } from '../../backends/masks.ts';
import type { FixedAccess, Mask, Mount } from '../../backends/plan.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Request } from '../../contract/requests.ts';
import { layersOf } from '../../gate/layers.ts';
import type { FileGrant } from '../../policy/decision.ts';
import { isNeverGranted } from '../../policy/system-folders.ts';
import { DeniedFinder } from '../../system/files/find-denied.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { BoxRules } from '../../rules/box-rules.ts';

/** Each is a mount, and slows the start of every box. */
const MOST_MATCHES = 2000;

/** Only files and folders, by their real paths: a socket or a device is never mounted. */
function plainStats(path: string): Stats | null {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return (stats?.isDirectory() || stats?.isFile()) && realPathOrNull(path) === path ? stats : null;
  } catch {
    return null;
  }
}

/** A mount of a host path, or none where it does not exist. */
export function mountOf({ kind, path }: FileGrant, target = path): Mount[] {
  const stats = plainStats(path);
  return stats ? [{ source: { kind: 'bind', path }, target, access: kind, isFolder: stats.isDirectory() }] : [];
}

export const parentsFirst = (mounts: Mount[]): Mount[] => mounts.toSorted((a, b) => a.target.length - b.target.length);

function maskAt(path: string, access: Mask['access']): Mask[] {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    const isReal = stats !== undefined && !stats.isSymbolicLink() && realPathOrNull(path) === path;
    return isReal ? [{ path, isFolder: stats.isDirectory(), access }] : [];
  } catch {
    return [];
  }
}

/** A draft that is a copy may hold a denied path that the project itself no longer has. */
function masksInCopy({ source, target }: Mount, policy: BoxRules): Mask[] {
  if (source.kind !== 'bind' || source.path === target) return [];
  return policy
    .exceptionsBeneath('read', target)
    .flatMap((path) => maskAt(join(source.path, relative(target, path)), 'none').map((mask) => ({ ...mask, path })));
}

/** A mask for each file or folder in a mount that a denial's pattern matches. Without a pattern, nothing is searched. */
function patternMasks({ source, target, access }: Mount, policy: BoxRules): Mask[] {
  const patterns = policy.patternsBeneath(access, target);
  const masks = new Map<string, Mask>();
  for (const layer of patterns.length === 0 ? [] : layersOf(source)) {
    const search = new DeniedFinder(patterns, layer, target).search(target, ({ path, isFolder }) => {
      const isAllowed = (kind: 'read' | 'write'): boolean =>
        policy.decide({ kind, target: path.toWellFormed() }, null).effect === 'allow';
      masks.set(path, { path, isFolder, access: isAllowed('read') && !isAllowed('write') ? 'read' : 'none' });
    });
    while (!search.next().done) {
      if (masks.size <= MOST_MATCHES) continue;
      throw new VitrineError(
        'limit',
        `The patterns in your denials match more than ${String(MOST_MATCHES)} paths in ${target}. Deny the folders that hold them instead.`,
      );
    }
  }
  return [...masks.values()];
}

/** What to tell the person about a project's denials, where there is no gate to follow its files as they change. */
export function fixedDenialsNotice(policy: BoxRules, project: string): string | null {
  const isByRule = (target: string): boolean => {
    const decision = policy.decide({ kind: 'write', target }, null);
    return decision.effect === 'deny' && decision.rule !== 'vitrine';
  };
  const hasDenials =
    policy.patternsBeneath('write', project).length > 0 || policy.exceptionsBeneath('write', project).some(isByRule);
  return hasDenials
    ? 'This sandbox hides the denied paths of the project only as they are when the box starts. The box may be able to use one that is made, or saved again, while it runs.'
    : null;
}

/** What the mounts must not open. `writable` are folders where a write reaches no real file. */
export function masksFor(mounts: Mount[], policy: BoxRules, writable: string[] = []): Mask[] {
  const folders = mounts.filter((mount) => mount.isFolder);
  const hidden = new Set(folders.flatMap(({ target }) => policy.exceptionsBeneath('read', target)));
  const readOnly = folders
    .flatMap(({ target, access }) => (access === 'write' ? policy.exceptionsBeneath('write', target) : []))
    .filter((path) => !hidden.has(path) && !writable.some((folder) => isWithin(path, folder)));
  return strictestMasks([
    ...folders.flatMap((mount) => masksInCopy(mount, policy)),
    ...[...hidden].flatMap((path) => maskAt(path, 'none')),
    ...folders.flatMap((mount) => patternMasks(mount, policy)),
    ...[...new Set(readOnly)].flatMap((path) => maskAt(path, 'read')),
  ]);
}

/**
 * The allow rules as mounts, for a box that cannot ask. `sensitive` are those that hand it private data: its mark
 * cannot wait for the read.
 */
export function fixedAccessOf(
  policy: BoxRules,
  project: string,
  markedAt: number | null,
): FixedAccess & { sensitive: Request[] } {
  // As behind the gate. The host's /tmp holds other programs' sockets, and the folder that Vitrine runs code from, whose
  // mask would go with it if a cleaner removed it.
  const isBoxOwn = (path: string): boolean => path !== '/' && isNeverGranted(path);
  const grants = policy
    .fileGrants()
    .filter(({ path }) => !isWithin(path, project) && !isBoxOwn(path) && plainStats(path));
  if (process.platform === 'linux' && grants.some(({ path }) => path === '/')) {
    throw new VitrineError('refused', 'Only the file gate can give a box all of /. Name the folders that it needs.');
  }
  const sensitive = grants
    .map(({ path }): Request => ({ kind: 'read', target: path }))
    .filter((request) => {
      const decision = policy.decide(request, markedAt);
      return decision.effect === 'allow' && decision.sensitive;
    });
  // The mark that they bring comes after every rule.
  const marked = sensitive.length > 0 ? Infinity : markedAt;
  const mounts = grants.flatMap(({ kind, path }) => {
    const allows = (wanted: FileGrant['kind']): boolean =>
      policy.decide({ kind: wanted, target: path }, marked).effect === 'allow';
    if (!allows('read')) return [];
    // A read grant inside a write grant must not take the write away.
    return mountOf({ kind: (kind === 'write' || grants.length > 1) && allows('write') ? 'write' : 'read', path });
  });
  return { mounts: parentsFirst(mounts), masks: masksFor(mounts, policy), sensitive };
}
