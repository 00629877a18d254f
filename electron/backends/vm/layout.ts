// From a plan to what a virtual machine is given: what goes on which disk, and the steps that put it in place. Pure.
import { VitrineError } from '../../contract/errors.ts';
import { isWithin } from '../../system/paths.ts';
import { etcFiles } from '../guest/etc-files.ts';
import { HELPER_IN_BOX, UPPER_IN_BOX, type Step } from '../guest/ways-out.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import type { FixedAccess, Mask, Mount, Plan } from '../plan.ts';
import { engineSteps, GUEST_SYSTEM } from './engine.ts';

/** `tools` is left out when there are none. The last three are for a box that runs on an image. */
export type DiskName = 'root' | 'scratch' | 'work' | 'tools' | 'image' | 'layers' | 'installed';

/** Holds the disks' own mounts inside the guest, out of the command's reach. */
const STAGE = '/.vitrine';
/** Has the limits. The commands and the container engine are in groups beneath it. */
const CGROUP = '/sys/fs/cgroup/box';
const OVERLAY_OPTIONS = 'redirect_dir=on,metacopy=off,index=off';

/** One host folder or file, and its place on a disk. */
export interface Item {
  path: string;
  target: string;
  access: Mount['access'];
  isFolder: boolean;
  /** Toolchains seldom change, so their disk is kept between boxes. */
  disk: 'work' | 'tools';
  /** Its folder on that disk. A single file is in there under its own name. */
  slot: string;
  /** From a rule, and not from the plan: the rule may be withdrawn. */
  isGrant: boolean;
  masks: Mask[];
}

export interface VmSize {
  memoryBytes: number;
  cpus: number;
  pids: number;
}

/** Parents come first. */
export function itemsOf(plan: Plan, access: FixedAccess): Item[] {
  const home: Mount = { ...plan.home, access: 'write', isFolder: true };
  const masks = [...plan.masks, ...access.masks];
  // A grant on the whole home folder takes the private home's place.
  const mounts = [home, ...access.mounts, ...plan.mounts, plan.project];
  const shown = [...new Map(mounts.map((mount) => [mount.target, mount])).values()];
  const isInWritableGrant = (mount: Mount): boolean =>
    mount.access === 'read' &&
    mount.source.kind === 'bind' &&
    mount.source.path === mount.target &&
    plan.mounts.includes(mount) &&
    access.mounts.some((grant) => grant.access === 'write' && isWithin(mount.target, grant.target));
  const counts = { work: 0, tools: 0 };
  return shown
    .map((mount) => (isInWritableGrant(mount) ? (access.mounts.find((m) => m.target === mount.target) ?? null) : mount))
    .filter((mount) => mount !== null)
    .sort((a, b) => a.target.length - b.target.length)
    .map((mount) => {
      const { source, target, isFolder } = mount;
      if (source.kind !== 'bind')
        throw new VitrineError('unavailable', 'A virtual machine cannot take over an overlay.');
      const isTool = mount.access === 'read' && source.path === target && plan.mounts.includes(mount);
      const disk = isTool ? 'tools' : 'work';
      return {
        path: source.path,
        target,
        access: mount.access,
        isFolder,
        disk,
        slot: (counts[disk]++).toString(),
        isGrant: access.mounts.includes(mount),
        masks: mount === home ? [] : masks.filter((mask) => mask.path !== target && isWithin(mask.path, target)),
      };
    });
}

export const leafOf = (item: Item): string => item.path.slice(item.path.lastIndexOf('/') + 1);
export const inside = (item: Item, path: string): string => path.slice(item.target.length + 1);

/** What the monitor attaches, and what is on the guest's own system. */
export interface Guest {
  /** In the order that they are attached. */
  disks: DiskName[];
  hasEngine: boolean;
  size: VmSize;
}

type Device = (disk: DiskName) => string;

