import type { Socket } from 'node:net';
import { VitrineError, type WireError } from '../contract/errors.ts';
import type { BrokerEvent } from '../contract/events.ts';

/**
 * A frame is two big-endian 32-bit lengths, then JSON, then bytes. The bytes are one field of the message's body,
 * which keeps terminal output out of JSON.
 */
const HEADER_BYTES = 8;
export const MOST_FRAME_BYTES = 64 * 1024 * 1024;

export type Message =
  | { type: 'call'; id: number; method: string; body: unknown }
  | { type: 'result'; id: number; body: unknown }
  | { type: 'error'; id: number; body: WireError }
  | { type: 'event'; body: BrokerEvent }
  /** From a client: end my session. From a broker: I am leaving, and have begun no call that is still unanswered. */
  | { type: 'close'; body: null };

function bytesField(body: unknown): [string, Uint8Array] | undefined {
  if (typeof body !== 'object' || body === null || Array.isArray(body)) return undefined;
  return Object.entries(body).find((field): field is [string, Uint8Array] => field[1] instanceof Uint8Array);
}

export function send(socket: Socket, message: Message): void {
  const [bytesAt, data] = bytesField(message.body) ?? [];
  const json = JSON.stringify(
    bytesAt === undefined ? message : { ...message, bytesAt, body: { ...(message.body as object), [bytesAt]: null } },
  );
  const jsonBytes = Buffer.byteLength(json);
  if (jsonBytes + (data?.length ?? 0) > MOST_FRAME_BYTES) {
    throw new VitrineError('limit', 'A message to or from the broker may hold 64 MiB at most.');
  }
  if (!socket.writable) return;
  const head = Buffer.allocUnsafe(HEADER_BYTES + jsonBytes);
  head.writeUInt32BE(jsonBytes, 0);
  head.writeUInt32BE(data?.length ?? 0, 4);
  head.write(json, HEADER_BYTES);
  socket.cork();
  socket.write(head);
  if (data?.length) socket.write(data);
  socket.uncork();
}

/** Returns a function that takes a stream's chunks, and throws at the first frame that breaks the protocol. */
export function frameReader(onMessage: (message: Message) => void): (chunk: Buffer) => void {
  let chunks: Buffer[] = [];
  let held = 0;
  let needed = HEADER_BYTES;
  return (chunk) => {
    chunks.push(chunk);
    held += chunk.length;
    if (held < needed) return;
    let buffer = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    for (needed = HEADER_BYTES; buffer.length >= HEADER_BYTES; needed = HEADER_BYTES) {
      const jsonEnd = HEADER_BYTES + buffer.readUInt32BE(0);
      needed = jsonEnd + buffer.readUInt32BE(4);
      if (needed > HEADER_BYTES + MOST_FRAME_BYTES) throw new Error('oversized frame');
      if (buffer.length < needed) break;
      const message = JSON.parse(buffer.toString('utf8', HEADER_BYTES, jsonEnd)) as Message & { bytesAt?: string };
      if (message.bytesAt)
        Object.assign(message.body as object, { [message.bytesAt]: buffer.subarray(jsonEnd, needed) });
      buffer = buffer.subarray(needed);
      onMessage(message);
    }
    chunks = buffer.length > 0 ? [buffer] : [];
    held = buffer.length;
  };
}

/** Any violation of the protocol ends the connection. */
export function receive(socket: Socket, onMessage: (message: Message) => void): void {
  const read = frameReader(onMessage);
  socket.on('data', (chunk: Buffer) => {
    try {
      read(chunk);
    } catch {
      socket.destroy();
    }
  });
  socket.on('error', () => socket.destroy());
}
