// Saves a repository's refs when a live box starts, whatever its profile, and lists and undoes what has moved since.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import type { GitFolders } from '../../backends/plan.ts';
import { messageOf } from '../../contract/errors.ts';
import type { RefMove, RefOutcome } from '../../contract/refs.ts';
import { plural, reveal } from '../../contract/text.ts';
import { childOf } from '../../system/files/names.ts';
import { removeTree } from '../../system/files/remove-tree.ts';
import { Root } from '../../system/files/root.ts';
import { worktreeFolder } from '../../system/git/refs.ts';
import type { RunTool } from '../prepared.ts';
import { readRecord, writeRecords } from '../storage/records.ts';
import { joinMoves, movesBetween, present, RefWriters, type Move } from './moves.ts';
import { NewObjects } from './new-objects.ts';
import { copyObjects, restoreObjects } from './object-copy.ts';
import { putRefs } from './put-refs.ts';
import { takeSnapshot, valuesOf, type Snapshot } from './snapshot.ts';

interface Saved {
  git: GitFolders;
  /** Of the runs that have ended. */
  moves: Move[];
  /** The refs when the latest run began, until it is seen to end. */
  start: Snapshot | null;
}

export interface WatchedHistory {
  /** The gate is about to let the box change this path. `text` is its new content, where the gate has read that. */
  noteWrite: (path: string, text?: string) => void;
  /** The box will have no gate. Resolves once its repository's objects have been copied. */
  withoutGate: () => Promise<void>;
  end: () => Promise<void>;
}

const TOO_LARGE =
  "This box can destroy the repository's history: nothing can refuse its writes here, and the repository is too large to copy (over 1 GiB or 50,000 files). Push your work first, or use a draft.";

const TOO_MANY =
  'The repository has more than 100,000 loose refs, or one that is more than 64 folders deep. Those past the limit are neither listed nor put back.';

const indexOf = (git: GitFolders): string => childOf(worktreeFolder(git), 'index');

/** A box with no gate can remove the folder itself. */
function openRepository({ commonDir }: GitFolders): Root {
  if (!existsSync(commonDir)) mkdirSync(commonDir);
  return new Root(commonDir);
}

/** The refs as they are now, first of all those that `saved` knows. */
function snapshotOf(git: GitFolders, saved: Saved | null, onCut?: () => void): Snapshot {
  if (!existsSync(git.commonDir)) return {};
  using root = new Root(git.commonDir);
  const known = [...Object.keys(saved?.start ?? {}), ...(saved?.moves ?? []).map(({ name }) => name)];
  const { files, isCut } = takeSnapshot(root, indexOf(git), known);
  if (isCut) onCut?.();
  return files;
}

export class History {
  readonly #folder: string;
  readonly #runTool: RunTool;
  /** By running box. Null where nothing reports its writes. */
  readonly #writers = new Map<string, RefWriters | null>();

  constructor(state: string, runTool: RunTool) {
    this.#folder = join(state, 'history');
    this.#runTool = runTool;
  }

  #file = (boxId: string): string => join(this.#folder, `${boxId}.json`);
  #copy = (boxId: string): string => join(this.#folder, boxId);

  #movesOf(boxId: string, { moves, start }: Saved, now: Snapshot): Move[] {
    return start ? joinMoves(moves, movesBetween(start, now, this.#writers.get(boxId) ?? null)) : moves;
  }

  async watch(boxId: string, git: GitFolders, notice: (text: string) => void): Promise<WatchedHistory> {
    const earlier = readRecord<Saved>(this.#file(boxId));
    if (earlier) await this.#putObjectsBack(boxId, git);
    const start = snapshotOf(git, earlier, () => notice(TOO_MANY));
    const saved: Saved = { git, moves: earlier ? this.#movesOf(boxId, earlier, start) : [], start };
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    await writeRecords(this.#file(boxId), saved, [], false);
    const root = new Root(git.commonDir);
    const writers = new RefWriters(root, start);
    this.#writers.set(boxId, writers);
    const objects = new NewObjects(root);
    return {
      noteWrite: (path, text) => {
        const inner = relative(git.commonDir, path).replaceAll(sep, '/');
        writers.note(inner, text);
        objects.note(inner);
      },
      withoutGate: async () => {
        this.#writers.set(boxId, null);
        if (!(await copyObjects(root, this.#copy(boxId)))) notice(TOO_LARGE);
      },
      end: async () => {
        try {
          const damaged = await this.#putObjectsBack(boxId, git);
          if (damaged > 0)
            notice(`The box damaged ${plural(damaged, 'file')} of git's history. Vitrine put them back.`);
          const moves = this.#movesOf(
            boxId,
            saved,
            snapshotOf(git, saved, () => notice(TOO_MANY)),
          );
          // Most boxes leave none, and only one that loses something is worth a wait for the disk.
          const isLoss = moves.some(({ after }) => after === null);
          if (moves.length === 0) rmSync(this.#file(boxId), { force: true });
          else await writeRecords(this.#file(boxId), { git, moves, start: null }, [], isLoss);
          for (const text of await objects.check(boxId, this.#runTool)) notice(text);
        } catch (error) {
          notice(`The repository could not be compared with its state at the start: ${reveal(messageOf(error))}`);
        } finally {
          this.#writers.delete(boxId);
          root.close();
        }
      },
    };
  }

  async #putObjectsBack(boxId: string, git: GitFolders): Promise<number> {
    if (!existsSync(this.#copy(boxId))) return 0;
    using root = openRepository(git);
    const damaged = await restoreObjects(root, this.#copy(boxId));
    await removeTree(this.#copy(boxId));
    return damaged;
  }

  list(boxId: string): RefMove[] {
    const saved = readRecord<Saved>(this.#file(boxId));
    if (!saved) return [];
    const now = snapshotOf(saved.git, saved);
    const values = valuesOf(now);
    return this.#movesOf(boxId, saved, now).map((move) => present(move, values.get(move.name) ?? null));
  }

  /** Sets the refs at `paths` to what they were `before` the box, or to where it left them. */
  async put(boxId: string, paths: string[], side: 'before' | 'after'): Promise<RefOutcome> {
    const saved = readRecord<Saved>(this.#file(boxId));
    if (!saved) return { refs: [], notes: [] };
    const { git } = saved;
    // The copy outlives its box only where the broker died.
    if (!this.#writers.has(boxId)) await this.#putObjectsBack(boxId, git);
    const chosen = new Set(paths);
    const moves = this.#movesOf(boxId, saved, snapshotOf(git, saved)).filter(({ name }) => chosen.has(`.git/${name}`));
    using root = openRepository(git);
    const read = (): Map<string, string> => valuesOf(snapshotOf(git, saved));
    return await putRefs({ boxId, git, root, index: indexOf(git), read, runTool: this.#runTool }, moves, side);
  }

  async remove(boxId: string): Promise<void> {
    const saved = existsSync(this.#copy(boxId)) ? readRecord<Saved>(this.#file(boxId)) : null;
    if (saved && existsSync(saved.git.commonDir)) await this.#putObjectsBack(boxId, saved.git);
    rmSync(this.#file(boxId), { force: true });
    await removeTree(this.#copy(boxId));
  }
}
