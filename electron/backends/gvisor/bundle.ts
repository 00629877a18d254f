// From the steps that build a bubblewrap box to runsc's bundle and the confinement around it. Pure.
//
// The system goes straight into the root. Each of the plan's sources is bound by descriptor at a flat place of its own,
// and runsc nests them: it resolves a target within the root, wherever a link left by an earlier box may point.
import type { Step } from '../linux/steps.ts';
import { HELPER_IN_BOX } from '../guest/ways-out.ts';
import { BOX_RUNTIME } from '../../system/places.ts';
import type { Binding } from '../linux/confine.ts';

export const BUNDLE = '/bundle';
const ROOT = '/box';

interface OciMount {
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

/** What the helper needs within gVisor to capture connections. The command runs in a user namespace without them. */
const HELPER_CAPABILITIES = ['CAP_NET_ADMIN', 'CAP_NET_RAW', 'CAP_NET_BIND_SERVICE', 'CAP_KILL', 'CAP_SYS_RESOURCE'];

function specification(mounts: OciMount[]): object {
  const capabilities = {
    bounding: HELPER_CAPABILITIES,
    effective: HELPER_CAPABILITIES,
    permitted: HELPER_CAPABILITIES,
  };
  return {
    ociVersion: '1.0.2',
    root: { path: ROOT, readonly: true },
    hostname: 'vitrine',
    process: { user: { uid: 0, gid: 0 }, cwd: '/', args: [HELPER_IN_BOX, 'stdio'], env: [], capabilities },
    mounts,
    linux: { namespaces: ['pid', 'network', 'mount', 'ipc', 'uts'].map((type) => ({ type })) },
  };
}

/** `system` has only trusted sources. `plan` comes from `arrangePins`, less optional steps whose paths do not exist. */
export function bundleFor(system: Step[], plan: Step[], folder: string, helper: string, shmBytes: number): Bundle {
  const bundle: Bundle = {
    bindings: [{ path: folder, at: BUNDLE, access: 'read' }],
    options: ['--tmpfs', ROOT, '--perms', '0000', '--dir', '/closed', '--ro-bind', helper, '/helper'],
    copies: [],
    files: { closed: '' },
  };
  const mounts = new Map<string, OciMount>();
  const bind = (source: string, destination: string, writable = false): void =>
    void mounts.set(destination, { destination, type: 'bind', source, options: ['rbind', writable ? 'rw' : 'ro'] });
  const tmpfs = (destination: string, bytes: number): void =>
    void mounts.set(destination, { destination, type: 'tmpfs', options: ['mode=1777', `size=${bytes}`] });
  const inRoot = (step: Step): void => {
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

  system.forEach(inRoot);
  mounts.set('/proc', { destination: '/proc', type: 'proc' });
  tmpfs('/dev/shm', shmBytes);
  tmpfs(BOX_RUNTIME, 1024 * 1024);
  bind('/helper', HELPER_IN_BOX);
  for (const [index, step] of plan.entries()) {
    const flat = `/sources/${index}`;
    if (step.kind === 'tmpfs') tmpfs(step.target, step.bytes);
    else if (step.kind === 'hide') bind(step.isFolder ? '/closed' : `${BUNDLE}/closed`, step.target);
    else if (step.kind === 'overlay') {
      const lower = step.lower.toReversed().flatMap((path) => ['--overlay-src', path]);
      bundle.options.push(...lower, '--overlay', step.upper, step.work, flat);
      bind(flat, step.target, step.writable);
    } else if (step.kind === 'bind' || step.kind === 'pin') {
      bundle.bindings.push({ path: step.source, at: flat, access: step.writable ? 'write' : 'read' });
      bind(flat, step.target, step.writable);
    } else inRoot(step);
  }
  bundle.files['config.json'] = JSON.stringify(specification([...mounts.values()]));
  return bundle;
}

export function runscArguments(boxId: string): string[] {
  return [
    // With no network, the raw socket that sets the capture rule reaches only gVisor's own loopback.
    ...['--rootless', '--network=none', '--net-raw', '--ignore-cgroups', '--overlay2=none', '--root=/tmp/runsc'],
    ...['run', '--bundle', BUNDLE, `vitrine-${boxId}`],
  ];
}
