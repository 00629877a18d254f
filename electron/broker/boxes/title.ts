import { HIDDEN_CHARACTERS } from '../../contract/text.ts';

const MOST_CHARACTERS = 80;

/** The first line of `text` that says anything, cut at a word if it is long. Null where there is none. */
export function titleFrom(text: string | null | undefined): string | null {
  const [line = ''] = (text ?? '').trim().split(/[\r\n]/, 1);
  // Joiners and variation selectors are parts of emoji and of some scripts.
  const visible = line
    .slice(0, MOST_CHARACTERS * 8)
    .replace(/\s+/g, ' ')
    .replace(HIDDEN_CHARACTERS, (character) => (/\u200c|\u200d|\ufe0f/.test(character) ? character : ''));
  const characters = Array.from(visible.trim());
  if (characters.length <= MOST_CHARACTERS) return characters.join('') || null;
  const cut = characters.slice(0, MOST_CHARACTERS - 1).join('');
  return `${cut.replace(/ \S{0,20}$/, '')}…`;
}
