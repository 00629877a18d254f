import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from '../system/lock.ts';

/**
 * With store format 2, each command could be a broker of its own, holding a lock in `owners` and not the state folder's.
 * Those brokers refuse every later format, so this matters only until the store has been upgraded.
 */
export function anOlderBrokerRuns(state: string): boolean {
  const folder = join(state, 'owners');
  if (!existsSync(folder)) return false;
  const isHeld = (name: string): boolean => {
    const lock = tryLock(join(folder, name));
    lock?.release();
    return lock === null;
  };
  if (readdirSync(folder).some(isHeld)) return true;
  rmSync(folder, { recursive: true, force: true });
  return false;
}
