// Under bubblewrap a pin mounts a folder on itself. Under an OCI runtime it is a fresh bind of the host's folder, which hides
// whatever was mounted beneath it before. Pure.
import { dirname } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import type { Step } from '../linux/steps.ts';

const isWritablePin = (step: Step): boolean => step.kind === 'pin' && step.writable === true;

/** The mount that shows `path`. Mounts come parents first. A read-only pin counts, so that no writable one opens it. */
function holderOf(path: string, steps: readonly Step[]): Step | undefined {
  return steps.findLast(
    (step) => ['bind', 'overlay', 'pin'].includes(step.kind) && !isWritablePin(step) && isWithin(path, step.target),
  );
}

/** Renaming a granted folder above `path` would move the real thing aside, and free its name for the box's own. */
function pinsAbove(path: string, steps: readonly Step[]): Step[] {
  const pins: Step[] = [];
  for (let folder = dirname(path); folder !== '/'; folder = dirname(folder)) {
    const holder = holderOf(folder, steps);
    if (holder?.kind === 'bind' && holder.writable && holder.source === holder.target && holder.target !== folder)
      pins.push({ kind: 'pin', target: folder, source: folder, writable: true });
  }
  return pins;
}

/** The steps with their writable pins as the runtime needs them, and with more on the way to each of `anchored`. */
export function arrangePins(steps: readonly Step[], anchored: readonly string[]): Step[] {
  const wanted = [...steps.filter(isWritablePin), ...anchored.flatMap((path) => pinsAbove(path, steps))];
  const arranged = steps.filter((step) => !isWritablePin(step));
  for (const pin of new Map(wanted.map((step) => [step.target, step])).values()) {
    const holder = holderOf(pin.target, arranged);
    // In a draft, a pin's source is the real project, which must never be writable. An overlay's folders stay put.
    if (holder?.kind !== 'bind') continue;
    const start = arranged.indexOf(holder);
    const beneath = arranged.findIndex(({ target }, index) => index > start && isWithin(target, pin.target));
    // With nothing beneath it, it has nothing to hold in place.
    if (beneath >= 0) arranged.splice(beneath, 0, pin);
  }
  return arranged;
}
