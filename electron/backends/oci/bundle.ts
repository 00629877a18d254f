// From the steps that build a bubblewrap box to an OCI runtime's bundle and the confinement around it. Pure.
//
// The system goes straight into the root. Each of the plan's sources is bound by descriptor at a flat place of its own,
// and the runtime nests them: it resolves a target within the root, wherever a link left by an earlier box may point.
import type { Step } from '../linux/steps.ts';
import { HELPER_IN_BOX } from '../guest/ways-out.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import { RUN_BYTES } from '../linux/inside.ts';
import type { Layers } from '../plan.ts';
import type { Binding } from '../linux/confine.ts';

export const BUNDLE = '/bundle';
const ROOT = '/box';

export interface OciMount {
  destination: string;
  type: string;
  source?: string;
  options?: string[];
}

export interface Bundle {
  bindings: Binding[];
  options: string[];
  copies: Omit<Binding, 'access'>[];
  /** To be written in the folder that is bound at `BUNDLE`. */
  files: Record<string, string>;
}

/** What the helper needs to capture connections. The command runs in a user namespace without them. */
const HELPER_CAPABILITIES = ['CAP_NET_ADMIN', 'CAP_NET_RAW', 'CAP_NET_BIND_SERVICE', 'CAP_KILL', 'CAP_SYS_RESOURCE'];

/** What one runtime needs beyond what all do. */
export interface Additions {
  /** Made before any of the plan's. */
  mounts?: OciMount[];
  capabilities?: string[];
  readonlyPaths?: string[];
}

function specification(
  mounts: OciMount[],
  readonly: boolean,
  { capabilities: more = [], readonlyPaths }: Additions,
): object {
  const all = [...HELPER_CAPABILITIES, ...more];
  const capabilities = { bounding: all, effective: all, permitted: all };
  return {
    ociVersion: '1.0.2',
    root: { path: ROOT, readonly },
    hostname: 'vitrine',
    process: { user: { uid: 0, gid: 0 }, cwd: '/', args: [HELPER_IN_BOX, 'stdio'], env: [], capabilities },
    mounts,
    linux: { namespaces: ['pid', 'network', 'mount', 'ipc', 'uts'].map((type) => ({ type })), readonlyPaths },
  };
}

const overlay = ({ lower, upper, work }: Layers, at: string): string[] => [
  ...lower.toReversed().flatMap((path) => ['--overlay-src', path]),
  ...['--overlay', upper, work, at],
];

/** `system` is the host's, with only trusted sources, or an image. `plan` comes from `arrangePins`, less optional steps whose paths do not exist. */
export function bundleFor(
  system: Step[] | Layers,
  plan: Step[],
  folder: string,
  helper: string,
  shmBytes: number,
  additions: Additions = {},
): Bundle {
  const isHosts = Array.isArray(system);
  const bundle: Bundle = {
    bindings: [{ path: folder, at: BUNDLE, access: 'read' }],
    options: [
      ...(isHosts ? ['--tmpfs', ROOT] : overlay(system, ROOT)),
      '--perms',
      '0000',
      '--dir',
      '/closed',
      '--ro-bind',
      helper,
      '/helper',
    ],
    copies: [],
    files: { closed: '' },
  };
  const mounts = new Map<string, OciMount>();
  const bind = (source: string, destination: string, writable = false): void =>
    void mounts.set(destination, {
      destination,
      type: 'bind',
      source,
      options: ['rbind', writable ? 'rw' : 'ro', 'nosuid', 'nodev'],
    });
  const tmpfs = (destination: string, bytes: number): void =>
    void mounts.set(destination, {
      destination,
      type: 'tmpfs',
      source: 'tmpfs',
      options: ['mode=1777', `size=${bytes}`],
    });
  const inRoot = (step: Step): void => {
    // bwrap would follow a link that a box had left in the image.
    if (!isHosts) throw new Error(`${step.target} cannot be put in an image from outside.`);
    const target = ROOT + step.target;
    if (step.kind === 'link') bundle.options.push('--symlink', step.to, target);
    else if (step.kind === 'bind') bundle.options.push('--ro-bind', step.source, target);
    else if (step.kind === 'copy') bundle.copies.push({ path: step.source, at: target });
    else if (step.kind === 'file') {
      const name = `file-${Object.keys(bundle.files).length}`;
      bundle.files[name] = step.content;
      bundle.copies.push({ path: `${folder}/${name}`, at: target });
    }
  };

  if (isHosts) system.forEach(inRoot);
  else tmpfs('/run', RUN_BYTES);
  mounts.set('/proc', { destination: '/proc', type: 'proc', source: 'proc' });
  for (const mount of additions.mounts ?? []) mounts.set(mount.destination, mount);
  tmpfs('/dev/shm', shmBytes);
  tmpfs(BOX_RUNTIME, 1024 * 1024);
  bind('/helper', HELPER_IN_BOX);
  for (const [index, step] of plan.entries()) {
    const flat = `/sources/${index}`;
    if (step.kind === 'tmpfs') tmpfs(step.target, step.bytes);
    else if (step.kind === 'hide') bind(step.isFolder ? '/closed' : `${BUNDLE}/closed`, step.target);
    else if (step.kind === 'overlay') {
      bundle.options.push(...overlay(step, flat));
      bind(flat, step.target, step.writable);
    } else if (step.kind === 'bind' || step.kind === 'pin') {
      bundle.bindings.push({ path: step.source, at: flat, access: step.writable ? 'write' : 'read' });
      bind(flat, step.target, step.writable);
    } else inRoot(step);
  }
  bundle.files['config.json'] = JSON.stringify(specification([...mounts.values()], isHosts, additions));
  return bundle;
}
