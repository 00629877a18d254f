import * as z from 'zod';
import { environment, id, path, returning, text } from './method.ts';

/** What is remembered for a project, and given to each of its boxes. */
export interface ProjectSettings {
  /** By name: a value, or null to take the value from the shell that starts the box. */
  variables: Record<string, string | null>;
  /** By profile: words that go before the ones that the person types. */
  arguments: Record<string, string[]>;
  /** A line of shell that runs in the box before its command, once for each folder and private home. */
  setupCommand: string | null;
  /** What its boxes run on, as for `--image`. Null for this machine's own system. */
  image: string | null;
}

/** A variable of the person's shell that boxes do not get. */
export interface ShellVariable {
  name: string;
  /** By its name or its value. */
  looksSecret: boolean;
}

export interface ProjectView extends ProjectSettings {
  project: string;
  shell: ShellVariable[];
}

const where = { cwd: path, project: path.optional(), clientEnv: environment.optional() };

export const projectMethods = {
  'projects.settings': returning<ProjectView>()(where),
  /** Changes what is given and leaves the rest. `false` forgets a variable, and an empty list a profile's arguments. */
  'projects.configure': returning<ProjectView>()(() => ({
    ...where,
    variables: z.record(id, z.union([text, z.null(), z.literal(false)])).default({}),
    arguments: z.record(id, z.array(text).max(256)).default({}),
    setupCommand: text.nullable().optional(),
    image: path.optional(),
  })),
};
