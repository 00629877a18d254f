import { Unicode11Addon } from '@xterm/addon-unicode11';
import headless from '@xterm/headless';
import type { TerminalSize } from '../../contract/boxes.ts';
import { boundMarks } from '../../contract/combining.ts';
import { SCROLLBACK_LINES } from '../../contract/flow.ts';
import { boundRepeats } from '../../contract/repeats.ts';
import { ActivityReader, type ActivityReport, type ActivityTitles } from './activity.ts';
import type { Snapshot } from './history.ts';
import { Scrollback } from './scrollback.ts';
import { ThemeReporter } from './theme.ts';

/** xterm.js lets other terminals have their turn only between two writes. */
const SLICE_BYTES = 4096;
/** A sequence of two bytes can redraw the whole screen. */
const SLICE_SEQUENCES = 16;
const [ESCAPE, CONTROL_SEQUENCE] = [0x1b, 0x9b];
/** Private modes that the serializer forgets: the cursor's visibility, the mouse encodings and theme reports. */
const LOST_MODES = [25, 1005, 1006, 1015, 1016, 2031];
const HYPERLINK = 8;
const PROGRAM_STATUS = 7501;

type Params = (number | number[])[];

function sliceLength(data: Uint8Array): number {
  const most = Math.min(data.length, SLICE_BYTES);
  for (let at = 0, sequences = 0; at < most; at++) {
    if ((data[at] === ESCAPE || data[at] === CONTROL_SEQUENCE) && ++sequences > SLICE_SEQUENCES) return at;
  }
  return most;
}

/** The broker's own emulator for one terminal. A new viewer gets its snapshot, never the raw history with old queries in it. */
export class Emulator {
  readonly theme: ThemeReporter;
  readonly #terminal: headless.Terminal;
  readonly #scrollback: Scrollback;
  readonly #activity: ActivityReader;
  /** The last sequence that set each forgotten mode. */
  readonly #modes = new Map<string, string>();
  #region = '';
  /** Output to parse, and between it the steps that wait for what came before them. */
  readonly #queue: (Uint8Array | (() => void))[] = [];
  #isParsing = false;
  #deadline = Infinity;

  constructor(size: TerminalSize, titles: ActivityTitles, onReply: (reply: string) => void) {
    this.#terminal = new headless.Terminal({
      ...size,
      scrollback: SCROLLBACK_LINES,
      allowProposedApi: true,
      logLevel: 'off',
    });
    this.#scrollback = new Scrollback(this.#terminal);
    this.#terminal.loadAddon(new Unicode11Addon());
    this.#terminal.unicode.activeVersion = '11';
    this.#terminal.onData(onReply);
    this.theme = new ThemeReporter(this.#terminal, onReply);
    boundRepeats(this.#terminal);
    boundMarks(this.#terminal);
    // A snapshot holds no links, and the emulator would keep every one that is written on a line that stays.
    this.#terminal.parser.registerOscHandler(HYPERLINK, () => true);
    this.#activity = new ActivityReader(titles);
    this.#terminal.onTitleChange((title) => this.#activity.title(title));
    this.#terminal.parser.registerOscHandler(PROGRAM_STATUS, (payload) => {
      this.#activity.report(payload);
      return true;
    });
    this.#watchModes();
  }

  #watchModes(): void {
    const { parser } = this.#terminal;
    // Returning false lets the emulator handle the sequence too.
    const watch = (id: headless.IFunctionIdentifier, note: (params: Params) => void): void => {
      parser.registerCsiHandler(id, (params) => {
        note(params);
        return false;
      });
    };
    for (const final of ['h', 'l']) {
      watch({ prefix: '?', final }, (params) => {
        for (const mode of LOST_MODES.filter((lost) => params.includes(lost)).map(String)) {
          this.#modes.delete(mode);
          this.#modes.set(mode, `\x1b[?${mode}${final}`);
        }
      });
    }
    // xterm.js knows neither keyboard protocol, but a real terminal that attaches later may.
    for (const prefix of ['>', '=']) {
      watch({ prefix, final: 'u' }, ([flags]) => this.#modes.set('keyboard', `\x1b[=${String(flags)}u`));
    }
    watch({ prefix: '<', final: 'u' }, () => this.#modes.delete('keyboard'));
    watch({ prefix: '>', final: 'm' }, (params) =>
      this.#modes.set('other keys', `\x1b[>${params.slice(0, 2).join(';')}m`),
    );
    watch({ intermediates: ' ', final: 'q' }, ([shape]) => this.#modes.set('shape', `\x1b[${String(shape)} q`));
    watch(
      { final: 'r' },
      (params) => (this.#region = params.some(Boolean) ? `\x1b[${params.slice(0, 2).join(';')}r` : ''),
    );
    this.#terminal.buffer.onBufferChange(() => (this.#region = ''));
    parser.registerEscHandler({ final: 'c' }, () => {
      this.#scrollback.forget();
      this.#modes.clear();
      this.#region = '';
      return false;
    });
  }

  get activity(): ActivityReport {
    return this.#activity.current;
  }

  /** Takes output to parse, or a step to run once everything before it has been parsed. */
  enqueue(item: Uint8Array | (() => void)): void {
    this.#queue.push(item);
    if (!this.#isParsing) this.#parse();
  }

  /** xterm.js gets one slice at a time, because what it has been given cannot be taken back at the deadline. */
  readonly #parse = (): void => {
    this.#isParsing = true;
    for (let first = this.#queue[0]; first; first = this.#queue[0]) {
      if (typeof first === 'function' || first.length === 0 || performance.now() > this.#deadline) {
        this.#queue.shift();
        if (typeof first === 'function') first();
        continue;
      }
      const length = sliceLength(first);
      this.#queue[0] = first.subarray(length);
      this.#terminal.write(first.subarray(0, length), this.#parse);
      return;
    }
    this.#isParsing = false;
  };

  finishWithin(milliseconds: number): void {
    this.#deadline = Math.min(this.#deadline, performance.now() + milliseconds);
  }

  keepScreen(always: boolean): boolean {
    if (!always && this.#terminal.buffer.active.type === 'normal') return false;
    this.#deadline = -Infinity;
    return true;
  }

  resize({ cols, rows }: TerminalSize): void {
    this.#terminal.resize(cols, rows);
    this.#region = '';
  }

  snapshot(withScrollback: boolean): Snapshot {
    const { cols, rows, buffer } = this.#terminal;
    const { cursorX, cursorY } = buffer.active;
    // Setting a scroll region sends the cursor home.
    const region = this.#region && `${this.#region}\x1b[${String(cursorY + 1)};${String(cursorX + 1)}H`;
    const lines = withScrollback ? this.#scrollback.whole() : this.#scrollback.screen();
    return {
      size: { cols, rows },
      cursorRow: cursorY,
      omitsHistory: !withScrollback && buffer.normal.baseY > 0,
      data: new TextEncoder().encode(lines + region + [...this.#modes.values()].join('')),
    };
  }

  /** The history and the screen as plain text, and after them the screen of a full-screen program. */
  text(): string {
    const { normal, active } = this.#terminal.buffer;
    return (active.type === 'normal' ? [normal] : [normal, active]).map(textOf).filter(Boolean).join('\n');
  }

  dispose(): void {
    this.#terminal.dispose();
  }
}

function textOf(buffer: headless.IBuffer): string {
  return Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row))
    .map((line, row) => (row === 0 || line?.isWrapped ? '' : '\n') + (line?.translateToString(true) ?? ''))
    .join('')
    .trimEnd();
}
