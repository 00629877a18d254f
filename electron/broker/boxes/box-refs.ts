import type { ActionOptions, Outcome } from '../../contract/changes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import { isUndoneByDefault, type RefMove, type RefOutcome } from '../../contract/refs.ts';
import { reveal } from '../../contract/text.ts';
import type { History } from '../../workspace/history/history.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import type { Boxes } from './boxes.ts';

type Options = ActionOptions & { turn?: number; all?: boolean; branch?: string };
type Direction = 'undo' | 'redo';

const NO_FILES: Outcome = { files: 0, merged: [], held: [], refs: [], notes: [] };
const MOST_NAMED = 20;

function named(labels: string[]): string {
  const more = labels.length > MOST_NAMED ? ` and ${String(labels.length - MOST_NAMED)} more` : '';
  return labels.slice(0, MOST_NAMED).map(reveal).join(', ') + more;
}

/** The branches, tags and stashes that moved while a live box ran, by the box's id or name. */
export class BoxRefs {
  readonly #boxes: Boxes;
  readonly #workspaces: Workspaces;
  readonly #history: History;
  readonly #emit: Emit;

  constructor(boxes: Boxes, workspaces: Workspaces, emit: Emit) {
    this.#boxes = boxes;
    this.#workspaces = workspaces;
    this.#history = workspaces.history;
    this.#emit = emit;
  }

  list(box: string): RefMove[] {
    return this.#history.list(this.#boxes.get(box).id);
  }

  async put(direction: Direction, box: string, paths: string[]): Promise<RefOutcome> {
    const due = this.list(box).filter(
      ({ path, isUndone }) => isUndone === (direction === 'redo') && paths.includes(path),
    );
    const side = direction === 'undo' ? 'before' : 'after';
    const putting = this.#history.put(
      this.#boxes.get(box).id,
      due.map(({ path }) => path),
      side,
    );
    return putting.finally(() => this.#emit({ type: 'changed', topic: 'changes' }));
  }

  /** Undoes a live box's files, or brings them back, and then the refs that the same request covers. */
  async withFiles(
    direction: Direction,
    box: string,
    options: Options,
    files: (paths: string[]) => Promise<Outcome>,
  ): Promise<Outcome> {
    const { paths, turn, all, branch, reviewed } = options;
    const moves = turn === undefined && branch === undefined ? this.list(box) : [];
    if (moves.length === 0) return files(paths);
    // The window's list of files does not show refs, which have buttons of their own there.
    const isEverything =
      (paths.length === 0 || paths.includes('.')) && (reviewed === undefined || reviewed.remembered === true);
    const due = moves.filter(({ isUndone }) => isUndone === (direction === 'redo'));
    const isUsual = (move: RefMove): boolean =>
      direction === 'redo' ? move.change !== 'deleted' : all === true || isUndoneByDefault(move);
    const chosen = due.filter((move) => paths.includes(move.path) || (isEverything && isUsual(move)));
    const filePaths = paths.filter((path) => !moves.some((move) => move.path === path));
    const hasFiles = this.#workspaces.find(this.#boxes.get(box).id) !== null;
    const isAboutFiles = paths.length === 0 || filePaths.length > 0;

    const skipsFiles = !isAboutFiles || (!hasFiles && isEverything);
    const outcome = skipsFiles
      ? NO_FILES
      : await files(filePaths).catch((error: unknown) => {
          // With no file to undo or bring back, there are still the refs.
          if (
            chosen.length > 0 &&
            isEverything &&
            error instanceof VitrineError &&
            error.code === 'not-found' &&
            filePaths.every((path) => path === '.')
          )
            return NO_FILES;
          throw error;
        });
    const { refs, notes } = await this.put(
      direction,
      box,
      chosen.map(({ path }) => path),
    );
    const left = isEverything && direction === 'undo' ? due.filter((move) => !chosen.includes(move)) : [];
    const said = [
      refs.length > 0 && `${direction === 'undo' ? 'Put back' : 'Brought forward again'}: ${named(refs)}.`,
      ...notes,
      left.length > 0 &&
        `Left as they are, since the box may not have moved them: ${named(left.map(({ path }) => path))}. Name them to undo them.`,
      isAboutFiles && !hasFiles && 'This box has no checkpoint, so the files of the project are as it left them.',
    ];
    return { ...outcome, notes: [...outcome.notes, ...said.filter((note) => note !== false)] };
  }
}
