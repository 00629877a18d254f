import { mkdirSync, writeFileSync } from 'node:fs';
import { connectToBroker } from '../../electron/control/connect.ts';
import type { Folder } from './folder.ts';
import type { Machine } from './machine.ts';
import { until } from './wait.ts';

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

/** Runs a script that must succeed on the draft of the box `name`, in a box called `as`. */
export function resume(machine: Machine, name: string, as: string, script: string) {
  return machine.ok(['run', '--resume', name, '--name', as, '--', 'sh', '-ec', script]);
}

/** The broker's own API, as the window has it. */
export async function brokerOf(machine: Machine) {
  await machine.ok(['ls']);
  machine.adoptEnv();
  const client = await connectToBroker();
  machine.defer(() => client.close());
  return client;
}

/** More files than are copied outright, in `many/`. */
export function fillWithFiles(project: Folder, count = 3100) {
  mkdirSync(project.join('many'));
  for (let number = 0; number < count; number++) writeFileSync(project.join(`many/${number}`), `file ${number}\n`);
}

/** A live box that reports its state as an agent does, and runs what it is told. */
export async function liveAgent(machine: Machine, name: string) {
  const script = 'while read -r line; do eval "$line"; done';
  await machine.ok([
    'run',
    '--name',
    name,
    '--profile',
    'shell',
    '--workspace',
    'live',
    '--detach',
    '--',
    'sh',
    '-c',
    script,
  ]);
  const client = await brokerOf(machine);
  let count = 0;
  /** Runs `script`, then reports `state`, and waits until the broker has taken that in. */
  const act = async (script: string, state: string) => {
    const message = `step ${++count}`;
    const line = `${script}; printf '\\033]7501;state=${state}:msg=${btoa(message)}\\033\\\\'\n`;
    await client.call('terminal.input', { box: name, data: Buffer.from(line) });
    await until(async () => (await client.call('boxes.get', { box: name })).activityMessage === message);
    await client.call('changes.list', { box: name });
  };
  await act('true', 'idle');
  return {
    act,
    async turn(script: string) {
      await act('true', 'working');
      await act(script, 'done');
    },
  };
}
