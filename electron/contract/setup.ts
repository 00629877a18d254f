import * as z from 'zod';
import { id, path, returning, text } from './method.ts';
import { projectMethods } from './project.ts';

/** How to get what did not come along. */
export type Remedy =
  /** The person can allow it for the project: `label` is the button, and `consent` what `setup.allow` stores. */
  | { consent: string; label: string }
  /** A sentence that says what to do. It names no flag, because the window shows it too. */
  | { advice: string };

/** One part of the person's set-up, and what became of it in a box. */
export interface SetupItem {
  /** The heading that it is listed under, such as `Claude Code` or `Git`. */
  group: string;
  /** Such as `Settings`, or a variable's name. Never a secret's value. */
  name: string;
  /** `placeholder`: the box has a stand-in, and the gateway the value. `blocked`: no box starts until it is settled. */
  state: 'brought' | 'placeholder' | 'left-out' | 'blocked';
  /** Where it comes from, or why it did not come. */
  detail: string;
  remedy: Remedy | null;
  /** Set where it came because the person allowed it, which `setup.allow` can take back. */
  allowedBy?: string;
}

export const setupMethods = {
  ...projectMethods,
  /** Remembers for the project that something which was left out may come along, or with `allow: false` forgets it. */
  'setup.allow': returning<null>()(() => ({
    cwd: path,
    project: path.optional(),
    consent: path,
    allow: z.boolean().default(true),
  })),
  /** Writes a profile of the person's own for a command. */
  'profiles.make': returning<{ name: string; file: string }>()(() => ({
    command: text,
    modelHost: id.optional(),
    keyVariable: id.regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable').optional(),
  })),
};
