import * as z from 'zod';
import { boxRef, id, path, returning, text } from './method.ts';
import { KINDS, SCOPES, type Kind, type Request, type Scope } from './requests.ts';

/** One rule that a card can make. */
export interface Choice {
  /** The rule's target: a host, `*.domain`, a path, or `pack:NAME`. */
  target: string;
  /** The rule in plain words, such as "read from GitHub". */
  label: string;
  readOnly: boolean;
  /** Wide enough to take a second step. */
  broad: boolean;
  /** Set where the rule takes a second step: what the person is told in it. */
  caution?: string;
  /** Past requests that it would have covered: how many, and a few of their targets. */
  covers: { count: number; examples: string[] };
}

export interface Offer {
  /** Narrowest first. The first names the request's exact target. */
  choices: Choice[];
  /** The preselected choice and scope. */
  suggestion: { target: string; scope: Scope };
  /** The scopes that the person may pick. */
  scopes: Scope[];
  /** Why this suggestion, where it was learned. */
  because: string | null;
  /** Another box was denied this already, so one more denial stops the asking in the whole project. */
  denialLasts?: boolean;
}

export interface Prompt extends Omit<Request, 'kind'>, Offer {
  id: string;
  box: string;
  /** Every box that waits on it: forks share their prompts. */
  boxes: string[];
  /** `policy` asks to approve a project's policy file. */
  kind: Kind | 'policy';
  sensitive: boolean;
  /** The sensitive targets that the box has been given, where those are why it asks. */
  afterReading: string[];
  /** False for an offer made at launch, which holds nothing up. */
  held: boolean;
  /** A read of the same path waits on this write, and gets the same answer. */
  alsoReads?: boolean;
  /** Whatever asked has given up. An answer sends nothing, and only makes the rule for next time. */
  abandoned?: boolean;
  /** Its boxes are frozen, so its time does not run. */
  paused?: boolean;
  /** Why it asks, in the broker's words. */
  reason: string;
  created: string;
  /** Unanswered, it is denied then. */
  expires: string;
}

const answerShape = () => ({
  prompt: id,
  effect: z.enum(['allow', 'deny']),
  /** Default: the suggestion's for `allow`, `box` for `deny`. */
  scope: z.enum(SCOPES).optional(),
  /** One of the card's choices. Default: the suggestion for `allow`, the exact target for `deny`. */
  target: text.optional(),
  exact: z.boolean().default(false),
  /** The second step that a sensitive request takes. */
  sensitive: z.boolean().default(false),
});
export type AnswerInput = z.output<z.ZodObject<ReturnType<typeof answerShape>>>;

/** A request that was denied because nobody was asked, or nobody answered. */
export interface Refusal {
  box: string;
  /** The project to make a rule for. */
  project: string;
  kind: Kind;
  target: string;
  sensitive: boolean;
  afterMark: boolean;
  count: number;
  time: string;
  /** The command that allows it next time. */
  remedy: string;
}

/** What can be done now about a request that was denied. */
export type Remedy =
  | ({ action: 'allow'; request: Request; sensitive: boolean } & Offer)
  | { action: 'remove-denial'; rule: string; reason: string }
  | { action: 'none'; allowed: boolean; reason: string };

const refusedShape = () => ({ box: id, project: path, kind: z.enum(KINDS), target: text });

export const promptMethods = {
  /** What the request's card would offer, less the scope of a box that has ended. */
  'refusals.remedy': returning<Remedy>()(refusedShape),
  /** Makes the rule that this answer to its card would have made. Resolves to the rule's id. */
  'refusals.allow': returning<string>()(() => ({
    ...refusedShape(),
    choice: text,
    scope: z.enum(SCOPES),
    /** The person has been through the choice's second step. */
    confirmed: z.boolean().default(false),
  })),
  /** Oldest first. */
  'prompts.list': returning<Prompt[]>()({}),
  /** Works once, and resolves only when the answer is stored. */
  /**
   * Says that this session shows cards to a person, for as long as it lasts: those of `box`, or with `own` those of the
   * boxes that it starts, or else all. A request that nobody attends to is denied at once.
   */
  'prompts.attend': returning<null>()({ box: boxRef.optional(), own: z.boolean().default(false) }),
  'prompts.answer': returning<null>()(answerShape),
  /** Without a box: every box, those started later too. */
  'away.set': returning<null>()(() => ({ away: z.boolean(), box: boxRef.optional() })),
  'away.get': returning<{ away: boolean }>()({}),
  /** The digest of what was refused with nobody there. */
  'refusals.list': returning<Refusal[]>()(() => ({ box: boxRef.optional() })),
  /** Without a target: all of them. */
  'refusals.dismiss': returning<null>()(() => ({
    box: boxRef.optional(),
    kind: z.enum(KINDS).optional(),
    target: text.optional(),
  })),
};
