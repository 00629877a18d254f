import type { Box } from './boxes.ts';
import type { Prompt } from './prompts.ts';
import type { Settings } from './settings.ts';
import type { TerminalEvent } from './terminal.ts';

/** What has changed, for clients to fetch again if they show it. */
export type Topic = 'rules' | 'log' | 'refusals' | 'away' | 'secrets' | 'changes' | 'forks' | 'backends' | 'images';

/** Sent to every session that has called `events.watch`. */
export type StateEvent =
  | { type: 'box'; box: Box }
  | { type: 'box-removed'; box: string }
  /** New, or joined by another fork. What it asks never changes. */
  | { type: 'prompt'; prompt: Prompt }
  | { type: 'prompt-ended'; prompt: string }
  | { type: 'settings'; settings: Settings }
  | { type: 'changed'; topic: Topic; box?: string }
  /** A step of long work, such as building an image. `fraction` is null where the end is unknown. */
  | { type: 'progress'; job: string; text: string; fraction: number | null };

export type Emit = (event: StateEvent) => void;

/** Sent only to the session that started the box, for it to tell the person. */
export interface NoticeEvent {
  type: 'notice';
  box: string;
  text: string;
  /** True only for the moment, such as that a prompt is waiting. */
  passing: boolean;
}

export type BrokerEvent = StateEvent | TerminalEvent | NoticeEvent;
