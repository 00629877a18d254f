import * as z from 'zod';
import { BACKEND_NAMES, REMOTE_KINDS, type AnyBackendName, type Capabilities } from './backends.ts';
import { boxRef, environment, id, path, returning, text } from './method.ts';
import type { Kind } from './requests.ts';
import type { SetupItem } from './setup.ts';

export const WORKSPACE_KINDS = ['live', 'draft', 'copy'] as const;
export type WorkspaceKind = (typeof WORKSPACE_KINDS)[number];

export type BoxState = 'starting' | 'running' | 'frozen' | 'ended';

export const ACTIVITIES = ['working', 'needs-you', 'done', 'idle'] as const;
export type Activity = (typeof ACTIVITIES)[number];

export type EndReason =
  | 'exited'
  | 'signal'
  | 'timeout'
  | 'stopped'
  /** A resource limit ended it; `detail` says which. */
  | 'limit'
  /** Vitrine could not start it or keep it running. */
  | 'failed'
  /** Its remote failed it, as by an eviction or a lost connection. */
  | 'platform'
  /** Its broker died. */
  | 'lost';

export interface Port {
  /** Where a server listens inside the box. */
  port: number;
  /** Where it is published on the host's loopback. */
  hostPort: number | null;
  /** Set where it is still published, but the server that listened there has gone. */
  stopped?: true;
}

/** The three legs of the trifecta. */
export interface Lights {
  /** The box is marked: it, or a box that shares its home or project, was given sensitive data. */
  privateData: boolean;
  untrustedInput: boolean;
  wayOut: boolean;
}

export interface LightEvent {
  time: string;
  box: string;
  kind: Kind;
  target: string;
}

export interface Usage {
  memoryBytes: number;
  /** 100 is one whole core. */
  cpuPercent: number;
}

export interface Box {
  id: string;
  name: string;
  /** What it is about: the start of its task, until the person renames it. */
  title: string | null;
  /** The folder the box works on. */
  project: string;
  /** The project that its rules belong to: the main worktree, where `project` is a linked one. */
  repository: string;
  profile: string;
  backend: AnyBackendName;
  /** As for `--image`. Null on the back end's own system. */
  image: string | null;
  workspace: WorkspaceKind;
  /** Whether `project` is a git worktree that was made for it. It works live there. */
  worktree: boolean;
  /** The branch that it has checked out. The box chooses that, so it is only for display. */
  branch: string | null;
  state: BoxState;
  /** What the agent says that it is doing. Null if it has not said, or has ended. It decides no access. */
  activity: Activity | null;
  /** The agent's own words for that, such as its question. One line of at most 200 characters. */
  activityMessage: string | null;
  exitCode: number | null;
  reason: EndReason | null;
  /** What it is doing while `starting`, or why it ended. */
  detail: string | null;
  command: string[];
  /** Whether its latest run is of an agent itself, and not of a shell or another command under an agent's profile. */
  agent: boolean;
  /** False where it has pipes. */
  terminal: boolean;
  /** Shared by the forks of one launch. */
  group: string | null;
  task: string | null;
  started: string;
  ended: string | null;
  /** Counts up each time it is resumed. */
  runs: number;
  /** It was running when Vitrine stopped, and the person has not yet said whether to resume it. */
  interrupted: boolean;
  capabilities: Capabilities;
  /** Things the person should know about this box, oldest first. */
  notices: string[];
  ports: Port[];
  lights: Lights;
  away: boolean;
  /** Requests decided without a prompt, and prompts raised. */
  decided: number;
  asked: number;
}

const list = <Item extends z.ZodType>(item: Item): z.ZodDefault<z.ZodArray<Item>> =>
  z.array(item).max(10_000).default([]);
const port = z.int().min(1).max(65_535);
/** A timer holds 2^31 ms at most. */
const seconds = z.number().positive().max(2_000_000);

export const terminalSize = z.strictObject({ cols: z.int().min(1).max(1000), rows: z.int().min(1).max(1000) });
export type TerminalSize = z.infer<typeof terminalSize>;

