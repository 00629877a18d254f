/** The most that one pasted or dropped file may hold, and how many one gesture may give. */
export const MOST_GIVEN_BYTES = 25_000_000;
export const MOST_GIVEN_FILES = 20;

/** An agent takes an Enter that comes with a paste for part of it. */
export const BEFORE_ENTER_MS = 400;

/** The keys of a terminal that pastes `text`. No character of it can act as a key, or end the paste. */
export function pasted(text: string): string {
  return `\x1b[200~${text.replace(/\r?\n/g, '\r').replace(/(?![\r\t])\p{Cc}/gu, ' ')}\x1b[201~`;
}
