/**
 * A box's output on the person's own terminal could read or set their clipboard, send files, or have the terminal type
 * a title back into their shell. Only whole sequences of the kinds that draw, and harmless queries, get through.
 */
const STRING_END = String.raw`(?:\x07|\x1b\\)`;
const SEQUENCE = new RegExp(
  String.raw`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*${STRING_END}|(?![[\]PX^_])[ -/]*[0-~])|\x1b|\xc2[\x80-\x9f]`,
  'g',
);
/** The start of a sequence, or of a C1 control, that the next chunk may complete. */
const UNFINISHED = /(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*)|\xc2)$/;
const MOST_UNFINISHED = 8192;
const CLIPBOARD = '\x1b]52;';
/** From a box's stand-in for `xclip`, with the id of the process that waits for the clipboard's picture. */
const PICTURE = /\x1b\]52;c;\?;(\d{1,9})\x07/;

/** Titles, the cursor's colour, resets of colours, links, notifications and prompt marks. */
const HARMLESS_OSC = new RegExp(
  String.raw`^\x1b\](?:[0-2]|8|9(?!;(?!4;)\d+;)|12|104|11[0-2]|133)(?:;(?:(?!\xc2[\x80-\x9f])[^\x00-\x1f])*)?${STRING_END}$`,
);
/** Colours may be asked for but not set: a box could give a card's warnings the colour of the background. */
const COLOUR_QUERY = new RegExp(String.raw`^\x1b\](?:4(?:;\d+;\?)+|1[01](?:;\?)+)${STRING_END}$`);
/** Of the window operations, only size reports and the title stack. */
const HARMLESS_WINDOW = /^\x1b\[(?:14|16|18|2[23](?:;\d*)*)t$/;

/** These send later text to another window, a status line or an older kind of terminal, where a card would not be seen. */
const HIDES_OUTPUT = /^\x1b\[(?:\?(?:[\d:]*;)*0*(?:38(?:[;:][\d;:]*)?h|2(?:[;:][\d;:]*)?l)|[\d;]*\$[}~])$/;

function isHarmless(sequence: string): boolean {
  const introducer = sequence[1];
  if (!sequence.startsWith('\x1b') || introducer === undefined || 'PX^_k'.includes(introducer)) return false;
  if (HIDES_OUTPUT.test(sequence)) return false;
  // Once a terminal has left UTF-8, a byte of ordinary text can begin any sequence.
  if (introducer === '%') return false;
  if (introducer === ']') return HARMLESS_OSC.test(sequence) || COLOUR_QUERY.test(sequence);
  // `i` sends the screen to a printer, which some terminals take to be a program.
  return introducer !== '[' || !/[ti]$/.test(sequence) || HARMLESS_WINDOW.test(sequence);
}

/** Returns a function that takes a stream's chunks and gives what may be shown. */
export function escapeFilter(onClipboard?: (pictureFor: number | null) => void): (chunk: Uint8Array) => Buffer {
  let held = '';
  return (chunk) => {
    const text = held + Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1');
    held = UNFINISHED.exec(text.slice(-MOST_UNFINISHED))?.[0] ?? '';
    const whole = text.slice(0, text.length - held.length);
    if (whole.includes(CLIPBOARD)) onClipboard?.(Number(PICTURE.exec(whole)?.[1]) || null);
    const shown = whole
      .replace(SEQUENCE, (sequence) => (isHarmless(sequence) ? sequence : '\0'))
      // Dropping a sequence must not join the two halves of a C1 control.
      .replace(/\xc2(?![\xa0-\xbf])/g, '?')
      // ENQ makes some terminals type a message of their own.
      .replace(/[\0\x05]/g, '');
    return Buffer.from(shown, 'latin1');
  };
}
