import { readdirSync, readFileSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import * as z from 'zod';
import { ClauseIndex, type Clause } from '../policy/clauses.ts';
import type { Policy } from '../policy/decide.ts';
import { foldersAbove, pathIsWithin, type Platform } from '../policy/path-key.ts';
import { profilesFolder, programFolders } from '../system/installation.ts';
import { npmSettingsIn } from '../system/npm-settings.ts';
import { realPathOrNull, realPathSoFar } from '../system/paths.ts';
import type { Places } from '../system/places.ts';
import type { PolicySubject } from './box-rules.ts';
import { PLATFORM } from './files.ts';
import { OtherRepositories } from './other-repositories.ts';

/** Each starts with `~/`, with `$VARIABLE`, or at the root. */
const targets = z.array(z.string()).default([]);
const groups = z.array(
  z.strictObject({ what: z.string(), all: targets, linux: targets, darwin: targets, win32: targets }),
);
const sensitiveSchema = z.strictObject({ private: groups, hosts: groups, runsOnHost: groups });
const quietSchema = z.strictObject({ home: groups, ancestors: z.array(z.string()) });

const NPM_LOGIN = /_(auth|password)|:\/\/[^/\s]*@|^key\s*=/im;
/** Links are looked for among this many entries of a sensitive folder. */
const MOST_ENTRIES = 200;
/** macOS answers a look into these with a dialog, and holds the caller until the person has answered. */
const OTHER_APPS_DATA = /\/Library\/((Group )?Containers\/|(Mail|Messages|Safari|Cookies)(\/|$))/;
const SSH_KEY_TYPES = ['rsa', 'dsa', 'ecdsa', 'ecdsa_sk', 'ed25519', 'ed25519_sk', 'xmss'];
const XDG_VARIABLES = [
  ['~/.config/', '$XDG_CONFIG_HOME/'],
  ['~/.local/share/', '$XDG_DATA_HOME/'],
] as const;

export function readData<Schema extends z.ZodType>(name: string, schema: Schema): z.output<Schema> {
  return schema.parse(JSON.parse(readFileSync(join(profilesFolder(), name), 'utf8')), { jitless: true });
}

function listed(
  list: z.output<typeof groups>,
  platform: Platform,
  as: (what: string) => Omit<Clause, 'effect' | 'target'>,
): Clause[] {
  return list.flatMap((group) =>
    [...group.all, ...group[platform]].map((target): Clause => ({ effect: 'deny', target, ...as(group.what) })),
  );
}

/** The sensitive and quiet targets of a platform, as the data spells them. */
export function knownTargets(platform: Platform): { sensitive: Clause[]; quiet: Clause[]; ancestors: string[] } {
  const sensitive = readData('sensitive.json', sensitiveSchema);
  const quiet = readData('quiet.json', quietSchema);
  const rule = 'sensitive';
  return {
    sensitive: [
      ...listed(sensitive.private, platform, (what) => ({ kind: 'read', rule, why: `It holds ${what}` })),
      ...listed(sensitive.hosts, platform, (what) => ({ kind: 'connect', rule, why: `It is ${what}` })),
      ...listed(sensitive.runsOnHost, platform, (what) => ({
        kind: 'write',
        rule,
        why: `It is outside the box, and ${what}`,
      })),
    ],
    quiet: listed(quiet.home, platform, (what) => ({
      kind: 'read',
      rule: 'quiet',
      why: `It is ${what}, so it looks absent`,
    })),
    ancestors: quiet.ancestors,
  };
}

type Entries = Map<string, boolean>;

/** A folder's names, each with whether it is a link. */
function entriesOf(folder: string): Entries {
  if (PLATFORM === 'darwin' && OTHER_APPS_DATA.test(folder)) return new Map();
  try {
    return new Map(readdirSync(folder, { withFileTypes: true }).map((entry) => [entry.name, entry.isSymbolicLink()]));
  } catch {
    return new Map();
  }
}

/** Vitrine's own, sensitive and quiet paths on this machine. The indexes of the usual places are shared by every box. */
export class KnownPaths {
  readonly own: ClauseIndex;
  readonly #home: string;
  readonly #ancestors: string[];
  readonly #sensitive: ClauseIndex;
  readonly #withheld: ClauseIndex;
  /** Quiet paths that are sensitive too. The rule that names the sensitive folder lifts them with it. */
  readonly #quiet: ClauseIndex;
  /** Sensitive places that a variable moves. */
  readonly #movable: Clause[];
  /** The clauses under each name in home, so that only names that exist are searched for links. */
  readonly #underHome: Map<string, Clause[]>;

  constructor(places: Places, adminFile: string) {
    const { home } = places;
    const { sensitive, quiet, ancestors } = knownTargets(PLATFORM);
    // The data is tidy, and `join` would spend milliseconds on finding that out for each of hundreds of paths.
    const start = join(home, sep);
    const placed = (clause: Clause): Clause =>
      clause.target.startsWith('~/')
        ? { ...clause, target: start + clause.target.slice(2).replaceAll('/', sep) }
        : clause;
    this.#home = home;
    this.#ancestors = ancestors;
    this.#sensitive = new ClauseIndex(sensitive.filter(({ target }) => !target.startsWith('$')).map(placed), PLATFORM);
    const secrets = new Set(sensitive.filter(({ kind }) => kind === 'read').map(({ target }) => target));
    const isSecret = ({ target }: Clause): boolean => {
      for (let end = target.length; end > 0; end = target.lastIndexOf('/', end - 1)) {
        if (secrets.has(target.slice(0, end))) return true;
      }
      return false;
    };
    this.#quiet = new ClauseIndex(quiet.filter(isSecret).map(placed), PLATFORM);
    this.#withheld = new ClauseIndex(quiet.filter((clause) => !isSecret(clause)).map(placed), PLATFORM);
    this.#movable = sensitive.flatMap((clause) => {
      const [usual, moved] = XDG_VARIABLES.find((pair) => clause.target.startsWith(pair[0])) ?? [];
      if (usual && moved) return [{ ...clause, target: moved + clause.target.slice(usual.length) }];
      return clause.target.startsWith('$') ? [clause] : [];
    });
    const inHome = [...sensitive, ...quiet].filter(({ target }) => target.startsWith('~/'));
    this.#underHome = Map.groupBy(inHome, ({ target }) => target.split('/')[1] ?? '');

    const own =
      (kind: 'read' | 'write', why: string, remedy?: string) =>
      (target: string): Clause => ({ effect: 'deny', kind, target, rule: 'vitrine', why, remedy });
    const programs = [...programFolders(), realPathSoFar(dirname(adminFile))];
    this.own = new ClauseIndex(
      [
        ...places.hidden.map(own('read', "It is Vitrine's own state, which no rule can show to a box")),
        ...programs.map(
          own('write', 'It is part of Vitrine, which no box may change', 'Work on a second copy of Vitrine'),
        ),
      ],
      PLATFORM,
    );
  }

  /** Requests carry real paths, so `~/.ssh -> ~/dotfiles/ssh` must make the second sensitive too. */
  #linked(): Clause[] {
    const listings = new Map<string, Entries>();
    const list = (folder: string): Entries => {
      if (!listings.has(folder)) listings.set(folder, entriesOf(folder));
      return listings.get(folder) ?? new Map();
    };
    const linked: Clause[] = [];
    for (const clause of [...list(this.#home).keys()].flatMap((name) => this.#underHome.get(name) ?? [])) {
      let path = this.#home;
      let throughLink = false;
      let exists = true;
      for (const name of clause.target.split('/').slice(1)) {
        const isLink: boolean | undefined = exists ? list(path).get(name) : undefined;
        exists = isLink !== undefined;
        throughLink ||= isLink === true;
        path = join(path, name);
      }
      if (throughLink) linked.push({ ...clause, target: realPathSoFar(path) });
      if (!exists || clause.rule !== 'sensitive' || clause.kind !== 'read') continue;
      for (const [name, isLink] of [...list(path)].slice(0, MOST_ENTRIES)) {
        const real = isLink ? realPathOrNull(join(path, name)) : null;
        if (real !== null) linked.push({ ...clause, target: real });
      }
    }
    return linked;
  }

  #moved(env: Record<string, string>): Clause[] {
    return this.#movable.flatMap((clause) => {
      const [variable = '', ...rest] = clause.target.slice(1).split('/');
      const value = env[variable];
      return value && isAbsolute(value) ? [{ ...clause, target: realPathSoFar(resolve(value, ...rest)) }] : [];
    });
  }

  forBox({ profile, project, clientEnv, implied }: PolicySubject): Pick<Policy, 'sensitive' | 'quiet' | 'withheld'> {
    const isOutside = ({ target }: Clause): boolean => !pathIsWithin(target, project, PLATFORM);
    const quietly =
      (kind: Clause['kind'], rule: string, why: string) =>
      (target: string): Clause => ({ effect: 'deny', kind, target, rule, why });
    const inToolchains = implied
      .flatMap(({ kind, path }) => (kind === 'read' ? npmSettingsIn(path, NPM_LOGIN) : []))
      .map(quietly('read', 'sensitive', "It holds a package registry's tokens"));
    // One that leads to home or to the project's folder would make everything there sensitive.
    const elsewhere = [...this.#linked(), ...this.#moved(clientEnv), ...inToolchains].filter(
      ({ target }) => !pathIsWithin(this.#home, target, PLATFORM) && !pathIsWithin(project, target, PLATFORM),
    );
    const sensitive = elsewhere.filter(
      (clause) => clause.rule === 'sensitive' && (clause.kind === 'read' || isOutside(clause)),
    );
    const names = [...this.#ancestors, ...profile.ancestorProbes];
    const probes = foldersAbove(project, PLATFORM)
      .flatMap((folder) => names.map((name) => `${folder}/${name}`))
      .map(quietly('read', 'probe', 'Tools look for it in every folder above the project, so it looks absent'));
    // ssh opens these before it asks the agent. A card for each would invite the person to hand over the key.
    const keyFiles = (clientEnv.SSH_AUTH_SOCK ? SSH_KEY_TYPES : [])
      .flatMap((type) => ['', '.pub', '-cert', '-cert.pub'].map((end) => join(this.#home, '.ssh', `id_${type}${end}`)))
      .map(quietly('read', 'quiet', 'The box signs through your ssh agent, so the key looks absent'));
    const linkedQuiet = elsewhere.filter(({ rule }) => rule === 'quiet');
    const ofAgent = [
      ...profile.state
        .map((path) => join(this.#home, path))
        .map(quietly('read', 'quiet', 'The agent has its own in the box')),
      ...profile.quietHosts.map(quietly('connect', 'quiet', `${profile.title} works without it`)),
    ];
    const own = implied.filter(({ kind }) => kind === 'write').map(({ path }) => path);
    const holdsQuiet = this.#withheld.clauses.some(({ target }) => target.startsWith(project));
    return {
      sensitive: [this.#sensitive, new ClauseIndex(sensitive, PLATFORM), new OtherRepositories(own)],
      quiet: [this.#quiet, new ClauseIndex([...probes, ...keyFiles, ...linkedQuiet], PLATFORM)],
      withheld: [
        holdsQuiet ? new ClauseIndex(this.#withheld.clauses.filter(isOutside), PLATFORM) : this.#withheld,
        new ClauseIndex(ofAgent, PLATFORM),
      ],
    };
  }
}
