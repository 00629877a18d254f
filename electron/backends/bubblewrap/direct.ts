// Readies the disk for a box that bwrap builds by itself, since bwrap can neither skip a step nor replace a link.
import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { Plan } from '../plan.ts';
import { directArguments, type DirectArguments } from './arguments.ts';
import { UID } from './machine.ts';
import type { Step } from '../linux/steps.ts';

/** Removes a link that an earlier box left on the way to `relative`. Returns whether something else is at its end. */
function clearLinks(home: string, relative: string): boolean {
  let path = home;
  for (const name of relative.split('/')) {
    const stats = lstatSync((path = join(path, name)), { throwIfNoEntry: false });
    if (stats?.isSymbolicLink()) rmSync(path);
    if (!stats || stats.isSymbolicLink()) return false;
  }
  return true;
}

export function prepareDirect(steps: readonly Step[], { home, runtimeDir }: Plan): DirectArguments {
  const isNeeded = (step: Step, index: number): boolean => {
    const inHome = step.create && step.target !== home.target && isWithin(step.target, home.target);
    if (inHome && home.source.kind === 'bind') {
      const taken = clearLinks(home.source.path, step.target.slice(home.target.length + 1));
      return !taken || step.kind !== 'link';
    }
    if (step.kind === 'link') return !steps.slice(0, index).some(({ target }) => isWithin(step.target, target));
    // bwrap would make a missing target, and leave it among the person's files.
    const path = 'source' in step ? step.source : step.target;
    return !step.optional || realPathOrNull(path) === path;
  };
  const direct = directArguments(steps.filter(isNeeded), runtimeDir, UID);
  mkdirSync(runtimeDir, { recursive: true, mode: 0o700 });
  for (const { path, content, mode } of direct.files) writeFileSync(path, content, { mode });
  return direct;
}
