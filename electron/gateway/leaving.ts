import type { Duplex } from 'node:stream';
import { parseFirstBytes } from './wire/first-bytes.ts';

function isRequestProtocol(bytes: Buffer): boolean {
  try {
    return parseFirstBytes(bytes)?.value.protocol !== 'other';
  } catch {
    return true;
  }
}

/**
 * Calls `gone` if a client gives up while it is held. TCP shows no difference between leaving and having no more to
 * say, so the protocol decides: a client of HTTP or TLS that stops writing has left, and any other may await its answer.
 * The end lies behind what the client has written, so up to `mostBytes` are read ahead, and left in the stream.
 */
export function watchForLeaving(stream: Duplex, mostBytes: number, gone: () => void): () => void {
  const stop = (): void => void stream.off('readable', look).off('end', gone);
  function look(): void {
    const bytes = stream.read(mostBytes) as Buffer | null;
    if (bytes === null) return;
    stop();
    stream.unshift(bytes);
    if (bytes.length < mostBytes && isRequestProtocol(bytes)) gone();
  }
  if (stream.readableEnded) queueMicrotask(gone);
  stream.once('end', gone);
  // With a listener, it is being passed to the inspector, and so speaks HTTP.
  if (stream.listenerCount('data') === 0) stream.on('readable', look);
  return stop;
}
