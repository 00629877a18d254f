import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Activity } from '../contract/boxes.ts';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { StateEvent } from '../contract/events.ts';
import { plural, reveal } from '../contract/text.ts';
import { tryLock, type Lock } from '../system/lock.ts';
import type { Places } from '../system/places.ts';
import type { Changes } from './changes.ts';
import { explained } from './explain.ts';
import { flushAll } from '../system/files/flush.ts';
import { Root } from '../system/files/root.ts';
import { Writers, type Timeline } from './checkpoint/activity.ts';
import { History } from './history/history.ts';
import { hasWritten, lowerLayers, makeUpperLayers, mountsOf, overlayObstacle, type Layer } from './layers.ts';
import type { ForkSource, PreparedWorkspace, RunTool, WorkspaceRequest } from './prepared.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import { Damaged, writeRecords } from './storage/records.ts';
import { WorkspaceStorage, waitForLock, type WorkspaceRecord } from './storage/storage.ts';
import { FEW_FILES, Workspace, type WorkspaceServices } from './workspace.ts';

/** A box that ends sooner is never watched. */
const WATCH_AFTER_MS = 2000;

const WHY_KEPT = {
  unapplied: 'has a draft that was not applied. Apply or discard it, or add --force.',
  undone: 'holds the only copy of files that were undone. Restore or discard them, or add --force.',
};

/** Makes, keeps and removes what boxes write to. Whatever a launch does not need is loaded on first use. */
export class Workspaces {
  readonly storage: WorkspaceStorage;
  readonly history: History;
  readonly runTool: RunTool;
  readonly #services: WorkspaceServices;
  readonly #emit: (event: StateEvent) => void;
  readonly #writers = new Writers();
  #changes: Promise<Changes> | undefined;

  constructor({ places, runTool, emit }: { places: Places; runTool: RunTool; emit: (event: StateEvent) => void }) {
    this.storage = new WorkspaceStorage(places.state);
    this.#services = { places, runTool, storage: this.storage, timelines: new Map() };
    this.runTool = runTool;
    this.history = new History(places.state, runTool);
    this.#emit = emit;
  }

