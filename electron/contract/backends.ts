import * as z from 'zod';
import { environment, returning } from './method.ts';

export const BACKEND_NAMES = [
  'bubblewrap',
  'runc',
  'gvisor',
  'qemu',
  'firecracker',
  'seatbelt',
  'apple-container',
  'mxc-process',
  'mxc-session',
  'wsl',
] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

/** The back ends that run a box elsewhere. Each is reached through a remote that the person has named. */
export const REMOTE_KINDS = ['ssh', 'kubernetes', 'e2b', 'modal', 'daytona'] as const;
export type RemoteKind = (typeof REMOTE_KINDS)[number];
export type AnyBackendName = BackendName | RemoteKind;

export const isRemoteKind = (name: unknown): name is RemoteKind => REMOTE_KINDS.some((kind) => kind === name);

export type LimitName = 'memory' | 'cpus' | 'pids' | 'tmp';

/** What a back end enforces. Clients read these and never test a back end's name. */
export interface Capabilities {
  /** Ungranted file access pauses for an answer. Without it, file grants are fixed at launch. */
  heldFiles: boolean;
  /** Programs reach the gateway with no proxy settings. */
  transparentNetwork: boolean;
  /** The gateway is the only way out. */
  enforcedNetwork: boolean;
  /** The box can write to the project itself. */
  live: boolean;
  /** Drafts are instant overlays. Without it, a draft is a copy. */
  drafts: boolean;
  limits: LimitName[];
  ports: boolean;
  /** A running box can start more commands. A box recorded by an earlier version has no such field. */
  exec?: boolean;
  /** It can run an image in place of the machine's own system. */
  images?: boolean;
  /** It has a container engine of its own. */
  containers?: boolean;
  /** The box is known not to share the host's kernel. */
  ownKernel: boolean;
}

/** Whether its boxes are a Linux system of their own, with other programs than this machine's. */
export const runsOwnSystem = ({ name, declared }: { name: AnyBackendName; declared: Capabilities }): boolean =>
  declared.ownKernel || isRemoteKind(name);

export interface BackendReport<Name extends AnyBackendName = BackendName> {
  backend: Name;
  available: boolean;
  /** Why it is unavailable, and the remedy. */
  reason: string | null;
  capabilities: Capabilities;
  /** What is lost on this machine, and how to get it. */
  warnings: string[];
  version: string | null;
  /** How long the probe's box took, start to exit. */
  startMs: number | null;
  /** How this back end has been checked, in one sentence. */
  verified: string;
}

export interface DoctorReport {
  backends: BackendReport[];
  defaultBackend: BackendName;
  /** Findings that concern no one back end, such as a missing keychain. */
  notes: string[];
}

/** One promise, tried in a real box. */
export interface ProbeResult {
  probe: string;
  promise: number;
  /** Whether the box said that it enforces this. A back end that claims one that does not hold is refused. */
  claimed: boolean;
  holds: boolean;
  /** What went wrong, or empty. */
  detail: string;
}

export const backendMethods = {
  'doctor.selfTest': returning<ProbeResult[]>()(() => ({ backend: z.enum(BACKEND_NAMES) })),
  'doctor.report': returning<DoctorReport>()({ clientEnv: environment.optional() }),
};
