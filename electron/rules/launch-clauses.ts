import { dirname } from 'node:path';
import { shellWord } from '../contract/text.ts';
import type { Clause } from '../policy/clauses.ts';
import { isForEveryProject } from '../policy/path-pattern.ts';
import { parsePolicyFile, type Entry } from '../policy/policy-file.ts';
import { hostPattern, isFileKind } from '../policy/targets.ts';
import { linksFollowed } from '../system/links.ts';
import { expandPath, isWithin, realPathSoFar } from '../system/paths.ts';
import type { PolicySubject } from './box-rules.ts';
import { readNamedFile } from './files.ts';
import { checkedPath, existsFrom, realPathOrPattern } from './written-path.ts';

type Source = Omit<Clause, keyof Entry>;

/** Requests carry real paths. A denial also keeps the path as written, which may stop being a link. */
export function entryTargets(
  { effect, kind, target }: Entry,
  base: string,
  home: string,
  realOf = realPathSoFar,
): string[] {
  if (!isFileKind(kind)) return [target];
  const written = expandPath(target, base, home);
  const real = effect === 'deny' ? realPathOrPattern(written, realOf) : realOf(written);
  return effect === 'deny' && real !== written ? [real, written] : [real];
}

export function entryClauses(entry: Entry, base: string, home: string, source: Source): Clause[] {
  return entryTargets(entry, base, home).map((target) => ({
    effect: entry.effect,
    kind: entry.kind,
    target,
    ...source,
  }));
}

/**
 * What the person wrote for this launch. A box may have left a link where they expect a folder, so a grant that leaves
 * the project through one does not count as naming its target.
 */
function givenClauses(entry: Entry, base: string, home: string, project: string, source: Source): Clause[] {
  const isRedirected = ({ effect, kind, target }: Clause): boolean =>
    effect === 'allow' &&
    isFileKind(kind) &&
    !isWithin(target, project) &&
    linksFollowed(expandPath(entry.target, base, home)).some((link) => isWithin(link, project));
  return entryClauses(entry, base, home, source).map((clause) => ({ ...clause, personal: !isRedirected(clause) }));
}

function flagClauses({ options, project }: PolicySubject, home: string): Clause[] {
  const flags: [flag: string, Entry['effect'], Entry['kind'], values: string[]][] = [
    ['--allow-net', 'allow', 'connect', options.allowNet.map(hostPattern)],
    ['--allow-read', 'allow', 'read', options.allowRead],
    ['--allow-write', 'allow', 'write', options.allowWrite],
    ['--deny-read', 'deny', 'read', options.denyRead],
  ];
  return flags.flatMap(([flag, effect, kind, values]) =>
    values.flatMap((written) => {
      const target = isFileKind(kind) ? checkedPath(effect, written, options.cwd, home) : written;
      const why = `${flag} ${shellWord(written)}`;
      const source = { rule: 'flag', why, remedy: `Start the box without ${why}` };
      return givenClauses({ effect, kind, target }, options.cwd, home, project, source);
    }),
  );
}

function policyFileClauses({ options, project }: PolicySubject, home: string): Clause[] {
  if (options.policy === undefined) return [];
  const file = expandPath(options.policy, options.cwd, home);
  const { entries } = parsePolicyFile(readNamedFile(file), file, 'person', existsFrom(dirname(file), home));
  const clauses = entries.flatMap((entry) => {
    const why = `line ${entry.line.toString()} of ${file}`;
    const source = { rule: 'policy-file', why, remedy: `Remove the entry on ${why}` };
    // Whoever keeps the file elsewhere and denies a pattern in it means the project's files as well.
    const isLoose = entry.effect === 'deny' && isFileKind(entry.kind) && isForEveryProject(entry.target);
    const bases = new Set(isLoose ? [dirname(file), project] : [dirname(file)]);
    return [...bases].flatMap((base) => givenClauses(entry, base, home, project, source));
  });
  const real = realPathSoFar(file);
  if (!isWithin(real, project)) return clauses;
  // The next launch would obey whatever this box wrote there.
  const why = 'the rule that a box cannot change its own policy file';
  const remedy = 'Edit it outside the box';
  return [...clauses, { effect: 'deny', kind: 'write', target: real, rule: 'policy-file', why, remedy }];
}

/** What is fixed when a box starts: its flags, its policy file, its profile and what comes with its project. */
export function launchClauses(subject: PolicySubject, home: string): Clause[] {
  const { profile, project, implied, modelHosts } = subject;
  const hosts = [...new Set([...modelHosts, ...profile.modelHosts, ...profile.hosts])];
  const fromProfile = { rule: `profile:${profile.name}`, why: `the ${profile.title} profile` };
  return [
    ...flagClauses(subject, home),
    ...policyFileClauses(subject, home),
    ...hosts.map((target): Clause => ({ effect: 'allow', kind: 'connect', target, ...fromProfile })),
    ...implied.map(({ kind, path, why }): Clause => {
      const rule = kind === 'write' || path === project ? 'project' : 'built-in';
      // The person picked the project. They did not pick where a link on their PATH leads.
      return {
        effect: 'allow',
        kind,
        target: path,
        rule,
        why: `default: ${why}`,
        implied: true,
        ...(path === project && { personal: true }),
      };
    }),
  ];
}
