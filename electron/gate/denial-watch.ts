// Finds denied paths that appear, or are replaced, in a folder that the box uses directly.
import { lstatSync, watch, type FSWatcher } from 'node:fs';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { errnoOf } from '../contract/errors.ts';
import { onDisk, type DeniedFinder } from '../system/files/find-denied.ts';
import { nameFromBytes } from '../system/files/names.ts';

/** The kernel drops events when there are too many, and a box can see to that. So the folder is also searched anew. */
const LEAST_PAUSE_MS = 5000;
/** The pause between two searches, as a multiple of the time that one takes. */
const PAUSE_FACTOR = 50;
/** A search gives way to the broker's other work this often. */
const SLICE_MS = 4;

const UNWATCHED =
  "The project has more folders than can be watched, so a new file that a denial's pattern matches can be used for some seconds before it is hidden. Raising fs.inotify.max_user_watches ends that.";

/** `isLate`: the path was not there when the watch began. */
type Found = (path: string, isLate: boolean) => void;

export class DenialWatch {
  readonly #finder: DeniedFinder;
  readonly #found: Found;
  readonly #notice: (text: string) => void;
  readonly #watchers = new Map<string, FSWatcher>();
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(finder: DeniedFinder, found: Found, notice: (text: string) => void) {
    this.#finder = finder;
    this.#found = found;
    this.#notice = notice;
  }

  async start(top: string): Promise<void> {
    const began = performance.now();
    const stale = new Map(this.#watchers);
    await this.#search(top, this.#timer !== undefined);
    for (const [folder, watcher] of stale) if (this.#watchers.get(folder) === watcher) this.#forget(folder);
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_FACTOR * (performance.now() - began));
    if (!this.#isClosed) this.#timer = setTimeout(() => void this.start(top), pause).unref();
  }

  async #search(start: string, isLate: boolean): Promise<void> {
    let until = performance.now() + SLICE_MS;
    for (const folder of this.#finder.search(start, ({ path }) => this.#found(path, isLate))) {
      if (performance.now() > until) {
        await yieldTurn();
        until = performance.now() + SLICE_MS;
      }
      if (this.#isClosed) return;
      this.#watch(folder);
    }
  }

  /** Always anew, since the name may have come to mean another folder. */
  #watch(folder: string): void {
    const earlier = this.#watchers.get(folder);
    try {
      const options = { persistent: false, encoding: 'buffer' } as const;
      const watcher = watch(onDisk(this.#finder.sourceOf(folder)), options, (event, name) => {
        if (event === 'rename' && name) this.#appeared(folder, nameFromBytes(name));
      });
      this.#watchers.set(
        folder,
        watcher.on('error', () => this.#forget(folder)),
      );
      earlier?.close();
    } catch (error) {
      if (['ENOSPC', 'EMFILE'].includes(errnoOf(error) ?? '')) this.#notice(UNWATCHED);
    }
  }

  #appeared(folder: string, name: string): void {
    const path = `${folder}/${name}`;
    if (this.#finder.isDenied(folder, name)) return this.#found(path, true);
    try {
      const stats = lstatSync(onDisk(this.#finder.sourceOf(path)), { throwIfNoEntry: false });
      if (stats?.isDirectory()) void this.#search(path, true);
      else this.#forget(path);
    } catch {
      // The next search meets whatever shut it.
    }
  }

  #forget(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    for (const folder of this.#watchers.keys()) this.#forget(folder);
  }
}
