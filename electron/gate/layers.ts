import type { Source } from '../backends/plan.ts';

/** The real folders that a source is made of, topmost first. */
export const layersOf = (source: Source): string[] =>
  source.kind === 'bind' ? [source.path] : [source.upper, ...source.lower];
