import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 8;
let sliceStarted = 0;

/**
 * Small file operations are several times cheaper when synchronous. Every loop of them awaits this, so that terminals
 * and prompts never wait for more than one slice.
 */
export async function pace(): Promise<void> {
  if (performance.now() - sliceStarted < SLICE_MS) return;
  await setImmediate();
  sliceStarted = performance.now();
}
