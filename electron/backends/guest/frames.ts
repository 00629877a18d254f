// The guest protocol's encoding. Its other half is native-helpers/guest/guest.h; docs/internals/guest-protocol.md describes both.

export const PROTOCOL_VERSION = '1';
const HEADER_BYTES = 8;
/** The longest payload that a guest may send. */
export const MAX_PAYLOAD = 64 * 1024;
/** What may be sent on a channel before the other side returns credit. */
export const WINDOW = 128 * 1024;

export const FRAME = {
  hello: 1,
  step: 2,
  started: 3,
  failed: 4,
  open: 5,
  accept: 6,
  data: 7,
  credit: 8,
  end: 9,
  reset: 10,
  order: 11,
  answer: 12,
  exit: 13,
  command: 14,
  root: 15,
} as const;

/** After these, the guest opens odd channels and the host even ones, each counting up. */
export const CHANNEL = { input: 1, output: 2, errors: 3, changes: 4 } as const;

/** The changes channel carries frames of its own, with the tree's number where the channel would be. */
export const RECORD = { folder: 1, file: 2, chunk: 3, commit: 4, link: 5, remove: 6, skip: 7, caughtUp: 8 } as const;

export interface Frame {
  type: number;
  channel: number;
  payload: Buffer;
}

/** Something that the real helper never does. It ends the box. The message never quotes the guest. */
export class Violation extends Error {}

export function check(condition: unknown, what: string): asserts condition {
  if (!condition) throw new Violation(what);
}

export function encodeFrame(type: number, channel: number, payload: Uint8Array = Buffer.alloc(0)): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + payload.length);
  frame.writeUInt8(type, 0);
  frame.writeUIntLE(payload.length, 1, 3);
  frame.writeUInt32LE(channel, 4);
  frame.set(payload, HEADER_BYTES);
  return frame;
}

export function encodeFields(fields: readonly (string | number)[]): Buffer {
  return Buffer.from(fields.map((field) => `${field}\0`).join(''));
}

export function decodeFields(payload: Buffer): Buffer[] {
  const fields = [];
  for (let at = 0; at < payload.length;) {
    const end = payload.indexOf(0, at);
    check(end >= 0 && fields.length < 8, 'malformed fields');
    fields.push(payload.subarray(at, end));
    at = end + 1;
  }
  return fields;
}

export function decodeNumber(text: string | undefined, least: number, most: number): number {
  check(text !== undefined && /^\d{1,15}$/.test(text) && +text >= least && +text <= most, 'a number out of range');
  return Number(text);
}

/** Cuts a byte stream into frames. It keeps at most one unfinished frame, and refuses a long one by its header. */
export class FrameReader {
  readonly #partial = Buffer.allocUnsafe(HEADER_BYTES + MAX_PAYLOAD);
  #length = 0;

  get isBetweenFrames(): boolean {
    return this.#length === 0;
  }

  /** A payload is good only until the next frame is taken. */
  *read(chunk: Buffer): Generator<Frame> {
    while (chunk.length > 0) {
      const taken = chunk.copy(this.#partial, this.#length, 0, this.#needed() - this.#length);
      chunk = chunk.subarray(taken);
      this.#length += taken;
      if (this.#length < this.#needed()) continue;
      const payload = this.#partial.subarray(HEADER_BYTES, this.#length);
      this.#length = 0;
      yield { type: this.#partial.readUInt8(0), channel: this.#partial.readUInt32LE(4), payload };
    }
  }

  #needed(): number {
    if (this.#length < HEADER_BYTES) return HEADER_BYTES;
    const length = this.#partial.readUIntLE(1, 3);
    check(length <= MAX_PAYLOAD, 'a frame that is too long');
    return HEADER_BYTES + length;
  }
}
