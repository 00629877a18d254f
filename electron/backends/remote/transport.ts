// All that differs between remotes: getting a machine for a box, and a stream of bytes to a shell there.
import type { Duplex } from 'node:stream';
import { VitrineError } from '../../contract/errors.ts';
import type { Exit } from '../backend.ts';
import type { Limits } from '../plan.ts';

/** What every transport runs. The script follows on the stream, so that no other shell has to quote it. */
export const ENTRY = 'read -r line && eval "$line"';
/** The helper's own folder on a machine that is the box's alone. */
export const HELPER_FOLDER = '/.vitrine';

/** Mark what a broker makes, so that the next can find it. `owner` stands for the state folder. */
export interface Labels {
  'vitrine-owner': string;
  'vitrine-broker': string;
}

export interface Wanted {
  /** Unique, and fit for a host name. */
  name: string;
  limits: Limits;
  /** After this long the platform itself must end it. */
  seconds: number;
  signal: AbortSignal;
  /** It is no box, and is left out of the policy that closes a box's network: it shows what an open one would reach. */
  isControl?: boolean;
  /** Says why it is not there yet. */
  waiting(why: string): void;
  notice(text: string): void;
}

export interface Link {
  /** To `ENTRY`, and from it. */
  stream: Duplex;
  /** Never rejects. Resolves once the shell there has ended or is out of reach. */
  ended: Promise<{ succeeded: boolean; lastWords: string }>;
  /** Closes the stream. May be called again. */
  hangUp(): void;
  /** What the platform says of a machine that has gone. Never rejects. */
  explain?(): Promise<Exit['cause']>;
  /** Gives the machine back. */
  release(): Promise<void>;
}

export interface Transport {
  /** Its output passes only as text, so the helper must keep to seven bits. */
  textOnly?: boolean;
  /** If this rejects, nothing is left there. */
  open(wanted: Wanted): Promise<Link>;
  /** The IPv4 address that this machine has on its way to the platform. Only with it is `isControl` asked for. */
  ownAddress?(): Promise<string | null>;
  /** Removes what has this broker's owner and another broker. */
  sweep?(): Promise<void>;
}

export interface Surroundings {
  /** The variables of the client that starts the box, less any that lead into a project. */
  env: Record<string, string>;
  labels: Labels;
}

/** The platform failed, and not the command. `isPassing` where trying again may help. */
export class PlatformError extends VitrineError {
  readonly isPassing: boolean;

  constructor(message: string, isPassing: boolean) {
    super('platform', message);
    this.isPassing = isPassing;
  }
}
