import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

interface Kept {
  name: string;
  stamp: string;
  mode: number;
  bytes: Buffer;
}

function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return [stats?.size, stats?.ctimeMs].join();
}

/** A folder of the installation as it was when this process began, whatever is built or installed there afterwards. */
export class KeptFolder {
  readonly #original: string;
  readonly #copy: string;
  /** Null once they have been written out. */
  #files: Kept[] | null;

  /** Keeps the files whose relative paths `wanted` picks. `copy` is written only if the original changes. */
  constructor(original: string, copy: string, wanted: RegExp) {
    this.#original = original;
    this.#copy = copy;
    this.#files = (existsSync(original) ? readdirSync(original, { recursive: true, withFileTypes: true }) : [])
      .filter((entry) => entry.isFile())
      .map((entry) => relative(original, join(entry.parentPath, entry.name)))
      .filter((name) => wanted.test(name))
      .map((name) => {
        const path = join(original, name);
        return { name, stamp: stampOf(path), mode: statSync(path).mode, bytes: readFileSync(path) };
      });
  }

  /** The original for as long as possible: an AppArmor profile goes by a program's path. */
  get path(): string {
    if (this.#files === null) return this.#copy;
    if (this.#files.every(({ name, stamp }) => stampOf(join(this.#original, name)) === stamp)) return this.#original;
    rmSync(this.#copy, { recursive: true, force: true });
    for (const { name, mode, bytes } of this.#files) {
      mkdirSync(dirname(join(this.#copy, name)), { recursive: true });
      writeFileSync(join(this.#copy, name), bytes, { mode });
    }
    this.#files = null;
    return this.#copy;
  }
}
