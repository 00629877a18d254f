import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../contract/errors.ts';
import type { Request } from '../contract/requests.ts';
import { ClauseIndex, matches, type Clause, type ClauseSource } from '../policy/clauses.ts';
import { isListedRead, packClauses, packSchema, type Pack } from '../policy/packs.ts';
import { isHostKind, packNamed, requestKeys } from '../policy/targets.ts';
import { readOwnFiles } from '../profiles/own-files.ts';
import { profilesFolder } from '../system/installation.ts';
import { expandPath, realPathSoFar } from '../system/paths.ts';
import { PLATFORM, statOrNull, textOrEmpty } from './files.ts';
import { readData } from './known-paths.ts';
import { mirrorVariables, registryHosts, type ToolSettings } from './registries.ts';

let shipped: Pack[] | undefined;
let catalogue: Pack[] | undefined;

function shippedPacks(): Pack[] {
  const names = (): string[] => readdirSync(join(profilesFolder(), 'packs')).filter((name) => name.endsWith('.json'));
  return (shipped ??= names()
    .sort()
    .map((name) => readData(join('packs', name), packSchema)));
}

/** Reads the person's own packs again. A denial may name one, so a broken one throws. */
export function loadOwnPacks(): Pack[] {
  const { values, broken } = readOwnFiles('packs', packSchema);
  if (broken[0]) throw new VitrineError('usage', broken[0].problem);
  return (catalogue = [...new Map([...shippedPacks(), ...values].map((pack) => [pack.name, pack])).values()]);
}

export const allPacks = (): Pack[] => catalogue ?? loadOwnPacks();

export function findPack(name: string): Pack {
  loadOwnPacks();
  const pack = allPacks().find((each) => each.name === name);
  if (pack) return pack;
  const names = allPacks().map((each) => each.name);
  throw new VitrineError('usage', `There is no pack named "${name}". The packs are ${names.join(', ')}.`);
}

/** The packs as they are for one person and project. Tool settings are read when a pack's hosts are first needed. */
export class Packs {
  readonly #settings: ToolSettings;
  readonly #repository: string;
  readonly #indexes = new Map<string, ClauseIndex>();

  constructor(settings: ToolSettings, repository: string) {
    this.#settings = settings;
    this.#repository = repository;
  }

  index(pack: Pack, part: 'hosts' | 'folders'): ClauseIndex {
    const known = this.#indexes.get(`${part} ${pack.name}`);
    if (known) return known;
    const { home } = this.#settings;
    const hosts = (): string[] => [
      ...pack.hosts,
      ...pack.registries.flatMap((each) => registryHosts(each, this.#settings)),
    ];
    const isOfImage = Boolean(this.#settings.image) && pack.registries.includes('apt');
    const clauses =
      part === 'hosts'
        ? packClauses(pack, [...new Set(hosts())], []).map((clause) =>
            isOfImage ? { ...clause, publicOnly: true } : clause,
          )
        : packClauses(
            pack,
            [],
            pack.folders.map((folder) => realPathSoFar(expandPath(folder, home, home))),
          );
    const index = new ClauseIndex(clauses, PLATFORM);
    // An image's sources are not known until it has arrived.
    if (!this.#settings.image || this.#settings.image.root) this.#indexes.set(`${part} ${pack.name}`, index);
    return index;
  }

  /** What a stored `pack:NAME` rule comes to. A pack that this release lacks comes to nothing. */
  expand(rule: Clause, part: 'hosts' | 'folders', pick: (index: ClauseIndex) => readonly Clause[]): Clause[] {
    const pack = allPacks().find(({ name }) => name === packNamed(rule.target));
    const { effect, remedy, madeForBox } = rule;
    const clauses = pack ? pick(this.index(pack, part)) : [];
    return clauses.map((clause) => ({ ...clause, effect, remedy, madeForBox, rule: rule.rule, why: rule.why }));
  }

  source(rules: () => readonly Clause[]): ClauseSource {
    return {
      at: (key) =>
        rules().flatMap((rule) =>
          this.expand(rule, key.startsWith('h:') ? 'hosts' : 'folders', (index) => index.at(key)),
        ),
      denialsBeneath: (key) =>
        rules()
          .filter(({ effect }) => effect === 'deny')
          .flatMap((rule) => this.expand(rule, 'folders', (index) => index.clauses))
          .filter(({ target }) => requestKeys({ kind: 'read', target }, PLATFORM).indexOf(key) > 0),
    };
  }

  has(pack: Pack, request: Request): boolean {
    const index = this.index(pack, isHostKind(request.kind) ? 'hosts' : 'folders');
    return matches([index], requestKeys(request, PLATFORM)).length > 0;
  }

  /** The pack that would allow a request. One mirror may serve several: the project's own comes first. */
  packFor(request: Request): Pack | null {
    if (request.kind !== 'connect' && request.kind !== 'read') return null;
    const packs = allPacks().filter((pack) => this.has(pack, request));
    return packs.find((pack) => this.calledForBy(pack) !== null) ?? packs[0] ?? null;
  }

  isRead(request: Request): boolean {
    const { http } = request;
    return http !== undefined && allPacks().some((pack) => isListedRead(pack.reads, http) && this.has(pack, request));
  }

  fileOf(pack: Pack): string | undefined {
    return pack.files.find((file) => statOrNull(join(this.#settings.project, file)) !== null);
  }

  /** The project's files only choose what is offered, never what a pack holds. */
  calledForBy(pack: Pack): string | null {
    const file = this.fileOf(pack);
    if (file !== undefined || pack.remotes.length === 0) return file ?? null;
    const git = join(this.#repository, '.git');
    const config = statOrNull(git)?.isDirectory() ? textOrEmpty(join(git, 'config'), false) : '';
    const hosts = [...config.matchAll(/^[ \t]*url[ \t]*=[ \t]*(?:\w+:\/\/)?(?:[^@/\s]{1,200}@)?([\w.-]+)/gm)].map(
      (match) => match[1],
    );
    const remote = pack.remotes.find((host) => hosts.includes(host));
    return remote === undefined ? null : `a git remote on ${remote}`;
  }

  env(): Record<string, string> {
    const { home } = this.#settings;
    const isInUse = (pack: Pack): boolean =>
      this.fileOf(pack) !== undefined || pack.folders.some((folder) => statOrNull(expandPath(folder, home, home)));
    const own = allPacks()
      .filter((pack) => Object.keys(pack.env).length > 0 && isInUse(pack))
      .flatMap((pack) => Object.entries(pack.env))
      .map(([name, value]) => [name, value.startsWith('~/') ? join(home, value.slice(2)) : value] as const);
    return { ...Object.fromEntries(own), ...mirrorVariables(this.#settings) };
  }
}
