// The real app: switching among many boxes, and starting beside many that have ended.
import { launchApp } from '../support/e2e.ts';
import { Machine } from '../support/machine.ts';
import { AppWindow } from '../support/window.ts';
import { interleavedValues, median, percentile, time, type Bench } from './harness/index.ts';

/** From the key press until the frame after the next box's last line is on the screen. Runs in the page. */
async function switchTo(line: string) {
  const began = performance.now();
  const modifier = navigator.platform.startsWith('Mac') ? { metaKey: true } : { ctrlKey: true, shiftKey: true };
  dispatchEvent(new KeyboardEvent('keydown', { key: '}', code: 'BracketRight', ...modifier }));
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector('.terminal-host .xterm-rows')?.textContent.includes(line));
  return performance.now() - began;
}

/** From the key that makes a box report until the frame in which its row has the new state. Runs in the page. */
async function showStatus([state, shown]: string[]) {
  const began = performance.now();
  void (window as any).vitrine.call('terminal.input', { box: 'agent', data: new TextEncoder().encode(`${state}\r`) });
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector('[role=option][data-name=agent]')?.textContent.includes(shown!));
  return performance.now() - began;
}

async function timeToStart(machine: Machine) {
  let window: AppWindow | undefined;
  const milliseconds = await time(async () => {
    const { app, page } = await launchApp(machine);
    window = await AppWindow.of(app, page, machine);
    await window.button('Run').waitFor();
  });
  await window!.app.close();
  return milliseconds;
}

export default async ({ quick, machine, report }: Bench) => {
  const count = quick ? 6 : 30;
  const { app, page } = await launchApp(machine);
  const window = await AppWindow.of(app, page, machine);
  for (let index = 0; index < count; index++) {
    const script = `seq -f 'line %g of the history of a box, about as long as code is' 2000; echo end-${index}.; read _`;
    await window.start(script, { name: `box-${index}` });
  }
  await window.showBox('box-0');
  const switches: number[] = [];
  for (let step = 0; step < count * 3; step++) {
    const milliseconds = await page.evaluate(switchTo, `end-${(step + 1) % count}.`);
    // The first visit resizes each terminal to the window.
    if (step >= count) switches.push(milliseconds);
    await page.waitForTimeout(200);
  }
  const measure = `Switching among ${count} boxes with 2,000 lines each`;
  report({ measure: `${measure}: median`, value: median(switches), unit: 'ms', atMost: 100 });
  report({ measure: `${measure}: p95`, value: percentile(switches, 0.95), unit: 'ms', atMost: 100 });

  await window.start(String.raw`while read state; do printf '\033]7501;state=%s\033\\' $state; done`, {
    name: 'agent',
  });
  // Only the rows on the screen are drawn, and its row is the last.
  const list = page.getByRole('listbox', { name: 'Boxes' });
  while ((await list.locator('[data-name=agent]').count()) === 0) {
    await list.hover();
    await page.mouse.wheel(0, 2000);
  }
  const statuses: number[] = [];
  for (let step = 0; step < (quick ? 8 : 40); step++) {
    statuses.push(await page.evaluate(showStatus, step % 2 ? ['done', 'Done'] : ['working', 'Working']));
    await page.waitForTimeout(200);
  }
  const shown = `An agent's report to its row in the sidebar, beside ${count} boxes: p95`;
  report({ measure: shown, value: percentile(statuses, 0.95), unit: 'ms', atMost: 200 });
  await window.call('boxes.panic', { action: 'stop' });

  const ended = quick ? 20 : 200;
  for (let index = count + 1; index < ended; index++) await window.start('seq 2000', { profile: 'shell' });
  await window.call('boxes.panic', { action: 'stop' });
  await app.close();
  const empty = new Machine();
  machine.defer(() => empty.close());
  // With a recent project, New box has more to show. Both machines get one, so that only the ended boxes differ.
  const first = await launchApp(empty);
  const other = await AppWindow.of(first.app, first.page, empty);
  await other.call('boxes.remove', { box: (await other.start('true', { profile: 'shell' })).id, force: true });
  await first.app.close();
  const ms = await interleavedValues(
    { none: () => timeToStart(empty), many: () => timeToStart(machine) },
    { rounds: quick ? 1 : 3, warmUp: 1 },
  );
  const against = { name: 'with none', value: ms.none };
  report({ measure: `Starting the app with ${ended} ended boxes`, value: ms.many, unit: 'ms', against, atMost: 1.1 });
};
