import type { Machine } from './machine.ts';

/** Runs a script that must succeed in a box called `name`. `live` takes a checkpoint. */
export async function work(machine: Machine, name: string, script: string, workspace = 'draft', flags: string[] = []) {
  const profile = workspace === 'live' ? ['--profile', 'shell'] : [];
  const options = ['--name', name, '--workspace', workspace, ...profile, ...flags];
  return machine.ok(['run', ...options, '--', 'sh', '-ec', script]);
}

/** `vitrine diff`, one short line for each change. */
export async function diff(machine: Machine, name: string) {
  const rows = await machine.json(['diff', name]);
  return rows.map(({ path, change, from, runsOnHost, ignored }) =>
    [change, from && `${from} ->`, path, runsOnHost && '(host)', ignored && '(ignored)'].filter(Boolean).join(' '),
  );
}

export const COMMIT = 'git -c user.name=Agent -c user.email=agent@example.com commit -q';

/** The environment that ends the broker that a command starts, just before its `step`th change to the file system. */
export function dyingAt(step: number, more: Record<string, string> = {}) {
  return {
    env: {
      VITRINE_NODE_OPTIONS: `--import=${import.meta.dirname}/die-at-step.js`,
      VITRINE_DIE_AT: String(step),
      ...more,
    },
  };
}
