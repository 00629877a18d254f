import { opendirSync, type Dirent } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Request } from '../contract/requests.ts';
import type { Policy } from '../policy/decide.ts';
import { foldersAbove, pathIsWithin, pathKey } from '../policy/path-key.ts';
import type { Surroundings } from '../policy/suggest.ts';
import { fileKey } from '../policy/targets.ts';
import { expandPath } from '../system/paths.ts';
import { enclosingWorktree } from '../system/project.ts';
import { PLATFORM, statOrNull } from './files.ts';
import { readData } from './known-paths.ts';
import type { Packs } from './packs.ts';
import type { Records } from './records.ts';

/** How far a folder is searched for projects. One too large to search counts as holding many. */
const SEARCH_DEPTH = 3;
const MOST_FOLDERS = 2000;
const MOST_ENTRIES = 50_000;
const RECENT_ENTRIES = 5000;
const PROJECT_SIGNS = ['.git', '.hg', 'package.json', 'pyproject.toml', 'Cargo.toml', 'go.mod', 'pom.xml', 'Gemfile'];

const neverSchema = z.strictObject({ folders: z.array(z.string()), domains: z.array(z.string()) });
let never: z.output<typeof neverSchema> | undefined;
const neverSuggested = (): z.output<typeof neverSchema> => (never ??= readData('never-suggested.json', neverSchema));

let suffixes: typeof import('tldts') | undefined;

/** The list is large, and only a broker that can ask needs it. Until it has loaded, no wildcard is offered. */
export async function loadPublicSuffixes(): Promise<void> {
  suffixes = await import('tldts');
}

export function ownDomainOf(host: string): string | null {
  const domain = suffixes?.getDomain(host, { allowPrivateDomains: true }) ?? null;
  // The two differ under a shared host's suffix, such as `github.io`.
  if (domain === null || domain !== suffixes?.getDomain(host)) return null;
  return neverSuggested().domains.includes(domain) ? null : domain;
}

function* entriesOf(folder: string): Generator<Dirent> {
  try {
    const listing = opendirSync(folder);
    try {
      for (let entry = listing.readSync(); entry; entry = listing.readSync()) yield entry;
    } finally {
      listing.closeSync();
    }
  } catch {
    // What cannot be listed cannot be read by the box either.
  }
}

const isProject = (folder: string): boolean => PROJECT_SIGNS.some((name) => statOrNull(join(folder, name)) !== null);

function holdsManyProjects(folder: string): boolean {
  let [level, projects, folders, entries] = [[folder], 0, 0, 0];
  for (let depth = 0; depth < SEARCH_DEPTH; depth++) {
    const next: string[] = [];
    for (const parent of level) {
      for (const entry of entriesOf(parent)) {
        if (++entries > MOST_ENTRIES) return true;
        if (!entry.isDirectory() || entry.name === 'node_modules') continue;
        const path = join(parent, entry.name);
        if (!isProject(path)) next.push(path);
        else if (++projects > 1) return true;
        if (++folders > MOST_FOLDERS) return true;
      }
    }
    level = next;
  }
  return false;
}

/** Whether a folder is no project itself, and has one directly inside it. */
export function holdsOnlyProjects(folder: string): boolean {
  return (
    !isProject(folder) &&
    entriesOf(folder).some((entry) => entry.isDirectory() && statOrNull(join(folder, entry.name, '.git')) !== null)
  );
}

export interface Setting {
  records: Records;
  policy: Policy;
  packs: Packs;
  home: string;
  project: string;
  repository: string;
}

/** Whether a rule on this folder would be one that no card may suggest. */
export function isTooWide(folder: string, { policy, home, project, repository }: Setting): boolean {
  const key = pathKey(folder, PLATFORM);
  if (foldersAbove(folder, PLATFORM).length === 0 && PLATFORM !== 'win32') return true;
  if (pathIsWithin(home, folder, PLATFORM) || key.split('/').length < 3) return true;
  if (neverSuggested().folders.some((each) => pathKey(expandPath(each, home, home), PLATFORM) === key)) return true;
  const holdsSecrets = [policy.own, ...policy.sensitive].some((source) =>
    source.denialsBeneath(fileKey(folder, PLATFORM)).some(({ kind }) => kind === 'read'),
  );
  if (holdsSecrets) return true;
  if (pathIsWithin(project, folder, PLATFORM)) return !pathIsWithin(folder, repository, PLATFORM);
  return enclosingWorktree(folder, home) === null && !isProject(folder) && holdsManyProjects(folder);
}

/** Gathers what the learner may know about a request. */
export function surroundingsOf(request: Request, setting: Setting): Surroundings {
  const { records, packs, home, repository } = setting;
  const pack = packs.packFor(request);
  records.store.log.flush();
  const past = records.store
    .statement(
      'SELECT DISTINCT target FROM log WHERE id > (SELECT max(id) FROM log) - ? AND kind = ? ORDER BY id DESC LIMIT 1000',
    )
    .all(RECENT_ENTRIES, request.kind);
  const widths = new Map<string, boolean>();
  return {
    platform: PLATFORM,
    home,
    project: repository,
    approvals: records.answers.approvals(),
    past: past.map((row) => String(row.target)),
    pack: pack && {
      ...pack,
      covers: (target) => packs.has(pack, { kind: request.kind, target }),
    },
    repositoryOf: (path) => enclosingWorktree(path, home),
    isTooWide(folder) {
      if (!widths.has(folder)) widths.set(folder, isTooWide(folder, setting));
      return widths.get(folder) ?? true;
    },
    ownDomainOf,
  };
}
