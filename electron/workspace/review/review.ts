import { existsSync } from 'node:fs';
import { dirname, relative, sep } from 'node:path';
import { isFolded, type Change, type FileFacts } from '../../contract/changes.ts';
import { packageRoot } from '../../system/installation.ts';
import { isWithin } from '../../system/paths.ts';
import { readHistory, type History } from '../apply/history.ts';
import { hashOf, readSmallFile } from '../../system/files/content.ts';
import { same, type Entry } from '../../system/files/entry.ts';
import { ancestorsOf, byPath, childOf, isUnder, leafOf, parentOf } from '../../system/files/names.ts';
import { pace } from '../../system/files/pace.ts';
import { pairsOfTurn, readPeriods } from '../checkpoint/periods.ts';
import { insideGitFolder, isGitObject, isInertGitData } from '../git/paths.ts';
import { hasOutsideRepository } from '../layers.ts';
import type { Pair } from '../survey/pair.ts';
import { survey } from '../survey/survey.ts';
import type { Workspace } from '../workspace.ts';
import { IgnoreRules, personalIgnores, repositoryExcludes } from './ignored.ts';
import { folded, hasScripts, nameRunsOnHost, scriptsDiffer } from './runs-on-host.ts';
import { projectHasChange } from './settled.ts';

export interface Item {
  change: Change;
  pair: Pair;
  /** The deleted half of a rename. */
  origin?: Pair;
  /** A nested repository's bookkeeping: applied with its folder, never listed. */
  internal: boolean;
}

export interface Review {
  items: Item[];
  /** Folders that come or go with what is in them. */
  folders: Map<string, Pair>;
  /** Every path that the box touched, changed or not. */
  touched: Map<string, Pair>;
  /** The paths whose change the project has come by in some other way. */
  settled: Set<string>;
  history: History;
  isIgnored(pair: Pair): boolean;
}

/** What is in these can be made again. Any other file that git ignores may be the only copy. */
const GENERATED =
  /(^|\/)(node_modules|dist|build|out|target|coverage|vendor|\.?venv|__pycache__|\.(\w+_)?cache|\.(next|nuxt|turbo|gradle|tox|yarn))\/|\.(pyc|o|class|tsbuildinfo)$/;

function versionOf({ path, after, by }: Pair, origin?: Pair): string {
  const content = after?.type === 'file' && (after.hash ?? [after.ino, after.size, after.ctime]);
  const facts = [path, origin?.path, by, after?.type, after?.mode, after?.target, content];
  return hashOf(Buffer.from(JSON.stringify(facts))).slice(0, 22);
}

function factsOf(entry: Entry | null): FileFacts | null {
  return (
    entry && {
      type: entry.type,
      mode: entry.mode.toString(8).padStart(3, '0'),
      size: entry.size,
      target: entry.target ?? null,
    }
  );
}

/** Pairs each added file with a deleted one of the same content, by preference one of the same name. */
function findRenames(pairs: Pair[]): Map<Pair, Pair> {
  const key = (entry: Entry | null): string | undefined => (entry?.size ? entry.hash : undefined);
  const outside = pairs.filter(({ path, guessed }) => !guessed && insideGitFolder(path) === null);
  const deleted = Map.groupBy(
    outside.filter(({ before, after }) => !after && key(before)),
    ({ before, by }) => `${by ?? ''} ${key(before) ?? ''}`,
  );
  const renames = new Map<Pair, Pair>();
  for (const pair of outside) {
    const candidates = pair.before ? undefined : deleted.get(`${pair.by ?? ''} ${key(pair.after) ?? ''}`);
    const best = candidates?.slice(0, 100).findIndex(({ path }) => leafOf(path) === leafOf(pair.path)) ?? 0;
    const [origin] = candidates?.splice(Math.max(best, 0), 1) ?? [];
    if (origin) renames.set(pair, origin);
  }
  return renames;
}

function readInProject(workspace: Workspace, path: string): Buffer | null {
  return workspace.hasProject ? readSmallFile(workspace.project, path) : null;
}

