import * as z from 'zod';
import { returning } from './method.ts';
import type { Kind } from './requests.ts';

export interface RunPoint {
  box: string;
  time: string;
  project: string;
  prompts: number;
}

/** A rule that would end some repeated asking or refusing. Nothing is granted until the person adds it. */
export interface PendingSuggestion {
  kind: Kind;
  target: string;
  label: string;
  readOnly: boolean;
  scope: 'project' | 'everywhere';
  project: string | null;
  because: string;
}

export interface Insights {
  runs: number;
  quietRuns: number;
  prompts: number;
  /** Requests that needed a person and got no answer. */
  refused: number;
  /** Requests decided without asking. */
  decided: number;
  /** The latest runs, oldest first. */
  recentRuns: RunPoint[];
  busiestRules: { rule: string; reason: string; count: number }[];
  busiestDenials: { kind: Kind; target: string; reason: string; count: number }[];
  suggestions: PendingSuggestion[];
  retention: { days: number; entries: number };
}

export const insightMethods = {
  'insights.summary': returning<Insights>()(() => ({ days: z.int().min(1).max(90).default(30) })),
};
