import type { Capabilities } from '../../contract/backends.ts';
import type { Places } from '../../system/places.ts';
import type { Backend, BoxHost, RunningBox } from '../backend.ts';
import { startGuest } from '../guest/guest-box.ts';
import { seccompFilter } from '../hosted/filter.ts';
import { cgroupLimits, sweepLimits } from '../linux/limits.ts';
import { programVersion } from '../linux/programs.ts';
import type { Additions } from '../oci/bundle.ts';
import { probeRuntime } from '../oci/probe.ts';
import { assertInstalled, CPU_LIST, guestLaunch, OCI_CAPABILITIES, startRuntime } from '../oci/start.ts';
import { untilUndisturbed } from '../oci/ways.ts';
import type { Plan } from '../plan.ts';
import { reportOn } from '../self-test/trial.ts';

const VERIFIED = 'Passes the conformance suite under real runc on Linux x86-64.';
const DECLARED: Capabilities = { ...OCI_CAPABILITIES, ownKernel: false };
const RUNC_OWN_THREADS = 32;

/** gVisor has a /dev and a /proc of its own. Here they are the host kernel's. */
const ADDITIONS: Additions = {
  mounts: [
    { destination: '/dev', type: 'tmpfs', source: 'tmpfs', options: ['nosuid', 'mode=755', 'size=1m'] },
    {
      destination: '/dev/pts',
      type: 'devpts',
      source: 'devpts',
      // Terminals are counted across the machine, so one box may not take them all.
      options: ['nosuid', 'noexec', 'newinstance', 'ptmxmode=0666', 'mode=0620', 'max=512'],
    },
    { destination: CPU_LIST, type: 'bind', source: CPU_LIST, options: ['rbind', 'nosuid', 'nodev', 'noexec', 'ro'] },
  ],
  // Linux asks this of whoever maps root's id in a new user namespace, as the helper does for each command.
  capabilities: ['CAP_SETFCAP'],
  // Where the person is root, writing these would need no capability.
  readonlyPaths:
    process.getuid?.() === 0
      ? ['sys', 'sysrq-trigger', 'irq', 'bus', 'fs', 'acpi', 'scsi'].map((name) => `/proc/${name}`)
      : [],
};

async function launch(places: Places, plan: Plan, host: BoxHost): Promise<RunningBox> {
  assertInstalled('runc');
  const filter = seccompFilter(process.arch === 'arm64' ? 'arm64' : 'x64', plan.nestedUserNamespaces);
  const started = await startRuntime(places, plan, host, {
    program: 'runc',
    options: ['--rootless=true', '--root=/tmp/runc'],
    // It does not start without seeing these, though it cannot change them. Vitrine applies the limits itself.
    reads: ['/sys/fs/cgroup'],
    threadsPerProcess: 1,
    ownThreads: RUNC_OWN_THREADS,
    ...ADDITIONS,
  });
  const usual = guestLaunch(started, plan, host, { ...DECLARED, limits: [...cgroupLimits(), 'tmp'] });
  // The helper loads it for each command, after the one user namespace that it makes itself.
  return startGuest({ ...usual, setup: () => [...usual.setup(), ['filter', filter.toString('hex')]] });
}

export function createBackend(places: Places): Backend {
  const backend: Backend = {
    name: 'runc',
    declared: DECLARED,
    launch: (plan, host) => untilUndisturbed(() => launch(places, plan, host)),
    assertReady: () => assertInstalled('runc'),
    sweep: sweepLimits,
    probe: () =>
      reportOn(backend, VERIFIED, async (report) => {
        const found = await probeRuntime(places, backend, report);
        report.version = await programVersion('runc', /runc version (\d[\d.]*)/);
        return found;
      }),
  };
  return backend;
}
