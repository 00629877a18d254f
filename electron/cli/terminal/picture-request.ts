import type { Client } from '../../contract/api.ts';
import type { Box } from '../../contract/boxes.ts';
import { reveal } from '../../contract/text.ts';
import { unheeded } from '../../control/follow.ts';
import { ClipboardDialog, clipboardPicture } from './clipboard.ts';
import type { Dialog, DialogHost } from './dialog.ts';

/** As long as the program waits: see native-helpers/common/clipboard.c. */
const ANSWER_MS = 120_000;

/** A program in the box that waits for the clipboard's picture. The clipboard is not read before the person's hot key. */
export class PictureRequest {
  readonly #client: Client;
  readonly #box: Box;
  readonly #changed: (isNew: boolean) => void;
  #asker: number | null = null;
  #timer: NodeJS.Timeout | undefined;
  #isHearing = false;

  constructor(client: Client, box: Box, changed: (isNew: boolean) => void) {
    this.#client = client;
    this.#box = box;
    this.#changed = changed;
  }

  summary(): string | null {
    return this.#asker === null ? null : `${reveal(this.#box.name)} wants the picture on your clipboard`;
  }

  #tell(asker: number | null, step: 'heard' | 'answer', data: Buffer = Buffer.of()): Promise<null> {
    if (asker === null) return Promise.resolve(null);
    return this.#client.call('terminal.answerPicture', { box: this.#box.id, asker, step, data });
  }

  #set(asker: number | null): void {
    const isNew = this.#asker === null && asker !== null;
    clearTimeout(this.#timer);
    this.#asker = asker;
    if (asker !== null) this.#timer = setTimeout(() => this.#set(null), ANSWER_MS).unref();
    this.#changed(isNew);
  }

  /** Resolves to whether a card now waits. A box can ask without end, so one request is taken at a time, the latest. */
  async hear(asker: number): Promise<boolean> {
    if (this.#isHearing) return false;
    this.#isHearing = true;
    try {
      await this.#tell(asker, 'heard');
      const earlier = this.#asker;
      this.#set(asker);
      if (earlier !== asker) await this.#tell(earlier, 'answer').catch(() => null);
      return true;
    } catch {
      return false;
    } finally {
      this.#isHearing = false;
    }
  }

  async dialog(host: DialogHost): Promise<Dialog> {
    const asker = this.#asker;
    let isAnswered = false;
    const close = (): void => {
      if (!isAnswered) unheeded(this.#tell(asker, 'answer'));
      if (this.#asker === asker) this.#set(null);
      host.close();
    };
    const give = async (picture: Buffer): Promise<void> => {
      await this.#tell(asker, 'answer', picture);
      isAnswered = true;
    };
    return new ClipboardDialog({ draw: () => host.draw(), close }, this.#box.name, await clipboardPicture(), give);
  }
}
