import { deniedCalls } from '../../electron/backends/hosted/filter.ts';

export const CALLS = Object.fromEntries(
  deniedCalls().map(([, call, x64, arm64]) => [call, { x64: Number(x64), arm64: Number(arm64) }]),
);
export const [ALLOW, ERRNO, KILL] = [0x7fff0000, 0x50000, 0x80000000];

/** Runs a seccomp filter as the kernel would. `high` is the upper half of both arguments. */
export function verdict(filter: Buffer, arch: number, call: number, first = 0, second = 0, high = 0) {
  const data: Record<number, number> = { 0: call, 4: arch, 16: first, 20: high, 24: second, 28: high };
  for (let at = 0, held = 0; ; at += 8) {
    const [code, value] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    const isSo = { 0x15: held === value, 0x25: held > value, 0x35: held >= value, 0x45: (held & value) !== 0 }[code];
    if (code === 0x06) return value;
    if (code === 0x20) held = data[value]!;
    else if (code === 0x54) held = (held & value) >>> 0;
    else if (isSo !== undefined) at += 8 * filter.readUInt8(at + (isSo ? 2 : 3));
    else throw new Error(`unknown instruction ${code}`);
  }
}
