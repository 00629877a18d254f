// What the command line prints as JSON and the SDK returns. Every field here is kept in every later release, so the
// broker's own, fuller records are cut down to these.
import type { Box } from '../contract/boxes.ts';
import type { Change } from '../contract/changes.ts';
import type { LogEntry } from '../contract/log.ts';
import type { Prompt } from '../contract/prompts.ts';
import type { RefMove } from '../contract/refs.ts';

function picker<T>(): <Key extends keyof T>(...keys: Key[]) => (record: T) => Pick<T, Key> {
  return (...keys) =>
    (record) =>
      Object.fromEntries(keys.map((key) => [key, record[key]])) as Pick<T, (typeof keys)[number]>;
}

export type BoxListing = Pick<
  Box,
  | 'id'
  | 'name'
  | 'title'
  | 'branch'
  | 'project'
  | 'profile'
  | 'backend'
  | 'state'
  | 'activity'
  | 'exitCode'
  | 'reason'
  | 'started'
  | 'ended'
  | 'ports'
  | 'lights'
> & { workspace: Box['workspace'] | 'worktree' };
const boxFields = picker<Box>()(
  'id',
  'name',
  'title',
  'branch',
  'project',
  'profile',
  'backend',
  'workspace',
  'state',
  'activity',
  'exitCode',
  'reason',
  'started',
  'ended',
  'ports',
  'lights',
);
export const boxListing = (box: Box): BoxListing => ({
  ...boxFields(box),
  workspace: box.worktree ? 'worktree' : box.workspace,
});

export type LogListing = Pick<LogEntry, 'time' | 'box' | 'kind' | 'target' | 'decision' | 'rule' | 'reason' | 'via'>;
export const logListing: (entry: LogEntry) => LogListing = picker<LogEntry>()(
  'time',
  'box',
  'kind',
  'target',
  'decision',
  'rule',
  'reason',
  'via',
);

export interface PromptListing extends Pick<
  Prompt,
  'id' | 'box' | 'kind' | 'target' | 'sensitive' | 'suggestion' | 'reason' | 'expires'
> {
  /** The targets that an answer may name, narrowest first. */
  choices: string[];
  via: string | null;
  detail: string | null;
  /** Of the HTTP request behind a `send`. */
  method: string | null;
  path: string | null;
}

export function promptListing(prompt: Prompt): PromptListing {
  const { id, box, kind, target, sensitive, suggestion, reason, expires, via = null, detail = null, http } = prompt;
  const choices = prompt.choices.map((choice) => choice.target);
  const [method, path] = [http?.method ?? null, http?.path ?? null];
  return { id, box, kind, target, sensitive, suggestion, reason, expires, choices, via, detail, method, path };
}

export interface ChangeListing extends Pick<Change, 'path' | 'change' | 'from' | 'runsOnHost' | 'ignored'> {
  /** Who made it, in a live project. */
  by?: NonNullable<Change['by']> | RefMove['by'];
  /** Set where the entry is a branch, tag or stash that moved, and no file. */
  ref?: Pick<RefMove, 'before' | 'after'>;
}

export function changeListing({ path, change, from, runsOnHost, ignored, by }: Change): ChangeListing {
  return { path, change, from, runsOnHost, ignored, ...(by && { by }) };
}

/** It has the fields of a changed file, so that a program which reads those can read this. */
export function moveListing({ path, change, before, after, by }: RefMove): ChangeListing {
  return { path, change, from: null, runsOnHost: false, ignored: false, by, ref: { before, after } };
}
