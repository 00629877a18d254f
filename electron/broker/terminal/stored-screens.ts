import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { terminalSize } from '../../contract/boxes.ts';
import { errnoOf, VitrineError } from '../../contract/errors.ts';
import type { History, Snapshot } from './history.ts';
import { Screen } from './screen.ts';

const FORMAT = 1;
const SAVE_MS = 1000;
/** A long history is saved less often, to spare the disk. */
const SAVED_BYTES_PER_MS = 400;
/** So much output between two looks is a flood, whose history would be out of date before it was saved. */
const FLOOD_BYTES = 1024 * 1024;
const MOST_SAVES_PUT_OFF = 10;

/** Saves one box's screen while it runs. */
export interface ScreenSaver {
  changed(bytes: number): void;
  /** Saves it for the last time. */
  finish(): Promise<void>;
}

/** The last screen and history of each box, one file for each: a line of JSON, and then the snapshot's bytes. */
export class StoredScreens {
  readonly #folder: string;
  /** The work that is under way on each box's file. It is done in order, so a reader finds the last screen. */
  readonly #busy = new Map<string, Promise<unknown>>();

  constructor(state: string) {
    this.#folder = join(state, 'screens');
  }

  #inTurn<T>(box: string, work: (file: string) => Promise<T>): Promise<T> {
    const done = (this.#busy.get(box) ?? Promise.resolve()).then(() => work(join(this.#folder, box)));
    const settled: Promise<unknown> = done
      .catch(() => undefined)
      .then(() => this.#busy.get(box) === settled && this.#busy.delete(box));
    this.#busy.set(box, settled);
    return done;
  }

  /** Resolves with the size saved. A full disk must not end a box, and leaves the earlier screen in place. */
  #save(box: string, history: History): Promise<number> {
    return this.#inTurn(box, async (file) => {
      const { size, data } = await history.snapshot(true);
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await writeFile(`${file}.new`, [`${JSON.stringify({ format: FORMAT, size })}\n`, data], { mode: 0o600 });
      await rename(`${file}.new`, file);
      return data.length;
    }).catch(() => 0);
  }

  saver(box: string, history: History): ScreenSaver {
    let timer: NodeJS.Timeout | undefined;
    let [unsaved, sinceLook, putOff, savedBytes] = [false, 0, 0, 0];
    const look = (): void => {
      const isFlooding = sinceLook > FLOOD_BYTES && ++putOff <= MOST_SAVES_PUT_OFF;
      [timer, sinceLook] = [undefined, 0];
      if (isFlooding || this.#busy.has(box)) return changed(0);
      [unsaved, putOff] = [false, 0];
      void this.#save(box, history).then((bytes) => (savedBytes = bytes));
    };
    const changed = (bytes: number): void => {
      unsaved = true;
      sinceLook += bytes;
      timer ??= setTimeout(look, Math.max(SAVE_MS, savedBytes / SAVED_BYTES_PER_MS)).unref();
    };
    const finish = async (): Promise<void> => {
      clearTimeout(timer);
      await (unsaved ? this.#save(box, history) : this.#busy.get(box));
    };
    return { changed, finish };
  }

  /** Empty where the box printed nothing, or the machine stopped before the file had reached the disk. */
  read(box: string): Promise<Snapshot> {
    return this.#inTurn(box, async (file) => {
      const stored = await readFile(file).catch((error: unknown) => {
        if (errnoOf(error) === 'ENOENT') return Buffer.alloc(0);
        throw error;
      });
      const end = stored.indexOf('\n');
      if (end < 0) return { size: null, data: new Uint8Array() };
      try {
        const header = z.object({ format: z.literal(FORMAT), size: terminalSize.nullable() });
        return { size: header.parse(JSON.parse(stored.toString('utf8', 0, end))).size, data: stored.subarray(end + 1) };
      } catch {
        throw new VitrineError('store', `The screen in ${file} is damaged, or was stored by a newer Vitrine.`);
      }
    });
  }

  async text(box: string): Promise<string> {
    const { size, data } = await this.read(box);
    if (size === null) return Buffer.from(data).toString();
    const screen = new Screen(size);
    screen.write(data, () => undefined);
    const text = screen.text();
    screen.dispose();
    return text;
  }

  remove(box: string): Promise<unknown> {
    return this.#inTurn(box, (file) => Promise.all([rm(file, { force: true }), rm(`${file}.new`, { force: true })]));
  }

  /** Resolves once every screen that is being saved has been. */
  async settled(): Promise<void> {
    await Promise.all(this.#busy.values());
  }
}
