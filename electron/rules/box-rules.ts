import type { AnyBackendName } from '../contract/backends.ts';
import type { StartOptions } from '../contract/boxes.ts';
import type { Reach } from '../contract/rules.ts';
import type { Offer } from '../contract/prompts.ts';
import type { Effect, Kind, Request, Scope } from '../contract/requests.ts';
import type { Decision, FileGrant, Undecided } from '../policy/decision.ts';
import type { PathPattern } from '../policy/path-pattern.ts';
import type { Profile } from '../profiles/schema.ts';

/** What the broker knows of a box before it starts. */
export interface PolicySubject {
  boxId: string;
  /** The folder it works on. */
  project: string;
  /** What its project rules belong to. */
  repository: string;
  backend: AnyBackendName;
  profile: Profile;
  options: StartOptions;
  /** The client's variables, for packs that read a tool's settings. */
  clientEnv: Record<string, string>;
  /** The image that it runs on. Its packages come from that image's sources. */
  image?: { root?: string } | null;
  /** Access that comes with the box: its project, its repository, toolchains. The exceptions still apply inside. */
  implied: (FileGrant & { why: string })[];
  /** `host:port` of the agent's model, which stays open to a marked box. */
  modelHosts: string[];
}

/** A checked answer: `target` is one of the offer's choices and `scope` one of its scopes. */
export interface Answer {
  effect: Effect;
  target: string;
  scope: Scope;
}

/** A card raised at launch, such as for a pack that the project calls for, or for its policy file. */
export interface LaunchOffer {
  kind: Kind | 'policy';
  target: string;
  reason: string;
  detail?: string;
  /** Set where the launch waits for the answer. The others hold nothing up. */
  held?: boolean;
  offer: Offer;
  /** Called when the card is really shown, so that it is offered once. */
  shown(): void;
  /** Stores the answer durably, or throws. */
  settle(answer: Answer): void;
}

/** The policy in force for one box. It follows the stored rules as they change. */
export interface BoxRules {
  /** `markedAt`: the policy's revision when the box was last given sensitive data. */
  decide(request: Request, markedAt: number | null): Decision;
  /** Notes that a rule decided a real request, which keeps a learned rule from lapsing. */
  used(rule: string): void;
  offer(request: Request, decision: Undecided): Offer;
  /** Stores the answer and its rule durably, or throws; then tells `Rulebook.onChange` listeners. Returns the rule's id. */
  record(request: Request, decision: Undecided, answer: Answer): string;
  /** Whether denying this for one box would now stop the asking in the whole project. */
  denialLasts(request: Request, decision: Undecided): boolean;
  exceptionsBeneath(kind: 'read' | 'write', folder: string): string[];
  patternsBeneath(kind: 'read' | 'write', folder: string): PathPattern[];
  /** The paths that allow rules name, implied ones aside. */
  fileGrants(): FileGrant[];
  /** The ports of the host's loopback that allow rules, packs and the profile name. */
  hostLoopbackPorts(): number[];
  /** Every rule that bears on the box, with what is really decided about its target. */
  holdings(markedAt: number | null): Reach[];
  /** The kinds of request for which the administrator permits only listed targets. */
  limitedKinds(): string[];
  launchOffers(): LaunchOffer[];
  /** Variables that the box's packs need, and whether one needs nested user namespaces. */
  readonly env: Record<string, string>;
  readonly nestedUserNamespaces: boolean;
  /** Things to tell the person at launch, such as a project policy that awaits approval. */
  readonly notices: string[];
  /** The box has ended: its box-scoped rules go. */
  close(): void;
}
