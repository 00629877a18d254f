// The set-up of a box's agent, from what its profile says about it. This only reads the person's files.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { inspect } from 'node:util';
import { messageOf } from '../../contract/errors.ts';
import type { SetupItem } from '../../contract/setup.ts';
import type { Profile } from '../../profiles/schema.ts';
import type { SettingsFile } from '../../profiles/setup-schema.ts';
import { isWithin, realPathOrNull } from '../../system/paths.ts';
import { digestOf } from '../../system/short-names.ts';
import { combine, type Contribution, type Launch } from '../contribution.ts';
import { Cleaner } from './cleaning.ts';
import { coverEnvFiles } from './env-files.ts';
import { Findings, shortPath } from '../findings.ts';
import { readSharedSettings } from './formats.ts';
import type { Loaded } from './loaded.ts';
import { checkNotOutranked, loadManaged, managedFlags, showManaged, type Managed } from './managed.ts';
import {
  bringKeyVariables,
  forTheGateway,
  keyVariables,
  passVariables,
  protectKeyCommand,
  routingVariables,
  setsAnyOf,
  takeVariables,
} from './model-keys.ts';
import { BOX_NOTE, bringPersonalFiles, sourceOf } from './personal-files.ts';
import { bringOthersServers } from './others-servers.ts';
import { checkChoosingVariables, chooseProvider, closeOtherProviders, signInTo } from './provider.ts';
import { References } from './references.ts';
import { variablesIn } from '../../policy/secret-patterns.ts';
import { Servers } from './servers.ts';
import { copyOf, find, isTable, overlay, pick, remove, union, type Table } from './tree.ts';

export interface BroughtAgent {
  /** The profile as it applies to this person: their provider, their servers' hosts, and the flags that suit them. */
  profile: Profile;
  /** Keys and addresses from the person's settings, which the launch treats as if the client had them. */
  clientEnv: Record<string, string>;
  /** What to merge into the private home, by path. */
  settings: Record<string, Table>;
  /** The real file that each of those was made from, but for any that holds managed settings too. */
  sources: Map<string, string>;
  /** The variables that hold a model's key, which not even `--env` puts in the box. */
  keyVariables: string[];
  contribution: Contribution;
}

interface Personal extends Loaded {
  contents: SettingsFile;
}

/** The keys of a file that choose the model's provider and sign in to it. A bare box has them too. */
function providerKeys({ always, keys, keyCommand, variables }: SettingsFile, profile: Profile): string[] {
  const { providers, headerVariables, choosingVariables } = profile.setup;
  const names = [keyVariables(profile), routingVariables(profile), headerVariables, choosingVariables]
    .concat(
      providers.flatMap((each) => [
        each.regionVariables,
        each.credentials,
        each.passEnv,
        [each.skipsSignIn ?? []].flat(),
      ]),
    )
    .flat();
  const inVariables = variables === undefined ? [] : names.map((name) => (variables ? `${variables}.${name}` : name));
  return [...always, ...Object.keys(keys), ...[keyCommand ?? []].flat(), ...inVariables];
}

/** Stands for all that a file does outside the box once it is trusted, so that a later change needs consent again. */
function trustConsent({ contents, name, settings }: Pick<Loaded, 'contents' | 'name' | 'settings'>): string {
  const { mcpServers, modelServers, keys, keyCommand, variables } = contents;
  const patterns = [...mcpServers, ...modelServers, ...Object.keys(keys), keyCommand ?? [], variables ?? []].flat();
  const whole = (value: unknown): string =>
    inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });
  const parts = patterns.map((pattern) => find(settings, pattern).map(({ path, value }) => [path, value]));
  return `trust:${name}:${digestOf(whole([parts, variablesIn(whole(settings))]), 16)}`;
}

