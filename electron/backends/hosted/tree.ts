// From the steps that build a bubblewrap box to the folders that the host shares, and bubblewrap's arguments on the
// other side. Each source is shared at a flat place of its own, so nothing that is not in the plan leaves the host.
// Pure: what it must know of the disk is passed in.
import { join, relative, sep } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { isWithin } from '../../system/paths.ts';
import type { Step } from '../linux/steps.ts';
import { HELPER_IN_BOX, MACHINE_PROGRAMS, UPPER_IN_BOX, type Step as GuestStep } from '../guest/ways-out.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { RUN_BYTES } from '../linux/inside.ts';
import type { Layers } from '../plan.ts';
import { linuxPath } from './linux-paths.ts';

/** Where the Linux system, outside the box, sees what the host shares. */
export const STAGE = '/mnt/vitrine';
export const KIT = `${STAGE}/kit`;
/** For a box on an image: its layers, topmost first, and the disk that takes what it writes. */
export const layerAt = (index: number): string => `${STAGE}/layer-${index}`;
export const WRITTEN = `${STAGE}/written`;

/** The system is Vitrine's own and holds no secret. Its network settings and accounts are replaced. */
export const SYSTEM = `/bin /sbin /lib /lib64 /opt /etc/alternatives /etc/ld.so.cache /etc/localtime /etc/os-release
  /etc/debian_version /etc/protocols /etc/services /etc/mime.types /etc/shells /etc/inputrc /etc/bash.bashrc /etc/terminfo
  /etc/fonts /etc/ssl/certs /etc/ssl/openssl.cnf`.split(/\s+/);

export interface Share {
  /** A folder of the host. */
  path: string;
  at: string;
  writable: boolean;
}

export interface Tree {
  shares: Share[];
  /** Only folders can be shared, and a file's own folder holds more than was granted: each goes to one of the kit's. */
  singleFiles: { path: string; name: string; writable: boolean }[];
  /** To be written in the kit. */
  files: Record<string, string>;
  arguments: string[];
  /** The helper makes the links that lie in a mount, replacing what an earlier box left. */
  links: GuestStep[];
  /** Places in the private home that take a mount. No link may lie on the way to one. */
  mountPoints: string[];
}

/** What is at a path, or null if there is nothing or a link lies on the way. */
export type Look = (path: string) => 'folder' | 'file' | 'other' | null;

export const singleFilesAt = (writable: boolean): string => `${STAGE}/${writable ? 'write' : 'read'}`;

/** Here a pin is bound from its share, which lacks the mounts beneath it, so it must come before them. Masks stay last. */
function inMountOrder(steps: readonly Step[]): Step[] {
  const isMask = ({ kind, writable }: Step): boolean => kind === 'hide' || (kind === 'pin' && !writable);
  const others = steps.filter((step) => !isMask(step)).sort((a, b) => a.target.length - b.target.length);
  return [...others, ...steps.filter(isMask)];
}

export function treeOf(steps: readonly Step[], home: string, look: Look, image?: Layers): Tree {
  const tree: Tree = { shares: [], singleFiles: [], files: {}, arguments: [], links: [], mountPoints: [] };
  const shown: { target: string; path: string; at: string }[] = [];
  const hidden: string[] = [];
  const add = (...words: string[]): void => void tree.arguments.push(...words);
  const bind = (from: string, { target, writable }: Step): void =>
    add(writable ? '--bind' : '--ro-bind', from, linuxPath(target));
  /** Where the host and the stage have what the box sees at `target`. */
  const behind = (target: string): { path: string; at: string; holder: string } | null => {
    const holder = shown.findLast((each) => isWithin(target, each.target));
    if (!holder) return null;
    const names = relative(holder.target, target).split(sep).filter(Boolean);
    return { path: join(holder.path, ...names), at: [holder.at, ...names].join('/'), holder: holder.target };
  };

  function share(step: Step & { source: string }): void {
    const { source: path, target, writable = false } = step;
    const [found, under] = [look(path), behind(target)];
    if (found === null) throw new VitrineError('refused', `Cannot open ${path}: it has gone or become a link.`);
    // A socket or device does not work across a shared folder, and a missing target would become a placeholder.
    if (found === 'other' || (under && !step.create && look(under.path) !== found)) return;
    if (under?.holder === home && target !== home) tree.mountPoints.push(under.path);
    const name = String(shown.length);
    const at = found === 'folder' ? `${STAGE}/${name}` : `${singleFilesAt(writable)}/${name}`;
    if (found === 'folder') tree.shares.push({ path, at, writable });
    else tree.singleFiles.push({ path, name, writable });
    shown.push({ target, path, at });
    bind(at, step);
  }

  function cover(step: Step): void {
    const under = behind(step.target);
    const found = under && look(under.path);
    if (!under || !found || hidden.some((folder) => isWithin(step.target, folder))) return;
    if (step.kind === 'pin') return bind(under.at, step);
    const target = linuxPath(step.target);
    hidden.push(step.target);
    // Devices do not open on a plain bind, so this refuses reading and writing alike.
    if (found === 'folder') add('--perms', '0', '--tmpfs', target, '--remount-ro', target);
    else add('--ro-bind', '/dev/null', target);
  }

  if (image) {
    const layers = [image.upper, ...image.lower].map((path, index) => ({ path, at: layerAt(index), writable: false }));
    tree.shares.push(...layers);
    add(...layers.toReversed().flatMap(({ at }) => ['--overlay-src', at]));
    add('--overlay', `${WRITTEN}/upper`, `${WRITTEN}/work`, '/');
    add('--size', String(RUN_BYTES), '--tmpfs', '/run', '--dir', '/run/lock');
  } else {
    add('--ro-bind', '/usr', '/usr', ...SYSTEM.flatMap((path) => ['--ro-bind-try', path, path]));
    add('--symlink', '/tmp', '/var/tmp');
  }
  add('--dev', '/dev');
  add('--size', String(1024 * 1024), '--tmpfs', BOX_RUNTIME, '--ro-bind', `${KIT}/guest`, HELPER_IN_BOX);
  if (image) add('--ro-bind', '/usr/local', MACHINE_PROGRAMS, '--ro-bind', `${WRITTEN}/upper`, UPPER_IN_BOX);
  for (const step of inMountOrder(steps)) {
    if (step.kind === 'bind') share(step);
    else if (step.kind === 'pin' || step.kind === 'hide') cover(step);
    else if (step.kind === 'tmpfs') add('--perms', '1777', '--size', String(step.bytes), '--tmpfs', step.target);
    else if (step.kind === 'link') {
      const [path, to] = [linuxPath(step.target), /^[a-z]:/i.test(step.to) ? linuxPath(step.to) : step.to];
      if (image !== undefined || isWithin(step.target, home) || path.startsWith('/tmp/'))
        tree.links.push(['link', path, to]);
      else add('--symlink', to, path);
    } else if (step.kind === 'file') {
      const name = `file-${Object.keys(tree.files).length}`;
      tree.files[name] = step.content;
      bind(`${KIT}/${name}`, step);
    } else throw new VitrineError('unavailable', 'This back end has no instant drafts. Use --workspace copy.');
  }
  return tree;
}
