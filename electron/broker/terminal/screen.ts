import { Worker } from 'node:worker_threads';
import type { TerminalSize } from '../../contract/boxes.ts';
import type { TerminalTheme } from '../../contract/terminal.ts';
import { builtFile } from '../../system/installation.ts';
import type { ActivityReport, ActivityTitles } from './activity.ts';
import type { Answers, FromEmulator, Order, Question } from './emulator-messages.ts';
import type { History, Snapshot } from './history.ts';

const HISTORY_LOST = '[Vitrine lost the earlier text of this terminal.]\r\n';

interface Listeners {
  reply(text: string): unknown;
  activity(report: ActivityReport): void;
}

/** The one worker of this process, and the screens that it emulates. */
class EmulatorThread {
  readonly screens = new Map<number, (message: FromEmulator | null) => void>();
  readonly worker = new Worker(builtFile('emulator.js'), { env: {}, execArgv: [], name: 'terminals' });
  hasExited = false;

  constructor() {
    this.worker.on('message', (message: FromEmulator) => this.screens.get(message.screen)?.(message));
    this.worker.on('error', () => undefined);
    this.worker.on('exit', () => {
      this.hasExited = true;
      for (const receive of this.screens.values()) receive(null);
    });
  }
}

let shared: EmulatorThread | undefined;
let lastId = 0;

/** One terminal's emulator, which runs in a worker. If the worker dies, the box goes on with an empty history. */
export class Screen implements History {
  readonly #id = ++lastId;
  readonly #titles: ActivityTitles;
  readonly #listeners: Listeners | undefined;
  /** Each takes its answer, or null if the worker has died. */
  readonly #asked: ((value: Answers[keyof Answers]) => void)[] = [];
  #size: TerminalSize;
  #thread: EmulatorThread | undefined;
  #isDisposed = false;

  constructor(size: TerminalSize, titles: ActivityTitles = {}, listeners?: Listeners) {
    this.#size = size;
    this.#titles = titles;
    this.#listeners = listeners;
    this.#connect();
  }

  #connect(): EmulatorThread {
    if (this.#thread?.hasExited === false) return this.#thread;
    const isAgain = this.#thread !== undefined;
    if (shared?.hasExited !== false) shared = new EmulatorThread();
    this.#thread = shared;
    shared.screens.set(this.#id, (message) => this.#receive(message));
    shared.worker.ref();
    this.#order({ type: 'open', size: this.#size, titles: this.#titles });
    if (isAgain) this.write(Buffer.from(HISTORY_LOST), () => undefined);
    return shared;
  }

  #receive(message: FromEmulator | null): void {
    if (message === null) for (const settle of this.#asked.splice(0)) settle(null);
    else if (message.type === 'answer') this.#asked.shift()?.(message.value);
    else if (message.type === 'reply') this.#listeners?.reply(message.text);
    else this.#listeners?.activity(message.report);
  }

  #order(order: Order, transfer: ArrayBuffer[] = []): void {
    if (!this.#isDisposed) this.#connect().worker.postMessage({ ...order, screen: this.#id }, transfer);
  }

  #ask<Asked extends Question>(question: Asked, transfer?: ArrayBuffer[]): Promise<Answers[Asked['type']] | null> {
    if (this.#isDisposed) return Promise.resolve(null);
    this.#order(question, transfer);
    return new Promise((resolve) => this.#asked.push(resolve as (value: unknown) => void));
  }

  write(data: Uint8Array, parsed: () => void): void {
    // A small Buffer lies in a pool that it shares with the broker's other data, and the whole pool would be sent.
    const copy = new Uint8Array(data);
    void this.#ask({ type: 'write', data: copy }, [copy.buffer]).then(parsed);
  }

  finishWithin(milliseconds: number): void {
    this.#order({ type: 'finish-within', milliseconds });
  }

  resize(size: TerminalSize): void {
    this.#size = size;
    this.#order({ type: 'resize', size });
  }

  setTheme(theme: TerminalTheme): void {
    this.#order({ type: 'theme', theme });
  }

  async keepScreen(always: boolean): Promise<boolean> {
    return (await this.#ask({ type: 'keep-screen', always })) ?? false;
  }

  async snapshot(withScrollback: boolean): Promise<Snapshot> {
    return (
      (await this.#ask({ type: 'snapshot', withScrollback })) ?? { size: this.#size, data: Buffer.from(HISTORY_LOST) }
    );
  }

  async text(): Promise<string> {
    return (await this.#ask({ type: 'text' })) ?? HISTORY_LOST.trim();
  }

  /** Questions that have been asked are still answered. */
  dispose(): void {
    this.write(new Uint8Array(), () => {
      this.#thread?.screens.delete(this.#id);
      if (this.#thread?.screens.size === 0) this.#thread.worker.unref();
    });
    this.#order({ type: 'close' });
    this.#isDisposed = true;
  }
}
