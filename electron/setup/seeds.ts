// Writes the agent's settings into a private home: the person's own, and those that spare it its first-run screens.
import { isDeepStrictEqual } from 'node:util';
import { messageOf, VitrineError } from '../contract/errors.ts';
import type { Profile } from '../profiles/schema.ts';
import { formatSettings, parseSettings } from './agent/formats.ts';
import { copyOf, isTable, outline, overlay, union, without, type Table } from './agent/tree.ts';
import { readHomeFile, writeHomeFile } from './home-files.ts';

/** The keys that the last launch brought, so that what the person removes outside goes from the box too. */
const RECORD = '.vitrine-settings.json';

export interface Seeding {
  seeds: Profile['seeds'];
  /** The person's settings, by path. */
  brought: Record<string, Table>;
  /** Each spelling of the project's folder. */
  projects: string[];
  /** The placeholder for the profile's first key. */
  key: string | undefined;
}

/** Every file of a private home that seeding may read or write. */
export const seededPaths = ({ seeds, setup }: Profile): string[] => [
  RECORD,
  ...[...seeds, ...setup.settings].map(({ path }) => path),
];

const read = (home: string, path: string): Table =>
  copyOf(parseSettings(readHomeFile(home, path) ?? Buffer.of(), path));

function readOrEmpty(home: string, path: string): Table {
  try {
    return read(home, path);
  } catch {
    return {};
  }
}

function filledIn(seeds: Profile['seeds'], { projects, key }: Seeding): Table {
  return projects
    .flatMap((project) => {
      const values: Record<string, string> = { project, key20: key?.slice(-20) ?? '' };
      const fill = (_: string, name: string): string => JSON.stringify(values[name]).slice(1, -1);
      return seeds.map(({ json }) => JSON.parse(JSON.stringify(json).replace(/\{(project|key20)\}/g, fill)) as Table);
    })
    .reduce((all, one) => overlay(all, one, union), {});
}

/**
 * What the box set for itself stays, unless the person's settings have that key. Returns what could not be written,
 * and throws where that was the person's, without which the agent would not be theirs.
 */
export function applySeeds(home: string, seeding: Seeding): string[] {
  const { seeds, brought, key } = seeding;
  const before = readOrEmpty(home, RECORD);
  const record: Table = {};
  const paths = new Set([...seeds.map(({ path }) => path), ...Object.keys(brought)]);
  const stale = Object.keys(before).filter((path) => /^(?!\/)(?!.*\.\.\/)/.test(path));
  const problems = [...new Set([...paths, ...stale.slice(0, 64)])].flatMap((path) => {
    const own = seeds.filter((seed) => seed.path === path);
    const seeded = (keep: (seed: Profile['seeds'][number]) => boolean): Table => filledIn(own.filter(keep), seeding);
    const theirs = brought[path];
    const wanted = overlay(
      seeded(({ needsKey }) => needsKey && key !== undefined),
      theirs ?? {},
    );
    if (Object.keys(wanted).length > 0) record[path] = outline(wanted);
    try {
      // A box must not shed the person's settings by spoiling the file.
      const current = theirs ? readOrEmpty(home, path) : read(home, path);
      const earlier = before[path];
      const kept = overlay(
        seeded(({ isDefault }) => isDefault),
        without(current, isTable(earlier) ? earlier : {}),
      );
      const forced = seeded(({ needsKey, isDefault }) => !needsKey && !isDefault);
      const merged = overlay(overlay(kept, wanted), forced, union);
      if (!isDeepStrictEqual(merged, current)) writeHomeFile(home, path, formatSettings(merged, path));
      return [];
    } catch (error) {
      const problem = `The box's ~/${path} was left as it is (${messageOf(error)}). \`vitrine reset\` clears the private home.`;
      if (theirs) throw new VitrineError('refused', `Your settings cannot be brought. ${problem}`);
      return paths.has(path) ? [problem] : [];
    }
  });
  try {
    if (!isDeepStrictEqual(record, before)) writeHomeFile(home, RECORD, JSON.stringify(record));
  } catch (error) {
    problems.push(`The box's ~/${RECORD} cannot be written (${messageOf(error)}). \`vitrine reset\` clears it.`);
  }
  return problems;
}
