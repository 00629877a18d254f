import { basename } from 'node:path';
import type { Client } from '../../contract/api.ts';
import type { Box } from '../../contract/boxes.ts';
import { messageOf } from '../../contract/errors.ts';
import type { Replay } from '../../contract/terminal.ts';
import { unheeded } from '../../control/follow.ts';
import { escapeFilter } from '../escape-filter.ts';
import { say } from '../output.ts';
import { CardDialog, WaitingCards } from './cards.ts';
import { ClipboardDialog, clipboardPicture } from './clipboard.ts';
import { DialogScreen, FULL_SCREEN, LEAVE_FULL_SCREEN, widthOf, type Dialog, type DialogHost } from './dialog.ts';
import { findHotKey, type HotKey } from './keys.ts';
import { Modes } from './modes.ts';
import { PictureRequest } from './picture-request.ts';
import { setRawMode, terminalSize } from './raw-mode.ts';

const CLEAR = '\x1b[H\x1b[2J';
const SOFT_RESET = '\x1b[!p';
const CLIPBOARD_NOTE_MS = 8000;
const SHELLS = /^(ba|da|z|k|t?c|fi|a)?sh$|^(nu|pwsh|tmux|screen)$/;

/** An interactive shell has jobs of its own, and Ctrl-Z is for them. */
function hasJobs([program = '', ...args]: string[]): boolean {
  return SHELLS.test(basename(program)) && args.every((arg) => /^(--|-[^c]*$)/.test(arg));
}

export interface Sharing {
  box: Box;
  /** The box's main command, or another one in it. */
  command: Pick<Box, 'id' | 'command'>;
  /** Set where this process does not own the command. */
  detach?: () => void;
}

/**
 * The person's terminal, lent to a box. Vitrine takes it back at a hot key, which the box never sees and cannot make the
 * terminal send. The line that announces a card can be forged, and so it offers nothing but that key.
 */
