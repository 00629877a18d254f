import { createHash } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { isFolded } from '../contract/changes.ts';
import type { ActionOptions, ChangeList, ChangeQuery, FileDiff, Outcome, PatchPage } from '../contract/changes.ts';
import { VitrineError } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import { tryLock, type Lock } from '../system/lock.ts';
import { applyAsBranch, applyDraft } from './apply/apply.ts';
import { commitsVersion, incoming, NOTHING_INCOMING, type Incoming } from './apply/destination.ts';
import { readHistory, undoneFiles } from './apply/history.ts';
import type { ChangeRequest } from './apply/request.ts';
import { rollBack } from './apply/transaction.ts';
import { takeBack, undoLive } from './apply/undo.ts';
import { finishReplacing } from './draft/replace.ts';
import { updateDraft } from './draft/update.ts';
import { explained } from './explain.ts';
import { draftRefs, tipsOf, type DraftRefs } from './git/commits.ts';
import { showCommit } from './git/log.ts';
import { ScratchRepository } from './git/scratch.ts';
import { same } from '../system/files/entry.ts';
import { isUnder } from '../system/files/names.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import { changeList } from './review/list.ts';
import { alsoChanged, fileDiff, patchPage, projectSide } from './review/present.ts';
import { forget, remember, remembered } from './review/remembered.ts';
import { review, type Item, type Review } from './review/review.ts';
import { Selection } from './review/selection.ts';
import { waitForLock } from './storage/storage.ts';
import { survey } from './survey/survey.ts';
import { Workspace, type WorkspaceServices } from './workspace.ts';

const NOTHING_STORED = 'That draft or checkpoint has just been discarded.';

/** Long enough for a client to fetch the next page or a file of the list that it has. */
const REVIEW_KEPT_MS = 30_000;

interface Recent {
  review: Review;
  stamp: string;
  timer: NodeJS.Timeout;
  /** Reading the commits takes several runs of git, so the answer is kept for as long as no ref moves. */
  incoming?: { key: string; answer: Incoming };
}

/** `label` names the box in branches and commit messages. */
type Labelled<T> = T & { label: string };

/** Everything that can be done to a stored workspace, each under its lock. Arguments named `id` are workspaces'. */
export class Changes {
  readonly #services: WorkspaceServices;
  readonly #recent = new Map<string, Recent>();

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
      await finishReplacing(storage.folderOf(id));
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

  /** Rolls back what dead brokers left half applied. */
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

  /** Looks at what the box has done, and keeps whatever a later merge or undo will need. */
  async look(id: string): Promise<void> {
    await this.open(id, survey);
  }

