import { expect, test, vi } from 'vitest';
import { typeTask } from '../../electron/broker/conversations/typing.ts';

vi.mock('node:timers/promises', () => ({ setTimeout: () => Promise.resolve() }));

const PROMPT = 'Type your message';

test.for([
  { task: 'Fix it', takes: true, reports: true },
  { task: 'Fix it', takes: true, reports: false },
  { task: `Translate "${PROMPT}"`, takes: true, reports: true },
  { task: 'Fix it', takes: false, reports: true },
  { task: 'Fix it', takes: false, reports: false },
])('a typed task is said to be lost only if it is: %j', async ({ task, takes, reports }) => {
  let screen = PROMPT;
  const box = { state: 'running', activity: reports ? 'idle' : null };
  const input = (keys: Buffer) => {
    if (keys.toString() !== '\r') screen = task;
    else if (takes) [screen, box.activity] = [`${task}\n${PROMPT}`, reports ? 'working' : null];
  };
  const notice = vi.fn();
  const live = { console: { text: () => Promise.resolve(screen), input }, record: { box, notice } };
  await typeTask(live as never, { text: task, after: PROMPT });
  expect(notice).toHaveBeenCalledTimes(takes ? 0 : 1);
});
