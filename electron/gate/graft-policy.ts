// Which folders may be grafted. A graft exposes all beneath it, so the folder must be the box's to the last file.
import { join } from 'node:path/posix';
import type { Grant } from '../policy/decision.ts';
import { isWithin } from '../system/paths.ts';
import { REQUIRED_STORES } from './git-guard.ts';
import { targetOf } from './protocol.ts';
import { foldersAbove } from './roots.ts';
import { isQuiet, type View } from './view.ts';

export interface Folder {
  path: string;
  isReal: boolean;
  isPrivate: boolean;
}

/** How a folder may be grafted. The person's own folders take a grant. */
export type GraftOptions = ({ layer: 'real'; grant: Grant } | { layer: 'private' }) & {
  writable: boolean;
  /** The grant, cache or dotfile that it belongs to. */
  area: string;
  /**
   * The area is grafted at its first use, for good. Others are grafted only while busy: a mount point cannot be removed
   * or renamed, and a write to a read-only mount fails without the gate hearing of it.
   */
  lasting: boolean;
  /** A part of the project. It is no way out, and a denial that comes later is enforced by a cover. */
  isProject?: boolean;
  /** A folder at the top of the graft that the gate goes on serving. */
  submount?: string;
};

const GIT = '.git';
const MOST_REMEMBERED = 4096;
/** How far beneath home a cache is looked for. */
const DEEPEST_QUIET = 6;

/** The folders of a granted repository that every git command goes to. */
export const storesOf = (gitFolder: string): Folder[] =>
  REQUIRED_STORES.map((name) => ({ path: join(gitFolder, name), isReal: true, isPrivate: false }));

export class GraftPolicy {
  /** With namespaces of its own, a box can keep a graft out of our sight, or detach one from around its submount. */
  readonly boxCopiesMounts: boolean;
  readonly #view: View;
  readonly #known = new Map<string, GraftOptions | null>();
  readonly #madeByBox = new Set<string>();

  constructor(view: View, boxCopiesMounts: boolean) {
    this.boxCopiesMounts = boxCopiesMounts;
    this.#view = view;
  }

  rulesChanged(): void {
    this.#known.clear();
  }

  /** What a box makes it is likely to remove. */
  noteMade(folder: string): void {
    if (this.#madeByBox.size < MOST_REMEMBERED) this.#madeByBox.add(folder);
  }

  /** Installers fill a new folder in home and then rename it, which the kernel refuses to do to a mount point. */
  mayBeRenamed(folder: Folder): boolean {
    const options = this.at(folder);
    return options?.layer === 'private' && !options.lasting && this.#madeByBox.has(folder.path);
  }

  at(folder: Folder): GraftOptions | null {
    const key = `${String(Number(folder.isReal))}${String(Number(folder.isPrivate))}${folder.path}`;
    let options = this.#known.get(key);
    if (options !== undefined) return options;
    if (this.#known.size >= MOST_REMEMBERED) this.#known.clear();
    this.#known.set(key, (options = this.#find(folder)));
    return options;
  }

  #find(folder: Folder): GraftOptions | null {
    const { path } = folder;
    // The project's repository is never grafted: the gate must hear of every change to it.
    const zone = this.#view.zone(path);
    if (zone === 'git' || zone === 'mount' || this.#view.isPinned(path)) return null;
    if (zone === 'project') return this.#inProject(path);
    return folder.isPrivate ? this.#private(folder) : folder.isReal ? this.#real(path) : null;
  }

  #inProject(path: string): GraftOptions | null {
    const view = this.#view;
    const isOpen = (folder: string): boolean =>
      view.zone(folder) === 'project' && !view.isPinned(folder) && !view.hasExceptions('write', folder);
    const write = view.peek('write', path);
    if (!view.layout.servesProject || write.effect !== 'allow' || write.sensitive || !isOpen(path)) return null;
    const area = foldersAbove(path).findLast(isOpen) ?? path;
    const lasting = !this.#madeByBox.has(area);
    return { layer: 'real', grant: write.grant, writable: true, area, lasting, isProject: true };
  }

  #private({ path, isReal }: Folder): GraftOptions | null {
    const view = this.#view;
    const inHome = [path, ...foldersAbove(path)].filter((each) => each.length > view.home.length).reverse();
    const quiet = inHome
      .slice(0, DEEPEST_QUIET)
      .find((each) => !view.leadsOn(each) && isQuiet(view.peek('read', each)));
    if (view.leadsOn(path) || (isReal && !isQuiet(view.peek('read', path)))) return null;
    return { layer: 'private', writable: true, area: quiet ?? inHome[0] ?? path, lasting: quiet !== undefined };
  }

  #real(path: string): GraftOptions | null {
    const view = this.#view;
    const read = view.peek('read', path);
    if (read.effect !== 'allow' || read.sensitive || !read.grant.root || view.hasExceptions('read', path)) return null;
    const write = view.peek('write', path);
    if (write.effect !== 'allow') {
      if (view.hasGrantBeneath('write', path)) return null;
      return { layer: 'real', grant: read.grant, writable: false, area: read.grant.root, lasting: false };
    }
    const { grant } = write;
    const area = grant.root;
    if (area === undefined || write.sensitive) return null;
    if (view.hasExceptions('write', path)) return area === targetOf(path) ? this.#aroundGit(area, grant) : null;
    // New dotfiles are private under a grant on all of home.
    if (view.isAmongDotfiles(path) && isWithin(view.home, area)) return null;
    const store = storesOf(join(area, GIT)).find((each) => isWithin(path, each.path));
    if (store && this.#aroundGit(area, grant))
      return { layer: 'real', grant, writable: true, area: store.path, lasting: true };
    const isWhole = area === targetOf(path) || (!view.isPinned(area) && !view.hasExceptions('write', area));
    return { layer: 'real', grant, writable: true, area, lasting: isWhole && !this.#madeByBox.has(area) };
  }

  /** Whether all of `folder` is the box's to write, by whichever rule, but for parts of its `.git`. */
  isWritableAroundGit(folder: string): boolean {
    const view = this.#view;
    const isPlain = (kind: 'read' | 'write'): boolean => {
      const decision = view.peek(kind, folder);
      return decision.effect === 'allow' && !decision.sensitive && decision.grant.root !== undefined;
    };
    if (!isPlain('read') || !isPlain('write') || view.hasExceptions('read', folder)) return false;
    if (view.hasPatterns('write', folder)) return false;
    const guarded = view.exceptions('write', folder);
    return guarded.length > 0 && guarded.every((path) => path.startsWith(`${targetOf(folder)}/${GIT}/`));
  }

  /** A repository that is granted whole but for its hooks and settings. */
  #aroundGit(area: string, grant: Grant): GraftOptions | null {
    // A dotfile may come to look absent when its rule goes, and the kernel would then take the graft apart.
    if (this.#view.isAmongDotfiles(area)) return null;
    if (this.boxCopiesMounts || this.#madeByBox.has(area) || !this.isWritableAroundGit(area)) return null;
    return { layer: 'real', grant, writable: true, area, lasting: true, submount: GIT };
  }
}
