import type { Emit } from '../../contract/events.ts';
import type { Clearing, Rule } from '../../contract/rules.ts';
import { covers } from '../../policy/targets.ts';
import { PLATFORM } from '../../rules/files.ts';
import type { Records } from '../../rules/records.ts';
import type { Places } from '../../system/places.ts';
import type { Project } from '../../system/project.ts';
import type { Boxes } from '../boxes/boxes.ts';
import { homesOf } from '../launch/private-home.ts';
import { markKey, overlap, pathOfKey, projectKeys, type Marks } from './marks.ts';

type Matches = (key: string) => boolean;

/** Clears marks, with the answers that only made sense while they stood. */
export class MarkClearing {
  readonly #marks: Marks;
  readonly #boxes: Boxes;
  readonly #records: Records;
  readonly #emit: Emit;

  constructor(marks: Marks, boxes: Boxes, records: Records, emit: Emit) {
    this.#marks = marks;
    this.#boxes = boxes;
    this.#records = records;
    this.#emit = emit;
  }

  /** Picks the marks that cover a box. */
  ofBox(box: string): Matches {
    const { markKeys } = this.#boxes.row(box).trifecta;
    return (key) => markKeys.some((own) => overlap(own, key));
  }

  /** Picks the marks on a project, on its private homes, and on every box that has run in it. */
  ofProject(places: Places, { repository, folder }: Pick<Project, 'repository' | 'folder'>): Matches {
    this.#marks.followMoves(folder);
    const boxes = this.#boxes.list().filter((box) => box.repository === repository);
    const keys = [
      ...projectKeys(repository, folder),
      ...boxes.flatMap(({ id }) => this.#boxes.row(id).trifecta.markKeys),
    ];
    const isHome = this.ofHomes(places, repository);
    return (key) => keys.some((own) => overlap(own, key)) || isHome(key);
  }

  ofHomes(places: Places, repository: string): Matches {
    return (key) => key.startsWith(markKey.home(homesOf(places, repository)));
  }

  preview(matches: Matches): Clearing {
    const cleared = this.#marks.clearedWith(matches);
    const keys = new Set(cleared.map(({ key }) => key));
    const rules: Rule[] = [];
    const boxes: string[] = [];
    for (const { record } of this.#boxes.running) {
      const held = this.#marks.under(record.trifecta.markKeys);
      if (held.length === 0 || !held.every(({ key }) => keys.has(key))) continue;
      boxes.push(record.box.name);
      const since = Math.min(...held.map(({ revision }) => revision));
      for (const { revision, ...rule } of this.#records.rules.ofBox(record.box.id)) {
        const gaveData = rule.effect === 'allow' && held.some((mark) => covers(rule, mark, PLATFORM));
        const refusedWayOut =
          rule.effect === 'deny' && rule.origin === 'answer' && rule.kind !== 'read' && revision > since;
        if (gaveData || refusedWayOut) rules.push(rule);
      }
    }
    return { boxes, paths: [...new Set([...keys].flatMap((key) => pathOfKey(key) ?? []))], rules };
  }

  clear(matches: Matches): void {
    const marked = this.#boxes.list().filter((box) => box.lights.privateData);
    // The grants go first, or the data could be read again with no mark on the box.
    for (const { id } of this.preview(matches).rules) this.#records.remove(id);
    this.#marks.clear(matches);
    for (const { id } of marked) this.#emit({ type: 'box', box: this.#boxes.get(id) });
  }
}