  changes(): Promise<Changes> {
    return (this.#changes ??= import('./changes.ts').then(({ Changes }) => new Changes(this.#services)));
  }

  /** The workspace of a box, or null where nothing is stored for it. */
  find(boxId: string): string | null {
    const id = this.storage.idOf(boxId);
    return existsSync(this.storage.recordFile(id)) ? id : null;
  }

  async prepare(request: WorkspaceRequest): Promise<PreparedWorkspace> {
    const { boxId, kind, resume, project } = request;
    if (resume === null && kind === 'live' && !request.checkpoint) {
      await this.#writers.join(boxId, project.folder);
      return {
        kind,
        source: { kind: 'bind', path: project.folder },
        mounts: [],
        release: () => this.#writers.leave(boxId),
      };
    }
    if (resume !== null && !request.trial) return this.#resume(request, resume);

    const folder = this.storage.folderOf(boxId);
    let lock: Lock | undefined;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      lock = await waitForLock(this.storage.lockFile(boxId, 'run'));
      if (resume !== null) return await this.#trial(request, resume, lock);
      if (request.forkOf?.isLive === false) return await this.#fork(request, request.forkOf, lock);
      return await (kind === 'live' ? this.#checkpoint(request, lock) : this.#draft(request, lock));
    } catch (error) {
      lock?.release();
      await removeTree(folder);
      throw explained(error);
    }
  }

  /** What a live agent says of itself. Each of its turns ends with a checkpoint. */
  setActivity(boxId: string, activity: Activity | null): void {
    void this.#writers.report(this.storage.idOf(boxId), activity);
  }

  /** Runs what writes to a project on behalf of workspace `id`, so that no other live box there is taken for its author. */
  async writing<T>(id: string, write: () => Promise<T>): Promise<T> {
    const project = this.storage.record(id)?.project.folder;
    if (project === undefined || this.#services.timelines.has(id)) return write();
    const writer = randomUUID();
    await this.#writers.join(writer, project);
    return write().finally(() => this.#writers.leave(writer));
  }

  /** Why removing the box would lose work, as the end of a sentence that begins with its name. */
  async whyKept(boxId: string): Promise<string | null> {
    try {
      const id = this.find(boxId);
      // A resumed workspace is the care of its latest box.
      if (id === null || this.storage.record(id)?.boxes.at(-1) !== boxId) return null;
      const changes = await this.changes();
      const why = await changes.open(id, (workspace) => changes.whyKept(workspace));
      return why && WHY_KEPT[why];
    } catch (error) {
      return `may hold work that was not applied, but cannot be read: ${messageOf(error)}`;
    }
  }

  /** The workspace goes with the last box that worked on it. */
  async remove(boxId: string): Promise<void> {
    await this.history.remove(boxId);
    const id = this.find(boxId);
    if (id === null) return removeTree(this.storage.folderOf(boxId));
    try {
      this.storage.record(id);
    } catch (error) {
      // It counts as unapplied, so only a forced removal comes here; nothing else could ever free its space.
      if (!(error instanceof Damaged) || this.storage.isRunning(id)) throw error;
      return removeTree(this.storage.folderOf(id));
    }
    await (
      await this.changes()
    ).destroy(id, async ({ record, running }) => {
      const boxes = record.boxes.filter((box) => box !== boxId);
      if (boxes.length === 0) return !running;
      await this.storage.save(id, { ...record, boxes });
      rmSync(this.storage.shared('aliases', boxId), { force: true });
      return false;
    });
  }

  async recover(): Promise<void> {
    if (this.storage.namesIn(this.storage.shared('applying', '')).length > 0) await (await this.changes()).recover();
  }

  #newRecord({ boxId, project }: WorkspaceRequest, kind: WorkspaceRecord['kind']): WorkspaceRecord {
    const now = this.storage.now(boxId);
    return { kind, project, boxes: [boxId], created: now, resumed: now, run: 1, start: null, checkpoint: null };
  }

  async #checkpoint(request: WorkspaceRequest, lock: Lock): Promise<PreparedWorkspace> {
    const { takeCheckpoint, describeCheckpoint } = await import('./checkpoint/take.ts');
    const record: WorkspaceRecord = { ...this.#newRecord(request, 'live'), hasPeriods: true };
    await using workspace = new Workspace(this.#services, request.boxId, record, true);
    const trustsObjects = (workspace.index?.size ?? 0) > FEW_FILES && (await request.protectsHistory());
    record.checkpoint = await takeCheckpoint(workspace, {
      trustsObjects,
      signal: request.signal,
      progress: (text) => request.progress(text),
    });
    await this.storage.save(request.boxId, record);
    const { leftOutCount, milliseconds } = record.checkpoint;
    if (leftOutCount > 0 || milliseconds > 250) request.notice(describeCheckpoint(record.checkpoint));
    return await this.#inUse(request, request.boxId, record, lock);
  }

  async #draft(request: WorkspaceRequest, lock: Lock): Promise<PreparedWorkspace> {
    const { boxId, project } = request;
    const { state } = this.#services.places;
    const obstacle = request.canOverlay ? overlayObstacle(project, state) : 'this back end has no overlays here';
    if (request.kind === 'draft' && obstacle !== null)
      request.notice(`This draft is a full copy, because ${obstacle}.`);
    const record = this.#newRecord(request, request.kind === 'draft' && obstacle === null ? 'draft' : 'copy');
    await using workspace = new Workspace(this.#services, boxId, record, true);
    await (await import('./draft/create.ts')).makeLayers(workspace, request);
    // An overlay's launch does not wait for the disk: `#inUse` flushes it soon after, and so does its unmounting.
    await this.storage.save(boxId, record, record.kind === 'copy');
    return await this.#inUse(request, boxId, record, lock);
  }

  async #fork(request: WorkspaceRequest, source: ForkSource, lock: Lock): Promise<PreparedWorkspace> {
    const { boxId } = request;
    const { forkDraft } = await import('./draft/fork.ts');
    const changes = await this.changes();
    const record = await changes.open(this.#draftOf(request, source.box).id, async (workspace) => {
      await source.whileStill(() => forkDraft(workspace, this.storage.folderOf(boxId), request));
      return { ...workspace.record, boxes: [boxId] };
    });
    await this.storage.save(boxId, record, record.kind === 'copy');
    return this.#inUse(request, boxId, record, lock);
  }

  #draftOf(request: WorkspaceRequest, box: string): { id: string; record: WorkspaceRecord } {
    const id = this.find(box);
    const record = id === null ? null : this.storage.record(id);
    if (id === null || record === null || (record.kind === 'live' && (box !== request.boxId || request.trial))) {
      throw new VitrineError(
        'not-found',
        'That box has no draft to continue: it ran live, or its draft was discarded.',
      );
    }
    if (record.project.folder !== request.project.folder) {
      throw new VitrineError('usage', `That draft is of ${record.project.folder}, not of ${request.project.folder}.`);
    }
    if (record.kind === 'draft' && !request.canOverlay) {
      throw new VitrineError(
        'unavailable',
        'That draft is an overlay, which this back end cannot mount. Use the back end that made it.',
      );
    }
    return { id, record };
  }

