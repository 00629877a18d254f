import { setTimeout as delay } from 'node:timers/promises';
import { BEFORE_ENTER_MS, pasted } from '../../contract/paste.ts';
import type { BoxRecord } from '../boxes/box-record.ts';
import type { Console } from '../terminal/console.ts';

const LOOK_MS = 500;
const LOOKS_FOR_START = 600;
const LOOKS_FOR_KEYS = 40;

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
  const isEmpty = async (): Promise<boolean> => (await console.text()).includes(after);
  const comesTrue = async (looks: number, test: () => Promise<boolean>): Promise<boolean> => {
    for (let look = 0; look < looks && record.box.state !== 'ended'; look++) {
      if (await test()) return true;
      await delay(LOOK_MS, undefined, { ref: false });
    }
    return false;
  };
  // It may show its prompt for a moment before it begins to load.
  const isReady = async (): Promise<boolean> => (await isEmpty()) && (await delay(LOOK_MS).then(isEmpty));

  if (await comesTrue(LOOKS_FOR_START, isReady)) {
    await console.input(Buffer.from(pasted(text)));
    // A busy agent would read the paste and the Enter together, so the Enter waits until the paste shows.
    const hasShown = await comesTrue(LOOKS_FOR_KEYS, async () => !(await isEmpty()));
    await delay(BEFORE_ENTER_MS);
    await console.input(Buffer.from('\r'));
    // The task or the conversation may hold the prompt's words, so the agent's own report counts whatever the screen shows.
    const isTaken = async (): Promise<boolean> =>
      (record.box.activity ?? 'idle') !== 'idle' || (hasShown && (await isEmpty()));
    if (await comesTrue(LOOKS_FOR_KEYS, isTaken)) return;
  }
  if (record.box.state !== 'ended') record.notice(`The agent does not seem to have taken its task: ${text}`);
}
