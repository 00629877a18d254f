import { setTimeout as delay } from 'node:timers/promises';
import { BEFORE_ENTER_MS, pasted } from '../../contract/paste.ts';
import type { BoxRecord } from '../boxes/box-record.ts';
import type { Console } from '../terminal/console.ts';

const LOOK_MS = 500;
const MOST_LOOKS = 600;

/** A task for an agent that would take it, as an argument, before it had loaded its conversation. */
export interface TypedTask {
  text: string;
  /** What the agent shows when it is ready for input. */
  after: string;
}

/** Types the task once the agent is ready. The box's screen only decides when the box gets its own task. */
export async function typeTask(
  { console, record }: { console: Console; record: BoxRecord },
  { text, after }: TypedTask,
): Promise<void> {
  let wasReady = false;
  for (let look = 0; look < MOST_LOOKS && record.box.state !== 'ended'; look++) {
    const isReady = (await console.text()).includes(after);
    // It may show its prompt for a moment before it begins to load.
    if (isReady && wasReady) {
      await console.input(Buffer.from(pasted(text)));
      await delay(BEFORE_ENTER_MS);
      return console.input(Buffer.from('\r'));
    }
    wasReady = isReady;
    await delay(LOOK_MS, undefined, { ref: false });
  }
  if (record.box.state !== 'ended')
    record.notice(`The agent did not become ready, so it was not given its task: ${text}`);
}
