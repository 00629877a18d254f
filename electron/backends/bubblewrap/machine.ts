// What this machine offers, found without starting anything.
import { existsSync } from 'node:fs';
import { release, totalmem } from 'node:os';
import type { LimitName } from '../../contract/backends.ts';
import { VitrineError } from '../../contract/errors.ts';
import { BWRAP_PATHS } from '../../system/bubblewrap.ts';
import { readOrEmpty } from '../linux/cgroups.ts';
import { cgroupLimits } from '../linux/limits.ts';
import { INSTALL_BUBBLEWRAP } from './causes.ts';

export function findBwrap(): string {
  if (process.platform !== 'linux') throw new VitrineError('unavailable', 'bubblewrap runs only on Linux.');
  const found = BWRAP_PATHS.find((path) => existsSync(path));
  if (found) return found;
  throw new VitrineError(
    'unavailable',
    `bubblewrap is not installed (there is no /usr/bin/bwrap). ${INSTALL_BUBBLEWRAP}`,
  );
}

export const UID: number = process.getuid?.() ?? 0;

const [MAJOR = 0, MINOR = 0] = release()
  .split('.')
  .map((part) => parseInt(part));

/** From Linux 5.14, RLIMIT_NPROC counts each user namespace apart, and so needs no cgroup. It never binds root. */
export const COUNTS_PROCESSES_PER_BOX: boolean = UID !== 0 && (MAJOR > 5 || (MAJOR === 5 && MINOR >= 14));

export function enforceableLimits(): LimitName[] {
  return [...new Set<LimitName>([...cgroupLimits(), ...(COUNTS_PROCESSES_PER_BOX ? ['pids' as const] : []), 'tmp'])];
}

export function openFileLimit(): number {
  return Number(/^Max open files +(\d+)/m.exec(readOrEmpty('/proc/self/limits'))?.[1] ?? Infinity);
}

/** /tmp is held in memory. */
export const DEFAULT_TMP_BYTES: number = Math.floor(totalmem() / 4);

/** `VITRINE_WITHOUT=gate,capture,namespaces` in the broker's environment runs boxes as a machine lacking them would. */
export function isTurnedOff(part: 'gate' | 'capture' | 'namespaces'): boolean {
  return process.env.VITRINE_WITHOUT?.split(',').includes(part) ?? false;
}
