import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { StateEvent } from '../contract/events.ts';
import { tryLock, type Lock } from '../store/lock.ts';
import type { Places } from '../system/places.ts';
import type { Changes } from './changes.ts';
import { explained } from './explain.ts';
import { flushAll } from '../system/files/flush.ts';
import { Root } from '../system/files/root.ts';
import { readRepository } from './git/refs.ts';
import { makeUpperLayers, mountsOf, overlayObstacle, type Layer } from './layers.ts';
import type { PreparedWorkspace, RunTool, WorkspaceRequest } from './prepared.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import { Damaged, writeRecords } from './storage/records.ts';
import { WorkspaceStorage, waitForLock, type WorkspaceRecord } from './storage/storage.ts';
import type { WorkspaceServices } from './workspace.ts';

/** A box that ends sooner is never watched. */
const WATCH_AFTER_MS = 2000;

/** No file changed before this call has a later change time. */
const fileClock = (): number => Date.now() + 1;

function hasContent(folder: string): boolean {
  using root = new Root(folder);
  return root.names('').length > 0;
}

/** Makes, keeps and removes what boxes write to. Whatever a launch does not need is loaded on first use. */
export class Workspaces {
  readonly storage: WorkspaceStorage;
  readonly #services: WorkspaceServices;
  readonly #emit: (event: StateEvent) => void;
  #changes: Promise<Changes> | undefined;

  constructor({ places, runTool, emit }: { places: Places; runTool: RunTool; emit: (event: StateEvent) => void }) {
    this.storage = new WorkspaceStorage(places.state);
    this.#services = { places, runTool, storage: this.storage };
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
      return { kind, source: { kind: 'bind', path: project.folder }, mounts: [], release: () => Promise.resolve() };
    }
    if (resume !== null && !request.trial) return this.#resume(request, resume);

