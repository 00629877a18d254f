import type headless from '@xterm/headless';
import type { TerminalTheme } from '../../contract/terminal.ts';

const THEME_REPORTS = 2031;
const THEME_QUERY = 996;
const COLOUR_QUERIES = { 10: 'foreground', 11: 'background' } as const;

/** Answers a program's questions about the window's colours, and tells one that has asked to know when they change. */
export class ThemeReporter {
  readonly #reply: (text: string) => void;
  #theme: TerminalTheme | null = null;
  #isSubscribed = false;

  constructor({ parser }: headless.Terminal, reply: (text: string) => void) {
    this.#reply = reply;
    for (const [command, colour] of Object.entries(COLOUR_QUERIES)) {
      parser.registerOscHandler(Number(command), (data) => {
        const channels = data === '?' ? this.#theme?.[colour].match(/\w\w/g) : null;
        if (channels) reply(`\x1b]${command};rgb:${channels.map((channel) => channel + channel).join('/')}\x1b\\`);
        return true;
      });
    }
    parser.registerCsiHandler({ prefix: '?', final: 'n' }, ([query]) => {
      if (query === THEME_QUERY) this.#report();
      return false;
    });
    for (const final of ['h', 'l']) {
      parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
        if (modes.includes(THEME_REPORTS)) this.#isSubscribed = final === 'h';
        return false;
      });
    }
    parser.registerEscHandler({ final: 'c' }, () => (this.#isSubscribed = false));
  }

  set(theme: TerminalTheme): void {
    const hasChanged = theme.background !== this.#theme?.background;
    this.#theme = theme;
    if (hasChanged && this.#isSubscribed) this.#report();
  }

  #report(): void {
    if (this.#theme) this.#reply(`\x1b[?997;${this.#theme.isDark ? '1' : '2'}n`);
  }
}