function loadSettings(contents: SettingsFile, launch: Launch, references: References, findings: Findings): Personal[] {
  const { home, project, bare, allowed, projectHolding } = launch;
  const named = contents.namedBy === undefined ? undefined : (launch.clientEnv[contents.namedBy] ?? '');
  if (named === '') return [];
  const source = named === undefined ? sourceOf(contents.path, launch) : resolve(project.folder, named);
  const name = shortPath(source, home);
  const real = references.resolve(source);
  if (real === null) {
    const end = realPathOrNull(source);
    if (end === null || isWithin(home, end)) return [];
    const remedy = { consent: `file:${shortPath(end, home)}`, label: 'Bring it' };
    findings.list('blocked', contents.title, `${name} leads to ${shortPath(end, home)} by way of a project.`, remedy);
    return [];
  }
  let whole: Table;
  try {
    whole = readSharedSettings(real, name);
  } catch (error) {
    // The file may choose a provider or forbid a tool, so starting without it would be starting another agent.
    findings.list('blocked', contents.title, `${messageOf(error)}.`, { advice: 'Repair the file, or move it away.' });
    return [];
  }
  const wanted = bare ? providerKeys(contents, launch.profile) : contents.only;
  const settings = copyOf(wanted ? pick(whole, wanted, [project.repository, project.folder]) : whole);
  for (const { key, type, why, advice } of contents.except) {
    for (const found of find(settings, key)) {
      if (found.value === false || (type !== undefined && !(isTable(found.value) && found.value.type === type)))
        continue;
      remove(found);
      findings.list('left-out', `${found.path.join('.')} in ${name}`, why, { advice });
    }
  }
  if (Object.keys(settings).length === 0) return [];
  if (contents.namedBy !== undefined) findings.contribution.env[contents.namedBy] = join(home, contents.path);
  const consent = projectHolding(real) === null ? '' : trustConsent({ contents, name, settings });
  const isTrusted = consent === '' || allowed.has(consent);
  const file = { contents, real, name, settings, isTrusted };
  if (!bare) findings.list('brought', contents.title, name, null, allowed.has(consent) ? consent : undefined);
  if (isTrusted) return [file];

  const has = (patterns: string[]): boolean => patterns.some((pattern) => find(settings, pattern).length > 0);
  const routes =
    has([...contents.modelServers, contents.keyCommand ?? []].flat()) ||
    setsAnyOf(file, routingVariables(launch.profile));
  if (routes || has(contents.mcpServers)) {
    const detail = `${name} lies in a project, where a box could have chosen the servers that your keys would go to, or a command that runs outside. Read it before you allow it.`;
    findings.list(routes ? 'blocked' : 'left-out', 'Servers', detail, { consent, label: 'Go by this file' });
  }
  return [file];
}

/** Leaves out the flags that would override a choice in the settings. */
function flagsFor(profile: Profile, isSet: (key: string) => boolean, wantsInnerSandbox: boolean): Profile['flags'] {
  const flags = profile.flags
    .filter(({ unlessSet, endsInnerSandbox }) => !unlessSet.some(isSet) && !(endsInnerSandbox && wantsInnerSandbox))
    .map((group) => ({
      ...group,
      add: group.add.map((word) => (word === '{note}' ? BOX_NOTE.replaceAll('\n', ' ') : word)),
    }));
  return [...flags, { add: managedFlags(profile), unless: [], needs: [], unlessSet: [], endsInnerSandbox: false }];
}

const demandsSandbox = ({ contents, settings }: Managed): boolean =>
  contents.innerSandbox !== undefined && find(settings, contents.innerSandbox).some(({ value }) => value === true);

