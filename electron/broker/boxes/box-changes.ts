import type { Box } from '../../contract/boxes.ts';
import type {
  ActionOptions,
  ChangeList,
  ChangeQuery,
  DiskEntry,
  FileDiff,
  Outcome,
  PatchPage,
} from '../../contract/changes.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { allProfiles } from '../../profiles/catalog.ts';
import type { Emit } from '../../contract/events.ts';
import type { DraftSystem } from '../../contract/images.ts';
import type { Images } from '../../images/images.ts';
import type { Changes } from '../../workspace/changes.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import type { Marks } from '../asking/marks.ts';
import type { Conversations } from '../conversations/conversations.ts';
import type { Boxes } from './boxes.ts';

interface Needs {
  boxes: Boxes;
  conversations: Conversations;
  images: Images;
  workspaces: Workspaces;
  marks: Marks;
  emit: Emit;
}

function whyNothingIsStored({ workspace, state, profile, name, terminal }: Box): string {
  if (state === 'starting') return `${name} is still starting.`;
  if (workspace !== 'live') return `The draft of ${name} was discarded or pruned.`;
  const checkpoint = allProfiles().find((each) => each.name === profile)?.checkpoint;
  return checkpoint === false || (checkpoint === 'on-terminal' && !terminal)
    ? `${name} ran live with the ${profile} profile, which takes no checkpoint${checkpoint ? ' without a terminal' : ''}. A draft, a shell or an agent would have its changes listed.`
    : `${name} has no checkpoint, or it was pruned.`;
}

const labelOf = ({ name, id }: Box): string => name.replace(/[^\w-]+/g, '-').replace(/^-|-$/g, '') || id;

/** A box's changes, by the box's id or name. */
export class BoxChanges {
  readonly #needs: Needs;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  async list(ref: string, query: ChangeQuery): Promise<ChangeList> {
    const box = this.#needs.boxes.get(ref);
    if (query.offset === 0) await this.#needs.boxes.liveOrNull(box.id)?.saveChanges();
    if (this.#needs.workspaces.find(box.id) !== null)
      return this.#use(ref, (changes, id) => changes.list(id, { ...query, label: labelOf(box) }));
    return {
      workspace: box.workspace,
      unavailable: whyNothingIsStored(box),
      changes: [],
      next: null,
      totals: { files: 0, ignored: 0, runsOnHost: 0, linesAdded: 0, linesRemoved: 0 },
      refs: [],
      alsoChanged: [],
      conflicts: [],
      commits: [],
      moreCommits: 0,
      destination: null,
      isBehind: false,
      turns: [],
      wiped: [],
      undone: [],
      undoneCount: 0,
      applied: null,
      version: { list: '', commits: '' },
      canBranch: false,
      canTakeBack: false,
      checkpoint: null,
    };
  }

  file(ref: string, path: string, turn?: number): Promise<FileDiff> {
    return this.#use(ref, (changes, id) => changes.file(id, path, turn));
  }

  commit(ref: string, commit: string): Promise<string> {
    return this.#use(ref, (changes, id) => changes.commit(id, commit));
  }

  patch(ref: string, paths: string[], offset: number, turn?: number): Promise<PatchPage> {
    return this.#use(ref, (changes, id) => changes.patch(id, paths, offset, turn));
  }

