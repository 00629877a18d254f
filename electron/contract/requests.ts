export const KINDS = ['connect', 'send', 'read', 'write', 'open-url', 'sign', 'publish'] as const;
export type Kind = (typeof KINDS)[number];

export const SCOPES = ['box', 'project', 'everywhere'] as const;
export type Scope = (typeof SCOPES)[number];

export type Effect = 'allow' | 'deny';

/** Why a request asks even though a wider rule covers its target. Only a rule that names it lifts a concern. */
export type Concern =
  /** The name is allowed by a wildcard alone and resolves to a private range. */
  | 'private-address'
  /** The host would later run what is written: a git hook, or a setting that names a program. */
  | 'runs-on-host'
  /** The request would send with one of the person's credentials. */
  | 'credential';

/** Something a box wants. */
export interface Request {
  kind: Kind;
  /**
   * Normalised once, before any decision. `connect`, `send`: `host:port`, with IPv6 in brackets. `read`, `write`: an
   * absolute real path. `open-url`: the URL. `sign`: the key's fingerprint. `publish`: the box's port.
   */
  target: string;
  /** The program that asked, as the box's kernel names it. A box can choose this, so it never affects a decision. */
  via?: string;
  /** That program's command line, which the box can also choose. It is shown on the card, and never stored. */
  command?: string;
  /** `publish`: the person has asked for it, or agreed to it on a card, so only a denial or the mark is in its way. */
  agreed?: boolean;
  isFolder?: boolean;
  http?: { method: string; path: string };
  concern?: Concern;
  /** A fact for the card, such as the git setting being changed. May quote the box. */
  detail?: string;
}
