import { Socket, type OnReadOpts } from 'node:net';
import type { Duplex } from 'node:stream';
import { pipeBulk } from './bulk.ts';

/** Ends a stream as a failure, where it has a way to. A clean end would look like a server with no more to say. */
export function reset(stream: Duplex): void {
  const isOpenTcp = stream instanceof Socket && !('encrypted' in stream) && stream.writable && stream.remoteFamily;
  if (isOpenTcp) stream.resetAndDestroy();
  else stream.destroy();
}

/**
 * Copies one direction, with back-pressure. A clean end is passed on as a half-close. Anything else ends the other
 * side too, once it has been given what did arrive.
 */
export function pour(from: Duplex, to: Duplex, isBulk = false): void {
  const closed = (): void => {
    if (from.errored && to.writable) to.write('', () => reset(to));
    else if (!from.readableEnded || !from.writableFinished) to.end(() => to.destroy());
  };
  if (isBulk && to instanceof Socket) pipeBulk(from, to);
  else from.pipe(to);
  if (from.destroyed) closed();
  else from.once('close', closed);
}

export function relay(one: Duplex, other: Duplex): void {
  pour(one, other);
  pour(other, one);
}

const [SMALLEST_READ, LARGEST_READ] = [8 * 1024, 512 * 1024];

/**
 * Makes a socket read into one buffer and write from it straight to `to`, where Node would allocate for every 64 kB.
 * The buffer grows only while reads fill it. `to` must be a real socket: another stream might keep the bytes it is given.
 */
export function readStraightInto(to: Socket, from: () => Socket): OnReadOpts {
  let buffer = Buffer.allocUnsafeSlow(SMALLEST_READ);
  let waiting = false;
  const written = (): void => {
    if (!waiting || to.writableLength > 0 || !to.writable) return;
    waiting = false;
    from().resume();
  };
  return {
    buffer: () => buffer,
    callback(length, filled) {
      if (!to.writable) return false;
      to.write(filled.subarray(0, length), written);
      if (length === buffer.length && length < LARGEST_READ) buffer = Buffer.allocUnsafeSlow(length * 4);
      // Until the kernel has taken it all, the next read would overwrite it.
      waiting = to.writableLength > 0;
      if (waiting) from().pause();
      return !waiting;
    },
  };
}
