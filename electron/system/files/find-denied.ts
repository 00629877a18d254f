// Searches a folder for what a set of denials covers. The folder's content is hostile, and may be changing.
import { readdirSync } from 'node:fs';
import { sep } from 'node:path';
import { errnoOf } from '../../contract/errors.ts';
import { nameFromBytes, nameToBytes } from './names.ts';

/** What a search needs of a denial. */
export interface Denial {
  /** The names of its path or pattern. Only the last is used, to rule most files out cheaply. */
  readonly names: readonly string[];
  covers(path: string): boolean;
  reachesInto(folder: string): boolean;
}

export interface Found {
  path: string;
  isFolder: boolean;
}

interface Entry {
  name: string;
  isDirectory(): boolean;
  isFile(): boolean;
}

export const onDisk = (path: string): string | Buffer => (path.isWellFormed() ? path : nameToBytes(path));

function entriesOf(folder: string): Entry[] {
  const entries = readdirSync(onDisk(folder), { withFileTypes: true });
  if (!entries.some(({ name }) => name.includes('\ufffd'))) return entries;
  return readdirSync(onDisk(folder), { withFileTypes: true, encoding: 'buffer' }).map((entry) => ({
    name: nameFromBytes(entry.name),
    isDirectory: () => entry.isDirectory(),
    isFile: () => entry.isFile(),
  }));
}

/** Matches at least every name that one of the denials could end in, however the platform folds names. */
function nameFilter(denials: readonly Denial[]): RegExp {
  const pieces = denials.map(({ names }) =>
    (names.at(-1) ?? '').split(/[^\w.-]/).reduce((longest, piece) => (piece.length > longest.length ? piece : longest)),
  );
  return new RegExp([String.raw`[^ -~]`, ...pieces.map((piece) => piece.replaceAll('.', '\\.'))].join('|'), 'i');
}

export class DeniedFinder {
  readonly #denials: readonly Denial[];
  readonly #filter: RegExp;
  readonly #source: string;
  readonly #target: string;

  /** `source` is where the files are, and `target` the path at which a box, and the denials, know them. */
  constructor(denials: readonly Denial[], source: string, target: string) {
    this.#denials = denials;
    this.#filter = nameFilter(denials);
    this.#source = source;
    this.#target = target;
  }

  sourceOf(path: string): string {
    return this.#source + path.slice(this.#target.length);
  }

  isDenied(folder: string, name: string): boolean {
    return this.#filter.test(name) && this.#denials.some((each) => each.covers((folder + sep + name).toWellFormed()));
  }

  enters(folder: string): boolean {
    return this.#denials.some((each) => each.reachesInto(folder.toWellFormed()));
  }

  /**
   * Calls `found` for each outermost match beneath `start`, and yields each folder just before it reads it. A link is
   * no match, since what it leads to is judged by its own path.
   */
  *search(start: string, found: (match: Found) => void): Generator<string> {
    const waiting = this.enters(start) ? [start] : [];
    for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
      yield folder;
      let entries: Entry[] = [];
      try {
        entries = entriesOf(this.sourceOf(folder));
      } catch (error) {
        // A box can shut a folder and open it again later, so one that cannot be searched counts as a match.
        const isGone = ['ENOENT', 'ENOTDIR'].includes(errnoOf(error) ?? '');
        if (!isGone && folder !== this.#target) found({ path: folder, isFolder: true });
      }
      for (const entry of entries) {
        const isFolder = entry.isDirectory();
        if (this.isDenied(folder, entry.name)) {
          if (isFolder || entry.isFile()) found({ path: folder + sep + entry.name, isFolder });
        } else if (isFolder) {
          const path = folder + sep + entry.name;
          if (path !== `${this.#target}${sep}.git${sep}objects` && this.enters(path)) waiting.push(path);
        }
      }
    }
  }
}
