import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Limits } from '../plan.ts';
import { cgroupOf, listsController, readOrEmpty, type Controller } from './cgroups.ts';

const BUSCTL = ['/usr/bin/busctl', '/run/current-system/sw/bin/busctl'];
const TIMEOUT_MS = 10_000;

const uid = process.getuid?.() ?? 0;
const runtimeFolder = `/run/user/${uid}`;

/** Whether this user's systemd can put a process under `controller`. Only cgroup v2 is delegated to users. */
export function systemdGoverns(controller: Controller): boolean {
  if (!existsSync(uid === 0 ? '/run/systemd/system' : join(runtimeFolder, 'bus'))) return false;
  const manager = uid === 0 ? '' : `user.slice/user-${uid}.slice/user@${uid}.service`;
  return BUSCTL.some(existsSync) && listsController(join('/sys/fs/cgroup', manager, 'cgroup.controllers'), controller);
}

/** The arguments of `busctl call` that start a scope around a running process. */
export function scopeCall(unit: string, pid: number, limits: Limits, surviveOom: boolean): string[] {
  const properties: (string | number)[][] = [
    ['PIDs', 'au', 1, pid],
    ['CollectMode', 's', 'inactive-or-failed'],
  ];
  if (surviveOom) properties.push(['OOMPolicy', 's', 'continue']);
  if (limits.memoryBytes) properties.push(['MemoryMax', 't', limits.memoryBytes], ['MemorySwapMax', 't', 0]);
  if (limits.cpus) properties.push(['CPUQuotaPerSecUSec', 't', Math.max(10_000, Math.round(limits.cpus * 1e6))]);
  if (limits.pids) properties.push(['TasksMax', 't', limits.pids]);
  const method = ['org.freedesktop.systemd1', '/org/freedesktop/systemd1', 'org.freedesktop.systemd1.Manager'];
  const values = [unit, 'fail', properties.length, ...properties.flat(), 0].map(String);
  return ['call', ...method, 'StartTransientUnit', 'ssa(sv)a(sa(sv))', ...values];
}

const LIMIT_FILES: Record<Controller, string> = { memory: 'memory.max', cpu: 'cpu.max', pids: 'pids.max' };

/** Resolves once the kernel shows the limits: systemd answers before it acts, and skips what it cannot set. */
export async function enterScope(
  unit: string,
  pid: number,
  limits: Limits,
  controllers: Controller[],
  timeout = TIMEOUT_MS,
): Promise<void> {
  const call = (surviveOom: boolean): Promise<unknown> =>
    promisify(execFile)(
      BUSCTL.find(existsSync) ?? 'busctl',
      [uid === 0 ? '--system' : '--user', ...scopeCall(unit, pid, limits, surviveOom)],
      { env: { XDG_RUNTIME_DIR: runtimeFolder }, timeout },
    );
  // Before version 253 a scope has no OOMPolicy, and needs none.
  await call(true).catch(() => call(false));
  const inForce = (controller: Controller): boolean => {
    const folder = cgroupOf(controller, pid)?.folder;
    return folder?.endsWith(`/${unit}`) === true && /^\d/.test(readOrEmpty(join(folder, LIMIT_FILES[controller])));
  };
  const isInside = (): boolean => readOrEmpty(`/proc/${pid}/cgroup`).includes(`/${unit}\n`);
  for (const deadline = Date.now() + timeout; !isInside() || !controllers.every(inForce); await pause(5)) {
    if (Date.now() > deadline) throw new Error('systemd did not apply them');
  }
}
