import { existsSync, lstatSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, parse, resolve, sep } from 'node:path';
import type { Plan } from '../backends/plan.ts';
import { isSharedFolder, isSuppliedBySystem } from '../policy/system-folders.ts';
import { isWithin, realPathOrNull } from '../system/paths.ts';
import { isProgram, WINDOWS_PROGRAMS } from '../system/search-path.ts';
import { knownToolchains } from './tools/catalog.ts';

/** Homebrew's thousands of links would each be a rule of a Seatbelt profile. */
const MAC_SYSTEM = process.platform === 'darwin' ? ['/opt/homebrew', '/private/etc'] : [];

const isSystem = (path: string): boolean =>
  isSuppliedBySystem(path) || [...MAC_SYSTEM, ...WINDOWS_PROGRAMS].some((folder) => isWithin(path, folder));

interface Surroundings {
  home: string;
  project: string;
  isPlanted: (path: string) => boolean;
  /** The client's variables, some of which name an installation. */
  env?: Record<string, string>;
}

/** The links on the way to `path`, each with the real path that it stands for. */
export function linksOnTheWay(path: string): Plan['links'] {
  const links: Plan['links'] = [];
  let real = parse(resolve(path)).root;
  for (const name of resolve(path).slice(real.length).split(sep)) {
    const next = join(real, name);
    real = realPathOrNull(next) ?? next;
    if (real !== next && lstatSync(next).isSymbolicLink()) links.push({ path: next, target: real });
  }
  return links;
}

/** What a folder of programs needs in order to run: never the whole of a folder that might hold anything else. */
function around(bin: string, home: string): string[] {
  const { besideBin, wholePrefixWith } = knownToolchains();
  const prefix = dirname(bin);
  if (basename(prefix) === 'node_modules') return [prefix];
  if (!['bin', 'sbin', 'condabin', 'Scripts'].includes(basename(bin)) || isWithin(home, prefix)) return [bin];
  // `~/.local/share` is the person's data, not their programs'.
  if (prefix === join(home, '.local')) return [bin, join(prefix, 'lib')];
  const isInstallation = wholePrefixWith.some((name) => existsSync(join(prefix, name)));
  if (isInstallation && !existsSync(join(prefix, '.git', 'HEAD'))) return [prefix];
  return [bin, ...besideBin.map((name) => join(prefix, name))];
}

function managedWith(path: string, home: string): string[] {
  return knownToolchains()
    .managers.filter(({ under }) => isWithin(path, join(home, under)))
    .flatMap(({ also }) => also.map((name) => join(home, name)));
}

/** What a link to a program needs. A link proves little, so it opens a package or the one file, and no more. */
function behindLink(link: string, home: string): string[] {
  const program = realPathOrNull(link);
  if (program === null || !isProgram(program)) return [];
  const packages = /^.*?[\\/]node_modules(?=[\\/])/.exec(program)?.[0];
  return [packages ?? program, ...managedWith(program, home), resolve(dirname(link), readlinkSync(link))];
}

const scans = new Map<string, { changed: number; paths: string[] }>();

function linkedFrom(bin: string, home: string): string[] {
  try {
    const changed = statSync(bin).mtimeMs;
    const cached = scans.get(bin);
    if (cached?.changed === changed) return cached.paths;
    const links = readdirSync(bin, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    const paths = [...new Set(links.flatMap((link) => behindLink(join(bin, link.name), home)))];
    if (scans.size >= 256) scans.clear();
    scans.set(bin, { changed, paths });
    return paths;
  } catch {
    return [];
  }
}

/** A folder that holds a store is shown by its other entries, so that the box can keep a store of its own there. */
function withoutStores(path: string, home: string): string[] {
  const stores = knownToolchains().stores.map((name) => join(home, name));
  if (!stores.some((store) => dirname(store) === path) || !existsSync(path)) return [path];
  return readdirSync(path).flatMap((name) => (stores.includes(join(path, name)) ? [] : [join(path, name)]));
}

function outermost(paths: string[]): string[] {
  const kept: string[] = [];
  for (const path of [...new Set(paths)].sort((a, b) => a.length - b.length)) {
    if (!kept.some((folder) => isWithin(path, folder))) kept.push(path);
  }
  return kept;
}

/**
 * The real paths to show read-only so that the programs on `PATH`, and `program`, run; and the links that lead to
 * them. Relative entries, the project's own, folders that hold home or the project, and links that a box could have
 * left grant nothing.
 */
export function findToolchains(
  searchPath: string,
  program: string | null,
  { home, project, isPlanted, env = {} }: Surroundings,
): { paths: string[]; links: Plan['links'] } {
  const isFair = (path: string): boolean =>
    !isSystem(path) &&
    !isSharedFolder(path) &&
    dirname(path) !== path &&
    !isWithin(path, project) &&
    !isWithin(project, path) &&
    !isWithin(home, path);

  const wanted = searchPath
    .split(delimiter)
    .filter((entry) => isAbsolute(entry) && isFair(resolve(entry)))
    .flatMap((entry) => {
      const bin = realPathOrNull(entry);
      if (bin === null || !isFair(bin) || (bin !== entry && isPlanted(entry))) return [];
      const paths = around(bin, home);
      // Links in `node_modules/.bin` stay inside it, unless a box that worked there left its own.
      const linked = basename(bin) === '.bin' ? [] : linkedFrom(bin, home);
      const beyond = linked.filter((path) => !paths.some((folder) => isWithin(path, folder)));
      return [entry, ...paths, ...managedWith(resolve(entry), home), ...beyond];
    });
  if (program !== null && !isPlanted(dirname(program))) {
    const real = realPathOrNull(program) ?? program;
    if (lstatSync(program).isSymbolicLink()) wanted.push(program, ...behindLink(program, home));
    else if (!isSystem(real))
      wanted.push(program, ...(basename(dirname(real)) === 'bin' ? around(dirname(real), home) : []));
  }

  const named = knownToolchains().variables.installations.flatMap((name) => env[name] ?? []);
  wanted.push(...named.filter(isAbsolute).map((path) => resolve(path)));

  const found = [...new Set(wanted.flatMap((path) => withoutStores(path, home)))].flatMap((path) => {
    const real = realPathOrNull(path);
    return real !== null && isFair(real) && (real === path || !isPlanted(path)) ? [{ path, real }] : [];
  });
  const paths = outermost(found.map(({ real }) => real));
  const links = found
    .flatMap(({ path, real }) => (path === real ? [] : linksOnTheWay(path)))
    .filter((link) => !isSystem(link.path) && ![project, ...paths].some((folder) => isWithin(link.path, folder)));
  return { paths, links: [...new Map(links.map((link) => [link.path, link])).values()] };
}
