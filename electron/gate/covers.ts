// A cover is the reverse of a graft: the gate, mounted on one denied path of a project that is otherwise used directly.
// Every use of that path then comes to the gate, which decides and logs it like any other.
import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path/posix';
import type { Mount } from '../backends/plan.ts';
import { reveal } from '../contract/text.ts';
import type { Authority } from '../policy/decision.ts';
import { DeniedFinder } from '../system/files/find-denied.ts';
import { isWithin } from '../system/paths.ts';
import { DenialWatch } from './denial-watch.ts';
import type { Helper } from './helper.ts';
import { denialOf, deniedPaths, isDeniedByRule } from './project-denials.ts';
import { foldersAbove } from './roots.ts';
import { layersOf } from './layers.ts';
import type { View } from './view.ts';

const MOST_COVERS = 4096;
/** An install can unpack hundreds of matches. */
const MOST_TOLD_LATE = 3;
/** The helper's words for a cover that was not needed, and for a new one that a program is already behind. */
const [SERVED, IN_USE] = ['EEXIST', 'ETXTBSY'];
/** There is nothing at the path that could be read, or a link, which is judged by where it leads. */
const NOTHING_THERE = ['ENOENT', 'ENOTDIR', 'ELOOP', 'ESTALE'];

interface Parties {
  notice(text: string): void;
  /** Resolves once no graft is being made, since one that came later would lie over a cover. */
  settled(): Promise<void>;
}

export class Covers {
  readonly #project: Mount;
  readonly #helper: Helper;
  readonly #view: View;
  readonly #authority: Authority;
  readonly #parties: Parties;
  readonly #pinned = new Set<string>();
  readonly #served = new Set<string>();
  readonly #waiting = new Set<string>();
  readonly #toldLate = new Set<string>();
  #watches: DenialWatch[] = [];
  #watched = '[]';
  #paths: string[];
  #queue = Promise.resolve();

  constructor(project: Mount, helper: Helper, view: View, authority: Authority, parties: Parties) {
    this.#project = project;
    this.#helper = helper;
    this.#view = view;
    this.#authority = authority;
    this.#parties = parties;
    this.#paths = view.layout.denied;
  }

  /** Covers what was found when the box was planned, and watches from then on. */
  async start(): Promise<void> {
    for (const path of this.#view.layout.found) this.#cover(path, 'before the start');
    await this.#queue;
    this.#watch();
  }

  rulesChanged(): void {
    const before = new Set(this.#paths);
    this.#paths = deniedPaths(this.#authority, this.#project.target);
    for (const path of this.#view.deniedFound) {
      if (isDeniedByRule(this.#authority, path)) continue;
      this.#view.forgetDenied(path);
      this.#enqueue(async () => void (await this.#helper.command('uncover', [path])));
    }
    for (const path of this.#paths.filter((each) => !before.has(each))) {
      this.#cover(path, 'with its denial');
      if (!this.#exists(path)) this.#enqueue(() => this.#warnUnlessServed(path));
    }
    this.#watch();
  }

  /** Has the gate serve a file that is not denied, for as long as the box runs. */
  serve(path: string): void {
    if (this.#view.zone(path) !== 'project' || this.#served.has(path)) return;
    this.#served.add(path);
    this.#enqueue(async () => void (await this.#mount(path, true)));
  }

  #exists(path: string): boolean {
    const inner = path.slice(this.#project.target.length);
    try {
      return layersOf(this.#project.source).some((layer) => lstatSync(layer + inner, { throwIfNoEntry: false }));
    } catch {
      return false;
    }
  }

  async #warnUnlessServed(path: string): Promise<void> {
    const folder = foldersAbove(path).find((each) => this.#exists(each)) ?? this.#project.target;
    if ((await this.#helper.command('served', [folder])).error === SERVED) return;
    this.#parties.notice(
      `${reveal(path)} does not exist yet. This box loses it a moment after it appears, but could be the one to make it. Restart the box to rule that out.`,
    );
  }

  #watch(): void {
    const { source, target } = this.#project;
    const patterns = this.#authority.patternsBeneath('write', target);
    const watched = JSON.stringify([...this.#paths, ...patterns.map(({ root, names }) => [root, names])]);
    if (watched === this.#watched) return;
    this.close();
    this.#watched = watched;
    const denials = [...this.#paths.map(denialOf), ...patterns];
    this.#watches = (denials.length === 0 ? [] : layersOf(source)).map(
      (layer) =>
        new DenialWatch(
          new DeniedFinder(denials, layer, target),
          (path, isLate) => this.#cover(path, isLate ? 'after its denial' : 'with its denial'),
          (text) => this.#parties.notice(text),
        ),
    );
    for (const watch of this.#watches) void watch.start(target);
  }

  #enqueue(step: () => Promise<void>): void {
    this.#queue = this.#queue.then(step).catch(() => this.#helper.close());
  }

  async #mount(path: string, isEmpty: boolean): Promise<string | null> {
    await this.#parties.settled();
    return (await this.#helper.command('cover', [path, Number(!isEmpty)])).error;
  }

  #cover(path: string, found: 'before the start' | 'with its denial' | 'after its denial'): void {
    const isEmpty = found === 'before the start';
    if (this.#view.zone(path) !== 'project' || this.#waiting.has(path)) return;
    this.#view.noteDenied(path);
    this.#waiting.add(path);
    this.#enqueue(async () => {
      this.#waiting.delete(path);
      const error = this.#view.deniedFound.size > MOST_COVERS ? 'too many' : await this.#mount(path, isEmpty);
      if (error === SERVED || error === 'EPIPE') return;
      if (error !== null && NOTHING_THERE.includes(error)) return this.#view.forgetDenied(path);
      if (error !== null && error !== IN_USE) {
        this.#parties.notice(`${reveal(path)} is denied but could not be hidden (${error}), so the box was stopped.`);
        return this.#helper.close();
      }
      if (error === IN_USE) {
        this.#parties.notice(
          `A program in this box already had ${reveal(path)} open, and can use it until it lets go. Stop the box to end that now.`,
        );
      }
      if (found === 'after its denial' && this.#toldLate.size < MOST_TOLD_LATE) {
        this.#toldLate.add(path);
        this.#parties.notice(
          `${reveal(path)} was made or replaced while the box ran, and its denial took hold a moment later. The box may have made it, or used it in that moment.`,
        );
      }
      await this.#pinAbove(path);
    });
  }

  /** Renaming a folder above a denied path would take the file out from under the rule, and free the name. */
  async #pinAbove(path: string): Promise<void> {
    const top = this.#project.target;
    if (dirname(path) === top || isDeniedByRule(this.#authority, join(top, 'any', 'folder', basename(path)))) return;
    for (const folder of foldersAbove(path).filter((each) => each !== top && isWithin(each, top))) {
      if (!this.#pinned.has(folder)) await this.#helper.command('fix', [folder]);
      this.#pinned.add(folder);
    }
  }

  close(): void {
    for (const watch of this.#watches) watch.close();
  }
}
