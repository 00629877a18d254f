import { mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import type { Capabilities } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { nativeHelper } from '../../system/installation.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { BOX_RUNTIME, type Places } from '../../system/places.ts';
import type { Backend, BoxHost, RunningBox } from '../backend.ts';
import { planSteps } from '../linux/layout.ts';
import type { Step } from '../linux/steps.ts';
import { systemMasks, systemSteps } from '../linux/system.ts';
import { DEFAULT_PIDS, tmpBytesUnder } from '../guest/defaults.ts';
import { etcFiles } from '../guest/etc-files.ts';
import { startGuest, type Runtime } from '../guest/guest-box.ts';
import type { Step as GuestStep } from '../guest/ways-out.ts';
import { CGROUP_REMEDY, cgroupLimits, confine as limit, processBreach, sweepLimits } from '../linux/limits.ts';
import { isOlder, versionWarnings } from '../minimum-versions.ts';
import { NO_GRANTS, type Plan } from '../plan.ts';
import { reportOn, tryBox, type Trial } from '../self-test/trial.ts';
import { confine, setFrozen } from '../linux/confine.ts';
import { programPath, programVersion } from '../linux/programs.ts';
import { bundleFor, runscArguments, type Bundle } from './bundle.ts';
import { arrangePins } from './pins.ts';

const VERIFIED = 'Passes the conformance suite under real runsc on Linux x86-64.';
const AS_ROOT =
  "Vitrine is running as root, so a box that broke out of gVisor could change the kernel's settings. Run it as a user.";
const ONE_TTY =
  "With this old gVisor, /dev/tty is never a further command's own terminal, so a pager or a password prompt may not work there.";
const DECLARED: Capabilities = {
  heldFiles: false,
  transparentNetwork: true,
  enforcedNetwork: true,
  live: true,
  drafts: true,
  limits: ['memory', 'cpus', 'pids', 'tmp'],
  ports: true,
  exec: true,
  ownKernel: true,
};
/** One process in gVisor takes several threads of the host. The helper counts processes; the cgroup is the backstop. */
const HOST_THREADS_PER_PROCESS = 8;
const RUNSC_OWN_THREADS = 256;
const BREACH_CHECK_MS = 500;
/** Releases before this one need `vitrine-old-gvisor.so`, and have no `/dev/tty`. */
const ACCEPTS_NO_AUTOMOUNT = '20230401';
const CPU_LIST = '/sys/devices/system/cpu';
const PRELOAD = '/etc/vitrine-old-gvisor.so';

const versions = new Map<string, Promise<string | null>>();

function runscVersion(): Promise<string | null> {
  const key = statSync(programPath('runsc')).mtimeMs.toString();
  const version = versions.get(key) ?? programVersion('runsc', /version \S*?(20\d{6})/);
  versions.set(key, version);
  return version;
}

function writeBundle(places: Places, plan: Plan, host: BoxHost): Bundle & { links: GuestStep[] } {
  const etc = etcFiles(plan);
  const isShared = (step: Step): boolean => !(step.target in etc) && !isWithin(step.target, BOX_RUNTIME);
  const system = systemSteps().filter(isShared);
  const tmpBytes = tmpBytesUnder(plan.limits);
  const masks = systemMasks(places, host, system);
  const all = planSteps(plan, { hostname: 'vitrine', tmpBytes, systemMasks: masks, files: plan.granted ?? NO_GRANTS })
    // runsc would make a missing target, and that would be a placeholder among the person's files.
    .filter((step) => !step.optional || isReal('source' in step ? step.source : step.target))
    .filter((step) => !(step.target in etc));
  // The helper makes the links that lie in a mount, which is not there yet.
  const links = all.flatMap((step): GuestStep[] =>
    isLinkInMount(plan, step) && 'to' in step ? [['link', step.target, step.to]] : [],
  );
  const repositories = plan.mounts.filter(({ access, isFolder }) => access === 'write' && isFolder);
  const steps = arrangePins(
    all.filter((step) => !isLinkInMount(plan, step)),
    [plan.project, ...repositories].map(({ target }) => target),
  );
  system.push(...Object.entries(etc).map(([target, content]): Step => ({ kind: 'file', target, content })), {
    kind: 'bind',
    source: nativeHelper('vitrine-old-gvisor.so'),
    target: PRELOAD,
  });

  mkdirSync(join(plan.scratchDir, 'bundle'), { recursive: true, mode: 0o700 });
  const folder = realpathSync(join(plan.scratchDir, 'bundle'));
  const bundle = bundleFor(system, steps, folder, nativeHelper('vitrine-guest'), tmpBytes);
  for (const [name, text] of Object.entries(bundle.files))
    writeFileSync(join(folder, name), text, { mode: name === 'closed' ? 0 : 0o644 });
  return { ...bundle, links };
}

const isReal = (path: string): boolean => realPathOrNull(path) === path;
const isLinkInMount = (plan: Plan, { kind, target }: Step): boolean =>
  kind === 'link' && (isWithin(target, plan.home.target) || isWithin(target, '/tmp'));

async function startRunsc({ bindings, options, copies }: Bundle, plan: Plan): Promise<Runtime> {
  const { memoryBytes, cpus, pids } = plan.limits;
  const isLimited = (memoryBytes ?? cpus ?? pids) !== undefined;
  const runsc = confine({
    command: ['/runsc', ...runscArguments(plan.boxId)],
    bindings: [...bindings, { path: programPath('runsc'), at: '/runsc', access: 'read' }],
    // Root of a user namespace only, as `runsc --rootless` would make itself.
    options: ['--uid', '0', '--gid', '0', '--cap-add', 'ALL', '--ro-bind-try', CPU_LIST, CPU_LIST, ...options],
    copies,
    held: isLimited,
    needsWritableProc: true,
  });
  const { stdin, stdout, pid = 0 } = runsc.child;
  const ended = runsc.ended.then(({ lastWords }) => lastWords);
  if (!stdin || !stdout || !pid) throw new VitrineError('failed', `Cannot start runsc: ${await ended}`);
  const runtime: Runtime = {
    stream: Duplex.from({ readable: stdout, writable: stdin }).on('error', () => undefined),
    ended,
    kill: runsc.kill,
    setFrozen: (frozen) => setFrozen(runsc, frozen),
    shutdownMs: 0,
  };
  if (!isLimited) return runtime;
  try {
    const limits = { memoryBytes, cpus, pids: pids && pids * HOST_THREADS_PER_PROCESS };
    const group = await limit(plan.boxId, pid, limits, RUNSC_OWN_THREADS);
    let found: string | null = null;
    const breach = (): string | null =>
      (found ??= group.breach()?.replace(processBreach(limits.pids ?? 0), processBreach(pids ?? 0)) ?? null);
    const watch = setInterval(() => breach() && runsc.kill(), BREACH_CHECK_MS);
    const released = ended.finally(() => {
      clearInterval(watch);
      breach();
      return group.release();
    });
    stdin.write('\n');
    return { ...runtime, breach, ended: released };
  } catch (error) {
    runsc.kill();
    await ended;
    throw error;
  }
}

async function launch(places: Places, plan: Plan, host: BoxHost): Promise<RunningBox> {
  assertReady();
  const bundle = writeBundle(places, plan, host);
  const runtime = await startRunsc(bundle, plan);
  // Asked while runsc starts, since asking takes as long.
  const version = await runscVersion();
  const isOld = version !== null && isOlder(version, ACCEPTS_NO_AUTOMOUNT);
  const pids = plan.limits.pids ?? DEFAULT_PIDS;
  return startGuest({
    runtime,
    plan: isOld ? { ...plan, env: { LD_PRELOAD: PRELOAD, ...plan.env } } : plan,
    host,
    capabilities: { ...DECLARED, limits: [...cgroupLimits(), 'tmp'] },
    setup: () => [
      ...bundle.links,
      ['keys'],
      ...(plan.terminal && isOld ? [['link', '/dev/tty', '/dev/pts/0'] as const] : []),
      ['processes', pids],
      // Rootless gVisor shows the person's files as root's. Seen through this mapping they are the person's again.
      ['user', plan.user.uid, plan.user.gid, 'map'],
    ],
    adapt(command) {
      if (isOld && command.terminal) host.notice(ONE_TTY);
      return command;
    },
    limitDetails: { pids: processBreach(pids) },
    startTimeoutMs: 60_000,
  });
}

function assertReady(): void {
  if (process.platform !== 'linux') throw new VitrineError('unavailable', 'It needs Linux.');
  programPath('runsc');
  programPath('bwrap');
}

function asDraft({ plan, made }: Trial): void {
  plan.project.source = { kind: 'overlay', lower: [plan.project.target], upper: made('upper'), work: made('work') };
}

export function createBackend(places: Places): Backend {
  const backend: Backend = {
    name: 'gvisor',
    declared: DECLARED,
    launch: (plan, host) => launch(places, plan, host),
    assertReady,
    sweep: sweepLimits,
    probe: () =>
      reportOn(backend, VERIFIED, async (report) => {
        assertReady();
        const found = await tryBox(places, backend.launch, asDraft).catch(async () => {
          const plain = await tryBox(places, backend.launch);
          report.warnings.push('Drafts are full copies: instant ones need bubblewrap 0.11 and Linux 5.11, or later.');
          return { ...plain, capabilities: { ...plain.capabilities, drafts: false } };
        });
        report.version = await runscVersion();
        report.warnings.push(
          ...versionWarnings('runsc', report.version),
          "In a live project, git's hooks and settings are read-only, which is advisory. A draft protects them fully.",
        );
        if (process.getuid?.() === 0) report.warnings.push(AS_ROOT);
        if (cgroupLimits().length < 3) report.warnings.push(`Some limits cannot be enforced. ${CGROUP_REMEDY}`);
        return found;
      }),
  };
  return backend;
}