    const folder = this.storage.folderOf(boxId);
    let lock: Lock | undefined;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      lock = await waitForLock(this.storage.lockFile(boxId, 'run'));
      if (resume !== null) return await this.#trial(request, resume, lock);
      return await (kind === 'live' ? this.#checkpoint(request, lock) : this.#draft(request, lock));
    } catch (error) {
      lock?.release();
      await removeTree(folder);
      throw explained(error);
    }
  }

  async hasUnappliedChanges(boxId: string): Promise<boolean> {
    try {
      const id = this.find(boxId);
      const record = id === null ? null : this.storage.record(id);
      // A resumed draft is the care of its latest box.
      if (id === null || !record || record.kind === 'live' || record.boxes.at(-1) !== boxId) return false;
      const changes = await this.changes();
      return await changes.open(id, (workspace) => changes.isUnapplied(workspace));
    } catch {
      // What cannot be read may hold anything.
      return true;
    }
  }

  /** The workspace goes with the last box that worked on it. */
  async remove(boxId: string): Promise<void> {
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
    const now = fileClock();
    return { kind, project, boxes: [boxId], created: now, resumed: now, run: 1, start: null, checkpoint: null };
  }

  async #checkpoint(request: WorkspaceRequest, lock: Lock): Promise<PreparedWorkspace> {
    const { takeCheckpoint, describeCheckpoint } = await import('./checkpoint.ts');
    const record = this.#newRecord(request, 'live');
    record.checkpoint = await takeCheckpoint(this.#services, request, this.storage.folderOf(request.boxId));
    await this.storage.save(request.boxId, record);
    const { leftOutCount, milliseconds } = record.checkpoint;
    if (leftOutCount > 0 || milliseconds > 250) request.notice(describeCheckpoint(record.checkpoint));
    return this.#inUse(request, request.boxId, record, lock);
  }

  async #draft(request: WorkspaceRequest, lock: Lock): Promise<PreparedWorkspace> {
    const { boxId, project } = request;
    const { state, hidden } = this.#services.places;
    const folder = this.storage.folderOf(boxId);
    const obstacle = request.canOverlay ? overlayObstacle(project, state) : 'this back end has no overlays here';
    if (request.kind === 'draft' && obstacle !== null)
      request.notice(`This draft is a full copy, because ${obstacle}.`);
    const record = this.#newRecord(request, request.kind === 'draft' && obstacle === null ? 'draft' : 'copy');
    if (project.git) {
      using common = new Root(project.git.commonDir);
      record.start = await readRepository(common, project.git);
    }
    if (record.kind === 'draft') makeUpperLayers(folder, project);
    else await (await import('./copy-layers.ts')).copyLayers(request, folder, hidden, ({ real }) => real);
    // An overlay's launch does not wait for the disk: `#inUse` flushes it soon after, and so does its unmounting.
    await this.storage.save(boxId, record, record.kind === 'copy');
    return this.#inUse(request, boxId, record, lock);
  }

  #draftOf(request: WorkspaceRequest, box: string): { id: string; record: WorkspaceRecord } {
    const id = this.find(box);
    const record = id === null ? null : this.storage.record(id);
    if (id === null || record === null || record.kind === 'live') {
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
    return (await this.changes()).open(id, async (workspace) => {
      // The kernel would let two boxes mount one upper layer, and corrupt it.
      const lock = workspace.running ? null : tryLock(this.storage.lockFile(id, 'run'));
      if (lock === null) throw new VitrineError('conflict', 'Another box is running on that draft. Stop it first.');
      try {
        await survey(workspace);
        const { boxes, run } = workspace.record;
        const record = { ...workspace.record, boxes: [...boxes, request.boxId], run: run + 1, resumed: fileClock() };
        await writeRecords(this.storage.shared('aliases', request.boxId, true), { workspace: id });
        await this.storage.save(id, record);
        return this.#inUse(request, id, record, lock);
      } catch (error) {
        lock.release();
        throw error;
      }
    });
  }

  /** A layer over another box's draft that is thrown away afterwards. */
  async #trial(request: WorkspaceRequest, box: string, lock: Lock): Promise<PreparedWorkspace> {
    const { id, record } = this.#draftOf(request, box);
    const folder = this.storage.folderOf(request.boxId);
    const drafted = ({ name }: Layer): string => join(this.storage.folderOf(id), name);
    const overlay =
      record.kind === 'draft' || (request.canOverlay && !overlayObstacle(record.project, this.#services.places.state));
    if (overlay) makeUpperLayers(folder, record.project);
    else await (await import('./copy-layers.ts')).copyLayers(request, folder, [], drafted);
    const lowerOf = (layer: Layer): string[] =>
      record.kind === 'draft' ? [drafted(layer), layer.real] : [drafted(layer)];
    return {
      kind: overlay ? 'draft' : 'copy',
      ...mountsOf(folder, record.project, overlay ? lowerOf : undefined),
      release() {
        lock.release();
        return removeTree(folder);
      },
    };
  }

  #inUse(request: WorkspaceRequest, id: string, record: WorkspaceRecord, lock: Lock): PreparedWorkspace {
    const { kind, project } = record;
    const folder = this.storage.folderOf(id);
    const ended = new AbortController();
    const keepBases = async (): Promise<void> => (await this.changes()).keepBases(id);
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
      try {
        // An overlay that nothing was written to has nothing to record.
        if (kind !== 'draft' || hasContent(join(folder, 'tree'))) await keepBases();
      } catch (error) {
        request.notice(`The box's changes are kept, but could not be read yet: ${messageOf(error)}`);
      }
      this.#emit({ type: 'changed', topic: 'changes', box: request.boxId });
    };
    if (kind === 'live') return { kind, source: { kind: 'bind', path: project.folder }, mounts: [], release };
    return { kind, ...mountsOf(folder, project, kind === 'draft' ? ({ real }) => [real] : undefined), release };
  }
}
