import { nameToBytes } from '../../system/files/names.ts';

/** A path as git writes and reads it: in double quotes with octal escapes, where it holds anything unusual. */
export function quotePath(path: string, always = false): string {
  const escaped = nameToBytes(path)
    .toString('latin1')
    .replace(/[^ -~]|["\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return always || escaped !== path || path.includes(' ') ? `"${escaped}"` : path;
}
