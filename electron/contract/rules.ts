import * as z from 'zod';
import type { BackendName } from './backends.ts';
import { insightMethods } from './insights.ts';
import { boxRef, id, path, returning, text } from './method.ts';
import { KINDS, SCOPES, type Effect, type Kind, type Scope } from './requests.ts';

/** `answer` and `denied-twice` are the learned ones. */
export type Origin = 'answer' | 'denied-twice' | 'added' | 'imported';

/** A stored answer. */
export interface Rule {
  id: string;
  effect: Effect;
  kind: Kind;
  target: string;
  scope: Scope;
  project: string | null;
  box: string | null;
  readOnly: boolean;
  origin: Origin;
  created: string;
  lastUsed: string | null;
  expires: string | null;
}

/** What would be decided, and by what. */
export interface Explanation {
  kind: Kind;
  target: string;
  project: string;
  decision: Effect | 'ask';
  rule: string | null;
  reason: string;
  remedy: string | null;
  sensitive: boolean;
  readOnly: boolean;
  /** Asked about a project: its running boxes that would be told something else. */
  exceptions: { box: string; decision: Effect | 'ask'; reason: string }[];
}

/** What the person is told before a rule is made. */
export interface RuleReview {
  /** As it would be stored. */
  target: string;
  /** Set where it takes a second step, in the words that a card would use. */
  caution: string | null;
  notes: string[];
  /** The narrower rule that a card would suggest in its place. */
  suggestion: { target: string; label: string; readOnly: boolean } | null;
}

export interface RuleChange
  extends
    Pick<Rule, 'effect' | 'kind' | 'target' | 'scope' | 'project' | 'readOnly'>,
    Pick<RuleReview, 'caution' | 'notes'> {
  change: 'added' | 'changed';
}

/** One rule that bears on a box, and what the box is really told about its target. */
export interface Reach {
  kind: Kind;
  target: string;
  why: string;
  /** Set where the person can revoke it. */
  rule: string | null;
  effect: Effect | 'ask';
  readOnly: boolean;
  /** Why a rule that allows does not have its way. */
  overruled: string | null;
}

/** What one running box can reach. */
export interface Access {
  holdings: Reach[];
  /** `asksToSend` is false for a key that exists to send with, such as the model's. */
  secrets: { name: string; hosts: string[]; asksToSend: boolean }[];
  /** What bears on every row: the mark, the administrator, and what the back end cannot do. */
  notes: string[];
}

/** What clearing a mark would affect. */
export interface Clearing {
  /** The boxes whose ways out would open again, by name. */
  boxes: string[];
  /** The marked projects and shared files. */
  paths: string[];
  /** Answers that go with it: the grants that gave the private data, and denials of the cards that it raised. */
  rules: Rule[];
}

export interface KeyFiles {
  /** Hiding a file that git has `tracked` does not hide what was staged or committed. */
  files: { path: string; hidden: boolean; tracked: boolean }[];
  /** False where the project was too large to search to its end. */
  complete: boolean;
}

export interface ImportReport {
  format: 'rules' | 'policy' | 'sandbox-runtime' | 'claude-code';
  changes: RuleChange[];
  /** Names these changes, for importing exactly what a preview showed. */
  digest: string;
  added: number;
  /** Rules that were there already. */
  unchanged: number;
  /** What did not carry over. */
  skipped: { item: string; why: string }[];
}

export interface AdminPolicy {
  file: string;
  state: 'absent' | 'in-force' | 'refused';
  /** Why it is refused. No box starts until that is mended. */
  problem: string | null;
  text: string | null;
  weakestBackend: BackendName | null;
}

export interface ProjectPolicy {
  file: string;
  inForce: { effect: Effect; kind: Kind; target: string }[];
  /** What approving the file would loosen, one line each. */
  pending: string[];
  /** Names this content, for approving it. */
  digest: string;
}

export interface PackSummary {
  name: string;
  title: string;
  label: string;
  hosts: string[];
  folders: string[];
  readOnly: boolean;
  /** What in the project calls for it. */
  calledForBy: string | null;
  /** The rule that grants it to the project, and whether that holds for every project. */
  rule: string | null;
  everywhere: boolean;
}

const place = {
  /** Where a relative target starts, and what the project defaults from. */
  cwd: path.optional(),
  project: path.optional(),
};
const clientEnv = z.record(z.string(), text).optional();

const ruleShape = () => ({
  effect: z.enum(['allow', 'deny']),
  kind: z.enum(KINDS),
  target: text,
  scope: z.enum(SCOPES).optional(),
  ...place,
  box: boxRef.optional(),
  readOnly: z.boolean().default(false),
});

export type RuleInput = z.output<z.ZodObject<ReturnType<typeof ruleShape>>>;

export const accessMethods = {
  'rules.explain': returning<Explanation>()(() => ({
    kind: z.enum(KINDS),
    target: text,
    ...place,
    box: boxRef.optional(),
    profile: id.optional(),
    clientEnv,
  })),
  'rules.access': returning<Access>()({ box: boxRef }),
  'rules.clearing': returning<Clearing>()(() => ({ box: boxRef.optional(), ...place })),
  'rules.keyFiles': returning<KeyFiles>()(place),
};

export const editingMethods = {
  /** Oldest first. */
  'rules.list': returning<Rule[]>()({}),
  'rules.add': returning<Rule>()(ruleShape),
  /** Stores nothing. Rejects as `rules.add` would. */
  'rules.review': returning<RuleReview>()(ruleShape),
  'rules.remove': returning<null>()({ rule: id }),
  /** The text of a rules file. Rules for one box are left out. */
  'rules.export': returning<string>()({}),
  /** All or nothing. `scope` is for formats whose entries have none. */
  'rules.import': returning<ImportReport>()(() => ({
    file: path,
    ...place,
    scope: z.enum(['project', 'everywhere']).optional(),
    /** Only say what it would change. */
    preview: z.boolean().default(false),
    digest: id.optional(),
  })),
  'rules.admin': returning<AdminPolicy>()({}),
  'rules.packs': returning<PackSummary[]>()({ ...place, clientEnv }),
  /** Records that the person saw these packs offered, so that no card offers them at launch. */
  'rules.packsOffered': returning<null>()(() => ({ ...place, packs: z.array(id).max(100) })),
  'rules.projectPolicy': returning<ProjectPolicy>()(place),
  /** Refused unless the file still has this digest. */
  'rules.approveProjectPolicy': returning<ProjectPolicy>()({ ...place, digest: id }),
  ...insightMethods,
};

export const ruleMethods = { ...editingMethods, ...accessMethods };
