// What a profile says about its agent's set-up. A key in a settings file is written as a path, such as
// `mcpServers.*.env`, in which `*` stands for any name and `{project}` for the project's folder.
import * as z from 'zod';
import { inHome, modelKey, words } from './fields.ts';

/** Where a settings file keeps the things that cannot simply be copied. It is JSON, TOML or `.env`, by its name. */
const contents = {
  /** The table of variables. An empty path is the whole file. */
  variables: z.string().optional(),
  /** Each of these describes one MCP server, or one model server. */
  mcpServers: words,
  modelServers: words,
  /** Keys that hold a model's key or address, each with the variable that it stands for. */
  keys: z.record(z.string(), z.string()).default({}),
  /** Holds a command that prints the model's key. It is run outside the box. */
  keyCommand: z.string().optional(),
  /** Keys that name a file or folder which the agent loads. */
  paths: words,
};

const settingsFile = z.strictObject({
  path: inHome,
  title: z.string(),
  /** The person's file is the one that this variable names, and in the box the variable names `path`. */
  namedBy: z.string().optional(),
  /** If given, nothing else in the file is brought. */
  only: z.array(z.string()).optional(),
  /** Brought even to a bare box, because they choose the model's provider, as are its keys and variables. */
  always: words,
  /** Values that cannot hold in a box. Each is dropped and listed; with `type`, only a table that has that `type`. */
  except: z
    .array(z.strictObject({ key: z.string(), type: z.string().optional(), why: z.string(), advice: z.string() }))
    .default([]),
  ...contents,
});

const managedFile = z.strictObject({
  /** A file, or a folder of files, by platform. */
  path: z.partialRecord(z.enum(['linux', 'darwin', 'win32']), z.string()),
  /** For an agent that heeds only root's files, which no box has: the person's settings file that takes these too. */
  mergeInto: inHome.optional(),
  /** With `mergeInto`: the person's own values win. */
  isDefault: z.boolean().default(false),
  /** With `mergeInto`: the project's file that would outrank it. No box starts while that contradicts these. */
  outrankedBy: z.string().optional(),
  /** Added to the command where it exists. `{path}` is filled in. */
  flags: words,
  /** A key which demands the agent's own sandbox, so that the box must allow one inside it. */
  innerSandbox: z.string().optional(),
  ...contents,
});

/** Another company's service for the same agent. Once it is chosen, the usual hosts and keys are out of reach. */
const provider = z.strictObject({
  title: z.string(),
  /** It is chosen if this variable is true or is the address, or if this key of the settings has this value. */
  variable: z.string(),
  setting: z.strictObject({ key: z.string(), value: z.string() }).optional(),
  /** `host:port`, in which `{region}` is the first of `regionVariables` that is set, else `defaultRegion`. */
  hosts: words,
  regionVariables: words,
  defaultRegion: z.string().default(''),
  /** Hosts for regions whose names follow no pattern. */
  regionHosts: z.record(z.string(), words).default({}),
  baseUrlVariable: z.string().optional(),
  keys: z.array(modelKey).default([]),
  /** Keys that may travel in any of the usual headers. */
  keyVariables: words,
  passEnv: words,
  /** If this variable is true, a gateway of the person's signs in for them, and is sent `gatewayKeys`. */
  skipsSignIn: z.string().optional(),
  gatewayKeys: z.array(modelKey).default([]),
  /** With the person's consent `command` is run outside for a token, and `env` hands the box its `{placeholder}`. */
  token: z.strictObject({ command: z.string(), env: z.record(z.string(), z.string()) }).optional(),
  /** Variables that the agent signs with, which therefore work only from inside the box. */
  credentials: words,
  /** How to do without them. */
  advice: z.string().default(''),
});

/** The names that the agent gives to the parts of a server's description. */
const serverFields = z.strictObject({
  url: z.array(z.string()).default(['url']),
  headers: z.array(z.string()).default(['headers']),
  env: z.array(z.string()).default(['env']),
  key: words,
  /** These hold the name of a variable: for the key, for each header, and for a local server. */
  keyVariable: words,
  headerVariables: words,
  passVariables: words,
  /** A key or header that starts with this is a command that prints the value. */
  commandPrefix: z.string().optional(),
});

const serverFiles = z.array(z.strictObject({ path: z.string(), mcpServers: words })).default([]);

export const setupSchema = z.strictObject({
  /** Where `variable` is set, the person's `from` is at `to` inside the folder that it names. */
  moves: z.array(z.strictObject({ variable: z.string(), from: inHome, to: z.string().default('') })).default([]),
  settings: z.array(settingsFile).default([]),
  managed: z.array(managedFile).default([]),
  /** Files of the project that describe MCP servers. Each is consulted only to ask the person about a token. */
  projectServers: serverFiles,
  /** The same for a plugin's folder: an entry of `plugins`, or a folder that the `paths` of a settings file name. */
  pluginServers: serverFiles,
  serverFields: serverFields.prefault({}),
  /** The agent reads the first of these that exists. Vitrine's note is added to it, unless a flag carries `{note}`. */
  instructions: z.array(inHome).default([]),
  /** Instructions that the agent reads in every folder above the project. */
  ancestorInstructions: words,
  /** Like `personal`, but too large to search for links. */
  plugins: z.array(inHome).default([]),
  /** Like `personal`, but the agent adds entries of its own there, so each of the person's is shown by itself. */
  skills: z.array(inHome).default([]),
  providers: z.array(provider).default([]),
  /** For an agent of many providers: the keys whose value starts with the name of the chosen one. The first set counts. */
  providerSettings: words,
  /** Variables that choose a provider or settings. While one is set that the box would lack, no box starts unasked. */
  choosingVariables: words,
  /** Variables with a key for the model hosts, which may travel in any of the usual headers. */
  keyVariables: words,
  /** Variables that hold lines of `Name: value` to send to the model. */
  headerVariables: words,
  /** Variables with a subscription's token. Vitrine passes each on as it is, and never stores or swaps one. */
  subscriptionVariables: words,
  /** Files of the person's that never come along. Each is listed if it exists. */
  leftOut: z
    .array(z.strictObject({ path: inHome, title: z.string(), why: z.string(), advice: z.string() }))
    .default([]),
});

export type SettingsFile = z.infer<typeof settingsFile>;
export type ManagedFile = z.infer<typeof managedFile>;
export type Provider = z.infer<typeof provider>;
export type Contents = Pick<SettingsFile, keyof typeof contents>;
