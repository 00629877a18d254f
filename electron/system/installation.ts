import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KeptFolder } from './kept-files.ts';

function findRoot(): string {
  for (let folder = realpathSync(import.meta.dirname); ; folder = dirname(folder)) {
    if (existsSync(join(folder, 'profiles')) && existsSync(join(folder, 'package.json'))) return folder;
    if (dirname(folder) === folder) throw new Error('Vitrine cannot find its own profiles folder. Install it again.');
  }
}

/** The folder of Vitrine's package.json. In a packaged app it is the archive. */
export const packageRoot: string = findRoot();

/** Other programs cannot read inside the archive, so what they need is unpacked beside it. */
const unpackedRoot = packageRoot.replace(/\.asar$/, '.asar.unpacked');

const folders: Record<'profiles' | 'scripts' | 'helpers', { readonly path: string }> = {
  profiles: { path: join(packageRoot, 'profiles') },
  scripts: { path: join(packageRoot, 'dist') },
  helpers: { path: join(unpackedRoot, 'dist', 'native') },
};

/** What a broker loads later. The bundles that a process starts from are in its memory already. */
const LOADED_LATER = /^(?!(main|sdk|cli|broker|mcp)\.)[\w-]+\.c?js$/;
const WITH_THE_WINDOW = new RegExp(`${LOADED_LATER.source}|${/^renderer[\\/](?!.*\.map$)/.source}`);

/**
 * Has this process go on with its own helpers, scripts and profiles if Vitrine is rebuilt or upgraded under it. They are
 * then written to `folder`, which no other process may be using.
 */
export function keepOwnBuild(folder: string, hasWindow: boolean): void {
  if (folders.profiles instanceof KeptFolder) return;
  folders.profiles = new KeptFolder(folders.profiles.path, join(folder, 'profiles'), /./);
  folders.scripts = new KeptFolder(
    folders.scripts.path,
    join(folder, 'scripts'),
    hasWindow ? WITH_THE_WINDOW : LOADED_LATER,
  );
  folders.helpers = new KeptFolder(folders.helpers.path, join(folder, 'helpers'), /./);
}

export const profilesFolder = (): string => folders.profiles.path;

/** A file of the build, such as the script of a child process. */
export function builtFile(name: string): string {
  return join(folders.scripts.path, name);
}

/** A compiled helper. `VITRINE_NATIVE` in the broker's own environment picks another build, such as a sanitized one. */
export function nativeHelper(name: string): string {
  return join(process.env.VITRINE_NATIVE ?? folders.helpers.path, name);
}

/** Everything that runs as Vitrine. A box that could write here would be writing the next broker. */
export function programFolders(): string[] {
  const installedUnder = /^(.*?[\\/]node_modules)[\\/]/.exec(packageRoot)?.[1];
  // A Mac app's frameworks are beside its program's folder, not in it.
  const app = dirname(process.execPath).replace(/(?<=\.app)\/Contents\/MacOS$/, '');
  const runtime = process.versions.electron ? app : process.execPath;
  const own = [installedUnder ?? packageRoot, unpackedRoot, join(packageRoot, 'node_modules'), runtime];
  return [...new Set(own.filter(existsSync).map((folder) => realpathSync(folder)))];
}

let ownVersion: string | undefined;

export function version(): string {
  ownVersion ??= (JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8')) as { version: string }).version;
  return ownVersion;
}
