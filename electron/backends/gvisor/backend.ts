import { statSync } from 'node:fs';
import type { Capabilities } from '../../contract/backends.ts';
import { nativeHelper } from '../../system/installation.ts';
import { BOX_RUNTIME, type Places } from '../../system/places.ts';
import type { Backend, BoxHost, RunningBox } from '../backend.ts';
import { cgroupLimits, sweepLimits } from '../linux/limits.ts';
import { programPath, programVersion } from '../linux/programs.ts';
import { isOlder, versionWarnings } from '../minimum-versions.ts';
import { probeRuntime } from '../oci/probe.ts';
import { assertInstalled, guestLaunch, OCI_CAPABILITIES, startRuntime } from '../oci/start.ts';
import { untilUndisturbed } from '../oci/ways.ts';
import { startGuest } from '../guest/guest-box.ts';
import type { Plan } from '../plan.ts';
import { reportOn } from '../self-test/trial.ts';

const VERIFIED = 'Passes the conformance suite under real runsc on Linux x86-64.';
const AS_ROOT =
  "Vitrine is running as root, so a box that broke out of gVisor could change the kernel's settings. Run it as a user.";
const ONE_TTY =
  "With this old gVisor, /dev/tty is never a further command's own terminal, so a pager or a password prompt may not work there.";
const DECLARED: Capabilities = { ...OCI_CAPABILITIES, ownKernel: true };
/** One process in gVisor takes several threads of the host. The helper counts processes; the cgroup is the backstop. */
const HOST_THREADS_PER_PROCESS = 8;
const RUNSC_OWN_THREADS = 256;
/** Releases before this one need `vitrine-old-gvisor.so`, and have no `/dev/tty`. */
const ACCEPTS_NO_AUTOMOUNT = '20230401';
const PRELOAD = `${BOX_RUNTIME}/old-gvisor.so`;

const versions = new Map<string, Promise<string | null>>();

function runscVersion(): Promise<string | null> {
  const key = statSync(programPath('runsc')).mtimeMs.toString();
  const version = versions.get(key) ?? programVersion('runsc', /version \S*?(20\d{6})/);
  versions.set(key, version);
  return version;
}

/** With no network, the raw socket that sets the capture rule reaches only gVisor's own loopback. */
const OPTIONS = [
  '--rootless',
  '--network=none',
  '--net-raw',
  '--ignore-cgroups',
  '--overlay2=none',
  '--root=/tmp/runsc',
];

async function launch(places: Places, plan: Plan, host: BoxHost): Promise<RunningBox> {
  assertInstalled('runsc');
  const started = await startRuntime(places, plan, host, {
    program: 'runsc',
    options: OPTIONS,
    files: { [PRELOAD]: nativeHelper('vitrine-old-gvisor.so') },
    threadsPerProcess: HOST_THREADS_PER_PROCESS,
    ownThreads: RUNSC_OWN_THREADS,
  });
  // Asked while runsc starts, since asking takes as long.
  const version = await runscVersion();
  const isOld = version !== null && isOlder(version, ACCEPTS_NO_AUTOMOUNT);
  const adapted = isOld ? { ...plan, env: { LD_PRELOAD: PRELOAD, ...plan.env } } : plan;
  const usual = guestLaunch(started, adapted, host, { ...DECLARED, limits: [...cgroupLimits(), 'tmp'] });
  return startGuest({
    ...usual,
    setup: () => [
      ['keys'],
      ...(plan.terminal && isOld ? [['link', '/dev/tty', '/dev/pts/0'] as const] : []),
      ...usual.setup(),
    ],
    adapt(command) {
      if (isOld && command.terminal) host.notice(ONE_TTY);
      return command;
    },
  });
}

export function createBackend(places: Places): Backend {
  const backend: Backend = {
    name: 'gvisor',
    declared: DECLARED,
    launch: (plan, host) => untilUndisturbed(() => launch(places, plan, host)),
    assertReady: () => assertInstalled('runsc'),
    sweep: sweepLimits,
    probe: () =>
      reportOn(backend, VERIFIED, async (report) => {
        const found = await probeRuntime(places, backend, report);
        report.version = await runscVersion();
        report.warnings.unshift(...versionWarnings('runsc', report.version));
        if (process.getuid?.() === 0) report.warnings.push(AS_ROOT);
        return found;
      }),
  };
  return backend;
}
