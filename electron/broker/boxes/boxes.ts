import type { Box, StartOptions } from '../../contract/boxes.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import type { BoxRow, Launch, Worktree } from '../../store/boxes.ts';
import type { Store } from '../../store/store.ts';
import { isWithin } from '../../system/paths.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import type { Marks } from '../asking/marks.ts';
import type { Caller } from '../caller.ts';
import type { Conversations } from '../conversations/conversations.ts';
import { typeTask, type TypedTask } from '../conversations/typing.ts';
import type { Intent, Planner } from '../launch/intent.ts';
import type { Snapshot } from '../terminal/history.ts';
import type { StoredScreens } from '../terminal/stored-screens.ts';
import { BoxRecord, newBox } from './box-record.ts';
import { branchOf } from './branch.ts';
import type { LiveBox } from './live-box.ts';
import { optionsToStore } from './stored-options.ts';
import { titleFrom } from './title.ts';
import { inWorktree, worktreeName, type Worktrees } from './worktrees.ts';

const MOST_RUNNING = 512;
const DETACHED_SIZE = { cols: 120, rows: 40 };

interface Needs {
  store: Store;
  marks: Marks;
  coveringMarks: (intent: Intent) => string[];
  workspaces: Workspaces;
  screens: StoredScreens;
  emit: Emit;
  plan: Planner;
  conversations: Conversations;
  worktrees: Worktrees;
  makeBox: (intent: Intent, record: BoxRecord) => LiveBox;
}

function assertFitName(name: string | undefined): void {
  if (name === undefined || /^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,63}$/u.test(name)) return;
  throw new VitrineError(
    'usage',
    'A name is up to 64 letters, digits, spaces, dots and dashes, and starts with a letter or digit.',
  );
}

/** Nobody holds a detached box's pipes, so it gets a terminal that can be watched later. */
export function withTerminalIfDetached(options: StartOptions): StartOptions {
  return { ...options, terminal: options.terminal ?? (options.detach ? DETACHED_SIZE : null) };
}

/** Every box of the state folder. The running ones are live; the rest are rows in the store. */
export class Boxes {
  readonly #needs: Needs;
  readonly #live = new Map<string, LiveBox>();
  /** Ended boxes that the store, on a full disk, still has as running. */
  readonly #unsaved = new Map<string, BoxRecord>();
  #closing = false;

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  get running(): LiveBox[] {
    return [...this.#live.values()];
  }

  /** Whether new boxes start in away mode. */
  get away(): boolean {
    return this.#needs.store.settings.value('away') === true;
  }

  async start(asked: StartOptions, caller: Caller, { id, title }: { id?: string; title?: string } = {}): Promise<Box> {
    const { conversations, worktrees } = this.#needs;
    assertFitName(asked.name);
    if (asked.restart === 'on-failure' && !asked.detach) {
      throw new VitrineError('usage', '--restart is for a service that stays up, so it needs --detach.');
    }
    const options = withTerminalIfDetached(asked);
    // A fork that is continued stays among the others.
    if (asked.resume !== undefined && !asked.trial) options.group ??= this.get(asked.resume).group ?? undefined;
    const planned = await this.#needs.plan(options, caller.env, id);
    if (options.workspace !== 'worktree' || planned.resume !== null) return this.#startPlanned(planned, caller, title);

    if (options.conversation !== undefined) {
      throw new VitrineError('usage', 'A conversation belongs to its folder, so it cannot go on in a new worktree.');
    }
    const words = options.name ?? titleFrom(options.task ?? conversations.begin(planned).prompt);
    const { notices, ...worktree } = await worktrees.create(planned.project, worktreeName(words));
    try {
      const intent = await this.#needs.plan(inWorktree(planned, worktree.folder), caller.env);
      return await this.#startPlanned({ ...intent, notices: [...notices, ...intent.notices] }, caller, title, worktree);
    } catch (error) {
      await worktrees.remove(worktree).catch(() => undefined);
      throw error;
    }
  }

  /** The fork of a live box is a new draft of the project. Its ports are not published, since the first box has them. */
  async fork(ref: string, name: string | undefined, caller: Caller): Promise<Box> {
    assertFitName(name);
    const source = this.live(ref);
    const { id, workspace, project } = source.record.box;
    const isLive = workspace === 'live';
    const options = { ...source.intent.options, name, project, publish: [], resume: undefined, trial: false };
    const planned = await this.#needs.plan({ ...options, workspace: isLive ? 'draft' : workspace }, caller.env);
    const forkOf = { box: id, isLive, whileStill: source.whileStill.bind(source) };
    return this.#startPlanned({ ...planned, forkOf }, caller, undefined);
  }

  #startPlanned(planned: Intent, caller: Caller, title: string | undefined, worktree?: Worktree): Promise<Box> {
    const { options, profile, clientEnv, cwd } = planned;
    const { changes, conversation, prompt, typed } = this.#needs.conversations.begin(planned);
    const box = { ...newBox(planned, this.away), title: titleFrom(title ?? options.task ?? prompt) };
    if (worktree) Object.assign(box, { worktree: true, name: options.name ?? worktree.branch });
    const launch = { ...optionsToStore(options, profile, clientEnv), cwd, conversation, worktree };
    return this.launch({ ...planned, ...changes }, box, launch, caller, typed);
  }

