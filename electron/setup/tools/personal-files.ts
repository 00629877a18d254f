import { readFileSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { textOf } from '../../contract/decode.ts';
import { messageOf } from '../../contract/errors.ts';
import type { SetupItem } from '../../contract/setup.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import type { Contribution, Launch } from '../contribution.ts';
import type { HomeFile } from '../home-files.ts';

const MOST_BYTES = 4 * 1024 * 1024;

/** Reads one tool's files from the person's machine, and keeps account of what became of each. */
export class PersonalFiles {
  readonly #launch: Pick<Launch, 'home' | 'project' | 'isPlanted'>;
  readonly #group: string;
  readonly #items: SetupItem[] = [];
  readonly #notices: string[] = [];
  readonly #copies = new Map<string, HomeFile>();

  constructor(launch: Pick<Launch, 'home' | 'project' | 'isPlanted'>, group: string) {
    this.#launch = launch;
    this.#group = group;
  }

  /** A path beneath home as `.ssh/config`, or null for any other. */
  inHome(path: string): string | null {
    return isWithin(path, this.#launch.home) ? relative(this.#launch.home, path).replaceAll(sep, '/') : null;
  }

  /** As the person would write it. */
  spelled(path: string): string {
    const name = this.inHome(path);
    return name === null ? path : `~/${name}`;
  }

  /** The real path, unless it is missing or a box could have chosen it or what it holds. */
  locate(path: string): string | null {
    const real = isAbsolute(path) ? realPathOrNull(path) : null;
    if (real === null) return null;
    if (!isWithin(real, this.#launch.project.folder) && (real === path || !this.#launch.isPlanted(path))) return real;
    const advice = 'Keep the file outside the project.';
    this.leftOut(this.spelled(path), 'A box could have changed it, so it may not choose what comes along.', advice);
    return null;
  }

  read(path: string): string | null {
    try {
      if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return null;
      const real = this.locate(path);
      if (real === null) return null;
      if (statSync(real).size > MOST_BYTES) throw new Error('it is larger than 4 MiB');
      return textOf(readFileSync(real));
    } catch (error) {
      this.unreadable(path, messageOf(error));
      return null;
    }
  }

  /** The tool will behave differently for want of this file, so that is said as the box starts. */
  unreadable(path: string, why: string): void {
    this.leftOut(this.spelled(path), `It cannot be read: ${why}.`, 'Mend the file, and start a new box.');
    this.say(`${this.spelled(path)} did not come along, because it cannot be read: ${why}.`);
  }

  /** Puts `content` at `path` in the box's home. `from` are the person's files that it was made of. */
  copy(path: string, content: string, ...from: string[]): void {
    this.#copies.set(path, { path, content, from });
  }

  /** Puts a script of Vitrine's own in the box's home, and returns its path there. */
  addProgram(path: string, content: string): string {
    this.#copies.set(path, { path, content, from: [], executable: true });
    return join(this.#launch.home, path);
  }

  brought(name: string, detail: string): void {
    this.#items.push({ group: this.#group, name, state: 'brought', detail, remedy: null });
  }

  leftOut(name: string, detail: string, advice: string): void {
    if (this.#items.some((item) => item.name === name && item.state === 'left-out')) return;
    this.#items.push({ group: this.#group, name, state: 'left-out', detail, remedy: { advice } });
  }

  secretLeftOut(name: string): void {
    const advice = 'When a server asks for a login that you have saved, a card offers it. Others belong in Secrets.';
    this.leftOut(name, 'It holds a secret, or looks as if it does.', advice);
  }

  say(notice: string): void {
    this.#notices.push(notice);
  }

  get contribution(): Contribution {
    return { items: this.#items, notices: this.#notices, homeFiles: [...this.#copies.values()] };
  }
}
