import { isAbsolute, relative, sep } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { ancestorsOf } from '../../system/files/names.ts';
import type { Item } from './review.ts';
import { nameRunsOnHost } from './runs-on-host.ts';

function normalise(given: string, project: string): string {
  const inner = isAbsolute(given) ? relative(project, given) : given;
  const names = inner
    .replaceAll(sep, '/')
    .split('/')
    .filter((name) => name !== '' && name !== '.');
  if (names.includes('..')) throw new VitrineError('usage', `${reveal(given)} is outside the project.`);
  return names.join('/');
}

/** The paths that a person named. None, or `.`, is everything. */
export class Selection {
  readonly everything: boolean;
  readonly #names: Set<string>;
  readonly #matched = new Set<string>(['']);

  constructor(paths: string[], project: string) {
    this.#names = new Set(paths.map((path) => normalise(path, project)));
    this.everything = paths.length === 0 || this.#names.has('');
  }

  /** The name that stands for exactly this path. Bytes that cannot be typed may be given as `diff` prints them. */
  #spelling(path: string): string | undefined {
    if (this.#names.size === 0) return undefined;
    const name = [path, reveal(path), path.toWellFormed()].find((spelling) => this.#names.has(spelling));
    if (name !== undefined) this.#matched.add(name);
    return name;
  }

  covers(path: string): boolean {
    if (this.#names.size === 0) return true;
    return (
      [path, ...ancestorsOf(path)].filter((each) => this.#spelling(each) !== undefined).length > 0 || this.everything
    );
  }

  coversItem({ change }: Item): boolean {
    const coversOrigin = change.from !== null && this.covers(change.from);
    return this.covers(change.path) || coversOrigin;
  }

  namesExactly({ change }: Item): boolean {
    return this.#spelling(change.path) !== undefined;
  }

  /** Naming `src` is no consent to `src/.envrc`; naming `.vscode` is consent to what is in it. */
  names({ change }: Item): boolean {
    const folders = ancestorsOf(change.path).filter(
      (folder) => nameRunsOnHost(folder) || folder.endsWith('.git/hooks'),
    );
    return [change.path, ...folders].some((path) => this.#spelling(path) !== undefined);
  }

  /** Call after every candidate has been offered: a mistyped path must not pass for one that was handled. */
  assertAllMatched(lacks: string): void {
    const unmatched = [...this.#names].filter((name) => !this.#matched.has(name));
    if (unmatched.length > 0)
      throw new VitrineError(
        'not-found',
        `${lacks} ${unmatched.slice(0, 10).map(reveal).join(', ')}. Paths are relative to the project.`,
      );
  }
}