export class SharedTerminal {
  readonly #client: Client;
  readonly #sharing: Sharing;
  readonly #cards: WaitingCards;
  readonly #modes = new Modes();
  readonly #filter = escapeFilter((asker) =>
    asker === null ? this.#noteClipboard() : void this.#askForPicture(asker),
  );
  readonly #picture: PictureRequest;
  /** Set while the banner says that the box has tried to use the clipboard. */
  #clipboardNote: NodeJS.Timeout | null = null;
  /** Set while Vitrine has the terminal. It is bounded, because the box is paused until its output has been written. */
  #held: (() => void)[] | null = null;
  #open: DialogScreen | null = null;
  #hotKey: Buffer | null = null;
  #hasBanner = false;
  /** Where the top of the box's screen is when the next replay comes: at the cursor, or as far above it as before. */
  #repaint: 'fresh' | 'in-place' | null = null;
  #hasReplayed = false;
  #isClosed = false;

  constructor(client: Client, sharing: Sharing) {
    this.#client = client;
    this.#sharing = sharing;
    this.#cards = new WaitingCards(sharing.box.name);
    this.#picture = new PictureRequest(client, sharing.box, (isNew) => this.#bannerChanged(isNew));
    setRawMode(true);
    process.stdout.on('resize', this.#resize);
    this.#resize();
    unheeded(this.#cards.follow(client, sharing.box.id, (isNew) => this.#cardsChanged(isNew)));
  }

  readonly #resize = (): void => {
    const size = terminalSize();
    if (size) unheeded(this.#client.call('terminal.resize', { box: this.#sharing.command.id, size }));
    this.#host.draw();
  };

  readonly #host: DialogHost = {
    draw: () => {
      const size = terminalSize();
      if (this.#open && size) process.stdout.write(this.#open.draw(size));
    },
    close: () => {
      if (this.#closeDialog()) this.#handBack('in-place');
    },
  };

  /** Shows the box's output, with the banner out of its way so that it never scrolls into the history. */
  show(data: Uint8Array, written?: () => void): void {
    if (this.#held) return void this.#held.push(() => this.show(data, written));
    const shown = this.#filter(data);
    this.#modes.note(shown);
    const parts = [Buffer.from(this.#eraseBanner()), shown, Buffer.from(this.#drawBanner())];
    process.stdout.write(Buffer.concat(parts), () => written?.());
  }

  replay(replay: Replay): void {
    if (this.#held) return void this.#held.push(() => this.replay(replay));
    const [repaint, isFirst] = [this.#repaint, !this.#hasReplayed];
    [this.#repaint, this.#hasReplayed] = [null, true];
    const data = Buffer.from(replay.data);
    const fullScreenAt = data.indexOf(FULL_SCREEN);
    if (this.#modes.isFullScreen && fullScreenAt >= 0) {
      this.show(
        Buffer.concat([Buffer.from(`\x1b[0m\x1b[r${CLEAR}`), data.subarray(fullScreenAt + FULL_SCREEN.length)]),
      );
    } else if (repaint !== null) {
      const up = repaint === 'in-place' && replay.cursorRow ? `\x1b[${String(replay.cursorRow)}A` : '';
      this.show(Buffer.concat([Buffer.from(`\x1b[0m\x1b7\x1b[r\x1b8\r${up}\x1b[J`), data]));
    } else if (data.length > 0) {
      const isOwnStart = isFirst && !this.#sharing.detach;
      this.show(
        isOwnStart
          ? data
          : Buffer.concat([Buffer.from((this.#modes.isFullScreen ? LEAVE_FULL_SCREEN : '') + CLEAR), data]),
      );
    }
  }

  #noteClipboard(): void {
    this.#clipboardNote ??= setTimeout(() => {
      this.#clipboardNote = null;
      this.#bannerChanged(false);
    }, CLIPBOARD_NOTE_MS).unref();
  }

  async #askForPicture(asker: number): Promise<void> {
    if (await this.#picture.hear(asker)) return;
    this.#noteClipboard();
    this.#bannerChanged(false);
  }

  async #answerPicture(): Promise<void> {
    const dialog = await this.#picture.dialog(this.#host);
    if (!this.#isClosed && !this.#held) this.#openDialog(dialog);
  }

  #bannerText(): string | null {
    const summary = this.#cards.summary() ?? this.#picture.summary();
    if (summary !== null) return `Press Ctrl-\\ to answer: ${summary}`;
    if (!this.#clipboardNote) return null;
    const canPaste = this.#hotKeys().includes('paste');
    return `A box cannot use your clipboard. ${canPaste ? 'Ctrl-V gives it a picture; select' : 'Paste to it, or select'} text to copy.`;
  }

  #drawBanner(): string {
    const [text, size] = [this.#bannerText(), terminalSize()];
    if (text === null || size === null || this.#isClosed) return '';
    this.#hasBanner = true;
    const characters = Array.from(` ${text} `).slice(0, size.cols);
    while (characters.length > 0 && widthOf(characters.join('')) >= size.cols) characters.pop();
    // A line feed and a step back up, so that the cursor's own line is never the last one.
    const room = this.#modes.isFullScreen || this.#modes.hasRegion ? '' : '\x1bD\x1b[A';
    return `${room}\x1b7\x1b[${String(size.rows)}H\x1b[0m\x1b[2K\x1b[30;43m${characters.join('')}\x1b8`;
  }

  #eraseBanner(): string {
    if (!this.#hasBanner) return '';
    this.#hasBanner = false;
    return `\x1b7\x1b[${String(terminalSize()?.rows ?? 1)}H\x1b[0m\x1b[2K\x1b8`;
  }

  #cardsChanged(isNew: boolean): void {
    this.#open?.dialog.refresh?.();
    this.#bannerChanged(isNew);
  }

  #bannerChanged(rings: boolean): void {
    if (this.#held || this.#isClosed) return;
    const hadBanner = this.#hasBanner;
    process.stdout.write((rings ? '\x07' : '') + this.#eraseBanner() + this.#drawBanner());
    if (hadBanner && !this.#hasBanner) this.#askForRepaint('in-place');
  }

  #askForRepaint(where: 'fresh' | 'in-place'): void {
    this.#repaint = where;
    unheeded(
      this.#client.call('terminal.attach', { box: this.#sharing.command.id, answersQueries: true, scrollback: false }),
    );
  }

  #send(data: Buffer): void {
    if (data.length > 0) unheeded(this.#client.call('terminal.input', { box: this.#sharing.command.id, data }));
  }

  /** Takes what the terminal has sent. */
  input(data: Buffer): void {
    if (this.#open) {
      const again = this.#cards.summary() === null && findHotKey(data, ['card']) && this.#hotKey;
      if (!again) return this.#open.input(data);
      this.#host.close();
      return this.#send(again);
    }
    const found = this.#held ? null : findHotKey(data, this.#hotKeys());
    this.#send(found?.before ?? data);
    const isForPicture = this.#cards.summary() === null && this.#picture.summary() !== null;
    if (found?.key === 'card' && isForPicture) void this.#answerPicture();
    else if (found?.key === 'card')
      this.#openDialog(new CardDialog(this.#client, this.#cards, this.#host), found.bytes);
    else if (found?.key === 'detach') this.#sharing.detach?.();
    else if (found?.key === 'suspend') void this.#suspend();
    else if (found?.key === 'paste') void this.#paste(found.bytes);
  }

  #hotKeys(): HotKey[] {
    const { box, command, detach } = this.#sharing;
    const keys: HotKey[] = ['card'];
    if (detach) keys.push('detach');
    if (process.platform !== 'win32' && !hasJobs(command.command)) keys.push('suspend');
    // Only an agent takes Ctrl-V to mean a picture.
    if (command.id === box.id && box.agent) keys.push('paste');
    return keys;
  }

  #openDialog(dialog: Dialog, hotKey: Buffer | null = null): void {
    this.#held ??= [];
    [this.#open, this.#hotKey] = [new DialogScreen(dialog), hotKey];
    process.stdout.write(
      this.#eraseBanner() + (this.#modes.isFullScreen ? '' : FULL_SCREEN) + SOFT_RESET + this.#modes.undo(),
    );
    this.#host.draw();
  }

  #closeDialog(): boolean {
    if (!this.#open) return false;
    this.#open = null;
    process.stdout.write(`${this.#modes.isFullScreen ? CLEAR : LEAVE_FULL_SCREEN}\x1b[?25h`);
    return true;
  }

  #release(): void {
    const held = this.#held ?? [];
    this.#held = null;
    for (const show of held) show();
  }

  #handBack(where: 'fresh' | 'in-place'): void {
    process.stdout.write(this.#modes.restore());
    this.#release();
    this.#askForRepaint(where);
  }

  async #paste(key: Buffer): Promise<void> {
    const picture = await clipboardPicture();
    if (this.#isClosed || this.#held) return;
    if (picture === null) return this.#send(key);
    const { id: box, name } = this.#sharing.box;
    const give = async (data: Buffer): Promise<void> => {
      const path = await this.#client.call('terminal.give', { box, name: 'pasted.png', data });
      this.#send(Buffer.from(`\x1b[200~${path} \x1b[201~`));
    };
    this.#openDialog(new ClipboardDialog(this.#host, name, picture, give));
  }

  /** Stops this process as a job of the person's shell. A box that it owns is frozen meanwhile, as a stopped job would be. */
  async #suspend(): Promise<void> {
    const { box, command, detach } = this.#sharing;
    const panic = (action: 'freeze' | 'thaw'): Promise<unknown> =>
      this.#client.call('boxes.panic', { action, box: box.id });
    this.#held = [];
    let state = 'keeps running';
    try {
      if (
        !detach &&
        command.id === box.id &&
        (await this.#client.call('boxes.get', { box: box.id })).state === 'running'
      ) {
        await panic('freeze');
        state = 'is frozen';
      }
    } catch (error) {
      state = `could not be frozen (${messageOf(error)}) and keeps running`;
    }
    if (this.#isClosed) return;
    const { isFullScreen } = this.#modes;
    process.stdout.write(
      `${this.#eraseBanner()}${this.#modes.undo()}${isFullScreen ? LEAVE_FULL_SCREEN : '\x1b[J'}\r\n`,
    );
    setRawMode(false);
    say(`${box.name} ${state}. Type fg to go back to it.`);
    // The whole job, as the terminal itself would. This returns when the job is continued.
    process.kill(0, 'SIGTSTP');
    setRawMode(true);
    if (isFullScreen) process.stdout.write(FULL_SCREEN);
    if (state === 'is frozen') unheeded(panic('thaw'));
    this.#resize();
    this.#handBack('fresh');
  }

  /** Gives the terminal back to the shell. A command that ended by itself has cleared up after itself. */
  close(wasCutOff: boolean): void {
    this.#isClosed = true;
    const wasOpen = this.#closeDialog();
    this.#release();
    const reset = `${this.#modes.undo()}${this.#modes.isFullScreen ? LEAVE_FULL_SCREEN : ''}`;
    process.stdout.write(this.#eraseBanner() + (wasCutOff ? `${reset}\r\n` : wasOpen ? reset : ''));
    process.stdout.off('resize', this.#resize);
    setRawMode(false);
    if (!this.#clipboardNote) return;
    clearTimeout(this.#clipboardNote);
    say(`${this.#sharing.box.name} tried to use your clipboard, and was refused.`);
  }
}
