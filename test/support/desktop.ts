// Checks on an app that a test can only watch from outside: packaged and installed builds have no inspector.
import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { Broker } from './broker.ts';
import type { Machine } from './machine.ts';
import type { Origins } from './origins.ts';
import type { Running } from './process.ts';
import { until } from './wait.ts';

/** Passes only if the app has drawn its window and is the machine's broker: no other could hold a request. */
export async function expectAppToRunBoxes(machine: Machine, origin: Origins, app: Running) {
  const pid = await until(
    () => {
      if (app.child.exitCode) throw new Error(`the app ended: ${app.stderr}`);
      return ownerOfWindow();
    },
    () => `the window: ${app.stderr}`,
  );
  // The command that opened the app may have left it running by itself.
  machine.defer(async () => {
    process.kill(pid, 'SIGKILL');
    await until(() => !ownerOfWindow(), 'the window to close');
  });
  await until(async () => (await machine.whoIsBroker()).includes('The Vitrine app'), "the app's broker");
  const site = await origin.http('example.com', 'through the app');
  const person = new Broker(machine, app);
  const terminal = await machine.terminal(['run', '--', 'sh', '-c', `test -t 0 && curl -sS ${site.url}`]);
  await person.answer(await person.nextPrompt(), 'allow');
  await terminal.waitFor('through the app');
  expect(await terminal.done).toMatchObject({ code: 0 });
}

function ownerOfWindow() {
  const ask = (...args: string[]) => spawnSync('xwininfo', args, { encoding: 'utf8' }).stdout;
  const window = /(0x\w+) "[^"]*Vitrine[^"]*": .* \d{3,}x\d{3,}/.exec(ask('-root', '-tree'))?.[1];
  return window ? Number(/Process id: (\d+)/.exec(ask('-id', window, '-wm'))?.[1]) : undefined;
}
