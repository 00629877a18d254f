import type { Box } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import type { Obstacle, ResumeOptions } from '../../contract/resume.ts';
import { SHELL_COMMAND } from '../../contract/terminal.ts';
import { profileNamed } from '../../profiles/catalog.ts';
import type { BoxTable } from '../../store/boxes.ts';
import type { Workspaces } from '../../workspace/workspaces.ts';
import type { Caller } from '../caller.ts';
import type { Conversations } from '../conversations/conversations.ts';
import { isProgramOf } from '../launch/command.ts';
import type { Planner } from '../launch/intent.ts';
import { newBox } from './box-record.ts';
import { withTerminalIfDetached, type Boxes } from './boxes.ts';
import { obstacleTo, type EndedBox } from './obstacle.ts';
import { missingVariables, optionsToStore, restoredOptions } from './stored-options.ts';
import { titleFrom } from './title.ts';

interface Needs {
  boxes: Boxes;
  table: BoxTable;
  workspaces: Workspaces;
  conversations: Conversations;
  plan: Planner;
}

/** Runs ended boxes again. A box keeps its id, so its log, marks and draft need no moving. */
export class Resumer {
  readonly #needs: Needs;
  /** Planning takes a while, and a second click must not plan the same box beside it. */
  readonly #resuming = new Set<string>();

  constructor(needs: Needs) {
    this.#needs = needs;
  }

  #ended(ref: string): EndedBox {
    const { boxes, table, workspaces, conversations } = this.#needs;
    const box = boxes.get(ref);
    if (box.state !== 'ended' || this.#resuming.has(box.id))
      throw new VitrineError('conflict', `${box.name} is running already.`);
    const profile = profileNamed(box.profile);
    const launch = table.launchOf(box.id);
    const found = launch ? conversations.find(box, profile, launch) : ({ kind: 'none' } as const);
    return { box, profile, launch, found, hasWorkspace: workspaces.find(box.id) !== null };
  }

  obstacle(ref: string, clientEnv: Record<string, string>): Obstacle | null {
    return this.#needs.boxes.get(ref).state === 'ended' ? obstacleTo(this.#ended(ref), clientEnv) : null;
  }

  async resume(asked: ResumeOptions, caller: Caller): Promise<Box> {
    await this.#needs.boxes.clearedAway(asked.box);
    const ended = this.#ended(asked.box);
    const { box, profile } = ended;
    const clientEnv = asked.clientEnv ?? caller.env;
    const obstacle = obstacleTo(ended, clientEnv);
    const isNeedless = asked.shell && obstacle?.kind === 'conversation';
    if (obstacle && !isNeedless && (!asked.fresh || obstacle.kind === 'project' || obstacle.kind === 'variable')) {
      throw new VitrineError('not-found', obstacle.text);
    }
    if (asked.task && (profile.taskArguments.length === 0 || !isProgramOf(profile, box.command))) {
      throw new VitrineError('usage', `${box.name} does not run an agent, so it cannot be given a task.`);
    }
    this.#resuming.add(box.id);
    try {
      return await this.#run(ended, { ...asked, clientEnv }, caller);
    } finally {
      this.#resuming.delete(box.id);
    }
  }

  async #run(
    { box, launch, found, hasWorkspace }: EndedBox,
    asked: ResumeOptions & { clientEnv: Record<string, string> },
    caller: Caller,
  ): Promise<Box> {
    const { boxes, conversations, plan } = this.#needs;
    const options = withTerminalIfDetached(restoredOptions(box, launch, asked));
    const planned = await plan(options, caller.env, box.id);
    const { changes, conversation, typed } = asked.shell
      ? {
          changes: { command: SHELL_COMMAND, earlierText: await boxes.output(box.id), notices: [] },
          conversation: launch?.conversation ?? null,
        }
      : conversations.resume(planned, launch?.conversation ?? null, found, asked.fresh);
    const missing = launch ? missingVariables(launch, { ...asked.clientEnv, ...asked.env }) : [];
    const notices = missing.map(
      (name) => `It runs without ${name}, which it had before: the value is not stored, and is not set here.`,
    );
    if (options.restart === 'on-failure' && !options.detach)
      notices.push('It is not restarted if it fails this time: --restart on-failure needs a resume with --detach.');
    const intent = {
      ...planned,
      ...changes,
      resume: hasWorkspace ? box.id : null,
      notices: [...planned.notices, ...(changes.notices ?? []), ...notices],
    };

    const { name, command, group, worktree, started, decided, asked: prompts, lights } = box;
    const task = asked.fresh ? (asked.task ?? null) : box.task;
    const title = box.title ?? titleFrom(asked.task);
    const kept = { name, command, group, worktree, started, decided, asked: prompts, lights, task, title };
    const stored = launch ?? { ...optionsToStore(options, planned.profile, planned.clientEnv), cwd: planned.cwd };
    return boxes.launch(
      intent,
      { ...newBox(intent, boxes.away), ...kept, runs: box.runs + 1 },
      { ...stored, conversation },
      caller,
      typed,
    );
  }
}