/** `canMove`: the back end can show one file in the place of another. */
export function bringAgent(launch: Launch, canMove: boolean): BroughtAgent {
  const findings = new Findings(launch.profile.title, launch.allowed);
  const references = new References(launch, findings);
  bringPersonalFiles(launch, references, findings);
  const personal = launch.profile.setup.settings.flatMap((each) => loadSettings(each, launch, references, findings));
  const managed = loadManaged(launch.profile, findings);
  const files = [...personal, ...managed];
  const tables = files.map(({ settings }) => settings);

  const env = takeVariables(files, launch);
  const choice = chooseProvider(launch.profile, env, tables);
  const chosen = { ...launch, profile: choice.profile };
  const servers = new Servers(chosen, env, findings);
  const cleaner = new Cleaner(chosen, findings, servers, references);
  passVariables(env, launch.profile, choice.profile, findings);
  const hasKey = bringKeyVariables(choice, { env, clientEnv: launch.clientEnv }, servers, findings);
  for (const file of files) cleaner.clean(file, protectKeyCommand(file, choice, launch, findings));
  signInTo(choice, hasKey, { ...launch, env }, findings);
  checkChoosingVariables(env, findings.contribution.env, launch, findings);
  coverEnvFiles(references.envFiles, launch.home, canMove, findings);
  if (!launch.bare) bringOthersServers(chosen, references.plugins, servers, findings);

  const settings = Object.fromEntries(personal.map((file) => [file.contents.path, file.settings]));
  const sources = new Map(personal.map((file) => [file.contents.path, file.real]));
  for (const file of managed) {
    const { mergeInto, isDefault } = file.contents;
    if (mergeInto === undefined) showManaged(file, canMove, findings);
    else {
      checkNotOutranked(file, launch.project.folder, findings);
      sources.delete(mergeInto);
      const own = settings[mergeInto] ?? {};
      settings[mergeInto] = isDefault ? overlay(file.settings, own, union) : overlay(own, file.settings, union);
    }
  }
  const wantsInnerSandbox = managed.some(demandsSandbox);
  const isSet = (key: string): boolean => tables.some((each) => find(each, key).length > 0);
  const { conversation } = choice.profile;
  const open: Profile = {
    ...choice.profile,
    ...(conversation?.reportUnlessSet.some(isSet) && { conversation: { ...conversation, report: [] } }),
    modelHosts: [...new Set([...choice.profile.modelHosts, ...findings.modelHosts])],
    hosts: [...new Set([...choice.profile.hosts, ...findings.mcpHosts])],
    // A variable that a server of the person's own takes is that server's key, and no longer the usual provider's.
    keys: choice.profile.keys.filter(({ variable }) => !(variable in findings.contribution.env)),
    flags: flagsFor(choice.profile, isSet, wantsInnerSandbox),
    nestedUserNamespaces: choice.profile.nestedUserNamespaces || wantsInnerSandbox,
  };
  const profile = closeOtherProviders(open, { env, settings: tables, described: servers.described }, launch, findings);
  return {
    profile,
    clientEnv: forTheGateway(env, profile),
    settings,
    sources,
    keyVariables: keyVariables(launch.profile),
    contribution: findings.contribution,
  };
}

/** An agent can also be started from a shell in a box, so such a box has every agent's managed settings. */
export function bringManagedOf(profiles: Profile[], launch: Launch, canMove: boolean): Contribution {
  const contributions = profiles.flatMap((profile) => {
    const findings = new Findings(profile.title, launch.allowed);
    const files = loadManaged(profile, findings).filter(({ contents }) => contents.mergeInto === undefined);
    const own = { ...launch, profile };
    const servers = new Servers(own, {}, findings);
    const cleaner = new Cleaner(own, findings, servers, new References(own, findings));
    for (const file of files) {
      cleaner.clean({ ...file, isTrusted: false }, []);
      showManaged(file, canMove, findings);
    }
    // A command that is no agent must not be stopped by an agent's settings.
    const { items, shown, files: generated } = findings.contribution;
    const listed = items.map((item) => (item.state === 'blocked' ? { ...item, state: 'left-out' as const } : item));
    return { items: listed, shown: shown.map((each) => ({ ...each, required: false })), files: generated };
  });
  const hasSettings = (profile: Profile): boolean =>
    profile.setup.settings.some(({ path }) => existsSync(sourceOf(path, { ...launch, profile })));
  const item: SetupItem = {
    group: 'In a shell or a command',
    name: "Your agents' settings and keys",
    state: 'left-out',
    detail: 'An agent that you start from there has only its managed settings.',
    remedy: { advice: 'Start the agent in a box of its own.' },
  };
  return combine([...contributions, { items: profiles.some(hasSettings) ? [item] : [] }]);
}
