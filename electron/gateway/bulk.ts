import type { Readable, Writable } from 'node:stream';

/** Smaller pieces may share their memory with others, and are no burden to the garbage collector. */
const LEAST_FREED_BYTES = 8 * 1024;

function free({ buffer, length }: Buffer): void {
  if (length >= LEAST_FREED_BYTES && length === buffer.byteLength) (buffer as ArrayBuffer).transfer(0);
}

/**
 * `pipe` for a download. Node allocates a buffer for every piece that it reads, and leaving those to the garbage
 * collector costs more than TLS does, so each is freed once it has been written. `from` must therefore have no other
 * reader, and `to` must be a socket or an HTTP message, which keep nothing that they are given. All that arrives in one
 * turn of the event loop goes out in one write.
 */
export function pipeBulk(from: Readable, to: Writable): void {
  let batch: Buffer[] = [];
  let unwritten = 0;
  const written = (piece: Buffer): void => {
    unwritten -= piece.length;
    free(piece);
    // Not on `drain`, which a corked HTTP message may never send.
    if (unwritten === 0) from.resume();
  };
  const flush = (): void => {
    const pieces = batch;
    batch = [];
    if (pieces.length === 0 || to.destroyed || to.writableEnded) return;
    to.cork();
    for (const piece of pieces) {
      unwritten += piece.length;
      to.write(piece, () => written(piece));
    }
    to.uncork();
    if (to.writableLength > to.writableHighWaterMark) from.pause();
  };
  from.on('data', (piece: Buffer) => {
    if (batch.push(piece) === 1) setImmediate(flush);
  });
  from.prependOnceListener('close', flush).once('end', () => {
    flush();
    to.end();
  });
  from.resume();
}
