import * as z from 'zod';
import { terminalSize, type Box } from './boxes.ts';
import { boxRef, environment, id, path, returning, text } from './method.ts';

/** Why a box cannot go on where it left off. A fresh start gets past all of these but `project` and `variable`. */
export interface Obstacle {
  kind: 'project' | 'draft' | 'conversation' | 'options' | 'variable';
  text: string;
}

/** One of the conversations that the person has had with an agent, outside any box. */
export interface Conversation {
  id: string;
  /** The first thing that they said. */
  title: string | null;
  changed: string;
}

/** What belongs to the client that starts a box, and so is given anew each time. */
const clientShape = {
  clientEnv: environment.optional(),
  env: environment.default({}),
  detach: z.boolean().default(false),
  terminal: terminalSize.nullable().default(null),
};
const resumeShape = {
  box: boxRef,
  /** The next instruction for the agent. */
  task: text.optional(),
  /** Begin a new conversation, and a new draft if the old one has gone. */
  fresh: z.boolean().default(false),
  /** Run the person's shell in place of the box's command, and leave its conversation as it is. */
  shell: z.boolean().optional(),
  ...clientShape,
};
export type ResumeOptions = z.output<z.ZodObject<typeof resumeShape>>;

const shipShape = {
  box: boxRef,
  step: z.enum(['commit', 'push', 'pull-request']),
  /** The branch that the person was shown. Default: the one that the box has checked out now. */
  branch: text.optional(),
  /** The first line and the rest of a commit's message, or a pull request's title and description. */
  subject: text.default(''),
  body: text.default(''),
  ...clientShape,
};
export type ShipOptions = z.output<z.ZodObject<typeof shipShape>>;

export const resumeMethods = {
  /** Runs an ended box again, with its id, name, options, workspace and conversation. */
  'boxes.resume': returning<Box>()(resumeShape),
  'boxes.resumeObstacle': returning<Obstacle | null>()(() => ({ box: boxRef, clientEnv: environment.optional() })),
  /** Stops every box as quitting does, so that they are offered at the next start-up. */
  'boxes.interrupt': returning<null>()({}),
  /** Takes every interrupted box off the list of those that are offered at start-up. */
  'boxes.dismissInterrupted': returning<null>()({}),
  /** An empty title removes it. */
  'boxes.rename': returning<Box>()({ box: boxRef, title: text }),
  /** Starts a box that commits or sends on the work of a live box or a worktree, and returns that new box. */
  'boxes.ship': returning<Box>()(shipShape),
  /** Newest first. */
  'conversations.list': returning<Conversation[]>()(() => ({
    cwd: path,
    project: path.optional(),
    profile: id,
    clientEnv: environment.optional(),
  })),
};
