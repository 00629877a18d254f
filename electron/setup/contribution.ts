// The seam between the person's set-up and a launch. Each piece looks at the machine, changes nothing, and says what it
// would add to a box. The same answer serves the preview in New box and the launch itself.
import type { Plan } from '../backends/plan.ts';
import { BOX_RUNTIME } from '../system/places.ts';
import type { SetupItem } from '../contract/setup.ts';
import type { BroughtSecret, OpenPgp, SavedLogins } from '../gateway/box-gateway.ts';
import type { Profile } from '../profiles/schema.ts';
import type { Project } from '../system/project.ts';
import type { HomeFile } from './home-files.ts';

/** Generated files beneath this folder of the box cost one mount between them. */
export const SETUP_FOLDER = `${BOX_RUNTIME}/setup`;

/** What a piece may go by. Whatever lies in the project is the box's to write, and must not choose what is brought. */
export interface Launch {
  home: string;
  project: Project;
  profile: Profile;
  /** The client's variables, with those that `--env` sets. */
  clientEnv: Record<string, string>;
  /** Only those that `--env` sets. */
  namedEnv: Record<string, string>;
  /** The person asked for a box without their set-up. */
  bare: boolean;
  /** The consents that the person has given for this project: see `Remedy`. */
  allowed: ReadonlySet<string>;
  /** Whether a consent stands when it is needed. It waits while the person is being asked. */
  isGiven: (consent: string) => Promise<boolean>;
  /** Whether a box, of this project or another, could have chosen where a path leads. */
  isPlanted: (path: string) => boolean;
  /** The project, this one or another, whose boxes could have written the file at a real path. */
  projectHolding: (path: string) => string | null;
}

/** A file or folder of the person's that the box may read. */
export interface Shown {
  /** A real path. A sensitive or denied one stays out, and the list says so. */
  path: string;
  /** Where the box sees it, if not at `path`. */
  target?: string;
  /** For the Access tab, such as `your skills`. */
  why: string;
  /** No box starts without it. */
  required?: boolean;
  /** The profile names it inside the agent's own folder, which may be on the sensitive list as a whole. */
  isAgentState?: boolean;
}

/** A read-only file that Vitrine writes for the box. It is stored in the state folder, so it must hold no secret. */
export interface GeneratedFile {
  /** Absolute, in the box. Prefer a path beneath `SETUP_FOLDER`. */
  target: string;
  content: string;
  executable?: boolean;
  /** The real path of the person's file that it is made from. It stays out if that file would. */
  copyOf?: string;
}

/** A consent that is asked for on a card when the box starts. */
export interface Question {
  consent: string;
  /** What allowing it does, as the end of "Allow this box to …". */
  label: string;
  reason: string;
}

export interface Contribution {
  items?: SetupItem[];
  shown?: Shown[];
  links?: Plan['links'];
  files?: GeneratedFile[];
  homeFiles?: HomeFile[];
  /** A later piece's variable wins, and `--env` wins over all. */
  env?: Record<string, string>;
  /** Values that the gateway puts in place of their placeholders. */
  secrets?: BroughtSecret[];
  /** Offered on a card when a server asks for one. An earlier one is preferred. */
  logins?: SavedLogins[];
  /** Set where the person signs with OpenPGP. */
  openPgp?: OpenPgp | null;
  questions?: Question[];
  /** Said when the box starts. For a difference that would otherwise mislead; the rest belongs in `items`. */
  notices?: string[];
}

export type Piece = (launch: Launch) => Contribution | Promise<Contribution>;

export function combine(contributions: Contribution[]): Required<Contribution> {
  return {
    items: contributions.flatMap(({ items = [] }) => items),
    shown: contributions.flatMap(({ shown = [] }) => shown),
    links: contributions.flatMap(({ links = [] }) => links),
    files: contributions.flatMap(({ files = [] }) => files),
    homeFiles: contributions.flatMap(({ homeFiles = [] }) => homeFiles),
    env: Object.fromEntries(contributions.flatMap(({ env = {} }) => Object.entries(env))),
    secrets: contributions.flatMap(({ secrets = [] }) => secrets),
    logins: contributions.flatMap(({ logins = [] }) => logins),
    openPgp: contributions.find(({ openPgp }) => openPgp)?.openPgp ?? null,
    questions: contributions.flatMap(({ questions = [] }) => questions),
    notices: contributions.flatMap(({ notices = [] }) => notices),
  };
}
