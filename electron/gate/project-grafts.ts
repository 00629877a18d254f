// The folders of a project whose top the gate serves. Each is a graft, which steps aside for a call that it would block.
import { readdirSync } from 'node:fs';
import { basename } from 'node:path/posix';
import type { Mount } from '../backends/plan.ts';
import type { Folder } from './graft-policy.ts';
import type { Grafts } from './grafts.ts';
import type { Call, Helper } from './helper.ts';
import { layersOf } from './layers.ts';
import { waitingProgramOf } from './programs.ts';
import { LOOKUP_MAY_BE_BLOCKED, LOOKUP_REPLACED, type Answer } from './protocol.ts';
import type { View } from './view.ts';

/** Each takes a moment. Any others are grafted at their first use. */
const MOST_AT_START = 256;
/** A graft that came back between the two paths of a rename would make it fail. */
const STAYS_AWAY_MS = 200;
const MOST_REMEMBERED = 1024;

const realFolder = (path: string): Folder => ({ path, isReal: true, isPrivate: false });

function foldersIn({ source, target }: Mount, folder: string): string[] {
  const names = layersOf(source).flatMap((layer) => {
    try {
      const entries = readdirSync(layer + folder.slice(target.length), { withFileTypes: true });
      return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
    } catch {
      return [];
    }
  });
  return [...new Set(names)].map((name) => `${folder}/${name}`);
}

/** Whether a graft called `name` stands in the way of a call with these paths: they do not both go on beneath it. */
function isBlockedBy(name: string, [first = '', second = first]: string[]): boolean {
  const [from = [], to = []] = [first, second].map((path) => path.split('/').filter((part) => part && part !== '.'));
  const shared = from.findIndex((part, at) => part !== to[at] || at === from.length - 1 || at === to.length - 1);
  return !from.slice(0, shared).includes(name);
}

export class ProjectGrafts {
  readonly #helper: Helper;
  readonly #grafts: Grafts;
  readonly #awayUntil = new Map<string, number>();

  constructor(helper: Helper, grafts: Grafts) {
    this.#helper = helper;
    this.#grafts = grafts;
  }

  /** Before the command starts: a program that watched a folder through the gate would not hear of its graft. */
  async graftAll(project: Mount, view: View): Promise<void> {
    const wanted = [];
    const served = [project.target];
    for (const folder of served) {
      for (const path of foldersIn(project, folder)) {
        if (this.#grafts.policy.at(realFolder(path))) wanted.push(path);
        else if (view.zone(path) === 'project' && view.hasExceptions('write', path)) served.push(path);
      }
    }
    await Promise.all(wanted.slice(0, MOST_AT_START).map((path) => this.#grafts.add(realFolder(path))));
  }

  /** What the helper is to know of a folder that it has looked up or made. */
  describe(path: string): Pick<Answer, 'stepsAside' | 'grafted'> {
    const grafted = this.#grafts.stateOf(path) === 'mounted';
    const mayBeGrafted = grafted || this.#grafts.policy.at(realFolder(path))?.area === path;
    // Nothing moves in or out of a draft's `.git`, and git passes it so often that it would be taken for a search.
    return { stepsAside: mayBeGrafted && basename(path) !== '.git', grafted };
  }

  /** A path is passing a known folder, whose lock is therefore free: its graft can come or go before it goes on. */
  async pass({ flags, thread, place: { path } }: Call): Promise<void> {
    const grafts = this.#grafts;
    if (grafts.stateOf(path) === 'changing' && !(flags & LOOKUP_MAY_BE_BLOCKED)) return;
    if (flags & LOOKUP_REPLACED && grafts.stateOf(path) === 'mounted') return grafts.drop(path);
    const { call } = flags & LOOKUP_MAY_BE_BLOCKED ? await waitingProgramOf(this.#helper, thread) : { call: '' };
    if (call === 'two-paths' || call === 'rmdir') {
      this.#keepAway(path);
      const { fields } = await this.#helper.command('paths', [thread]);
      if (grafts.stateOf(path) !== 'none' && isBlockedBy(basename(path), fields)) await grafts.release(path);
      return;
    }
    const options = grafts.policy.at(realFolder(path));
    const isDue = performance.now() > (this.#awayUntil.get(path) ?? 0) && grafts.stateOf(path) === 'none';
    if (isDue && options?.lasting && options.area === path && !(await grafts.add(realFolder(path))))
      this.#keepAway(path);
  }

  #keepAway(path: string): void {
    if (this.#awayUntil.size >= MOST_REMEMBERED) this.#awayUntil.clear();
    this.#awayUntil.set(path, performance.now() + STAYS_AWAY_MS);
  }
}
