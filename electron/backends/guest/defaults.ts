// The limits of a guest whose plan asks for none.
import { totalmem } from 'node:os';
import type { Limits } from '../plan.ts';

export const DEFAULT_PIDS = 4096;

/** /tmp is held in memory. */
export function tmpBytesUnder({ memoryBytes = Infinity }: Limits): number {
  return Math.min(memoryBytes, 4 * 1024 ** 3, Math.floor(totalmem() / 4));
}
