import { basename } from 'node:path';
import type { ProfileSummary, StartOptions } from '../../contract/boxes.ts';
import { VitrineError } from '../../contract/errors.ts';
import { allProfiles, profileNamed } from '../../profiles/catalog.ts';
import type { Profile } from '../../profiles/schema.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { commandName, DEFAULT_PATH, findProgram, isBare, withPath } from '../../system/search-path.ts';

export interface ChosenCommand {
  profile: Profile;
  command: string[];
  /** Where the program is on the host. Null where it is missing, or is the project's own. */
  program: string | null;
}

interface Surroundings {
  env: Record<string, string>;
  cwd: string;
  project: string;
  /** The box has an image of its own, which may hold a program that the host lacks. */
  ownPrograms: boolean;
}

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
function matchingProfile([name = '', ...rest]: string[], isOutside: boolean): Profile {
  const matches = (profile: Profile): boolean =>
    profile.matches.includes(commandName(name)) && (profile.agent || rest.length === 0);
  return (isBare(name) && isOutside ? allProfiles().find(matches) : undefined) ?? profileNamed('plain');
}

/** The command line that really runs, given the box's variables. */
export function withFlags(
  profile: Profile,
  [name = '', ...rest]: string[],
  { env, project, task }: { env: Record<string, string>; project: string; task: string | undefined },
): string[] {
  if (!profile.matches.includes(commandName(basename(name)))) return [name, ...rest];
  const given = (flag: string): boolean => rest.some((word) => word === flag || word.startsWith(`${flag}=`));
  const values: Record<string, string | undefined> = { project, baseUrl: env[profile.baseUrlVariable ?? ''] };
  const flags = profile.flags
    .filter(({ unless, needs }) => !unless.some(given) && needs.every((variable) => env[variable]))
    .flatMap(({ add }) => add)
    .map((word) => word.replace(/\{(project|baseUrl)\}/g, (_, key: string) => JSON.stringify(values[key] ?? '')));
  const taskWords = task ? profile.taskArguments.map((word) => word.replace('{task}', () => task)) : [];
  return [name, ...flags, ...rest, ...taskWords];
}

/** Settles which profile applies and which program runs. */
export function chooseCommand(options: StartOptions, surroundings: Surroundings): ChosenCommand {
  const named = options.profile === undefined ? undefined : profileNamed(options.profile);
  const own = named && ownCommand(named, surroundings.env);
  const onlyArguments = options.command[0]?.startsWith('-') ?? true;
  const command = own !== undefined && onlyArguments ? [own, ...options.command] : options.command;
  const [name] = command;
  if (!name) throw new VitrineError('usage', 'Name a command to run, as in: vitrine run -- npm test');

  const { found, outside } = locate(name, surroundings);
  const inImage = !found && surroundings.ownPrograms;
  const profile = named ?? matchingProfile(command, outside !== null || inImage);
  if (!found && !inImage && named?.install && named.matches.includes(name)) {
    throw new VitrineError('unavailable', `${named.title} is not on your PATH. Install it with: ${named.install}`);
  }
  return { profile, command, program: outside };
}

/** The line that installs a missing program, where it is an agent that Vitrine knows. */
export function installLineFor(name: string): string | undefined {
  return allProfiles().find((profile) => profile.matches.includes(name))?.install;
}

export function summariseProfiles(env: Record<string, string>, home: string): ProfileSummary[] {
  return allProfiles().map((profile) => {
    const { name, title, description, agent, install = null } = profile;
    const own = ownCommand(profile, env);
    const installed = own === undefined || findProgram(own, withPath(env).PATH ?? DEFAULT_PATH, home) !== null;
    return { name, title, description, agent, installed, install };
  });
}
