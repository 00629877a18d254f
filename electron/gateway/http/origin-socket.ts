import { Socket } from 'node:net';
import { errnoOf } from '../../contract/errors.ts';

type Done = (error?: Error | null) => void;

const sparingReads =
  (done: Done): Done =>
  (error) =>
    done(errnoOf(error) === 'EPIPE' || errnoOf(error) === 'ECONNRESET' ? null : error);

/**
 * A server may answer an upload early, as with 413, and close. Node would drop the socket at the next failed write, with
 * that answer unread. Here such a write is discarded, and the reading side reports how the connection ended.
 */
export class OriginSocket extends Socket {
  override _write(chunk: Buffer, encoding: BufferEncoding, done: Done): void {
    super._write(chunk, encoding, sparingReads(done));
  }

  override _writev(chunks: { chunk: Buffer; encoding: BufferEncoding }[], done: Done): void {
    super._writev?.(chunks, sparingReads(done));
  }
}
