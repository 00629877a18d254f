// The person's files that their set-up points to: through a link, an import, or a command in a setting.
import { existsSync, readdirSync, readlinkSync, statSync, type Dirent, type Stats } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { textOf } from '../../contract/decode.ts';
import { linksFollowed } from '../../system/links.ts';
import { expandPath, isWithin } from '../../system/paths.ts';
import type { Launch } from '../contribution.ts';
import { pathsInCommand, reach, readReal } from '../exposure.ts';
import { shortPath, type Findings } from '../findings.ts';

const MOST_IMPORT_DEPTH = 5;
/** Deep enough for `skills/NAME/scripts/FILE`, where a dotfiles manager links each file. */
const MOST_LINK_DEPTH = 3;
const MOST_FOLDERS = 400;
const MOST_SHOWN = 500;
/** Deep enough for `MARKETPLACE/PLUGIN/VERSION/server/src/.env`. */
const MOST_PLUGIN_DEPTH = 5;
const MOST_PLUGIN_FOLDERS = 200;
const ENV_FILE = /^\.env(\.[\w.-]+)?(?<!\.(?:example|sample|template|dist))$/;
const SKIPPED = ['node_modules', '.git'];
const SCRIPT = /\.(sh|bash|zsh|[cm]?[jt]s|py|rb|pl|php|jar|ps1)$/;
/** Every box has its own of these. */
const SYSTEM = /^\/(usr|bin|sbin|lib\w*|dev|proc|sys|run|nix\/store)\//;

function statOrNull(path: string): Stats | null {
  try {
    return statSync(path);
  } catch {
    return null;
  }
}

export const isFile = (path: string): boolean => statOrNull(path)?.isFile() ?? false;

/** Null where the file at this real path cannot be read as text, or is larger than 1 MiB. */
export function readText(real: string): string | null {
  try {
    return textOf(readReal(real, 1), { fatal: true });
  } catch {
    return null;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export class References {
  /** The real paths of the `.env` files in the folders that are shown. */
  readonly envFiles = new Set<string>();
  /** The real paths of the folders that may each be a plugin. */
  readonly plugins = new Set<string>();
  readonly #launch: Launch;
  readonly #findings: Findings;
  readonly #imported = new Set<string>();
  #foldersLeft = MOST_FOLDERS;

  constructor(launch: Launch, findings: Findings) {
    this.#launch = launch;
    this.#findings = findings;
  }

  /** The real path, unless a box could have chosen it. `namedIn` is the real path of the file that names it. */
  resolve(path: string, namedIn?: string): string | null {
    return reach(path, namedIn, this.#launch, this.#findings);
  }

  /** Lets the box read `real` at `target`. */
  show(real: string, target: string, why: string): void {
    const { shown } = this.#findings.contribution;
    const { folder } = this.#launch.project;
    if (isWithin(target, folder) || isWithin(folder, real) || SYSTEM.test(target)) return;
    const isCovered = shown.some(({ path, target: at = path }) => isWithin(target, at));
    if (isCovered) return;
    if (shown.length < MOST_SHOWN) shown.push({ path: real, target, why });
    else this.#tooMany();
  }

  #tooMany(): void {
    const detail = 'There are too many to search, so some were not followed. The box asks when it reads one of those.';
    this.#findings.list('left-out', 'Further linked files', detail, {
      advice: 'Link whole folders, not single files.',
    });
  }

  /** Shows what a setting or an import names, under the name that it uses. */
  named(path: string, namedIn: string, why: string): string | null {
    const real = this.resolve(path, namedIn);
    if (real !== null) this.show(real, path, why);
    return real;
  }

  /** A link inside a folder that the box sees at `target` is resolved in the box, so its end must be there too. */
  followLinks(folder: string, target: string, why: string, depth = 1): void {
    if (this.#foldersLeft-- <= 0) return this.#tooMany();
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      let inner = entry.isDirectory() ? { real: path, at: join(target, entry.name) } : null;
      const real = entry.isSymbolicLink() ? this.resolve(path) : null;
      if (real !== null) {
        const at = resolve(target, readlinkSync(path));
        this.show(real, at, why);
        inner = { real, at };
      }
      if (ENV_FILE.test(entry.name) && (real === null ? entry.isFile() : isFile(real))) this.envFiles.add(real ?? path);
      const isWorthIt = depth < MOST_LINK_DEPTH && !SKIPPED.includes(entry.name);
      if (inner && isWorthIt) this.followLinks(inner.real, inner.at, why, depth + 1);
    }
  }

  /** Looks for `.env` files in a folder of plugins, the nearest first. False if it is too large or deep to search whole. */
  searchPlugins(top: string): boolean {
    const folders = [{ folder: top, depth: 0 }];
    for (const [count, { folder, depth }] of folders.entries()) {
      if (count === MOST_PLUGIN_FOLDERS || depth > MOST_PLUGIN_DEPTH) return false;
      for (const entry of entriesOf(folder)) {
        if (ENV_FILE.test(entry.name) && entry.isFile()) this.envFiles.add(join(folder, entry.name));
        if (entry.isDirectory() && !SKIPPED.includes(entry.name))
          folders.push({ folder: join(folder, entry.name), depth: depth + 1 });
      }
    }
    return true;
  }

  /** Follows `@path` in instructions that the box sees at `target`. Code is no import. */
  followImports(real: string, target: string, depth = 1): void {
    if (depth > MOST_IMPORT_DEPTH || this.#imported.has(target)) return;
    this.#imported.add(target);
    const { home } = this.#launch;
    const prose = (readText(real) ?? '').replace(/```[^]*?```|`[^`\n]*`/g, '');
    for (const [, written = ''] of prose.matchAll(/(?:^|\s)@((?:\\ |[^\s#])+)/g)) {
      const name = written.replaceAll('\\ ', ' ');
      const at = expandPath(name, dirname(target), home);
      // Where the instructions are a link, a relative import may be beside either end of it.
      const path = [expandPath(name, dirname(real), home), at].find(isFile);
      const imported = path === undefined ? null : this.resolve(path, real);
      if (imported === null) continue;
      this.show(imported, at, 'a file that your instructions import');
      this.#findings.list('brought', shortPath(imported, home), `${shortPath(target, home)} imports it.`);
      this.followImports(imported, at, depth + 1);
    }
  }

  /** Shows the programs and scripts that a command names. Its other files and folders are asked for when they are read. */
  followCommand(command: string, namedIn: string): void {
    for (const path of pathsInCommand(command, this.#launch.home)) {
      const stats = SYSTEM.test(path) ? null : statOrNull(path);
      if (!stats?.isFile() || !(SCRIPT.test(path) || stats.mode & 0o100)) continue;
      const why = 'a program that your settings run';
      const real = this.resolve(path, namedIn);
      if (real === null) continue;
      // A script loads its neighbours from beside its real path.
      const parts = this.#packageAround(real);
      for (const part of parts) this.named(part, namedIn, why);
      if (parts.length === 0 || linksFollowed(path).length === 0) this.show(real, path, why);
      else this.#findings.contribution.links.push({ path, target: real });
    }
  }

  /** The code of the npm package that a script belongs to, but not the rest of its folder, where an `.env` may lie. */
  #packageAround(script: string): string[] {
    const folders = [dirname(script), dirname(dirname(script)), dirname(dirname(dirname(script)))];
    const root = folders.find((each) => !isWithin(this.#launch.home, each) && existsSync(join(each, 'package.json')));
    if (root === undefined) return [];
    const [top = ''] = relative(root, script).split(sep);
    return [top, 'package.json', 'node_modules'].map((name) => join(root, name));
  }
}
