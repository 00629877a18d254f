import { hash, randomBytes } from 'node:crypto';

/** The first `digits` hexadecimal digits of the text's SHA-256. */
export const digestOf = (text: string, digits: number): string => hash('sha256', text).slice(0, digits);

/** That many random bytes, in hexadecimal. */
export const randomId = (bytes: number): string => randomBytes(bytes).toString('hex');
