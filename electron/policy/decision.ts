import type { Request } from '../contract/requests.ts';
import type { PathPattern } from './path-pattern.ts';

declare const checked: unique symbol;

/** Only `decide` makes one, so an effect cannot run unchecked. */
export type Grant = Readonly<Request> & {
  readonly [checked]: true;
  /** `connect`: the host is granted for reading only, so each HTTP request must be put as a `send`. */
  readonly readOnly: boolean;
  /** `connect`: no rule names this host; a wildcard, or an image's list of sources, let it through. */
  readonly byWildcard: boolean;
  /** `connect`: only the rule for any public web page lets it through. */
  readonly publicPage: boolean;
  /** `read`, `write`: the widest path that the deciding rule covers. */
  readonly root?: string;
};

export interface Allowed {
  effect: 'allow';
  grant: Grant;
  /** A stored rule's id, or a built-in source such as `profile:claude`, `flag` or `project`. */
  rule: string;
  reason: string;
  /** Delivering it marks the box. */
  sensitive: boolean;
  /** The person allowed it on its own card, and so has seen its detail. */
  answered?: boolean;
}

export interface Denied {
  effect: 'deny';
  rule: string | null;
  reason: string;
  /** How to allow it, where it can be. */
  remedy: string | null;
  /** A known start-up probe: the path looks absent. */
  quiet: boolean;
  /** Refused only because the person is away. */
  away?: boolean;
}

export interface Undecided {
  effect: 'ask';
  reason: string;
  sensitive: boolean;
  /** It is a way out of a marked box. */
  afterMark: boolean;
}

export type Decision = Allowed | Denied | Undecided;
export type Verdict = Allowed | Denied;

export interface FileGrant {
  kind: 'read' | 'write';
  path: string;
}

/** One box's view of the broker's decisions. The gateway, the gate and back ends enforce; only this decides. */
export interface Authority {
  /** What would be decided now. Logs nothing and asks nobody. */
  peek(request: Request): Decision;
  /**
   * Decides, logs, and holds for a person where it must. A sensitive grant resolves only after the box is marked and
   * `onChange` listeners have run. Aborting stops this wait, as a denial; the card stays for a retry to join.
   */
  request(request: Request, signal?: AbortSignal): Promise<Verdict>;
  /** Logs a denial that a guard made, such as a name that resolves to the host. */
  refuse(request: Request, reason: string): void;
  /** Paths strictly beneath `folder` that a grant of `kind` on it does not open, whether or not they exist. */
  exceptionsBeneath(kind: 'read' | 'write', folder: string): string[];
  /** The patterns that deny `kind` and could match beneath `folder`. `exceptionsBeneath` leaves their matches out. */
  patternsBeneath(kind: 'read' | 'write', folder: string): PathPattern[];
  /** The paths that allow rules name. */
  fileGrants(): FileGrant[];
  /** Called synchronously when rules change or the box is marked: `peek` again and close what is no longer allowed. */
  onChange(listener: () => void): () => void;
}
