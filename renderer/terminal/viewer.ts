import '@xterm/xterm/css/xterm.css';
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { Terminal, type IFunctionIdentifier, type ITerminalInitOnlyOptions, type ITerminalOptions } from '@xterm/xterm';
import { boundMarks } from '../../electron/contract/combining.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import { acknowledger } from '../../electron/contract/flow.ts';
import { boundRepeats } from '../../electron/contract/repeats.ts';
import { call, onEvent } from '../broker.ts';
import { appearance, followAppearance, terminalTheme } from './appearance.ts';
import { boundLinks } from './link-limit.ts';
import { holdScrollBar } from './scroll-bar.ts';

/** Device attributes, status and cursor position, and modes. The broker answers these; a second answer would be typed input. */
const QUERIES: IFunctionIdentifier[] = [
  { final: 'c' },
  { prefix: '>', final: 'c' },
  { final: 'n' },
  { prefix: '?', final: 'n' },
  { intermediates: '$', final: 'p' },
  { prefix: '?', intermediates: '$', final: 'p' },
];
/** The broker answers these too: programs end a colour query with a device query, and expect the answers in order. */
const COLOUR_COMMANDS = [4, 10, 11, 12];
const HIDE_CURSOR = '\x1b[?25l';

/** For calls that race with the box's end or removal, where the box's own state says what happened. */
export function quietly(work: Promise<unknown>): void {
  work.catch(() => undefined);
}

function afterNextFrame(step: () => unknown): void {
  requestAnimationFrame(() => setTimeout(step));
}

interface ViewerOptions {
  box: string;
  /** False for a box with pipes, whose lines end in a bare line feed. */
  hasTerminal: boolean;
  host: HTMLElement;
  terminal?: ITerminalOptions & ITerminalInitOnlyOptions;
  /** The replay is on screen, or the font has changed: the terminal may be sized now. */
  onLayout: () => void;
  onFailure: (message: string) => void;
}

/** Shows a box's output in `host` until disposed. Bytes go from the bridge to xterm and never through React. */
export function openViewer({ box, hasTerminal, host, onLayout, onFailure, ...options }: ViewerOptions): {
  terminal: Terminal;
  dispose: () => void;
} {
  const terminal = new Terminal({
    ...appearance(),
    allowProposedApi: true,
    convertEol: !hasTerminal,
    ...options.terminal,
  });
  boundRepeats(terminal);
  boundMarks(terminal);
  boundLinks(terminal);
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = '11';
  for (const query of QUERIES) terminal.parser.registerCsiHandler(query, () => true);
  terminal.parser.registerDcsHandler({ intermediates: '$', final: 'q' }, () => true);
  for (const command of COLOUR_COMMANDS) terminal.parser.registerOscHandler(command, (data) => data.includes('?'));

  let disposed = false;
  let ready = false;
  /** Null until the replay: what comes before it was meant for an earlier viewer. */
  let acknowledge: ((count: number) => void) | null = null;
  const write = (data: Uint8Array | string, then: () => void): void => terminal.write(data, () => disposed || then());

  const attach = (scrollback: boolean): Promise<unknown> =>
    call('terminal.attach', { box, answersQueries: false, scrollback });
  // The screen is shown first, because a long history takes many frames to serialize and to parse.
  const fetchHistory = (): void => {
    if (terminal.options.scrollback !== 0) afterNextFrame(() => disposed || quietly(attach(true)));
  };

  const stopListening = onEvent((event) => {
    if (event.type === 'replay' && event.box === box) {
      acknowledge = acknowledger((count) => quietly(call('terminal.acknowledge', { box, count })));
      let releaseScrollBar: (() => void) | undefined;
      write('', () => {
        ready = false;
        releaseScrollBar = holdScrollBar(terminal);
        terminal.reset();
        if (event.size) terminal.resize(event.size.cols, event.size.rows);
      });
      write(event.data, () => {
        releaseScrollBar?.();
        ready = true;
        onLayout();
        if (event.omitsHistory) fetchHistory();
      });
    } else if (event.type === 'output' && event.box === box && acknowledge) {
      const consumed = acknowledge;
      write(event.data, () => consumed(event.data.length));
    } else if (event.type === 'closed' && event.box === box) {
      terminal.write(HIDE_CURSOR);
    }
  });
  const tellTheme = (): void => quietly(call('terminal.setTheme', { box, theme: terminalTheme() }));
  tellTheme();
  const stopFollowing = followAppearance(terminal, () => {
    tellTheme();
    if (ready) onLayout();
  });
  const observer = new ResizeObserver(() => ready && onLayout());
  observer.observe(host.parentElement ?? host);
  attach(false).catch((error: unknown) => disposed || onFailure(messageOf(error)));
  // Last, so that the broker makes the replay meanwhile.
  terminal.open(host);

  const dispose = (): void => {
    disposed = true;
    observer.disconnect();
    stopListening();
    stopFollowing();
    quietly(call('terminal.detach', { box }));
    terminal.dispose();
  };
  return { terminal, dispose };
}