/** Mounts an overlay at `target` whose changes go to `folder`. The top folder takes its owner from there. */
function overlaySteps(target: string, lower: string[], folder: string, owner = [0, 0], ...more: string[]): Step[] {
  const options = [`lowerdir=${lower.join(':')}`, `upperdir=${folder}/upper`, `workdir=${folder}/work`, ...more];
  return [
    ['folder', `${folder}/upper`, 0o755, ...owner],
    ['folder', `${folder}/work`, 0o755, 0, 0],
    ['mount', 'overlay', 'root', target, 'write', options.join()],
  ];
}

/** Puts the box's system at `/new`. As on the host, the box's user owns all of an image. */
function systemSteps({ system, user: { uid, gid } }: Plan, device: Device): Step[] {
  if (!system) {
    return [
      ['mount', 'tmpfs', 'layer', '/layer', 'write', 'mode=755'],
      ...overlaySteps('/new', ['/disk'], '/layer'),
      ['mount', 'tmpfs', 'run', '/new/run', 'write', 'mode=755'],
    ];
  }
  // The upper layer has taken the place of the image among these.
  const layers = system.lower.map((_, index) => `/layers/${index}`);
  return [
    ['mount', 'erofs', device('image'), '/image', 'read', ''],
    ['mount', 'erofs', device('layers'), '/layers', 'read', ''],
    ['mount', 'ext4', device('installed'), '/layer', 'write', 'noinit_itable'],
    // The host's layers have the marks of an overlay that was mounted without root.
    ...overlaySteps('/new', [...layers, '/image'], '/layer', [uid, gid], 'userxattr', 'index=off', 'xino=off'),
    ['mount', 'tmpfs', 'run', '/new/run', 'write', `mode=755,uid=${uid},gid=${gid}`],
    ['folder', '/new/run/lock', 0o1777, 0, 0],
    ['bind', '/layer/upper', `/new${UPPER_IN_BOX}`, 'read'],
  ];
}

function rootSteps(plan: Plan, { disks, hasEngine }: Guest): Step[] {
  const device: Device = (disk) => `/dev/vd${String.fromCharCode(97 + disks.indexOf(disk))}`;
  const hasTools = disks.includes('tools');
  const forEngine: Step[] = [
    ['bind', '/disk', `/new${GUEST_SYSTEM}`, 'read'],
    ...overlaySteps(`/new${STAGE}/engine`, ['/disk'], `/new${STAGE}/engine-layer`),
    ['bind', '/modules/engine', `/new${STAGE}/engine/modules`, 'write'],
  ];
  return [
    ['mount', 'erofs', device('root'), '/disk', 'read', ''],
    ...systemSteps(plan, device),
    ['mount', 'tmpfs', 'stage', `/new${STAGE}`, 'write', 'mode=700'],
    ...(hasEngine ? forEngine : []),
    ['bind', '/init', `/new${HELPER_IN_BOX}`, 'read'],
    ['bind', '/dev', '/new/dev', 'write'],
    ['root', '/new'],
    ['mount', 'proc', 'proc', '/proc', 'write', ''],
    ['mount', 'sysfs', 'sys', '/sys', 'read', ''],
    ['mount', 'cgroup2', 'cgroup', '/sys/fs/cgroup', 'write', ''],
    ['mount', 'devpts', 'pts', '/dev/pts', 'write', 'mode=620,ptmxmode=666'],
    ['mount', 'tmpfs', 'shm', '/dev/shm', 'write', 'mode=1777'],
    ['link', '/dev/fd', '/proc/self/fd'],
    ...['stdin', 'stdout', 'stderr'].map((name, fd): Step => ['link', `/dev/${name}`, `/proc/self/fd/${fd}`]),
    ['mount', 'ext4', device('scratch'), `${STAGE}/scratch`, 'write', 'nobarrier,noinit_itable'],
    ['mount', 'erofs', device('work'), `${STAGE}/work`, 'read', ''],
    ...(hasTools ? [['mount', 'erofs', device('tools'), `${STAGE}/tools`, 'read', ''] as const] : []),
    ...['/tmp', '/var/tmp'].flatMap((path): Step[] => [
      ['folder', `${STAGE}/scratch${path}`, 0o1777, 0, 0],
      ['bind', `${STAGE}/scratch${path}`, path, 'write'],
    ]),
    ['folder', `${STAGE}/closed`, 0, 0, 0],
    ['file', `${STAGE}/closed-file`, 0, ''],
    ['folder', BOX_RUNTIME, 0o755, 0, 0],
  ];
}

