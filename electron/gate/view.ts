// What a path means in a box: the person's file, the box's own, or nothing.
import { basename, dirname } from 'node:path/posix';
import type { Authority, Decision, FileGrant } from '../policy/decision.ts';
import { isWithin } from '../system/paths.ts';
import { zoneOf, type Layout, type Zone } from './layout.ts';
import { targetOf, typeOf, type FileType, type Layer, type Place } from './protocol.ts';
import { foldersAbove } from './roots.ts';

export interface Entry {
  path: string;
  /** Where it is, or where it would be created. */
  layer: Layer;
  type: FileType | null;
  /** A private folder through which the person's folder of that name also shows. */
  merged: boolean;
}

type Kind = FileGrant['kind'];

/** `sed -i` saves through a file of this name beside the dotfile that it edits. */
const SED_TEMPORARY = /^sed[A-Za-z0-9]{6}$/;

export const isQuiet = (decision: Decision): boolean => decision.effect === 'deny' && decision.quiet;

export class View {
  readonly home: string;
  readonly layout: Layout;
  /** The denied paths that are known to exist in the project. Those that patterns match are found one by one. */
  readonly deniedFound: Set<string>;
  /** Called when `deniedFound` changes. */
  onFound: () => void = () => undefined;
  readonly #authority: Authority;
  /** Listing them decides each one, so it is done once for each change of rules. */
  #granted: FileGrant[] | undefined;
  #grants: { above: Record<Kind, Set<string>>; writable: Set<string> } | undefined;

  constructor(home: string, layout: Layout, authority: Authority, granted: FileGrant[]) {
    this.#granted = granted;
    this.home = home;
    this.layout = layout;
    this.deniedFound = new Set(layout.found);
    this.#authority = authority;
  }

  rulesChanged(): void {
    this.#granted = this.#grants = undefined;
  }

  fileGrants(): FileGrant[] {
    return (this.#granted ??= this.#authority.fileGrants());
  }

  peek(kind: Kind, path: string): Decision {
    return this.#authority.peek({ kind, target: targetOf(path) });
  }

  exceptions(kind: Kind, folder: string): string[] {
    return this.#authority.exceptionsBeneath(kind, targetOf(folder));
  }

  hasPatterns(kind: Kind, folder: string): boolean {
    return this.#authority.patternsBeneath(kind, targetOf(folder)).length > 0;
  }

  hasExceptions(kind: Kind, folder: string): boolean {
    if (this.exceptions(kind, folder).length > 0) return true;
    // The project is searched and watched for matches. Anywhere else, a pattern may match something at any time.
    if (this.zone(folder) !== 'project') return this.hasPatterns(kind, folder);
    for (const path of this.deniedFound) if (path !== folder && isWithin(path, folder)) return true;
    return false;
  }

  noteDenied(path: string): void {
    if (this.deniedFound.has(path)) return;
    this.deniedFound.add(path);
    this.onFound();
  }

  forgetDenied(path: string): void {
    if (this.deniedFound.delete(path)) this.onFound();
  }

  /** The project and its repository are used all day, and their rule says nothing new. */
  isEveryday(path: string): boolean {
    const zone = this.zone(path);
    return zone === 'git' || zone === 'project';
  }

  zone(path: string): Zone | undefined {
    return zoneOf(this.layout.zones, path);
  }

  isPinned(path: string): boolean {
    return this.layout.pins.has(path);
  }

  #indexGrants(): { above: Record<Kind, Set<string>>; writable: Set<string> } {
    if (this.#grants) return this.#grants;
    const grants = this.fileGrants();
    const writable = grants.filter(({ kind }) => kind === 'write').map(({ path }) => path);
    const read = new Set(grants.flatMap(({ path }) => foldersAbove(path)));
    this.#grants = { above: { read, write: new Set(writable.flatMap(foldersAbove)) }, writable: new Set(writable) };
    return this.#grants;
  }

  hasGrantBeneath(kind: Kind, folder: string): boolean {
    return this.#indexGrants().above[kind].has(targetOf(folder));
  }

  /** Whether the box must pass through `folder` to reach something that it has. */
  leadsOn(folder: string): boolean {
    return this.isPinned(folder) || this.hasGrantBeneath('read', folder);
  }

  /** Whether `path` is a dotfile of home, or lies beneath one. */
  isAmongDotfiles(path: string): boolean {
    return path.startsWith(`${this.home}/.`);
  }

  /** A grant on home, or above it, does not make new dotfiles real: the host would run them. */
  #isGrantedInHome(path: string): boolean {
    const { writable } = this.#indexGrants();
    return [path, ...foldersAbove(path)].some((each) => each.length > this.home.length && writable.has(targetOf(each)));
  }

  #createsPrivately({ path, real, private: own }: Place): boolean {
    if (!isWithin(path, this.home)) return false;
    if ((real === 'x' && own === '-') || isQuiet(this.peek('write', path))) return true;
    const isOwn = this.isAmongDotfiles(path) || (dirname(path) === this.home && SED_TEMPORARY.test(basename(path)));
    return isOwn && !this.#isGrantedInHome(path);
  }

  locate(place: Place): Entry {
    const { path } = place;
    const entry = (layer: Layer, type: FileType | null, merged = false): Entry => ({ path, layer, type, merged });
    const zone = this.zone(path);
    // A mount that came loose must not uncover the real folder: a draft's box would then write to the project.
    if (zone === 'mount') return entry('none', null);
    const real = typeOf(place.real);
    if (zone === 'git' && place.staged === 'f' && path.endsWith('.lock')) return entry('staged', 'f');
    if (zone !== undefined) return entry('real', real);

    const shows = real !== null && (!isQuiet(this.peek('read', path)) || (real === 'd' && this.leadsOn(path)));
    const own = typeOf(place.private);
    if (own) return entry('private', own, own === 'd' && real === 'd' && shows);
    if (shows) return entry('real', real);
    if (this.isPinned(path)) return entry('none', 'd');
    return entry(this.#createsPrivately(place) ? 'private' : 'real', null);
  }
}
