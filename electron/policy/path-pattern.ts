import { keyIsWithin, pathKey, type Platform } from './path-key.ts';

const ANY_DEPTH = '**';

export const isPattern = (path: string): boolean => path.includes('*');

/** A pattern that is kept with no folder of its own, and holds in whichever project a box works on. */
export const isForEveryProject = (target: string): boolean => target.startsWith('*');

/** The folder before the first name that has a `*`, and the names from there on. */
export function splitPattern(text: string, platform: Platform): { folder: string; names: string[] } {
  const separator = platform === 'win32' ? /[\\/]/ : /\//;
  const names = text.split(separator);
  const first = names.findIndex(isPattern);
  return {
    folder: text.slice(0, names.slice(0, first).join('/').length + Math.min(first, 1)),
    names: names.slice(first).filter((name) => name !== '' && name !== '.'),
  };
}

/** A box can write patterns into its project's policy file, so matching must not backtrack as a regular expression can. */
function nameMatches(pieces: readonly string[], name: string): boolean {
  const [first = '', last = ''] = [pieces[0], pieces.at(-1)];
  if (pieces.length === 1) return name === first;
  if (!name.startsWith(first) || !name.endsWith(last)) return false;
  let at = first.length;
  for (const piece of pieces.slice(1, -1)) {
    at = name.indexOf(piece, at);
    if (at === -1) return false;
    at += piece.length;
  }
  return at <= name.length - last.length;
}

/** A denial's pattern: `*` matches within one name, a name `**` any number of folders, and all else is literal. */
export class PathPattern {
  /** The real folder in which it starts, with no separator at its end. */
  readonly root: string;
  /** What follows the root, as it was written. There is at least one name, and the last is not `**`. */
  readonly names: readonly string[];
  readonly #rootKey: string;
  /** Each name in the form that is compared, cut at its stars. Null stands for `**`. */
  readonly #steps: (string[] | null)[];
  readonly #platform: Platform;

  /** `project` is where a pattern with no folder of its own starts. */
  constructor(target: string, project: string, platform: Platform) {
    const { folder, names } = splitPattern(target, platform);
    this.root = folder === '' ? project : folder.slice(0, -1);
    this.names = names.at(-1) === ANY_DEPTH ? [...names, '*'] : names;
    this.#rootKey = pathKey(this.root, platform);
    this.#steps = this.names.map((name) =>
      name === ANY_DEPTH ? null : (pathKey(`/${name}`, platform).split('/').at(-1) ?? '').split('*'),
    );
    this.#platform = platform;
  }

  /** Follows a path's key: how many names at its end lie beneath the first match, or else whether one may still come. */
  #follow(key: string): number | boolean {
    if (!keyIsWithin(key, this.#rootKey)) return keyIsWithin(this.#rootKey, key);
    const steps = this.#steps;
    const names = key.slice(this.#rootKey.length).split('/').slice(1);
    let reached = new Set([0]);
    for (const [depth, name] of names.entries()) {
      const next = new Set<number>();
      for (const at of reached) {
        const step = steps[at];
        if (step === null) {
          next.add(at);
          reached.add(at + 1);
        } else if (step && nameMatches(step, name)) next.add(at + 1);
      }
      if (next.has(steps.length)) return names.length - depth - 1;
      if (next.size === 0) return false;
      reached = next;
    }
    return true;
  }

  /** How far above the path with this key the outermost match is: 0 for the path itself, null where there is none. */
  matchAbove(key: string): number | null {
    const found = this.#follow(key);
    return typeof found === 'number' ? found : null;
  }

  /** Whether it matches this path or a folder above it. */
  covers(path: string): boolean {
    return this.matchAbove(pathKey(path, this.#platform)) !== null;
  }

  /** Whether it could cover something beneath this folder. A search need not enter a folder for which it cannot. */
  reachesInto(folder: string): boolean {
    return this.#follow(pathKey(folder, this.#platform)) !== false;
  }
}
