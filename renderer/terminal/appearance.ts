import type { ITerminalOptions, ITheme, Terminal } from '@xterm/xterm';
import type { TerminalTheme } from '../../electron/contract/terminal.ts';
import { useStore } from '../store.ts';
import { hasGpu } from './acceleration.ts';

const LIGHT: ITheme = {
  background: '#ffffff',
  foreground: '#1b1f24',
  cursor: '#1b1f24',
  cursorAccent: '#ffffff',
  selectionBackground: '#0a6b7c38',
  black: '#1b1f24',
  red: '#b8272d',
  green: '#19713c',
  yellow: '#8a5600',
  blue: '#1a5fc4',
  magenta: '#8a3fb8',
  cyan: '#0a6b7c',
  white: '#c4cad1',
  brightBlack: '#66707b',
  brightRed: '#d1373d',
  brightGreen: '#1f8749',
  brightYellow: '#a36800',
  brightBlue: '#2a72dc',
  brightMagenta: '#9e52cc',
  brightCyan: '#0d8094',
  brightWhite: '#f0f2f4',
};

const DARK: ITheme = {
  background: '#15171a',
  foreground: '#dde0e4',
  cursor: '#dde0e4',
  cursorAccent: '#15171a',
  selectionBackground: '#5fc8d840',
  black: '#282c31',
  red: '#f47f7a',
  green: '#62c98a',
  yellow: '#ecb653',
  blue: '#79b0f7',
  magenta: '#cb9cf2',
  cyan: '#5fc8d8',
  white: '#c4cad1',
  brightBlack: '#858e99',
  brightRed: '#ffa19d',
  brightGreen: '#86dea7',
  brightYellow: '#f5cd7f',
  brightBlue: '#9ec7fb',
  brightMagenta: '#ddbaf8',
  brightCyan: '#8bdce8',
  brightWhite: '#ffffff',
};

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

const SYMBOL_FONTS = '"Vitrine Symbols", "Vitrine Symbols 2"';
// WebGL keeps the first picture that it makes of each character, so the fonts must be there before any terminal is.
void document.fonts.load(`13px ${SYMBOL_FONTS}`, '⎿⏵');

/** What the broker tells a program that asks for the terminal's colours. */
export function terminalTheme(): TerminalTheme {
  const { background = '', foreground = '' } = prefersDark.matches ? DARK : LIGHT;
  return { isDark: prefersDark.matches, background, foreground };
}

/** Tells programs which background they draw on. */
export function themeVariables(): Record<string, string> {
  return { COLORFGBG: prefersDark.matches ? '15;0' : '0;15' };
}

/** Read once, because reading it makes the page work out every style. */
let systemFonts: string | undefined;

export function appearance(): ITerminalOptions {
  const { terminalFont, terminalFontSize } = useStore.getState().settings;
  systemFonts ??= getComputedStyle(document.documentElement).getPropertyValue('--mono');
  const chosen = terminalFont.replace(/["\\]/g, '').trim();
  return {
    theme: prefersDark.matches ? DARK : LIGHT,
    fontFamily: [chosen && `"${chosen}"`, systemFonts, SYMBOL_FONTS].filter(Boolean).join(', '),
    fontSize: terminalFontSize,
    // Only the WebGL renderer stretches block and line characters across the leading.
    lineHeight: hasGpu() ? 1.2 : 1,
    // Agents choose colours for a dark screen, whatever the theme.
    minimumContrastRatio: 4.5,
  };
}

/** Keeps a terminal in step with the theme and the settings. Returns the function that stops. */
export function followAppearance(terminal: Terminal, changed: () => void): () => void {
  const apply = (): void => {
    terminal.options = appearance();
    changed();
  };
  prefersDark.addEventListener('change', apply);
  const unsubscribe = useStore.subscribe((state, before) => state.settings !== before.settings && apply());
  return () => {
    prefersDark.removeEventListener('change', apply);
    unsubscribe();
  };
}
