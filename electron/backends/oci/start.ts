// Starts an OCI runtime, itself confined, on a bundle whose one process is the guest helper.
import { mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Duplex } from 'node:stream';
import type { Capabilities } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { nativeHelper } from '../../system/installation.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { BOX_RUNTIME, type Places } from '../../system/places.ts';
import type { BoxHost } from '../backend.ts';
import { DEFAULT_PIDS, tmpBytesUnder } from '../guest/defaults.ts';
import { etcFiles } from '../guest/etc-files.ts';
import type { GuestLaunch, Runtime } from '../guest/guest-box.ts';
import type { Step as GuestStep } from '../guest/ways-out.ts';
import { confine, setFrozen } from '../linux/confine.ts';
import { planSteps } from '../linux/layout.ts';
import { confine as limit, processBreach } from '../linux/limits.ts';
import { programPath } from '../linux/programs.ts';
import type { Step } from '../linux/steps.ts';
import { systemMasks, systemSteps } from '../linux/system.ts';
import { NO_GRANTS, type Plan } from '../plan.ts';
import { BUNDLE, bundleFor, type Additions, type Bundle } from './bundle.ts';
import { arrangePins } from './pins.ts';
import { layWays, mountPointOf, watchWays, type MountPoints } from './ways.ts';

const BREACH_CHECK_MS = 500;
export const CPU_LIST = '/sys/devices/system/cpu';

/** What a box has under any OCI runtime. */
export const OCI_CAPABILITIES: Omit<Capabilities, 'ownKernel'> = {
  heldFiles: false,
  transparentNetwork: true,
  enforcedNetwork: true,
  live: true,
  drafts: true,
  limits: ['memory', 'cpus', 'pids', 'tmp'],
  ports: true,
  exec: true,
  images: true,
};

interface OciRuntime extends Additions {
  program: 'runsc' | 'runc';
  /** Before the word `run`. */
  options: string[];
  /** Folders of the host's that the runtime itself reads. The box does not get them. */
  reads?: string[];
  /** Files of Vitrine's own to show, by their paths in the box. */
  files?: Record<string, string>;
  /** What a cgroup counts for each of the box's processes, and for the runtime itself. */
  threadsPerProcess: number;
  ownThreads: number;
}

interface Started {
  runtime: Runtime;
  /** What the helper must add to the tree. */
  steps: GuestStep[];
  assertUndisturbed?: () => void;
}

export function assertInstalled(program: OciRuntime['program']): void {
  if (process.platform !== 'linux') throw new VitrineError('unavailable', 'It needs Linux.');
  programPath(program);
  programPath('bwrap');
}

const isReal = (path: string): boolean => realPathOrNull(path) === path;

/** The helper makes the links that lie in a mount, which is not there yet, or in an image, which no other may write to. */
const isForHelper = ({ system, home }: Plan, { kind, target }: Step): boolean =>
  kind === 'link' && (system !== undefined || isWithin(target, home.target) || isWithin(target, '/tmp'));

/** Gives each of the plan's overlays a layer for `layWays`. */
function withWays(plan: Plan, ways: { home: string; system: string }): Plan {
  const { home, system } = plan;
  const source =
    home.source.kind === 'bind' ? home.source : { ...home.source, lower: [ways.home, ...home.source.lower] };
  return { ...plan, home: { ...home, source }, system: system && { ...system, lower: [ways.system, ...system.lower] } };
}

