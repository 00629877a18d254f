import * as z from 'zod';
import { conversationSchema } from './conversation-schema.ts';
import { ACTIVITIES } from '../contract/boxes.ts';

/** Relative to home, and staying inside it. */
const inHome = z.string().regex(/^(?!\/)(?!.*(^|\/)\.\.(\/|$)).+$/, 'must be a path inside home');
const hostAndPort = z.string().regex(/^[a-z0-9.-]+:\d+$/, 'must be host:port');
const words = z.array(z.string()).default([]);

export const profileSchema = z.strictObject({
  name: z.string().regex(/^[a-z][a-z0-9-]*$/),
  title: z.string(),
  description: z.string(),
  agent: z.boolean().default(false),
  /** What runs when no command is given. `{shell}` stands for the person's shell. */
  command: z.string().optional(),
  /** Bare command names that select this profile. */
  matches: words,
  install: z.string().optional(),
  /**
   * Put after the program's name. A group is left out if the command already has one of its `unless` words, or the box
   * lacks a variable that it `needs`. `{project}` and `{baseUrl}` are filled in as quoted strings.
   */
  flags: z.array(z.strictObject({ add: words, unless: words, needs: words })).default([]),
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
  keys: z.array(z.strictObject({ variable: z.string(), from: z.array(z.string()), header: z.string() })).default([]),
  env: z.record(z.string(), z.string()).default({}),
  /** The client's variables that pass into the box. */
  passEnv: words,
  /** JSON merged into files of the private home. `{project}` and `{key20}`, the end of the box's key, are filled in. */
  seeds: z
    .array(
      z.strictObject({
        path: inHome,
        json: z.record(z.string(), z.json()),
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
  /** Take a checkpoint before a live box starts. */
  checkpoint: z.boolean().default(true),
  nestedUserNamespaces: z.boolean().default(false),
});

export type Profile = z.infer<typeof profileSchema>;
