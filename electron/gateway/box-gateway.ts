import type { Duplex } from 'node:stream';
import type { DialOwnServer } from '../backends/backend.ts';
import type { Mount } from '../backends/plan.ts';
import type { Authority } from '../policy/decision.ts';

/** The key that a profile's agent sends to its model. */
export interface ModelKey {
  /** The variable the agent reads, which is also the secret's name in the vault. */
  variable: string;
  /** The client's variables that may hold the value, in order. */
  from: string[];
  header: string;
  /** `host:port` */
  hosts: string[];
}

/** A secret that was found in the person's set-up. The box has `placeholder` where they have the value. */
export interface BroughtSecret {
  name: string;
  placeholder: string;
  /** Those that may carry it, in lower case. */
  headers: string[];
  /** `host:port` */
  targets: string[];
  /** Those of `targets` that the person wrote with `http://`. */
  plainTargets: string[];
  value(): Promise<string | { missing: string }>;
}

/** A login that one of the person's tools has saved. */
export interface SavedLogin {
  /** Where it was found, for the card. */
  source: string;
  /** The two halves of the `Authorization` header. */
  scheme: string;
  value: string;
  /** What else must not come back to the box, such as the password within `value`. */
  secrets: string[];
}

/** One place where logins are saved. A target is `host:port`. */
export interface SavedLogins {
  /** Quick, and runs no program. */
  mayHave(target: string, via: string | undefined): boolean;
  find(target: string, path: string): Promise<SavedLogin | null>;
}

/** The person's gpg. */
export interface OpenPgp {
  /** Of their secret keys: all, or those that go by a name. */
  fingerprints(name?: string): Promise<string[]>;
  publicKeys(): Promise<string>;
  sign(fingerprint: string, data: Buffer): Promise<string>;
}

export interface GatewaySubject {
  boxId: string;
  /** The project that secret grants belong to. Null for a box that gets none of them. */
  repository: string | null;
  authority: Authority;
  clientEnv: Record<string, string>;
  /** Each one that the client or the vault has a value for is injected. */
  modelKeys: ModelKey[];
  /** Vault secrets named at launch. */
  secrets: string[];
  brought?: BroughtSecret[];
  logins?: SavedLogins[];
  openPgp?: OpenPgp | null;
}

/** One box's way out. */
export interface BoxGateway {
  /** Placeholders, and the variables that make tools trust the box's CA. */
  readonly env: Record<string, string>;
  /** Read-only files under `BOX_RUNTIME`, such as the CA bundle. */
  readonly mounts: Mount[];
  /** Whether the client has an ssh agent or gpg to sign with. */
  readonly canSign: boolean;
  proxied(stream: Duplex, via?: string, ownServer?: DialOwnServer): void;
  captured(stream: Duplex, destination: { host: string; port: number }, via?: string): void;
  signing(stream: Duplex): void;
  /**
   * A captured program believes that it is connected before the dial, and may write and exit. This waits briefly for
   * those bytes to leave, while the box's rules still stand.
   */
  finish(): Promise<void>;
  /** Ends every connection. */
  close(): void;
}
