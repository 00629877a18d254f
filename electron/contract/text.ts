/** Characters that move the cursor, reorder text or take no space: all can make one name look like another. */
export const HIDDEN_CHARACTERS = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells hidden characters out. Stripping them would show one target and grant another. */
export function reveal(text: string): string {
  return text.replace(HIDDEN_CHARACTERS, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);
}

/** Quotes one word of a command that the person may paste into a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The folder of a rule's `list:FOLDER` target. Null for any other target, a host that is called `list` included. */
export function listedFolder(target: string): string | null {
  return /^list:(?!\d+$)(.+)$/s.exec(target)?.[1] ?? null;
}

/** The target of the rule for any public web page. The gateway holds each request under it to a plain GET or HEAD. */
export const PUBLIC_WEB = 'web:public';

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'kB', 'MB', 'GB', 'TB'];
  const step = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  const value = bytes / 1000 ** step;
  return `${step > 0 && value < 10 ? value.toFixed(1) : Math.round(value).toString()} ${units[step] ?? ''}`;
}

/** What to say of the running boxes that were marked again as soon as their mark was cleared. */
export const stillMarked = (boxes: string[]): string =>
  `The mark is back at once, because private data is still within reach of ${reveal(boxes.join(', '))}. Take that access away or stop the box, and clear it again.`;