  /** Starts a run of a box: its first, or with the id of an ended one, another. */
  async launch(intent: Intent, shown: Box, launch: Launch, caller: Caller, typed?: TypedTask): Promise<Box> {
    const { store, emit, makeBox } = this.#needs;
    const table = store.boxes;
    if (this.#closing) throw new VitrineError('cancelled', 'Vitrine is shutting down.');
    if (this.#live.size >= MOST_RUNNING) {
      throw new VitrineError('limit', `Vitrine runs ${String(MOST_RUNNING)} boxes at once at most.`);
    }
    const { boxId, options } = intent;
    const earlier = shown.runs > 1 ? { ...this.row(boxId), launch: table.launchOf(boxId) } : null;
    const box = { ...shown, branch: this.#branchOf(intent) };
    const trifecta = {
      untrustedInput: [],
      wayOut: [],
      ...earlier?.trifecta,
      markKeys: this.#needs.coveringMarks(intent),
    };
    if (earlier) {
      table.setLaunch(boxId, launch);
      table.update(box, trifecta);
      this.#unsaved.delete(boxId);
    } else box.name = table.insert(box, trifecta, launch, options.name !== undefined);
    // Only the person removes a folder of theirs.
    if (box.worktree) table.keep(boxId);

    const live = makeBox(intent, new BoxRecord(table, emit, { box, trifecta }, caller));
    this.#live.set(boxId, live);
    void live.ended.then(() => this.#forget(live));
    try {
      await live.start();
    } catch (error) {
      await live.ended;
      if (earlier) {
        table.setLaunch(boxId, earlier.launch);
        this.amend(boxId, earlier.box);
      } else {
        // A refused launch leaves nothing behind, unless it had taken over a draft.
        table.forgetRun(boxId);
        await this.remove(boxId, intent.resume === null || options.trial).catch(() => undefined);
      }
      throw error;
    }
    // It fails only where the box has ended meanwhile.
    if (typed) typeTask(live, typed).catch(() => undefined);
    return live.record.box;
  }

  #branchOf({ boxId, resume, workspace, project }: Intent): string | null {
    const { workspaces } = this.#needs;
    const draft = workspace === 'live' ? null : workspaces.find(resume ?? boxId);
    return branchOf(project, draft && workspaces.storage.folderOf(draft));
  }

  #followBranch({ intent, record }: LiveBox): void {
    const branch = this.#branchOf(intent);
    if (branch !== record.box.branch) record.update({ branch });
  }

  #forget(live: LiveBox): void {
    const { intent, record } = live;
    this.#live.delete(intent.boxId);
    try {
      this.#followBranch(live);
      this.#needs.conversations.ended(record.box, intent.profile);
    } catch (error) {
      record.update({ notices: [...record.box.notices, `Its conversation could not be read: ${messageOf(error)}`] });
    }
    if (!record.isSaved) this.#unsaved.set(intent.boxId, record);
  }

  /** Notices a change of branch, and stores what could not be stored before. */
  refresh(): void {
    for (const live of this.#live.values()) this.#followBranch(live);
    for (const [id, record] of this.#unsaved) {
      record.update({});
      if (record.isSaved) this.#unsaved.delete(id);
    }
  }

  /** Changes what is shown of a box, running or ended. */
  amend(ref: string, changes: Partial<Box>): Box {
    const { box, trifecta } = this.row(ref);
    const record = this.#recordOf(box.id);
    if (record) record.update(changes);
    else {
      this.#needs.store.boxes.update({ ...box, ...changes }, trifecta);
      this.#needs.emit({ type: 'box', box: this.get(box.id) });
    }
    return this.get(box.id);
  }

  /** A box is listed as ended a moment before its last output is stored. */
  async clearedAway(ref: string): Promise<void> {
    const { id, state } = this.get(ref);
    if (state === 'ended') await this.#live.get(id)?.ended;
  }

  #recordOf(id: string): BoxRecord | undefined {
    return this.#live.get(id)?.record ?? this.#unsaved.get(id);
  }

