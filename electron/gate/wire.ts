// The frames of native-helpers/common/frames.h, for fields that are file names and so need not be text.
import { nameFromBytes, nameToBytes } from '../system/files/names.ts';

export type Field = string | number;

export const MAX_FRAME_BYTES = 8 << 20;

export function encodeFrame(fields: readonly Field[]): Buffer {
  // A NUL inside a field would shift every later one into another's meaning.
  if (fields.some((field) => String(field).includes('\0'))) throw new Error('a path contains a NUL character');
  const frame = nameToBytes(`\0\0\0\0${fields.join('\0')}\0`);
  if (frame.length - 4 > MAX_FRAME_BYTES) throw new Error('a message to the gate exceeds 8 MiB');
  frame.writeUInt32LE(frame.length - 4);
  return frame;
}

export class FrameReader {
  #chunks: Buffer[] = [];
  #length = 0;
  #needed = 4;

  /** The frames that `chunk` completes. Throws on a malformed one. */
  push(chunk: Buffer): string[][] {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    if (this.#length < this.#needed) return [];
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const frames: string[][] = [];
    for (;;) {
      const length = rest.length < 4 ? null : rest.readUInt32LE();
      if (length === 0 || (length ?? 0) > MAX_FRAME_BYTES) throw new Error('a frame has an impossible length');
      this.#needed = 4 + (length ?? 0);
      if (rest.length < this.#needed) break;
      if (rest[this.#needed - 1] !== 0) throw new Error('a frame does not end its last field');
      frames.push(nameFromBytes(rest.subarray(4, this.#needed - 1)).split('\0'));
      rest = rest.subarray(this.#needed);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#length = rest.length;
    return frames;
  }
}
