/** How many lines of a terminal's history are kept. */
export const SCROLLBACK_LINES = 10_000;

/** A box is paused while a viewer has more than this many bytes unacknowledged. */
export const PAUSE_ABOVE = 512 * 1024;
export const RESUME_BELOW = 128 * 1024;
/** A viewer acknowledges once it has consumed this much. Above `RESUME_BELOW`, a box might never resume. */
export const ACKNOWLEDGE_EVERY = 64 * 1024;

/** Returns a function to call with the size of each `output` event, after it has been parsed or written. */
export function acknowledger(send: (count: number) => void): (count: number) => void {
  let pending = 0;
  return (count) => {
    pending += count;
    if (pending < ACKNOWLEDGE_EVERY) return;
    send(pending);
    pending = 0;
  };
}
