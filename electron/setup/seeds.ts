import { messageOf } from '../contract/errors.ts';
import type { Profile } from '../profiles/schema.ts';
import { readHomeFile, writeHomeFile } from './home-files.ts';

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Objects merge, lists gain what they lack, and the seed's other values win. */
function merge(current: unknown, seed: unknown): unknown {
  if (Array.isArray(seed) && Array.isArray(current)) return [...new Set<unknown>([...current, ...seed])];
  if (!isObject(seed) || !isObject(current)) return seed;
  const merged = Object.entries(seed).map(([key, value]): [string, unknown] => [key, merge(current[key], value)]);
  return { ...current, ...Object.fromEntries(merged) };
}

/** Writes what spares the agent its first-run screens into a private home. Returns what could not be written. */
export function applySeeds(home: string, profile: Profile, project: string, key: string | undefined): string[] {
  const values: Record<string, string> = { project, key20: key?.slice(-20) ?? '' };
  const fill = (_: string, name: string): string => JSON.stringify(values[name]).slice(1, -1);
  return profile.seeds.flatMap(({ path, json, needsKey, isDefault }) => {
    if (needsKey && key === undefined) return [];
    try {
      const seed: unknown = JSON.parse(JSON.stringify(json).replace(/\{(project|key20)\}/g, fill));
      const current: unknown = JSON.parse(readHomeFile(home, path)?.toString() || '{}');
      const merged = isDefault ? merge(merge(current, seed), current) : merge(current, seed);
      if (JSON.stringify(merged) !== JSON.stringify(current))
        writeHomeFile(home, path, JSON.stringify(merged, null, 2));
      return [];
    } catch (error) {
      return [
        `The box's ~/${path} was left as it is (${messageOf(error)}). \`vitrine reset\` clears the private home.`,
      ];
    }
  });
}
