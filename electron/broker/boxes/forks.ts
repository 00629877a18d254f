import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { Box, StartOptions } from '../../contract/boxes.ts';
import type { ActionOptions, CheckResult, Fork, Outcome } from '../../contract/changes.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import type { Emit } from '../../contract/events.ts';
import { plural, reveal } from '../../contract/text.ts';
import { readRecord, writeRecords } from '../../workspace/storage/records.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import type { Caller } from '../caller.ts';
import type { BoxChanges } from './box-changes.ts';
import type { Boxes } from './boxes.ts';
import { boundsOf, runCheck, type Bounds, type Check } from './fork-check.ts';

const CHECKS_AT_ONCE = 4;

interface Needs {
  boxes: Boxes;
  workspaces: Workspaces;
  emit: Emit;
}

const SUMMARY = { paths: [], offset: 0, limit: 0, lines: true };

const numberOf = ({ name }: Box): number => Number(/\d+$/.exec(name)?.[0]);

/** Several drafts of one project, started, compared and chosen among together. */
export class Forks {
  readonly #needs: Needs;
  readonly #changes: BoxChanges;
  /** The command of each check under way, by fork. */
  readonly #checking = new Map<string, string[]>();
  /** By group. */
  readonly #cancellers = new Map<string, AbortController>();
  /** Handed out by this broker, whether or not their boxes are listed yet. */
  readonly #stems = new Set<string>();

  constructor(needs: Needs, changes: BoxChanges) {
    this.#needs = needs;
    this.#changes = changes;
  }

  async start(
    options: StartOptions,
    count: number,
    tasks: string[],
    caller: Caller,
  ): Promise<{ group: string; boxes: Box[] }> {
    const { boxes } = this.#needs;
    if (options.workspace === 'live')
      throw new VitrineError('usage', 'Forks are drafts or copies; they cannot be live.');
    if (options.resume !== undefined) throw new VitrineError('usage', 'One draft cannot be resumed by several forks.');
    if (tasks.length > count)
      throw new VitrineError('usage', `There are ${tasks.length} tasks for ${plural(count, 'fork')}.`);
    if (options.publish.some(({ hostPort }) => hostPort !== undefined && hostPort + count - 1 > 65_535)) {
      throw new VitrineError('usage', 'Forks take consecutive host ports, and those would pass 65535.');
    }
    const group = options.group ?? randomBytes(5).toString('hex');
    const stem = options.name ?? this.#freeStem();
    let running = 0;
    const launch = async (index: number): Promise<Box> => {
      const task = tasks[index] || options.task;
      const fork: StartOptions = {
        ...options,
        group,
        name: `${stem}-${index + 1}`,
        workspace: options.workspace ?? 'draft',
        task,
        env: { ...options.env, VITRINE_FORK: String(index + 1), ...(task && { VITRINE_TASK: task }) },
        publish: options.publish.map(({ port, hostPort }) => ({ port, hostPort: hostPort && hostPort + index })),
      };
      const box = await boxes.start(fork, caller);
      if (options.remote !== undefined) {
        const text = `Starting forks on ${options.remote}: ${++running} of ${count}`;
        caller.send({ type: 'progress', job: 'forks', text, fraction: running / count });
      }
      const file = this.#file(box, 'bounds');
      // Should this fail, a check refuses to run.
      if (file !== null) await writeRecords(file, { bounds: boundsOf(options) }, [], false).catch(() => undefined);
      return box;
    };
    const results = await Promise.allSettled(Array.from({ length: count }, (_, index) => launch(index)));
    const started = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
    const failure = results.find((result) => result.status === 'rejected');
    if (!failure) return { group, boxes: started };
    await Promise.allSettled(started.map(({ id }) => boxes.remove(id, true)));
    throw failure.reason;
  }

  async compare(group: string): Promise<Fork[]> {
    const forks: Fork[] = [];
    for (const box of this.#members(group)) {
      const list = await this.#changes.list(box.id, SUMMARY).catch(messageOf);
      const stored = typeof list !== 'string' && list.unavailable === null ? list : null;
      const command = this.#checking.get(box.id);
      forks.push({
        box,
        totals: stored?.totals ?? null,
        problem: typeof list === 'string' ? list : null,
        applied: stored?.canTakeBack ?? false,
        check: command ? { command, exitCode: null, output: '', milliseconds: 0 } : await this.#lastCheck(box),
      });
    }
    return forks;
  }

