// Turns one of the person's settings files into what a box may have of it.
import { dirname } from 'node:path';
import { expandPath } from '../../system/paths.ts';
import type { Launch } from '../contribution.ts';
import { shortPath, type Findings } from '../findings.ts';
import type { Loaded } from './loaded.ts';
import { routingVariables } from './model-keys.ts';
import type { References } from './references.ts';
import {
  holdsSecret,
  isPlainValue,
  isSecretKey,
  isSecretVariable,
  LEFT_OUT,
  variablesIn,
  withoutEvidentSecrets,
  withoutSecrets,
} from '../../policy/secret-patterns.ts';
import type { Servers } from './servers.ts';
import { find, isTable, leaves, remove, type Found } from './tree.ts';

/** The box has its own values for these, or is not meant to have them. */
export const BOX_OWN =
  /^(HOME|PATH|PWD|OLDPWD|USER|LOGNAME|SHELL|SHLVL|TERM|TMPDIR|BROWSER|DISPLAY|SSH_AUTH_SOCK|_|(XDG|LD|DBUS|VITRINE|GIT_CONFIG)_.*|.*_proxy)$/i;
const COMMAND_KEY = /^(command|cmd|args|notify|bash|powershell|.*(Command|Helper|Refresh|Export))$/;
const ADDRESS_KEY = /(url|uri|endpoint)$/i;
/** Tables in which any entry may be a credential. */
const CREDENTIAL_TABLE = /^(env|environment|(http_)?headers|query_params|set)$/;

const isList = (holder: unknown): holder is unknown[] => Array.isArray(holder);

export class Cleaner {
  readonly #launch: Launch;
  readonly #findings: Findings;
  readonly #servers: Servers;
  readonly #references: References;

  constructor(launch: Launch, findings: Findings, servers: Servers, references: References) {
    this.#launch = launch;
    this.#findings = findings;
    this.#servers = servers;
    this.#references = references;
  }

  /** Changes `file.settings`, and brings what it points to. `done` are values that already hold placeholders. */
  clean(file: Loaded, done: Found[]): void {
    const { contents, settings, real } = file;
    const { home, project } = this.#launch;
    const serversAt = (patterns: string[]): Found[] =>
      file.isTrusted ? patterns.flatMap((pattern) => find(settings, pattern, [project.folder])) : [];
    const mcp = serversAt(contents.mcpServers);
    const safe = [
      ...done,
      ...mcp.flatMap((server) => this.#servers.bring(server, 'mcp', real)),
      ...serversAt(contents.modelServers).flatMap((server) => this.#servers.bring(server, 'model', real)),
    ];
    for (const { value } of mcp) if (isTable(value)) this.#passVariables(this.#servers.variablesNamedBy(value), file);

    const variables = contents.variables === undefined ? undefined : find(settings, contents.variables)[0]?.value;
    for (const leaf of leaves(settings)) {
      const { holder, key, value, path } = leaf;
      if (typeof value !== 'string' || safe.some((each) => each.holder === holder && each.key === key)) continue;
      const owner = isList(holder) ? (path.at(-2) ?? '') : key;
      if (COMMAND_KEY.test(owner)) {
        this.#references.followCommand(value, real);
        this.#passVariables(variablesIn(value), file);
      }
      const isVariable = holder === variables || CREDENTIAL_TABLE.test(path.at(-2) ?? '');
      if (isVariable && !isList(holder)) this.#cleanVariable(leaf, value, file);
      else this.#cleanText(leaf, value, owner, file);
    }
    for (const { value } of contents.paths.flatMap((pattern) => find(settings, pattern))) {
      if (typeof value !== 'string') continue;
      const named = this.#references.named(
        expandPath(value, dirname(real), home),
        real,
        'a file that your settings name',
      );
      if (named !== null) this.#references.plugins.add(named);
    }
  }

  #passVariables(names: string[], file: Loaded): void {
    const { clientEnv, namedEnv, profile } = this.#launch;
    const { env } = this.#findings.contribution;
    for (const name of file.isTrusted ? names : []) {
      const value = clientEnv[name];
      const isModelKey = profile.keys.some((key) => key.from.includes(name));
      if (value === undefined || name in env || name in namedEnv || BOX_OWN.test(name) || isModelKey) continue;
      if (!holdsSecret(name, value)) this.#findings.list('brought', name, `${file.name} uses this variable.`);
      else if (!this.#findings.admits(name, `that ${file.name} takes from your variables`)) continue;
      env[name] = value;
    }
  }

  #cleanVariable(leaf: Found, value: string, file: Loaded): void {
    if (!holdsSecret(leaf.key, value) || routingVariables(this.#launch.profile).includes(leaf.key)) return;
    const owner = leaf.path.length > 2 ? ` of ${leaf.path.at(-3) ?? ''}` : '';
    if (!this.#findings.admits(leaf.key + owner, `in ${file.name}`)) remove(leaf);
  }

  #cleanText({ holder, key, path }: Found, value: string, owner: string, file: Loaded): void {
    const before = isList(holder) ? holder[Number(key) - 1] : undefined;
    const followsFlag = typeof before === 'string' && /^--?[\w-]+$/.test(before) && isSecretVariable(before);
    const isNamed = followsFlag
      ? !value.startsWith('-')
      : isSecretKey(owner) ||
        (file.contents.modelServers.length > 0 && this.#launch.profile.setup.serverFields.key.includes(owner));
    const isCode = COMMAND_KEY.test(owner) || ADDRESS_KEY.test(owner);
    const rest = isCode ? withoutSecrets(value) : withoutEvidentSecrets(value);
    const cleaned = isNamed && !isPlainValue(value) ? LEFT_OUT : rest;
    if (cleaned === value) return;
    // A list's numbers change with each edit, and mean nothing to the person.
    const place = path.filter((part) => !/^\d+$/.test(part)).map((part) => shortPath(part, this.#launch.home));
    const name = followsFlag ? `${before} of ${place.at(-2) ?? ''}` : place.join('.');
    if (!this.#findings.admits(name, `in ${file.name}`)) holder[key] = cleaned;
  }
}
