import { basename } from 'node:path';
import type { ProfileSummary, StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { allProfiles, FALLBACK_PROFILE, type Catalog } from '../../profiles/catalog.ts';
import type { Profile } from '../../profiles/schema.ts';
import { isTable, overlay, union, type Table } from '../../setup/agent/tree.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { commandName, DEFAULT_PATH, findProgram, isBare, withPath } from '../../system/search-path.ts';

export interface ChosenCommand {
  profile: Profile;
  command: string[];
  /** Where the program is on the host. Null where it is missing, or is the project's own. */
  program: string | null;
  /** The line that installs the program, where it is an agent that Vitrine knows. */
  install: string | undefined;
  /** The names that the agent's own processes have. */
  agentPrograms: string[];
}

interface Surroundings {
  env: Record<string, string>;
  cwd: string;
  project: string;
  /** The box has an image of its own, which may hold a program that the host lacks. */
  ownPrograms: boolean;
}

const SYSTEM_PROGRAM = /^\/((usr\/)?s?bin|nix\/store)\//;

function ownCommand(profile: Profile, env: Record<string, string>): string | undefined {
  const shell = env.SHELL ?? (process.platform === 'win32' ? 'powershell' : '/bin/sh');
  return profile.command?.replace('{shell}', () => shell);
}

function locate(name: string, { env, cwd, project }: Surroundings): { found: boolean; outside: string | null } {
  const program = findProgram(name, env.PATH ?? DEFAULT_PATH, cwd);
  if (program === null) return { found: false, outside: null };
  const spellings = [program, realPathOrNull(program) ?? program, realPathOrNull(`${program}/..`) ?? program];
  return { found: true, outside: spellings.some((path) => isWithin(path, project)) ? null : program };
}

/** A profile brings hosts and a key, so a script in the project must not get one by calling itself `claude`. */
function matchingProfile(catalog: Catalog, [name = '', ...rest]: string[], isOutside: boolean): Profile {
  const matches = (profile: Profile): boolean =>
    profile.matches.includes(commandName(name)) && (profile.agent || rest.length === 0);
  if (!isBare(name) || !isOutside) return catalog.named(FALLBACK_PROFILE);
  catalog.assertNotBroken(commandName(name));
  return catalog.named(catalog.profiles.find(matches)?.name ?? FALLBACK_PROFILE);
}

function jsonTable(text: string | undefined): Table | null {
  try {
    const value: unknown = JSON.parse(text ?? '');
    return isTable(value) ? value : null;
  } catch {
    return null;
  }
}

/** Gives the first `flag JSON` the values of every later one, and drops those. */
function mergeRepeats(words: string[], flag: string): string[] {
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  const uses = words.slice(0, end).flatMap((word, at) => {
    const table = word === flag ? jsonTable(words[at + 1]) : null;
    return table ? [{ at, table }] : [];
  });
  const [first, ...later] = uses;
  if (!first || later.length === 0) return words;
  const merged = later.reduce((all, { table }) => overlay(all, table, union), first.table);
  return words
    .with(first.at + 1, JSON.stringify(merged))
    .filter((_, index) => !later.some(({ at }) => index === at || index === at + 1));
}

/** False for another command under the profile, as in `--profile claude -- sh`. */
export function isProgramOf({ matches }: Profile, [name = '']: string[]): boolean {
  return matches.includes(commandName(basename(name)));
}

/** The command line that really runs, given the box's variables. */
export function withFlags(
  profile: Profile,
  [name = '', ...rest]: string[],
  { env, project, task }: { env: Record<string, string>; project: string; task: string | undefined },
): string[] {
  if (!isProgramOf(profile, [name])) return [name, ...rest];
  const given = (flag: string): boolean => rest.some((word) => word === flag || word.startsWith(`${flag}=`));
  const values: Record<string, string | undefined> = { project, baseUrl: env[profile.baseUrlVariable ?? ''] };
  const flags = profile.flags
    .filter(({ unless, needs }) => !unless.some(given) && needs.every((variable) => env[variable]))
    .flatMap(({ add }) => add)
    .map((word) => word.replace(/\{(project|baseUrl)\}/g, (_, key: string) => JSON.stringify(values[key] ?? '')));
  const taskWords = task ? profile.taskArguments.map((word) => word.replace('{task}', () => task)) : [];
  return profile.mergedFlags.reduce(mergeRepeats, [name, ...flags, ...rest, ...taskWords]);
}

/** Settles which profile applies and which program runs. */
export function chooseCommand(catalog: Catalog, options: StartOptions, surroundings: Surroundings): ChosenCommand {
  const named = options.profile === undefined ? undefined : catalog.named(options.profile);
  const own = named && ownCommand(named, surroundings.env);
  const onlyArguments = options.command[0]?.startsWith('-') ?? true;
  const command = own !== undefined && onlyArguments ? [own, ...options.command] : options.command;
  const [name] = command;
  if (!name) throw new VitrineError('usage', 'Name a command to run, as in: vitrine run -- npm test');

  const { found, outside } = locate(name, surroundings);
  const inImage = !found && surroundings.ownPrograms;
  const profile = named ?? matchingProfile(catalog, command, outside !== null || inImage);
  if (!found && !inImage && named?.install && named.matches.includes(name)) {
    throw new VitrineError('unavailable', `${named.title} is not on your PATH. Install it with: ${named.install}`);
  }
  const install = catalog.profiles.find(({ matches }) => matches.includes(name))?.install;
  // A program that the person installed themselves may be an agent that has no profile. `ls` is not.
  const real = outside === null ? null : realPathOrNull(outside);
  const mayBeAgent = real !== null && !SYSTEM_PROGRAM.test(real);
  const agentPrograms = [
    ...(profile.agent ? profile.matches : []),
    ...(mayBeAgent ? [basename(name), basename(real)] : []),
  ];
  return { profile, command, program: outside, install, agentPrograms };
}

export function summariseProfiles(env: Record<string, string>, home: string): ProfileSummary[] {
  return allProfiles().map((profile) => {
    const { name, title, description, agent, install = null } = profile;
    const own = ownCommand(profile, env);
    const installed = own === undefined || findProgram(own, withPath(env).PATH ?? DEFAULT_PATH, home) !== null;
    const trial = own === undefined ? undefined : [own, ...profile.trialArguments];
    return { name, title, description, agent, installed, install, takesCommand: own === undefined, trial };
  });
}
