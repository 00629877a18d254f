import { say } from './output.ts';

/** Returns the function that reports a step. A step's figure, after its colon, is redrawn on a terminal and dropped elsewhere. */
export function progressLine(): (text: string) => void {
  let last: string | undefined;
  return (text) => {
    const [step = ''] = text.split(':');
    const { isTTY, columns } = process.stderr;
    if (isTTY && step === last) process.stderr.write('\x1b[A\x1b[2K');
    if (isTTY) say(text.slice(0, Math.max(30, columns - 12)));
    else if (step !== last) say(step);
    last = step;
  };
}