  list(id: string, query: Labelled<ChangeQuery>): Promise<ChangeList> {
    return this.open(id, async (workspace) => {
      const { label, paths, offset, turn } = query;
      const found = await this.#review(workspace, offset > 0, turn);
      const items = this.#listed(workspace, found, paths);
      const draft = await draftRefs(workspace, found.history);
      if (query.remember && turn === undefined)
        await remember(workspace, items, paths.length === 0 ? commitsVersion(draft) : undefined);
      // Commits that cannot be read must not hide the files. Applying them says what is wrong.
      const coming = await this.#incoming(workspace, draft, label).catch((): Incoming => ({
        ...NOTHING_INCOMING,
        placements: Object.entries(draft?.moved ?? {}).map(([name, at]) => ({ name, id: at, target: name })),
        unreadable: true,
      }));
      return changeList(workspace, { found, items, draft, incoming: coming, label }, query);
    });
  }

  file(id: string, path: string, turn?: number): Promise<FileDiff> {
    return this.open(id, async (workspace) => {
      const find = async (reuse: boolean): Promise<FileDiff | null> => {
        const item = (await this.#review(workspace, reuse, turn)).items.find(({ change }) => change.path === path);
        if (!item) return null;
        const isShared = (await alsoChanged(workspace, [item], turn)).length > 0;
        return { ...(await fileDiff(workspace, item)), yours: isShared ? await projectSide(workspace, item) : null };
      };
      const recent = await find(true);
      const diff = recent && (recent.omitted !== 'no-base' || !workspace.running) ? recent : await find(false);
      if (diff === null) throw new VitrineError('not-found', `The box has no change to ${reveal(path)}.`);
      return diff;
    });
  }

  commit(id: string, commit: string): Promise<string> {
    return this.open(id, async (workspace) => {
      const draft = await draftRefs(workspace, await readHistory(workspace));
      await using scratch = await ScratchRepository.create(workspace, draft?.tip ?? commit);
      if (draft) await scratch.pack([commit], tipsOf(draft.real), true);
      return await showCommit(scratch, commit);
    });
  }

  patch(id: string, paths: string[], offset: number, turn?: number): Promise<PatchPage> {
    return this.open(id, async (workspace) => {
      const items = this.#listed(workspace, await this.#review(workspace, offset > 0, turn), paths);
      return patchPage(
        workspace,
        items.filter(({ change }) => !isFolded(change) || paths.length > 0),
        offset,
      );
    });
  }

  apply(id: string, { branch, label, ...options }: Labelled<ActionOptions & { branch?: string }>): Promise<Outcome> {
    return this.#write(id, options, (workspace, request) => {
      const live = workspace.record.kind === 'live';
      if (branch === undefined) return live ? takeBack(workspace, request) : applyDraft(workspace, request, label);
      if (live)
        throw new VitrineError('usage', 'Only a draft can become a branch. This box works on the project itself.');
      return applyAsBranch(workspace, request, branch, label);
    });
  }

  undo(
    id: string,
    { turn, all = false, ...options }: ActionOptions & { turn?: number; all?: boolean },
  ): Promise<Outcome> {
    return this.#write(id, options, (workspace, request) => {
      if (workspace.record.kind !== 'live' && turn !== undefined)
        throw new VitrineError('usage', 'Only a live box has turns to undo.');
      // No list of a turn is remembered.
      if (turn !== undefined) request.reviewed.splice(1);
      return workspace.record.kind === 'live'
        ? undoLive(workspace, request, { turn, all })
        : takeBack(workspace, request);
    });
  }

  update(id: string, { label, ...options }: Labelled<ActionOptions>): Promise<Outcome> {
    return this.#write(id, options, (workspace, { choose }) => updateDraft(this.#services, workspace, choose, label));
  }

  /** Differs whenever a draft's own files or its base do, whatever has been applied. */
  contentVersion(id: string): Promise<string> {
    return this.open(id, async (workspace) => {
      const hash = createHash('sha256').update(String(workspace.record.created));
      for (const { path, before, after } of await survey(workspace)) {
        if (same(before, after) || isUnder(path, '.git')) continue;
        hash.update(
          JSON.stringify([path, after?.mode, after?.target, after?.type === 'file' && (after.hash ?? after.ctime)]),
        );
      }
      return hash.digest('base64url');
    });
  }

  /** Refuses a path that the box has not changed, whatever the project holds by now. */
  assertChanged(id: string, paths: string[]): Promise<void> {
    return this.open(id, async (workspace) => {
      const selection = new Selection(paths, workspace.record.project.folder);
      for (const { path, before, after } of await survey(workspace)) if (!same(before, after)) selection.covers(path);
      selection.assertAllMatched('The box has no change to');
    });
  }

  /** Whether the project's files or its checked-out branch hold something that was applied from this draft. */
  isApplied(id: string): Promise<boolean> {
    return this.open(id, async (workspace) => {
      const { project, git } = (await readHistory(workspace)).standing;
      return project.size > 0 || git.values().some((edits) => edits.some(({ header }) => header.headMove));
    });
  }

  /** What the workspace holds that is nowhere else. */
  async whyKept(workspace: Workspace): Promise<'unapplied' | 'undone' | null> {
    if (workspace.record.kind === 'live') return undoneFiles(await readHistory(workspace)).length > 0 ? 'undone' : null;
    const { items, history } = await review(workspace);
    if (items.some(({ pair }) => pair.after?.type !== 'special')) return 'unapplied';
    // Without the project there is no telling whether it has the box's commits.
    if (!workspace.hasProject) return workspace.record.start === null ? null : 'unapplied';
    const { commits, placements } = await incoming(workspace, await draftRefs(workspace, history), workspace.id);
    return commits.length > 0 || placements.some(({ name }) => name.startsWith('refs/tags/')) ? 'unapplied' : null;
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

  /** One writer to a repository at a time. */
  async #write(
    id: string,
    { paths, conflicts, choices, reviewed }: ActionOptions,
    use: (workspace: Workspace, request: ChangeRequest) => Promise<Outcome>,
  ): Promise<Outcome> {
    const { storage } = this.#services;
    await this.recover();
    return this.open(id, async (workspace) => {
      const { folder, repository } = workspace.record.project;
      const name = createHash('sha256').update(repository).digest('hex').slice(0, 24);
      const lock = await waitForLock(storage.shared('projects', name, true));
      try {
        const chosen = new Map(choices);
        const outcome = await use(workspace, {
          selection: new Selection(paths, folder),
          choose: (path) => chosen.get(path) ?? conflicts,
          reviewed: [reviewed, reviewed?.remembered ? remembered(workspace) : undefined].flatMap((each) => each ?? []),
        });
        if (paths.length === 0) forget(workspace);
        return outcome;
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

  async #review(workspace: Workspace, reuse: boolean, turn?: number): Promise<Review> {
    const { id, running, record } = workspace;
    const stamp = [record.run, running, turn].join();
    const recent = this.#recent.get(id);
    const found = reuse && recent?.stamp === stamp ? recent.review : await review(workspace, turn);
    this.#forget(id);
    const timer = setTimeout(() => this.#forget(id), REVIEW_KEPT_MS).unref();
    this.#recent.set(id, { review: found, stamp, timer, incoming: recent?.incoming });
    return found;
  }

  async #incoming(workspace: Workspace, draft: DraftRefs | null, label: string): Promise<Incoming> {
    const recent = this.#recent.get(workspace.id);
    const key = JSON.stringify([label, commitsVersion(draft), draft && tipsOf(draft.real)]);
    const answer = recent?.incoming?.key === key ? recent.incoming.answer : await incoming(workspace, draft, label);
    if (recent) recent.incoming = { key, answer };
    return answer;
  }

  #forget(id: string): void {
    clearTimeout(this.#recent.get(id)?.timer);
    this.#recent.delete(id);
  }
}
