import { readdirSync, readFileSync } from 'node:fs';

/** Each way in which bubblewrap builds a box, as the broker's environment. */
export const MODES = [
  { mode: 'with everything', env: {} },
  { mode: 'without the gate', env: { VITRINE_WITHOUT: 'gate' } },
  { mode: 'without outer namespaces', env: { VITRINE_WITHOUT: 'namespaces' } },
] as const;

export const NO_PROXY_VARIABLES = 'unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy;';

/** A shell command that runs Python. The source must have no single quote. */
export const python = (source: string) => `python3 -c '${source}'`;

export interface Process {
  pid: number;
  parent: number;
  name: string;
}

/** The test host's living processes. */
export function processes(): Process[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const [, name, state, parent] = /\((.*)\) (\S) (\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))!;
        return state === 'Z' ? [] : [{ pid: Number(pid), parent: Number(parent), name: name! }];
      } catch {
        return [];
      }
    });
}

/** Parents come first. */
export function descendants(pid: number, all = processes()): Process[] {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

export function allGone(earlier: Pick<Process, 'pid'>[]) {
  const living = new Set(processes().map(({ pid }) => pid));
  return earlier.every(({ pid }) => !living.has(pid));
}