  async check(group: string, check: Check, caller: Caller): Promise<Fork[]> {
    const { workspaces, emit } = this.#needs;
    const forks = this.#members(group).filter(({ id }) => workspaces.find(id) !== null);
    if (forks.some(({ id }) => this.#checking.has(id)))
      throw new VitrineError('conflict', 'These forks are being checked already.');
    for (const { id } of forks) this.#checking.set(id, check.command);
    emit({ type: 'changed', topic: 'forks' });
    const canceller = new AbortController();
    this.#cancellers.set(group, canceller);
    const queue = forks.values();
    const work = async (): Promise<void> => {
      for (const fork of queue) {
        try {
          const version = await this.#changes.contentVersion(fork.id);
          const result = await runCheck(this.#needs.boxes, fork, check, this.#bounds(fork), caller, canceller.signal);
          const file = this.#file(fork, 'check');
          if (file !== null) await writeRecords(file, { result, version });
        } finally {
          this.#checking.delete(fork.id);
          emit({ type: 'changed', topic: 'forks' });
        }
      }
    };
    try {
      await Promise.all(Array.from({ length: CHECKS_AT_ONCE }, work));
    } finally {
      this.#cancellers.delete(group);
      for (const { id } of queue) this.#checking.delete(id);
    }
    return this.compare(group);
  }

  cancelCheck(group: string): void {
    this.#cancellers.get(group)?.abort();
  }

  /** Returns what to tell the person. */
  async undoOthers(ref: string, paths: string[]): Promise<string[]> {
    const { boxes, workspaces } = this.#needs;
    const kept = boxes.get(ref);
    const { others } = this.#others(kept);
    if (paths.length > 0) await this.#changes.assertChanged(kept.id, paths);
    const notes: string[] = [];
    for (const { id, name } of others) {
      if ([kept.id, id].some((box) => workspaces.find(box) === null) || !(await this.#changes.isApplied(id))) continue;
      const undone = await this.#changes.undo(id, { paths: [] }).catch((error: unknown) => {
        const message = `What ${name} applied must be undone first, and could not be. ${messageOf(error)}`;
        throw new VitrineError('conflict', [message, ...notes].join('\n'));
      });
      if (undone.files > 0) notes.push(`What ${name} had applied was undone.`);
      notes.push(...undone.notes);
    }
    return notes;
  }

  async keep(ref: string, options: ActionOptions & { branch?: string }): Promise<Outcome> {
    const { boxes, workspaces } = this.#needs;
    const kept = boxes.get(ref);
    const { group, others } = this.#others(kept);
    const notes = await this.undoOthers(kept.id, options.paths);
    const outcome = await this.#changes.apply(kept.id, options).catch((error: unknown) => {
      throw error instanceof VitrineError ? new VitrineError(error.code, [error.message, ...notes].join('\n')) : error;
    });
    outcome.notes.unshift(...notes);
    this.cancelCheck(group);
    await Promise.all(
      others.map(async ({ id, name }) => {
        try {
          await boxes.stop(id);
          if (workspaces.find(id) !== null) await this.#changes.discard(id);
        } catch (error) {
          outcome.notes.push(`${name} was not discarded: ${messageOf(error)}`);
        }
      }),
    );
    return outcome;
  }

  #others({ id, name, group }: Box): { group: string; others: Box[] } {
    const { workspaces } = this.#needs;
    if (group === null) throw new VitrineError('usage', `${name} is not a fork. Apply it instead.`);
    const own = workspaces.find(id);
    return { group, others: this.#members(group).filter((box) => box.id !== id && workspaces.find(box.id) !== own) };
  }

  #members(group: string): Box[] {
    const members = this.#needs.boxes.list().filter((box) => box.group === group);
    if (members.length === 0) throw new VitrineError('not-found', `There are no forks in the group ${reveal(group)}.`);
    // A fork that was continued in another box is listed once, in its place, as its latest box.
    const { storage } = this.#needs.workspaces;
    const latest = (box: Box): Box => {
      const id = this.#needs.workspaces.find(box.id);
      const last = id === null ? undefined : storage.record(id)?.boxes.at(-1);
      return members.find((each) => each.id === last) ?? box;
    };
    return [...new Set(members.sort((a, b) => numberOf(a) - numberOf(b) || 0).map(latest))];
  }

  /** `fork`, then `fork2` and so on, so that each launch's names go together. */
  #freeStem(): string {
    const taken = new Set(this.#needs.boxes.list().map(({ name }) => name.replace(/-\d+$/, '')));
    let stem = 'fork';
    for (let count = 2; taken.has(stem) || this.#stems.has(stem); count++) stem = `fork${count}`;
    this.#stems.add(stem);
    return stem;
  }

  #file({ id }: Box, name: 'check' | 'bounds'): string | null {
    const { workspaces } = this.#needs;
    const workspace = workspaces.find(id);
    return workspace === null ? null : join(workspaces.storage.folderOf(workspace), `${name}.json`);
  }

  #bounds(fork: Box): Bounds | null {
    const file = this.#file(fork, 'bounds');
    return file === null ? null : (readRecord<{ bounds: Bounds }>(file)?.bounds ?? null);
  }

  async #lastCheck(fork: Box): Promise<CheckResult | null> {
    const file = this.#file(fork, 'check');
    const stored = file === null ? null : readRecord<{ result: CheckResult; version?: string }>(file);
    if (stored === null) return null;
    const version = await this.#changes.contentVersion(fork.id).catch(() => null);
    return { ...stored.result, stale: stored.version !== version };
  }
}
