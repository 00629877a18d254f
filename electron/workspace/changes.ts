import { createHash } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import type { ChangeList, ChangeQuery, FileDiff, Outcome, PatchPage } from '../contract/changes.ts';
import { VitrineError } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import { tryLock, type Lock } from '../store/lock.ts';
import { applyAsBranch, applyDraft } from './apply/apply.ts';
import { transactionCount } from './apply/history.ts';
import { rollBack } from './apply/transaction.ts';
import { takeBack, undoLive } from './apply/undo.ts';
import { explained } from './explain.ts';
import { draftRefs } from './git/commits.ts';
import { shortName } from './git/refs.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import { alsoChanged, countLines, fileDiff, patchPage, totalsOf } from './review/present.ts';
import { review, type Item, type Review } from './review/review.ts';
import { Selection } from './review/selection.ts';
import { waitForLock } from './storage/storage.ts';
import { survey } from './survey/survey.ts';
import { Workspace, type WorkspaceServices } from './workspace.ts';

const NOTHING_STORED = 'That draft or checkpoint has just been discarded.';

/** Long enough for a client to fetch the next page or a file of the list that it has. */
const REVIEW_KEPT_MS = 30_000;

/** Everything that can be done to a stored workspace, each under its lock. Arguments named `id` are workspaces'. */
export class Changes {
  readonly #services: WorkspaceServices;
  readonly #recent = new Map<string, { review: Review; stamp: string | null; timer: NodeJS.Timeout }>();

  constructor(services: WorkspaceServices) {
    this.#services = services;
  }

  async open<T>(id: string, use: (workspace: Workspace) => Promise<T>, taken?: Lock): Promise<T> {
    const { storage } = this.#services;
    const assertStored = (): void => {
      if (!existsSync(storage.recordFile(id))) throw new VitrineError('not-found', NOTHING_STORED);
    };
    if (!taken) assertStored();
    const lock =
      taken ??
      (await waitForLock(storage.lockFile(id, 'work')).catch((error: unknown) => {
        assertStored();
        throw explained(error);
      }));
    try {
      const record = storage.record(id);
      if (record === null) throw new VitrineError('not-found', NOTHING_STORED);
      await using workspace = new Workspace(this.#services, id, record, storage.isRunning(id));
      await rollBack(workspace);
      return await use(workspace);
    } catch (error) {
      throw explained(error);
    } finally {
      lock.release();
    }
  }

  /** Rolls back what dead brokers left half applied. A live one holds its workspace's lock. */
  async recover(): Promise<void> {
    const { storage } = this.#services;
    for (const id of storage.namesIn(storage.shared('applying', ''))) {
      try {
        const lock = existsSync(storage.recordFile(id)) ? tryLock(storage.lockFile(id, 'work')) : null;
        if (lock) await this.open(id, () => Promise.resolve(), lock);
      } catch {
        // Its project may be on a disk that is away. The journal stays, and the next use of the draft says why.
      }
    }
  }

  async keepBases(id: string): Promise<void> {
    await this.open(id, survey);
  }

  list(id: string, query: ChangeQuery): Promise<ChangeList> {
    return this.open(id, async (workspace) => {
      const { kind, checkpoint, start } = workspace.record;
      const found = await this.#review(workspace, query.offset > 0);
      const items = this.#listed(workspace, found, query.paths);
      if (query.lines) await countLines(workspace, items);
      const end = query.offset + query.limit;
      const { standing } = found.history;
      return {
        workspace: kind,
        unavailable: null,
        changes: items.slice(query.offset, end).map(({ change }) => change),
        next: end < items.length ? end : null,
        totals: totalsOf(items),
        refs: Object.keys((await draftRefs(workspace, found.history))?.moved ?? {}).map(shortName),
        alsoChanged: query.offset === 0 && query.limit > 0 ? await alsoChanged(workspace, items) : [],
        canBranch: start !== null,
        canTakeBack: standing.project.size + standing.git.size > 0,
        checkpoint,
      };
    });
  }

  file(id: string, path: string): Promise<FileDiff> {
    return this.open(id, async (workspace) => {
      const find = async (reuse: boolean): Promise<FileDiff | null> => {
        const item = (await this.#review(workspace, reuse)).items.find(({ change }) => change.path === path);
        return item ? fileDiff(workspace, item) : null;
      };
      const recent = await find(true);
      const diff = recent && (recent.omitted !== 'no-base' || !workspace.running) ? recent : await find(false);
      if (diff === null) throw new VitrineError('not-found', `The box has no change to ${reveal(path)}.`);
      return diff;
    });
  }

  patch(id: string, paths: string[], offset: number): Promise<PatchPage> {
    return this.open(id, async (workspace) => {
      const items = this.#listed(workspace, await this.#review(workspace, offset > 0), paths);
      return patchPage(
        workspace,
        items.filter(({ change }) => !change.ignored || change.runsOnHost || paths.length > 0),
        offset,
      );
    });
  }

  /** `label` names the box in branches and commit messages. */
  apply(id: string, { paths, branch, label }: { paths: string[]; branch?: string; label: string }): Promise<Outcome> {
    return this.#write(id, paths, (workspace, selection) => {
      const live = workspace.record.kind === 'live';
      if (branch === undefined) return live ? takeBack(workspace, selection) : applyDraft(workspace, selection, label);
      if (live)
        throw new VitrineError('usage', 'Only a draft can become a branch. This box works on the project itself.');
      return applyAsBranch(workspace, selection, branch, label);
    });
  }