function writeBundle(
  places: Places,
  given: Plan,
  host: BoxHost,
  runtime: OciRuntime,
): Bundle & Omit<Started, 'runtime'> {
  mkdirSync(join(given.scratchDir, 'bundle'), { recursive: true, mode: 0o700 });
  const folder = realpathSync(join(given.scratchDir, 'bundle'));
  const ways = { home: `${folder}-home`, system: `${folder}-system` };
  const plan = withWays(given, ways);
  const etc = etcFiles(plan);
  const isShared = (step: Step): boolean => !(step.target in etc) && !isWithin(step.target, BOX_RUNTIME);
  const system = plan.system ? [] : systemSteps().filter(isShared);
  const tmpBytes = tmpBytesUnder(plan.limits);
  const masks = systemMasks(places, host, system);
  const all = planSteps(plan, { hostname: 'vitrine', tmpBytes, systemMasks: masks, files: plan.granted ?? NO_GRANTS })
    // The runtime would make a missing target, and that would be a placeholder among the person's files.
    .filter((step) => !step.optional || isReal('source' in step ? step.source : step.target))
    .filter((step) => step.kind !== 'file');
  const steps = all.flatMap((step): GuestStep[] =>
    isForHelper(plan, step) && 'to' in step ? [['link', step.target, step.to]] : [],
  );
  const repositories = plan.mounts.filter(({ access, isFolder }) => access === 'write' && isFolder);
  const anchored = [plan.project, ...repositories].map(({ target }) => target);
  const mounted = arrangePins(
    all.filter((step) => !isForHelper(plan, step)),
    anchored,
  );
  for (const [target, source] of Object.entries(runtime.files ?? {}))
    mounted.push({ kind: 'bind', source: realpathSync(source), target });
  const { source: home, target: at } = plan.home;
  const folders = (paths: string[]): MountPoints['targets'] => paths.map((target) => ({ target, isFolder: true }));
  // A mask must land where the folder that it lies in has landed.
  const covers = mounted.filter(({ kind }) => kind === 'hide' || kind === 'pin').map(({ target }) => target);
  const masked = mounted
    .filter(
      ({ kind, target }) =>
        (kind === 'bind' || kind === 'overlay') &&
        target !== at &&
        covers.some((path) => path !== target && isWithin(path, target)),
    )
    .map(({ target }) => target);
  const inHome = {
    at,
    what: "the box's private home",
    targets: folders([...anchored, ...masked].filter((path) => isWithin(path, at))),
  };
  if (home.kind === 'overlay') layWays(inHome, home, ways.home);
  const assertUndisturbed = home.kind === 'bind' ? watchWays(inHome, home.path) : undefined;
  if (plan.system) {
    const targets = [...folders(['/dev', '/proc', '/run', CPU_LIST]), ...mounted.map(mountPointOf)];
    layWays({ at: '/', what: 'the image', targets }, plan.system, ways.system);
    steps.push(['folder', '/run/lock', 0o1777, 0, 0]);
  }
  for (const [target, content] of Object.entries(etc)) {
    // An image has its own users, and links to the others.
    if (plan.system) steps.push(['file', `${BOX_RUNTIME}/etc/${basename(target)}`, 0o644, content]);
    else system.push({ kind: 'file', target, content });
  }

  const bundle = bundleFor(plan.system ?? system, mounted, folder, nativeHelper('vitrine-guest'), tmpBytes, runtime);
  for (const [name, text] of Object.entries(bundle.files)) {
    // An earlier try may have left it.
    rmSync(join(folder, name), { force: true });
    writeFileSync(join(folder, name), text, { mode: name === 'closed' ? 0 : 0o644 });
  }
  return { ...bundle, steps, assertUndisturbed };
}

export async function startRuntime(places: Places, plan: Plan, host: BoxHost, oci: OciRuntime): Promise<Started> {
  const { bindings, options, copies, steps, assertUndisturbed } = writeBundle(places, plan, host, oci);
  const { memoryBytes, cpus, pids } = plan.limits;
  const isLimited = (memoryBytes ?? cpus ?? pids) !== undefined;
  const shown = [CPU_LIST, ...(oci.reads ?? [])].flatMap((path) => ['--ro-bind-try', path, path]);
  const confined = confine({
    command: [`/${oci.program}`, ...oci.options, 'run', '--bundle', BUNDLE, `vitrine-${plan.boxId}`],
    bindings: [...bindings, { path: programPath(oci.program), at: `/${oci.program}`, access: 'read' }],
    // Root of a user namespace only, as a rootless runtime would make itself.
    options: ['--uid', '0', '--gid', '0', '--cap-add', 'ALL', ...shown, ...options],
    copies,
    held: isLimited,
    needsWritableProc: true,
  });
  const { stdin, stdout, pid = 0 } = confined.child;
  const ended = confined.ended.then(({ lastWords }) => lastWords);
  if (!stdin || !stdout || !pid) throw new VitrineError('failed', `Cannot start ${oci.program}: ${await ended}`);
  const runtime: Runtime = {
    stream: Duplex.from({ readable: stdout, writable: stdin }).on('error', () => undefined),
    ended,
    kill: confined.kill,
    setFrozen: (frozen) => setFrozen(confined, frozen),
    shutdownMs: 0,
  };
  if (!isLimited) return { runtime, steps, assertUndisturbed };
  try {
    const limits = { memoryBytes, cpus, pids: pids && pids * oci.threadsPerProcess };
    const group = await limit(plan.boxId, pid, limits, oci.ownThreads);
    let found: string | null = null;
    const breach = (): string | null =>
      (found ??= group.breach()?.replace(processBreach(limits.pids ?? 0), processBreach(pids ?? 0)) ?? null);
    const watch = setInterval(() => breach() && confined.kill(), BREACH_CHECK_MS);
    const released = ended.finally(() => {
      clearInterval(watch);
      breach();
      return group.release();
    });
    stdin.write('\n');
    return { runtime: { ...runtime, breach, ended: released }, steps, assertUndisturbed };
  } catch (error) {
    confined.kill();
    await ended;
    throw error;
  }
}

export function guestLaunch(
  { runtime, steps, assertUndisturbed }: Started,
  plan: Plan,
  host: BoxHost,
  capabilities: Capabilities,
): GuestLaunch {
  const pids = plan.limits.pids ?? DEFAULT_PIDS;
  return {
    runtime,
    plan,
    host,
    capabilities,
    setup() {
      assertUndisturbed?.();
      // A rootless runtime shows the person's files as root's. Seen through this mapping they are the person's again.
      return [...steps, ['processes', pids], ['user', plan.user.uid, plan.user.gid, 'map']];
    },
    limitDetails: { pids: processBreach(pids) },
    startTimeoutMs: 60_000,
  };
}