function gitSettings(workspace: Workspace): Buffer | null {
  const { project } = workspace.record;
  if (!project.git || !hasOutsideRepository(project)) return readInProject(workspace, '.git/config');
  return existsSync(project.git.commonDir) ? readSmallFile(workspace.repository, 'config') : null;
}

/** A new ignore rule folds away new files, but never a change to a file that was already there. */
async function ignoreRules(
  workspace: Workspace,
  touched: Map<string, Pair>,
): Promise<Record<'before' | 'after', IgnoreRules>> {
  const texts = new Map<string, Record<'before' | 'after', Buffer | null>>();
  for (const { path, before, after } of touched.values()) {
    if (!path.endsWith('.gitignore') || path.includes('node_modules/')) continue;
    await pace();
    texts.set(path, {
      before: await workspace.bytes('project', path, before),
      after: await workspace.bytes('tree', path, after),
    });
  }
  const exclude = workspace.record.excludes ?? (workspace.hasProject ? repositoryExcludes(workspace.project) : '');
  const general = `${personalIgnores(workspace.places.home)}\n${exclude}`;
  const rules = (side: 'before' | 'after'): IgnoreRules =>
    new IgnoreRules(
      (path) => (texts.has(path) ? (texts.get(path)?.[side] ?? null) : readInProject(workspace, path)),
      general,
    );
  return { before: rules('before'), after: rules('after') };
}

function hostTest(workspace: Workspace, touched: Map<string, Pair>): (pair: Pair) => Promise<boolean> {
  const settings = gitSettings(workspace)?.toString() ?? '';
  const hooks = /^\s*hookspath\s*=\s*"?(?:\.\/)?(.+?)\/?"?\s*$/im
    .exec(settings)?.[1]
    ?.replace(`${workspace.record.project.folder}/`, '');
  // Where Vitrine is one of the project's packages, its files would otherwise pass among the ignored ones.
  const { folder } = workspace.record.project;
  const installed = isWithin(dirname(packageRoot), folder)
    ? folded(relative(folder, packageRoot).replaceAll(sep, '/'))
    : null;
  return async ({ path, before, after }) => {
    // A folder runs nothing. A link or file in its place might.
    if ([before, after].every((entry) => entry === null || entry.type === 'folder')) return false;
    // Whatever looks through such a link on Windows offers that host the person's sign-in.
    if (/^[\\/]{2}/.test(after?.target ?? '')) return true;
    const name = folded(path);
    const inner = insideGitFolder(name);
    if (inner !== null) return after?.type === 'link' || !isInertGitData(insideGitFolder(path) ?? '');
    if (installed !== null && isUnder(name, installed)) return true;
    if (nameRunsOnHost(path) || (hooks !== undefined && (isUnder(name, folded(hooks)) || isUnder(folded(hooks), name))))
      return true;
    // Git takes any folder with a HEAD for a bare repository, and obeys the settings beside it.
    if (/^(config|commondir)$/.test(leafOf(name)) && touched.get(childOf(parentOf(path), 'HEAD'))?.after) return true;
    if (!hasScripts(path)) return false;
    return scriptsDiffer(await workspace.bytes('project', path, before), await workspace.bytes('tree', path, after));
  };
}

/**
 * Git's bookkeeping is applied without being listed, so it must never cost the person history: an object is not
 * overwritten, and the project's own `.git`, with its submodules and large files, outlasts a box that removed it.
 */
function losesHistory({ path, before, after }: Pair, touched: Map<string, Pair>): boolean {
  const inner = before && insideGitFolder(path);
  if (inner === null) return false;
  if (after) return before?.type === 'file' && isGitObject(inner);
  if (!isUnder(path, '.git')) return false;
  if (touched.get('.git')?.after === null) return true;
  const isGone = (folder: string): boolean => touched.get(childOf(folder, 'HEAD'))?.after === null;
  return isGitObject(inner) || [path, ...ancestorsOf(path)].some(isGone);
}

/**
 * An object that came into a submodule or into large-file storage. Undo leaves it, as it leaves the repository's own:
 * a commit that stays may need it, and the person's `git gc` may have packed their history into it.
 */
