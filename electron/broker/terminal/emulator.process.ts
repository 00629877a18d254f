// The worker that parses every terminal's output, away from the thread that holds the secrets and decides.
import { parentPort } from 'node:worker_threads';
import type { ActivityReport } from './activity.ts';
import type { Answers, FromEmulator, ToEmulator } from './emulator-messages.ts';
import { Emulator } from './emulator.ts';

/** Each change of activity is stored and sent to every window, so a box cannot cause more than this. */
const ACTIVITY_MS = 100;
const MOST_REPLY_CHARACTERS = 64 * 1024;

interface Open {
  emulator: Emulator;
  /** Passes on what the output parsed so far has caused. */
  flush: () => void;
}

const open = new Map<number, Open>();
const post = (message: FromEmulator): void => parentPort?.postMessage(message);

function start({ screen, size, titles }: Extract<ToEmulator, { type: 'open' }>): Open {
  let replies = '';
  const emulator = new Emulator(size, titles, (reply) => {
    if (replies.length < MOST_REPLY_CHARACTERS) replies += reply;
  });
  let told: ActivityReport = emulator.activity;
  let isResting = false;
  const tellActivity = (): void => {
    const report = emulator.activity;
    if (isResting || (report.activity === told.activity && report.activityMessage === told.activityMessage)) return;
    told = report;
    post({ screen, type: 'activity', report });
    isResting = true;
    setTimeout(() => {
      isResting = false;
      tellActivity();
    }, ACTIVITY_MS);
  };
  const flush = (): void => {
    if (replies) post({ screen, type: 'reply', text: replies });
    replies = '';
    tellActivity();
  };
  return { emulator, flush };
}

function obey(order: ToEmulator, { emulator, flush }: Open): void {
  const answer = (find: () => Answers[keyof Answers]): void =>
    emulator.enqueue(() => {
      flush();
      post({ screen: order.screen, type: 'answer', value: find() });
    });
  switch (order.type) {
    case 'write':
      emulator.enqueue(order.data);
      return answer(() => null);
    case 'snapshot':
      return answer(() => emulator.snapshot(order.withScrollback));
    case 'text':
      return answer(() => emulator.text());
    case 'keep-screen':
      return answer(() => emulator.keepScreen(order.always));
    case 'resize':
      return emulator.enqueue(() => emulator.resize(order.size));
    case 'theme':
      emulator.theme.set(order.theme);
      return flush();
    case 'finish-within':
      return emulator.finishWithin(order.milliseconds);
    case 'close':
      open.delete(order.screen);
      return emulator.enqueue(() => setImmediate(() => emulator.dispose()));
    case 'open':
  }
}

parentPort?.on('message', (order: ToEmulator) => {
  if (order.type === 'open') open.set(order.screen, start(order));
  const screen = open.get(order.screen);
  if (screen) obey(order, screen);
});
