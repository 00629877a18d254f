// Lets git work beside a hidden file. Git fails on a file that it cannot read, and would commit the absence of one that
// it cannot see. So it is shown a tracked one as the index has it, and told to ignore the others. Any program can call
// itself git, and so learns only what it could read from the repository anyway.
import { relative } from 'node:path/posix';
import { isWithin } from '../system/paths.ts';
import type { Call, Helper } from './helper.ts';
import type { StagedFiles } from './host.ts';
import { programOf } from './programs.ts';
import { WANTS_WRITE, type Answer } from './protocol.ts';
import type { View } from './view.ts';

const STAND_IN: Answer = { layer: 'staged' };

/** One line of an ignore file that matches this path alone. A line break can only be matched by a wildcard. */
const ignoreLine = (inner: string): string => `/${inner.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`;

export class GitStandIns {
  readonly #project: string;
  readonly #helper: Helper;
  readonly #view: View;
  readonly #staged: StagedFiles;
  /** By path: what the helper was last given. */
  readonly #given = new Map<string, { version: string; done: Promise<boolean> }>();

  constructor(project: string, helper: Helper, view: View, staged: StagedFiles) {
    this.#project = project;
    this.#helper = helper;
    this.#view = view;
    this.#staged = staged;
  }

  #isHidden(path: string): boolean {
    return this.#view.zone(path) === 'project' && this.#view.peek('read', path).effect === 'deny';
  }

  /** Whether the gate must be asked about each use of this file. */
  mayStandIn(path: string): boolean {
    return this.#view.deniedFound.size > 0 && (path === this.#staged.excludeFile || this.#isHidden(path));
  }

  async answer(call: Call, usual: (call: Call) => Answer | Promise<Answer>): Promise<Answer> {
    return (await this.#standIn(call)) ?? { ...(await usual(call)), readable: false };
  }

  async #standIn({ operation, flags, thread, place: { path, real } }: Call): Promise<Answer | null> {
    const isRead = operation === 'stat' || (operation === 'open' && !(flags & WANTS_WRITE));
    const isListing = operation === 'list' && real === 'd';
    if (!(isListing || (isRead && real === 'f'))) return null;
    if ((await programOf(this.#helper, thread)).name !== 'git') return null;
    // Git lists a folder only to find untracked files.
    if (isListing) return { entries: [] };
    const hidden = [...this.#view.deniedFound].filter((each) => this.#isHidden(each));
    const inner = (each: string): string => relative(this.#project, each);
    if (path === this.#staged.excludeFile) {
      const text = `${this.#staged.excludes()}\n${hidden.map(inner).map(ignoreLine).join('')}`;
      return (await this.#give(path, text, 0o644, () => Promise.resolve(Buffer.from(text)))) ? STAND_IN : null;
    }
    const asked = hidden.some((each) => isWithin(path, each)) ? hidden : [...hidden, path];
    const entry = (await this.#staged.entries(asked.map(inner))).get(inner(path));
    return entry && (await this.#give(path, entry.id, entry.mode, () => this.#staged.content(entry.id)))
      ? STAND_IN
      : null;
  }

  #give(path: string, id: string, mode: number, read: () => Promise<Buffer | null>): Promise<boolean> {
    const version = `${String(mode)} ${id}`;
    const earlier = this.#given.get(path);
    if (earlier?.version === version) return earlier.done;
    const done = read().then(
      async (bytes) =>
        bytes !== null && !(await this.#helper.command('stage', [path, mode, bytes.toString('hex')])).error,
    );
    this.#given.set(path, { version, done });
    return done;
  }
}
