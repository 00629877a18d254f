// The broker that a client starts when it finds none.
import { once } from 'node:events';
import { closeSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { readOrEmpty } from '../backends/linux/cgroups.ts';
import { enterScope } from '../backends/linux/systemd.ts';
import { toWireError } from '../contract/errors.ts';
import { brokerScope, mayLeave } from '../control/control-group.ts';
import { ownIdentity } from '../control/handshake.ts';
import type { StartReport } from '../control/start-broker.ts';
import { findPlaces } from '../system/places.ts';
import { claim } from './claim.ts';

const REPORT_DESCRIPTOR = 3;
const SCOPE_MS = 1000;
const O_CLOEXEC = 0o2000000;

/**
 * On Linux a child inherits the high descriptors that its parent inherited, such as a shell's `200>lock` or `<(…)`.
 * Whoever waits for those to be closed would wait for this process. All that Node opens itself closes on exec.
 */
function closeInheritedDescriptors(): void {
  if (process.platform !== 'linux') return;
  for (const descriptor of readdirSync('/proc/self/fdinfo').map(Number)) {
    if (descriptor <= REPORT_DESCRIPTOR) continue;
    try {
      const [, flags = ''] = /flags:\s*(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, 'latin1')) ?? [];
      if ((parseInt(flags, 8) & O_CLOEXEC) === 0) closeSync(descriptor);
    } catch {
      // The listing's own descriptor, closed since.
    }
  }
}

/** Closing the first client's terminal must not end every box. Where this fails, later clients are told. */
async function leaveControlGroup(): Promise<void> {
  if (!mayLeave(readOrEmpty('/proc/self/cgroup'), readOrEmpty)) return;
  await enterScope(brokerScope(process.pid), process.pid, {}, [], SCOPE_MS).catch(() => undefined);
}

function report(message: StartReport): void {
  try {
    writeSync(REPORT_DESCRIPTOR, JSON.stringify(message));
    closeSync(REPORT_DESCRIPTOR);
  } catch {
    // The client that started this broker has gone. Others may still come.
  }
}

export async function runOnDemand(setsAside: boolean): Promise<never> {
  closeInheritedDescriptors();
  const told = ['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal));
  await leaveControlGroup();
  try {
    const place = await claim(findPlaces(), { role: 'on-demand', setsAside }, ownIdentity());
    report({ ready: true });
    if ('own' in place) {
      await Promise.race([place.own.unwanted, ...told]);
      await place.own.close();
    }
    process.exit(0);
  } catch (error) {
    report({ error: toWireError(error) });
    process.exit(1);
  }
}