  apply(ref: string, options: ActionOptions & { branch?: string }): Promise<Outcome> {
    return this.#write(ref, async (changes, id, box) => {
      await this.#needs.boxes.liveOrNull(box.id)?.saveChanges();
      this.#carryMarks(id);
      const outcome = await changes.apply(id, { ...options, label: labelOf(box) });
      try {
        this.#needs.conversations.applied(box);
      } catch (error) {
        outcome.notes.push(`Its conversation stays with the draft, as it could not be copied: ${messageOf(error)}`);
      }
      return outcome;
    });
  }

  /** What a marked box wrote may hold what it read, and is about to be where other boxes can read it. */
  #carryMarks(id: string): void {
    for (const each of this.#needs.workspaces.storage.record(id)?.boxes ?? []) this.#needs.marks.carryToProject(each);
  }

  async system(ref: string): Promise<DraftSystem[]> {
    const { boxes, images, workspaces } = this.#needs;
    const id = workspaces.find(boxes.get(ref).id);
    return id === null ? [] : images.ofDraft(workspaces.storage.folderOf(id));
  }

  /** Never part of an apply: nobody has reviewed these files, and every later box of the project would run them. */
  applySystem(ref: string): Promise<DraftSystem[]> {
    const { images, workspaces, emit } = this.#needs;
    return this.#use(ref, async (_, id, { repository }) => {
      const { opaqueAmong } = await import('../../workspace/draft/whiteouts.ts');
      this.#carryMarks(id);
      return images.adopt(workspaces.storage.folderOf(id), repository, opaqueAmong);
    }).finally(() => emit({ type: 'changed', topic: 'images' }));
  }

  undo(ref: string, options: ActionOptions & { turn?: number; all?: boolean }): Promise<Outcome> {
    return this.#write(ref, (changes, id) => changes.undo(id, options));
  }

  restore(ref: string, options: ActionOptions): Promise<Outcome> {
    const { name, workspace } = this.#needs.boxes.get(ref);
    if (workspace === 'live') return this.apply(ref, options);
    throw new VitrineError('usage', `${name} has a draft, which an undo takes nothing from. Apply it again instead.`);
  }

  update(ref: string, options: Omit<ActionOptions, 'paths'>): Promise<Outcome> {
    return this.#change(ref, (changes, id, box) => changes.update(id, { ...options, paths: [], label: labelOf(box) }));
  }

  contentVersion(ref: string): Promise<string> {
    return this.#use(ref, (changes, id) => changes.contentVersion(id));
  }

  async assertChanged(ref: string, paths: string[]): Promise<void> {
    await this.#needs.boxes.liveOrNull(ref)?.saveChanges();
    await this.#use(ref, (changes, id) => changes.assertChanged(id, paths));
  }

  isApplied(ref: string): Promise<boolean> {
    return this.#use(ref, (changes, id) => changes.isApplied(id));
  }

  async discard(ref: string): Promise<void> {
    const { id, name, workspace } = this.#needs.boxes.get(ref);
    if (workspace === 'live' && (await this.#needs.workspaces.whyKept(id)) === null) {
      const wayOn =
        this.#needs.workspaces.find(id) === null
          ? 'Nor has it a checkpoint to go back to.'
          : 'Undo its changes instead.';
      throw new VitrineError('refused', `${name} works on the project itself, so it has no draft. ${wayOn}`);
    }
    await this.#change(ref, async (changes, draft) => {
      if (await changes.destroy(draft, ({ running }) => !running)) return;
      throw new VitrineError(
        'conflict',
        workspace === 'live'
          ? `${name} is still running. Stop it first.`
          : `A box is still running on the draft of ${name}. Stop it first.`,
      );
    });
  }

  async diskUse(): Promise<DiskEntry[]> {
    const entries = await (await import('../../workspace/disk.ts')).listDiskUse(this.#needs.workspaces);
    const names = new Map(this.#needs.boxes.list().map(({ id, name }) => [id, name]));
    return entries.map((entry) => ({ ...entry, name: names.get(entry.box) ?? null })).sort((a, b) => b.bytes - a.bytes);
  }

  async prune(): Promise<{ removed: number; bytes: number }> {
    const freed = await (await import('../../workspace/disk.ts')).prune(this.#needs.workspaces);
    this.#needs.emit({ type: 'changed', topic: 'changes' });
    return freed;
  }

  async #use<T>(ref: string, use: (changes: Changes, id: string, box: Box) => Promise<T>): Promise<T> {
    const { boxes, workspaces } = this.#needs;
    const box = boxes.get(ref);
    const id = workspaces.find(box.id);
    if (id === null) throw new VitrineError('not-found', whyNothingIsStored(box));
    return use(await workspaces.changes(), id, box);
  }

  #write<T>(ref: string, use: (changes: Changes, id: string, box: Box) => Promise<T>): Promise<T> {
    return this.#change(ref, (changes, id, box) => this.#needs.workspaces.writing(id, () => use(changes, id, box)));
  }

  /** The event names no box: what one writes to the project bears on the others' merges. */
  #change<T>(ref: string, use: (changes: Changes, id: string, box: Box) => Promise<T>): Promise<T> {
    return this.#use(ref, use).finally(() => this.#needs.emit({ type: 'changed', topic: 'changes' }));
  }
}
