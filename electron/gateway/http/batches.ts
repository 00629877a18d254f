import type { Readable, Writable } from 'node:stream';

/**
 * Like `pipe`, but writes all that arrives in one turn of the event loop as one piece. TLS hands a download over in
 * records of 16 KiB, and a write for each costs several times what carrying its bytes does.
 */
export function pipeInBatches(from: Readable, to: Writable): void {
  let batch: Buffer[] = [];
  const flush = (): void => {
    const [first] = batch;
    if (first === undefined) return;
    const whole = batch.length === 1 ? first : Buffer.concat(batch);
    batch = [];
    if (!to.destroyed && !to.write(whole) && to.writableNeedDrain) from.pause();
  };
  to.on('drain', () => from.resume());
  from.on('data', (chunk: Buffer) => {
    if (batch.push(chunk) === 1) setImmediate(flush);
  });
  from.once('end', () => {
    flush();
    to.end();
  });
}