  undo(id: string, paths: string[]): Promise<Outcome> {
    return this.#write(id, paths, (workspace, selection) =>
      workspace.record.kind === 'live' ? undoLive(workspace, selection) : takeBack(workspace, selection),
    );
  }

  async isUnapplied(workspace: Workspace): Promise<boolean> {
    if (workspace.record.kind === 'live') return false;
    const { items, history } = await review(workspace);
    if (items.some(({ pair }) => pair.after?.type !== 'special')) return true;
    // Without the project there is no telling whether it has the box's commits.
    if (!workspace.hasProject) return workspace.record.start !== null;
    return Object.keys((await draftRefs(workspace, history))?.moved ?? {}).length > 0;
  }

  /** Removes a workspace if `allowed` agrees, and says whether it did. Its record goes first, so no half is ever used. */
  async destroy(id: string, allowed: (workspace: Workspace) => boolean | Promise<boolean>): Promise<boolean> {
    const { storage } = this.#services;
    const agreed = await this.open(id, async (workspace) => {
      if (!(await allowed(workspace))) return false;
      rmSync(storage.recordFile(id));
      for (const box of workspace.record.boxes) rmSync(storage.shared('aliases', box), { force: true });
      return true;
    });
    this.#forget(id);
    if (agreed) await removeTree(storage.folderOf(id));
    return agreed;
  }

  /** One writer to a repository at a time, among all brokers. */
  async #write(
    id: string,
    paths: string[],
    use: (workspace: Workspace, selection: Selection) => Promise<Outcome>,
  ): Promise<Outcome> {
    const { storage } = this.#services;
    await this.recover();
    return this.open(id, async (workspace) => {
      const { folder, repository } = workspace.record.project;
      const name = createHash('sha256').update(repository).digest('hex').slice(0, 24);
      const lock = await waitForLock(storage.shared('projects', name, true));
      try {
        return await use(workspace, new Selection(paths, folder));
      } finally {
        lock.release();
        this.#forget(id);
      }
    });
  }

  #listed(workspace: Workspace, { items }: Review, paths: string[]): Item[] {
    const selection = new Selection(paths, workspace.record.project.folder);
    return items.filter((item) => !item.internal && selection.coversItem(item));
  }

  async #review(workspace: Workspace, reuse: boolean): Promise<Review> {
    const { id, running, record } = workspace;
    // Once the box has ended, only another run or a transaction changes the answer.
    const stamp = running ? null : `${record.run} ${transactionCount(workspace)}`;
    const recent = this.#recent.get(id);
    const found = recent?.stamp === stamp && (reuse || !running) ? recent.review : await review(workspace);
    this.#forget(id);
    this.#recent.set(id, { review: found, stamp, timer: setTimeout(() => this.#forget(id), REVIEW_KEPT_MS).unref() });
    return found;
  }

  #forget(id: string): void {
    clearTimeout(this.#recent.get(id)?.timer);
    this.#recent.delete(id);
  }
}