function itemSteps(item: Item, { uid, gid }: Plan['user']): Step[] {
  const lower = `${STAGE}/${item.disk}/${item.slot}`;
  const part = item.isFolder ? '' : `/${leafOf(item)}`;
  if (item.access === 'read') return [['bind', lower + part, item.target, 'read']];
  const [upper, work, shown] = ['upper', 'work', 'shown'].map((name) => `${STAGE}/scratch/${item.slot}/${name}`) as [
    string,
    string,
    string,
  ];
  return [
    ['folder', upper, 0o755, uid, gid],
    ['folder', work, 0o700, 0, 0],
    [
      'mount',
      'overlay',
      'draft',
      shown,
      'write',
      `lowerdir=${lower},upperdir=${upper},workdir=${work},${OVERLAY_OPTIONS}`,
    ],
    ['track', shown, upper],
    ['bind', shown + part, item.target, 'write'],
    // What is masked is not on the disk, and the host takes no change to it. These only make that plain in the box.
    ...item.masks.map(({ path, isFolder, access }): Step => {
      const source = access === 'read' ? `${lower}/${inside(item, path)}` : `${STAGE}/closed${isFolder ? '' : '-file'}`;
      return ['bind', source, path, 'read'];
    }),
  ];
}

/** An image has its own users, and links to the other files. */
function etcSteps(plan: Plan): Step[] {
  const folder = plan.system ? BOX_RUNTIME : '';
  return Object.entries(etcFiles(plan)).map(([path, text]): Step => ['file', folder + path, 0o644, text]);
}

export function setupSteps(plan: Plan, items: Item[], guest: Guest, now: number): Step[] {
  const { size } = guest;
  const engine = { root: `${STAGE}/engine`, storage: `${STAGE}/scratch/engine`, cgroup: CGROUP };
  const shown = items.map(({ target }) => target);
  return [
    ...rootSteps(plan, guest),
    ['machine', 'vitrine', Math.floor(now / 1000), now % 1000],
    ...etcSteps(plan),
    ...items.flatMap((item) => itemSteps(item, plan.user)),
    ...plan.links.map(({ path, target }): Step => ['link', path, target]),
    ...(guest.hasEngine ? engineSteps(plan, shown, engine) : []),
    ...(plan.system ? [] : [['seal', '/'] as const]),
    ['set', '/sys/fs/cgroup/cgroup.subtree_control', '+memory +pids'],
    ['folder', `${CGROUP}/commands`, 0o755, 0, 0],
    ['set', `${CGROUP}/cgroup.subtree_control`, '+memory +pids'],
    ['set', `${CGROUP}/memory.max`, size.memoryBytes],
    ['set', `${CGROUP}/memory.oom.group`, 1],
    ['set', `${CGROUP}/pids.max`, size.pids],
    // Newer kernels count a refused fork only in the group whose limit refused it, and the helper watches this one.
    ['set', `${CGROUP}/commands/pids.max`, size.pids],
    // As on a larger machine, reserving memory succeeds and only using it counts.
    ['set', '/proc/sys/vm/overcommit_memory', 1],
    ['set', '/proc/sys/net/ipv4/ip_unprivileged_port_start', 0],
    ...(plan.nestedUserNamespaces ? [] : [['set', '/proc/sys/user/max_user_namespaces', 0] as const]),
    ['cgroup', `${CGROUP}/commands`],
    ['user', plan.user.uid, plan.user.gid, 'switch'],
  ];
}