  row(ref: string): BoxRow {
    const live = this.#recordOf(ref);
    if (live) return { box: live.box, trifecta: live.trifecta };
    const row = this.#needs.store.boxes.get(ref);
    return this.#recordOf(row.box.id) ? this.row(row.box.id) : row;
  }

  /** An ended box's mark can still be cleared, so its light is read from the marks. */
  #current({ box, trifecta }: BoxRow): Box {
    const privateData = this.#needs.marks.markedAt(trifecta.markKeys) !== null;
    return this.#recordOf(box.id)?.box ?? { ...box, lights: { ...box.lights, privateData } };
  }

  get(ref: string): Box {
    return this.#current(this.row(ref));
  }

  list(): Box[] {
    return this.#needs.store.boxes.all().map((row) => this.#current(row));
  }

  /** Null where it has ended. */
  liveOrNull(ref: string): LiveBox | null {
    const live = this.#live.get(this.row(ref).box.id);
    return live && live.record.box.state !== 'ended' ? live : null;
  }

  live(ref: string): LiveBox {
    const live = this.liveOrNull(ref);
    if (live) return live;
    const { name, reason, detail } = this.get(ref);
    throw new VitrineError(
      reason === 'platform' ? 'platform' : 'conflict',
      `${name} is not running. ${detail ?? ''}`.trim(),
    );
  }

  lastScreen(id: string): Promise<Snapshot> {
    return this.#needs.screens.read(id);
  }

  output(ref: string): Promise<string> {
    return this.liveOrNull(ref)?.console.text() ?? this.#needs.screens.text(this.get(ref).id);
  }

  async whenEnded(ref: string): Promise<Box> {
    const live = this.liveOrNull(ref);
    return live ? live.ended.then(() => live.record.box) : this.get(ref);
  }

  async stop(ref: string): Promise<Box> {
    return this.liveOrNull(ref)?.stop() ?? this.get(ref);
  }

  async remove(ref: string, force: boolean): Promise<void> {
    const { workspaces, screens, store, emit } = this.#needs;
    const { id, name, state } = this.get(ref);
    if (state !== 'ended') {
      if (!force) throw new VitrineError('conflict', `${name} is still running. Stop it first, or add --force.`);
      await this.stop(id);
    }
    const why = force ? null : await workspaces.whyKept(id);
    if (why !== null) throw new VitrineError('conflict', `${name} ${why}`);
    await this.#removeWorktree(id, force);
    await workspaces.remove(id);
    await screens.remove(id);
    store.boxes.remove(id);
    this.#unsaved.delete(id);
    emit({ type: 'box-removed', box: id });
  }

  async #removeWorktree(id: string, force: boolean): Promise<void> {
    const { store, worktrees } = this.#needs;
    const worktree = store.boxes.launchOf(id)?.worktree;
    if (!worktree) return;
    const { name } = this.get(id);
    const user = this.running.find(
      ({ intent }) => intent.boxId !== id && isWithin(intent.project.folder, worktree.folder),
    );
    if (user)
      throw new VitrineError(
        'refused',
        `${user.record.box.name} is running in the worktree of ${name}. Stop it first.`,
      );
    const work = force ? null : await worktrees.unmergedWork(worktree);
    if (work !== null) {
      throw new VitrineError(
        'conflict',
        `The worktree of ${name} has ${work}. Commit the work and merge or push it first, or add --force.`,
      );
    }
    await worktrees.remove(worktree);
  }

  /** Stops every box, and leaves each on the list of those that the app offers to resume. */
  async interrupt(): Promise<void> {
    // A box on pipes was part of a script, which has gone.
    for (const { record } of this.running)
      if (record.box.state !== 'ended') record.update({ interrupted: record.box.terminal });
    await Promise.all(this.running.map((box) => box.stop(500)));
  }

  async close(): Promise<void> {
    this.#closing = true;
    await this.interrupt();
    await this.#needs.screens.settled();
  }
}