export const startShape = {
  /** Empty runs the profile's own command. */
  command: list(text),
  /** The client's folder. The command starts there if it is in the project, and relative paths start there. */
  cwd: path,
  /** The client's variables. Only `PATH`, locale, terminal settings and the profile's key are taken from them. */
  clientEnv: environment.optional(),
  project: path.optional(),
  profile: id.optional(),
  name: id.optional(),
  backend: z.enum([...BACKEND_NAMES, ...REMOTE_KINDS]).optional(),
  /** The name of a remote in the settings. */
  remote: id.optional(),
  workspace: z.enum([...WORKSPACE_KINDS, 'worktree']).optional(),
  /** Continue this ended box's draft. */
  resume: boxRef.optional(),
  /** With `resume`: work on a throw-away layer over the draft, which may still be in use. */
  trial: z.boolean().default(false),
  /** For a live box: whether to take a checkpoint. The default is the profile's. */
  checkpoint: z.boolean().optional(),
  /** A reference, an archive, `devcontainer` or `none`. Without it, the one that the project remembers. */
  image: path.optional(),
  user: z.literal('root', 'a box has one user, so this takes only "root"').optional(),
  freshHome: z.boolean().default(false),
  gpu: z.boolean().default(false),
  /** Leave the person's set-up out. Managed settings and the choice of a provider still apply. */
  bare: z.boolean().default(false),
  allowNet: list(text),
  allowRead: list(path),
  allowWrite: list(path),
  denyRead: list(path),
  policy: path.optional(),
  env: environment.default({}),
  secret: list(id),
  publish: list(z.strictObject({ port, hostPort: port.optional() })),
  timeout: seconds.optional(),
  memory: z.int().positive().optional(),
  cpus: z.number().positive().optional(),
  pids: z.int().positive().optional(),
  ask: z.boolean().default(true),
  askTimeout: seconds.optional(),
  /** Consent to a back end that cannot enforce the network. */
  openNetwork: z.boolean().default(false),
  /** Without it the box ends with the session that started it, and its output waits for `terminal.attach`. */
  detach: z.boolean().default(false),
  /** With `detach`: runs the command again when it fails. */
  restart: z.enum(['no', 'on-failure']).optional(),
  /** Null gives pipes. */
  terminal: terminalSize.nullable().default(null),
  group: id.optional(),
  /** A first instruction for the agent. */
  task: text.optional(),
  /** Go on with a copy of this conversation, which the person had outside a box. See `conversations.list`. */
  conversation: id.optional(),
};
export const startSchema = z.strictObject(startShape);
export type StartOptions = z.output<typeof startSchema>;
export type StartInput = z.input<typeof startSchema>;

export const SIGNALS = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGKILL', 'SIGUSR1', 'SIGUSR2'] as const;
export type Signal = (typeof SIGNALS)[number];

export interface ProfileSummary {
  name: string;
  title: string;
  description: string;
  agent: boolean;
  installed: boolean;
  /** The line that installs it. */
  install: string | null;
  /** It has no command of its own. */
  takesCommand: boolean;
  /** A command that shows whether it can start in a box. */
  trial?: string[];
}

/** What a box would be able to reach, in plain words. */
export interface Preview {
  project: string;
  repository: string;
  reach: { topic: 'files' | 'network' | 'sign-in' | 'hidden'; text: string }[];
  /** What of the person's set-up would come along, and what would not. */
  setup: SetupItem[];
  notices: string[];
}

export const boxMethods = {
  /** Resolves once the command has been started. A refusal rejects. */
  'boxes.start': returning<Box>()(startShape),
  /** Starts a box with a running one's command and options, on a draft of its own that has that box's files. */
  'boxes.fork': returning<Box>()(() => ({ box: boxRef, name: id.optional() })),
  'boxes.preview': returning<Preview>()(startShape),
  /** Oldest first. */
  'boxes.list': returning<Box[]>()({}),
  'boxes.get': returning<Box>()({ box: boxRef }),
  /** Asks the command to end, kills it after a grace period, and resolves when it has ended. */
  'boxes.stop': returning<Box>()({ box: boxRef }),
  'boxes.signal': returning<null>()(() => ({ box: boxRef, signal: z.enum(SIGNALS) })),
  'boxes.remove': returning<null>()(() => ({ box: boxRef, force: z.boolean().default(false) })),
  'boxes.usage': returning<Usage | null>()({ box: boxRef }),
  'boxes.lights': returning<Record<keyof Lights, LightEvent[]>>()({ box: boxRef }),
  /** Clears the private-data mark from this box and from the home and project that it shares. */
  'boxes.clearMark': returning<null>()({ box: boxRef }),
  /** Without a box: every box. */
  'boxes.panic': returning<null>()(() => ({ action: z.enum(['freeze', 'thaw', 'stop']), box: boxRef.optional() })),
  'ports.publish': returning<Port>()(() => ({ box: boxRef, port, hostPort: port.optional() })),
  'ports.unpublish': returning<null>()({ box: boxRef, port }),
  'profiles.list': returning<ProfileSummary[]>()(() => ({ clientEnv: environment.optional() })),
  /** Stops sharing agents' sign-ins among projects. */
  'profiles.forgetSignIns': returning<null>()({}),
  'projects.recent': returning<{ project: string; profile: string; used: string }[]>()({}),
  /** Clears the private-data mark from the project and from all its private homes. */
  'projects.clearMark': returning<null>()(() => ({ cwd: path, project: path.optional() })),
  /** Clears the project's private homes, and what it has installed on images. */
  'projects.reset': returning<{ project: string; removed: number; system: boolean }>()(() => ({
    cwd: path,
    project: path.optional(),
  })),
};
