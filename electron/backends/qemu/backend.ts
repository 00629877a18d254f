import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Places } from '../../system/places.ts';
import type { Backend } from '../backend.ts';
import { versionWarnings } from '../minimum-versions.ts';
import { reportOn, tryBox } from '../self-test/trial.ts';
import { confine, setFrozen } from '../linux/confine.ts';
import { KVM_OPTIONS, kvmObstacle } from '../vm/kvm.ts';
import { assertVmReady, launchVm, sparingly, VM_CAPABILITIES, type Monitor } from '../vm/machine.ts';
import { programPath, programVersion } from '../linux/programs.ts';
import { qemuArguments, type Acceleration } from './arguments.ts';

const QEMU = 'qemu-system-x86_64';
const VERIFIED = 'Passes the conformance suite with a real guest under software emulation; not run with KVM.';
const KVM_TRIAL_MS = 15_000;
const START_TIMEOUT_MS = 180_000;

export function hostClockKhz(): number {
  return Math.round(Number(/^cpu MHz\s*: ([\d.]+)/m.exec(readFileSync('/proc/cpuinfo', 'utf8'))?.[1] ?? 2000) * 1000);
}

function monitor(kind: Acceleration['kind'], startTimeoutMs = START_TIMEOUT_MS): Monitor {
  return {
    // Emulated CPUs spend much of their time waiting for each other.
    defaultCpus: kind === 'kvm' ? undefined : 1,
    startTimeoutMs,
    boot: (machine) => {
      const qemu = confine({
        command: [programPath(QEMU), ...qemuArguments(machine, { kind, tscKhz: kind === 'kvm' ? 0 : hostClockKhz() })],
        bindings: machine.bindings,
        options: ['--disable-userns', ...(kind === 'kvm' ? KVM_OPTIONS : [])],
      });
      if (qemu.child.stdout) qemu.listenTo(qemu.child.stdout);
      return {
        stream: qemu.child.stdio[3] as Duplex,
        ended: qemu.ended.then(({ lastWords }) => lastWords),
        kill: qemu.kill,
        setFrozen: (frozen) => setFrozen(qemu, frozen),
        // Every change has arrived by then, and a disk that lasts has been written out.
        shutdownMs: 0,
      };
    },
  };
}

/** Why the guest must be emulated, or null. Some nested hosts open /dev/kvm and then never run the guest. */
async function whyEmulated(places: Places, tryAgain: boolean): Promise<string | null> {
  const obstacle = kvmObstacle();
  if (obstacle) return obstacle;
  // What a trial showed holds until the host restarts or QEMU is replaced.
  const memo = join(places.state, 'kvm-trial');
  const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  const key = `1 ${boot} ${statSync(programPath(QEMU)).mtimeMs.toString()}`;
  const known = !tryAgain && statSync(memo, { throwIfNoEntry: false }) ? readFileSync(memo, 'utf8') : '';
  let works = known === `${key} true`;
  if (!works && known !== `${key} false`) {
    const trial = tryBox(places, (plan, host) => launchVm(places, plan, host, monitor('kvm', KVM_TRIAL_MS)));
    works = await trial.then(
      () => true,
      () => false,
    );
    writeFileSync(memo, `${key} ${String(works)}`);
  }
  return works ? null : '/dev/kvm opens, but a guest did not boot on it.';
}

export function createBackend(places: Places): Backend {
  const assertReady = (): void => {
    if (process.platform === 'linux') programPath(QEMU);
    assertVmReady(places);
  };
  const backend: Backend = {
    name: 'qemu',
    declared: VM_CAPABILITIES,
    assertReady,
    launch: async (plan, host) => {
      assertReady();
      const why = await whyEmulated(places, false);
      if (why) host.notice(`This box is emulated in software, which is slow. ${why}`);
      return launchVm(places, plan, host, monitor(why ? 'emulation' : 'kvm'));
    },
    probe: sparingly(() =>
      reportOn(backend, VERIFIED, async (report) => {
        assertReady();
        report.version = await programVersion(QEMU, /version (\d[\d.]*)/);
        const why = await whyEmulated(places, true);
        if (why) report.warnings.push(`Slow: the guest is emulated in software. ${why}`);
        report.warnings.push(...versionWarnings('QEMU', report.version));
        return tryBox(places, backend.launch);
      }),
    ),
  };
  return backend;
}
