// Package managers and their kin obey the person's settings: each file is copied into the box's home without its secrets.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LOGIN_PLACEHOLDER } from '../../contract/secrets.ts';
import { npmSettingsIn } from '../../system/npm-settings.ts';
import { findProgram } from '../../system/search-path.ts';
import {
  isSecretVariable,
  LEFT_OUT,
  looksSecret,
  withoutLogins,
  withoutSecrets,
} from '../../policy/secret-patterns.ts';
import { combine, type Contribution, type Launch } from '../contribution.ts';
import { knownToolchains, placesOf, type Toolchains } from './catalog.ts';
import { ToolFiles } from './tool-files.ts';
import { FORMATS } from './settings-formats.ts';

/** The gateway is the box's proxy and supplies its trust, and the box has caches and a prefix of its own. */
const OF_THE_HOST =
  /(^|[._-])((https?|all|no)[_-]?)?(?<!go)proxy([_-]?(host|port))?$|(^|[._-])(ca|cafile|cainfo|cacert|capath|cert|ca[_-]certificate|ssl[_-]verify|(https)?cafilepath|prefix|(user|global)config|config[_-]file|cache|cache[_-]?(dir|folder)|(store|state|global|global[_-]bin|target|tool|tool[_-]bin)[_-]?dir|localrepository|go(path|bin|cache|modcache|tmpdir|env)|install\.root|(pkgs|envs)_dirs)$/i;

export const OWN_PLACES = 'A box has caches, a place for installs, a proxy and certificates of its own.';

/** The value that a box may have of a tool's setting, whether a file or a variable holds it. */
export function siftSetting(name: string, value: string): { value: string } | 'secret' | 'of-the-host' {
  if (OF_THE_HOST.test(name)) return 'of-the-host';
  const clean = withoutLogins(value);
  const isSwitch = /^(true|false)$/.test(value);
  if ((isSecretVariable(name) && !isSwitch) || looksSecret(name)) return 'secret';
  // Without its registry a tool would turn to the public one, and install whatever has the same name there.
  if (/^\W*[\w+]+:\/\//.test(clean)) return { value: withoutSecrets(clean) };
  return looksSecret(clean) ? 'secret' : { value: clean };
}

type Entry = Toolchains['settings'][number];

interface Sifted {
  content: string;
  /** The same with its addresses whole, but for their logins. */
  withAddresses: string;
  /** The names of the settings that are missing from it, or that lack a part. */
  secrets: string[];
  addresses: string[];
  ofHost: string[];
}

/** Parsing costs more than the rest of the set-up together, so it is done once for each version of a file. */
const sifted = new Map<Entry, Sifted & { text: string }>();

async function sift(entry: Entry, text: string): Promise<Sifted> {
  const known = sifted.get(entry);
  if (known?.text === text) return known;
  const [secrets, addresses, ofHost] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const copy = (keepsAddresses: boolean): string | Promise<string> =>
    FORMATS[entry.format](text, (name, value) => {
      // npm will not publish, or ask for a private package, unless it believes that it has a token.
      if (/^\/\/.*:_(authToken|auth)$/.test(name) && !looksSecret(name)) return LOGIN_PLACEHOLDER;
      const verdict = entry.secrets && new RegExp(entry.secrets).test(name) ? 'secret' : siftSetting(name, value);
      if (verdict === 'secret') secrets.add(looksSecret(name) ? 'A setting' : name);
      if (verdict === 'of-the-host') ofHost.add(name);
      if (typeof verdict === 'string') return null;
      if (withoutLogins(value) !== value) secrets.add(`The login in ${name}`);
      if (verdict.value.includes(LEFT_OUT)) addresses.add(name);
      return keepsAddresses ? withoutLogins(value) : verdict.value;
    });
  const content = await copy(false);
  const withAddresses = addresses.size > 0 ? await copy(true) : content;
  const result = {
    text,
    content,
    withAddresses,
    secrets: [...secrets],
    addresses: [...addresses],
    ofHost: [...ofHost],
  };
  sifted.set(entry, result);
  return result;
}

async function bring(entry: Entry, launch: Launch, env: Record<string, string>): Promise<Contribution> {
  const { home } = launch;
  const files = new ToolFiles(launch, 'Tools');
  const moved = entry.path.replace(/^\.config\//, '$XDG_CONFIG_HOME/');
  const places = launch.bare ? [] : [...entry.from, moved, entry.path].flatMap((each) => placesOf(each, home, env));
  const source = places.find((place) => existsSync(place));
  const text = source === undefined ? null : files.read(source);
  const added = entry.add?.replaceAll('~', '${HOME}') ?? '';
  if (added) files.copy(entry.path, added);
  if (source === undefined || text === null) return files.contribution;
  try {
    const { content, withAddresses, secrets, addresses, ofHost } = await sift(entry, text);
    const isWhole =
      addresses.length > 0 &&
      files.findings.admits(`${addresses.join(', ')} of ${files.spelled(source)}`, 'in its address');
    files.copy(entry.path, (isWhole ? withAddresses : content) + added, source);
    files.brought(entry.tool, files.spelled(source));
    for (const name of secrets) files.secretLeftOut(`${name} of ${files.spelled(source)}`);
    const advice = 'If the box needs another value, set it there: it lasts for the project.';
    if (ofHost.length > 0) files.leftOut(`${ofHost.join(', ')} of ${files.spelled(source)}`, OWN_PLACES, advice);
  } catch {
    // A parser's message quotes the file, secrets and all.
    files.unreadable(source, `it is not valid ${entry.format.toUpperCase()}`);
  }
  return files.contribution;
}

/** A shim does not show which installation it will run, so no installation's settings can be copied. */
function behindShim(prefix: string, launch: Launch): Contribution {
  const files = new ToolFiles(launch, 'Tools');
  if (launch.bare || launch.clientEnv.NPM_CONFIG_GLOBALCONFIG || existsSync(join(prefix, 'etc', 'npmrc'))) return {};
  const advice = 'Put those settings in ~/.npmrc, which comes along.';
  const detail = "It belongs to one of a version manager's installations, and npm in a box does not obey it.";
  for (const file of npmSettingsIn(prefix, /^\s*(?!prefix\b)[^\s#;]/m))
    files.leftOut(files.spelled(file), detail, advice);
  const [withRegistry] = npmSettingsIn(prefix, /^[^#;\n]*registry\s*=/m);
  if (withRegistry) files.say(`npm in the box does not use the registry in ${files.spelled(withRegistry)}. ${advice}`);
  return files.contribution;
}

export async function packageManagers(launch: Launch): Promise<Contribution> {
  const { clientEnv, home } = launch;
  // npm keeps the machine's settings beneath the folder that Node is installed in.
  const node = findProgram('node', clientEnv.PATH ?? '', home);
  const env = { ...clientEnv, ...(node && { NODE_PREFIX: join(dirname(node), '..') }) };
  const copies = await Promise.all(knownToolchains().settings.map((entry) => bring(entry, launch, env)));
  return combine([...copies, node ? behindShim(join(dirname(node), '..'), launch) : {}]);
}
