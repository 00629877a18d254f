import * as z from 'zod';
import { ACTIVITIES } from '../contract/boxes.ts';
import { conversationSchema } from './conversation-schema.ts';
import { hostAndPort, inHome, modelKey, words } from './fields.ts';
import { setupSchema } from './setup-schema.ts';

export const profileSchema = z.strictObject({
  name: z.string().regex(/^[a-z][a-z0-9-]*$/, 'must be lower-case letters, digits and hyphens'),
  title: z.string(),
  description: z.string().default(''),
  /** Its place in lists, lowest first. Those without one follow. */
  order: z.number().optional(),
  agent: z.boolean().default(false),
  /** What runs when no command is given. `{shell}` stands for the person's shell. */
  command: z.string().optional(),
  /** Bare command names that select this profile. */
  matches: words,
  install: z.string().optional(),
  /** Arguments with which the agent starts, reads its settings and exits, calling no model. The self-test uses them. */
  trialArguments: z.array(z.string()).default(['--version']),
  /**
   * Put after the program's name. A group is left out if the command already has one of its `unless` words, or the box
   * lacks a variable that it `needs`. `{project}` and `{baseUrl}` are filled in as quoted strings, and `{note}` with the
   * lines that tell the agent it is in a box.
   */
  flags: z
    .array(
      z.strictObject({
        add: words,
        unless: words,
        needs: words,
        /** Left out where the person's settings have one of these keys, whose choice it would override. */
        unlessSet: words,
        /** Turns the agent's own sandbox off, and so is left out where managed settings demand that. */
        endsInnerSandbox: z.boolean().default(false),
      }),
    )
    .default([]),
  /** Flags that take JSON, and of which the agent heeds only the last. Repeats are merged into one. */
  mergedFlags: words,
  /** Arguments that hand the agent a first instruction, `{task}`. */
  taskArguments: words,
  /** Arguments that continue the agent's last conversation. */
  resumeArguments: words,
  conversation: conversationSchema.optional(),
  /** What the start of the agent's window title means, for when it sends no status reports (OSC 7501). */
  activityTitles: z.record(z.string().min(1), z.enum(ACTIVITIES)).default({}),
  /** Allowed, and still open once the box is marked. */
  modelHosts: z.array(hostAndPort).default([]),
  /** Also allowed, such as the sign-in service. */
  hosts: z.array(hostAndPort).default([]),
  /** Denied without a prompt, such as telemetry. An allow rule that names one lifts this. */
  quietHosts: words,
  /** A variable of the client's that points the agent at another model server. */
  baseUrlVariable: z.string().optional(),
  keys: z.array(modelKey).default([]),
  env: z.record(z.string(), z.string()).default({}),
  /** The client's variables that pass into the box, unless they hold a secret. A name may end in `*`. */
  passEnv: words,
  /** JSON merged into files of the private home. `{project}` and `{key20}`, the end of the box's key, are filled in. */
  seeds: z
    .array(
      z.strictObject({
        path: inHome,
        json: z.record(z.string(), z.json()),
        /** Only where the box has the first of `keys`. The person's own setting wins. */
        needsKey: z.boolean().default(false),
        /** What the file already says wins. */
        isDefault: z.boolean().default(false),
      }),
    )
    .default([]),
  /** The person's own instructions and skills, shown read-only. */
  personal: z.array(inHome).default([]),
  /** Where the agent keeps its state. Always private to the box's home, whatever the person has there. */
  state: z.array(inHome).default([]),
  /** The file that the agent signs in to. A project's boxes share it, drafts included. */
  signIn: inHome.optional(),
  /** Names that the agent looks for in every folder above the project. They look absent and raise no prompt. */
  ancestorProbes: words,
  setup: setupSchema.prefault({}),
  /** Take a checkpoint before a live box starts: always, never, or where the box has a terminal. */
  checkpoint: z.union([z.boolean(), z.literal('on-terminal')]).default(true),
  /** Raise a card at the start for the packs that the project calls for. Otherwise it comes when a host is needed. */
  offersPacks: z.boolean().default(false),
  /** What asks the command to end. An interactive shell ignores `SIGTERM`. */
  stopSignal: z.enum(['SIGTERM', 'SIGHUP', 'SIGINT']).default('SIGTERM'),
  nestedUserNamespaces: z.boolean().default(false),
});

export type Profile = z.infer<typeof profileSchema>;
