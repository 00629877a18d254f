const MARKS: Record<string, string> = { '255,254': 'utf-16le', '254,255': 'utf-16be' };

/** UTF-16 where a byte-order mark says so, and otherwise UTF-8. With `fatal`, bytes that are neither throw. */
export function textOf(bytes: Uint8Array, options?: { fatal: boolean }): string {
  return new TextDecoder(MARKS[bytes.subarray(0, 2).join()], options).decode(bytes);
}