  async #resume(request: WorkspaceRequest, box: string): Promise<PreparedWorkspace> {
    const { id } = this.#draftOf(request, box);
    const { survey } = await import('./survey/survey.ts');
    const [record, lock] = await (
      await this.changes()
    ).open(id, async (workspace) => {
      // The kernel would let two boxes mount one upper layer, and corrupt it.
      const taken = workspace.running ? null : tryLock(this.storage.lockFile(id, 'run'));
      if (taken === null) throw new VitrineError('conflict', 'Another box is running on that draft. Stop it first.');
      try {
        await survey(workspace);
        const { kind, boxes, run } = workspace.record;
        const resumed = this.storage.now(id);
        if (kind === 'draft') await this.#holdToBase(workspace, request);
        const next = {
          ...workspace.record,
          boxes: [...boxes.filter((each) => each !== request.boxId), request.boxId],
          run: run + 1,
          resumed,
        };
        if (request.boxId !== id)
          await writeRecords(this.storage.shared('aliases', request.boxId, true), { workspace: id });
        await this.storage.save(id, next);
        return [next, taken] as const;
      } catch (error) {
        taken.release();
        throw error;
      }
    });
    return this.#inUse(request, id, record, lock).catch((error: unknown) => {
      lock.release();
      throw error;
    });
  }

  async #holdToBase(workspace: Workspace, request: WorkspaceRequest): Promise<void> {
    if (workspace.record.base === undefined) {
      return request.notice(
        'This draft is from an earlier Vitrine, so it sees your later changes beside its own. Update it to give it one base.',
      );
    }
    const { moved, lost } = await (await import('./draft/base.ts')).layBase(workspace);
    if (moved.length === 0) return;
    const except =
      lost.length > 0 ? `, except for ${lost.slice(0, 5).map(reveal).join(', ')}, of which no copy was kept` : '';
    request.notice(
      `The project has changed in ${plural(moved.length, 'path')} since this draft began. The box goes on seeing it as it was${except}. Update the draft to bring it up to date.`,
    );
  }

  /** A layer over another box's draft that is thrown away afterwards. */
  async #trial(request: WorkspaceRequest, box: string, lock: Lock): Promise<PreparedWorkspace> {
    const { id, record } = this.#draftOf(request, box);
    const folder = this.storage.folderOf(request.boxId);
    const drafted = ({ name }: Layer): string => join(this.storage.folderOf(id), name);
    if (record.kind === 'draft') {
      const { layBase } = await import('./draft/base.ts');
      await (await this.changes()).open(id, async (workspace) => workspace.running || layBase(workspace));
    }
    const overlay =
      record.kind === 'draft' || (request.canOverlay && !overlayObstacle(record.project, this.#services.places.state));
    if (overlay) makeUpperLayers(folder, record.project);
    else await (await import('./copy-layers.ts')).copyLayers(request, folder, [], drafted);
    const lowerOf = (layer: Layer): string[] =>
      record.kind === 'draft'
        ? [drafted(layer), ...lowerLayers(this.storage.folderOf(id), record.project, layer)]
        : [drafted(layer)];
    return {
      kind: overlay ? 'draft' : 'copy',
      ...mountsOf(folder, record.project, overlay ? lowerOf : undefined),
      release() {
        lock.release();
        return removeTree(folder);
      },
    };
  }

  /** Follows who is at work in a live box's project, and looks at the project whenever that changes. */
  async #follow({ boxId }: WorkspaceRequest, id: string, record: WorkspaceRecord): Promise<void> {
    const timeline: Timeline = { ended: [], current: { by: 'unknown', turn: null } };
    this.#services.timelines.set(id, timeline);
    let turns = 0;
    if (record.run > 1) {
      const { readPeriods } = await import('./checkpoint/periods.ts');
      const changes = await this.changes();
      turns = Math.max(0, ...(await changes.open(id, readPeriods)).map(({ turn }) => turn ?? 0));
      timeline.ended.push({ by: 'outside', turn: null, until: Number.MAX_SAFE_INTEGER });
      await changes.look(id);
    }
    let queue = Promise.resolve();
    const store = async (): Promise<void> => {
      if (timeline.ended.length === 0) return;
      await (await this.changes()).look(id);
      this.#emit({ type: 'changed', topic: 'changes', box: boxId });
    };
    // Periods that could not be stored stay in the timeline for the next look.
    const watcher = {
      timeline,
      now: () => this.storage.now(id),
      record: () => (queue = queue.then(store).catch(() => {})),
    };
    await this.#writers.join(id, record.project.folder, watcher, turns);
  }

  async #inUse(request: WorkspaceRequest, id: string, record: WorkspaceRecord, lock: Lock): Promise<PreparedWorkspace> {
    const { kind, project } = record;
    const folder = this.storage.folderOf(id);
    if (kind === 'live') await this.#follow(request, id, record);
    const ended = new AbortController();
    const keepBases = async (): Promise<void> => (await this.changes()).look(id);
    const watch = async (): Promise<void> => {
      using root = new Root(folder);
      await flushAll(root, ['workspace.json', '']);
      if (kind === 'live') return;
      const { watchDraft } = await import('./watch.ts');
      const notice = (text: string): void => request.notice(text);
      await watchDraft({
        project: project.folder,
        since: record.resumed,
        isOverlay: kind === 'draft',
        hasCopiedBase: record.base === 'at-start',
        keepBases,
        notice,
        signal: ended.signal,
      });
    };
    const timer = setTimeout(() => void watch().catch(() => {}), WATCH_AFTER_MS).unref();

    const release = async (): Promise<void> => {
      if (ended.signal.aborted) return;
      clearTimeout(timer);
      ended.abort();
      lock.release();
      const leaving = this.#writers.leave(id);
      try {
        // An overlay that nothing was written to has nothing to record.
        if (kind !== 'draft' || hasWritten(folder, project)) await keepBases();
      } catch (error) {
        request.notice(`The box's changes are kept, but could not be read yet: ${messageOf(error)}`);
      }
      this.#services.timelines.delete(id);
      await leaving;
      this.#emit({ type: 'changed', topic: 'changes', box: request.boxId });
    };
    if (kind === 'live') return { kind, source: { kind: 'bind', path: project.folder }, mounts: [], release };
    return {
      kind,
      ...mountsOf(folder, project, kind === 'draft' ? (layer) => lowerLayers(folder, project, layer) : undefined),
      release,
    };
  }
}
