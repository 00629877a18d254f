import type { TerminalSize } from '../../contract/boxes.ts';
import type { TerminalTheme } from '../../contract/terminal.ts';
import type { ActivityReport, ActivityTitles } from './activity.ts';
import type { Snapshot } from './history.ts';

/** Each is answered once, in order, when the output before it has been parsed. */
export type Question =
  | { type: 'write'; data: Uint8Array }
  | { type: 'snapshot'; withScrollback: boolean }
  | { type: 'text' }
  | { type: 'keep-screen'; always: boolean };

export interface Answers {
  write: null;
  snapshot: Snapshot;
  text: string;
  'keep-screen': boolean;
}

export type Order =
  | Question
  | { type: 'open'; size: TerminalSize; titles: ActivityTitles }
  | { type: 'resize'; size: TerminalSize }
  | { type: 'theme'; theme: TerminalTheme }
  | { type: 'finish-within'; milliseconds: number }
  | { type: 'close' };

export type ToEmulator = Order & { screen: number };

export type FromEmulator = { screen: number } & (
  | { type: 'answer'; value: Answers[keyof Answers] }
  /** What a terminal would type in answer to the program's queries. */
  | { type: 'reply'; text: string }
  | { type: 'activity'; report: ActivityReport }
);