function addsHistory({ path, before }: Pair, touched: Map<string, Pair>): boolean {
  if (before || !isUnder(path, '.git') || !isGitObject(insideGitFolder(path) ?? '')) return false;
  return !ancestorsOf(path).some((folder) => touched.get(childOf(folder, 'HEAD'))?.before === null);
}

/**
 * What the box has changed that the project does not have yet; for a live box, that has not been undone. With `turn`,
 * only what one of a live agent's turns changed.
 */
export async function review(workspace: Workspace, turn?: number): Promise<Review> {
  const live = workspace.record.kind === 'live';
  const history = await readHistory(workspace);
  const touched = new Map<string, Pair>();
  const settled = new Set<string>();
  const surveyed = await survey(workspace);
  const { hasProject } = workspace;
  for (let pair of turn === undefined ? surveyed : pairsOfTurn(await readPeriods(workspace), turn).sort(byPath)) {
    await pace();
    const { path } = pair;
    const base = turn === undefined ? history.bases.get(path) : undefined;
    // Undoing one turn can bring back a file that came and went.
    const by = same(pair.before, pair.after) ? history.written.get(path)?.by : pair.by;
    if (base !== undefined) pair = live ? { ...pair, after: base, by } : { path, before: base, after: pair.after };
    // For a turn, the change that the project may have already is its undoing.
    const wanted = live ? { path, before: pair.after, after: pair.before } : pair;
    const isOpen = hasProject && (!live || turn !== undefined) && !same(pair.before, pair.after);
    if (isOpen && (await projectHasChange(workspace, wanted))) settled.add(path);
    touched.set(path, pair);
  }
  const changed: Pair[] = [];
  const parents = new Set<string>();
  for (const pair of touched.values()) {
    await pace();
    if (same(pair.before, pair.after) || settled.has(pair.path) || (live ? addsHistory : losesHistory)(pair, touched))
      continue;
    changed.push(pair);
    if (!parents.has(parentOf(pair.path))) for (const folder of ancestorsOf(pair.path)) parents.add(folder);
  }

  const rules = await ignoreRules(workspace, touched);
  const tracked = new Map<string, Map<string, unknown> | undefined>();
  const isTracked = (path: string): boolean => {
    const folder = parentOf(path);
    if (!tracked.has(folder)) tracked.set(folder, workspace.index?.filesIn(folder));
    return tracked.get(folder)?.has(leafOf(path)) ?? false;
  };
  const isIgnored = ({ path, before, after }: Pair): boolean =>
    rules[before ? 'before' : 'after'].ignores(path, (before ?? after)?.type === 'folder') &&
    !(before && isTracked(path));
  const runsOnHost = hostTest(workspace, touched);
  const renames = findRenames(changed);
  const origins = new Set(renames.values());
  const folders = new Map<string, Pair>();
  const ranks: [Item[], Item[], Item[]] = [[], [], []];
  for (const pair of changed) {
    await pace();
    const { path, before, after } = pair;
    if (origins.has(pair)) continue;
    const isFolder = (before ?? after)?.type === 'folder';
    if (isFolder && !(before && after) && parents.has(path)) {
      folders.set(path, pair);
      continue;
    }
    const origin = renames.get(pair);
    const lost = origin ?? pair;
    const change: Change = {
      path,
      change: origin ? 'renamed' : !before ? 'added' : after ? 'modified' : 'deleted',
      from: origin?.path ?? null,
      runsOnHost: (await runsOnHost(pair)) || (origin !== undefined && (await runsOnHost(origin))),
      ignored: isIgnored(pair) && (!origin || isIgnored(origin)),
      onlyCopy: lost.before?.type === 'file' && isIgnored(lost) && !GENERATED.test(lost.path),
      by: live ? (pair.by ?? 'box') : null,
      version: versionOf(pair, origin),
      before: factsOf(lost.before),
      after: factsOf(after),
      lines: null,
    };
    const internal = !change.runsOnHost && insideGitFolder(path) !== null;
    ranks[change.runsOnHost ? 0 : isFolded(change) ? 2 : 1].push({ change, pair, origin, internal });
  }
  return { items: ranks.flat(), folders, touched, settled, history, isIgnored };
}
