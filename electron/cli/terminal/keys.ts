/** The keys that Vitrine takes for itself in the person's terminal. Each is pressed with Ctrl. */
const KEYS = { card: '\\', detach: ']', suspend: 'z', paste: 'v' } as const;
export type HotKey = keyof typeof KEYS;

/** More than this in one read is pasted text, or the terminal's answer to a query. */
const MOST_TYPED_BYTES = 64;
const PASTE_START = '\x1b[200~';

/**
 * A program can have the terminal send a key in other forms than its control character: the kitty protocol, with or
 * without Caps Lock and Num Lock; xterm's modifyOtherKeys; and the Windows console's key events.
 */
function patternOf(key: string): RegExp {
  const [code, control] = [String(key.charCodeAt(0)), key.charCodeAt(0) & 0x1f];
  const forms = [
    `\\x${control.toString(16).padStart(2, '0')}`,
    `\\x1b\\[${code}(?::\\d*)*;(?:5|69|133|197)(?::1)?(?:;[\\d:]*)?u`,
    `\\x1b\\[27;5;${code}~`,
    `\\x1b\\[\\d+;\\d+;${String(control)};1;\\d+;\\d*_`,
  ];
  return new RegExp(forms.join('|'));
}

/** Finds the first of `wanted` in what the terminal has sent: the input before it, and the key's own bytes. */
export function findHotKey(input: Buffer, wanted: HotKey[]): { key: HotKey; before: Buffer; bytes: Buffer } | null {
  if (input.length > MOST_TYPED_BYTES || input.includes(PASTE_START)) return null;
  for (const key of wanted) {
    const match = patternOf(KEYS[key]).exec(input.toString('latin1'));
    if (match) return { key, before: input.subarray(0, match.index), bytes: Buffer.from(match[0], 'latin1') };
  }
  return null;
}
