// Images, and the layers on top of them that hold what each project has installed.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { System } from '../backends/plan.ts';
import { VitrineError } from '../contract/errors.ts';
import type { DraftSystem, StoredImage } from '../contract/images.ts';
import { reveal } from '../contract/text.ts';
import type { SettingTable } from '../store/settings.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import { bytesTaken, LAYER_DISK } from '../system/files/disk-file.ts';
import { digestOf } from '../system/short-names.ts';
import {
  adopt,
  assertAdoptable,
  contentsOf,
  diskAdoptedAt,
  filesOf,
  markBeginning,
  type OpaqueAmong,
} from './adopt.ts';
import { mountVolume } from './mac-volume.ts';
import { hexOf, ImageStore, type Image } from './store.ts';

interface LayerRequest {
  image: Image;
  /** The layer that `fittingFor` made. */
  fitting: string;
  repository: string;
  live: boolean;
  /** The folder of the box's draft, or of the draft that a trial lies over. */
  draft: string | null;
  trial: boolean;
  scratch: string;
}

export interface Stack {
  layers: Omit<System, 'enter'>;
  /** Another live box has the project's layer, so what this one installs goes when it ends. */
  isBorrowed: boolean;
  /** The project or the draft has been on another image and never on this one, so it lacks what was installed there. */
  isAfresh: boolean;
  /** When the project last took over a draft's disk, if it has. */
  diskAdoptedAt: string | null;
  release(): void;
}

const MOST_PLACES = 20;
const CACHE = 'cache';

/** With what back ends have made of it. */
function bytesOf({ bytes, folder }: Image): number {
  const cache = join(folder, CACHE);
  return (existsSync(cache) ? readdirSync(cache) : []).reduce(
    (sum, name) => sum + bytesTaken(join(cache, name)),
    bytes,
  );
}

function made(path: string): string {
  mkdirSync(path, { recursive: true });
  return path;
}

const hasLayers = (folder: string): boolean =>
  existsSync(folder) && readdirSync(folder).some((name) => /^[a-f\d]{64}$/.test(name));

/** Zero only where nothing was changed: a link or a removal counts as one byte. */
async function bytesInstalled(layer: string): Promise<number> {
  const all = await Promise.all(filesOf(layer).map(contentsOf));
  return all.reduce(
    (sum, { bytes, changes }) => sum + Math.max(bytes, changes.size),
    bytesTaken(join(layer, LAYER_DISK)),
  );
}

/** A folder with a layer for each image, named by its digest. */
interface Holder {
  systems: string;
  repository: () => string;
}

/** The folder and the project of every draft, running or not. */
type Drafts = () => { folder: string; repository: () => string }[];

export class Images {
  readonly #store: ImageStore;
  /** Where a Mac needs a volume for the images. */
  readonly #volume: string | null;
  #wasMounted = false;
  readonly #systems: string;
  readonly #drafts: Drafts;
  /** One entry for each running box. */
  readonly #inUse = new Set<{ digest: string; written: string }>();
  /** How often each lasting layer has been handed out for writing, so that an adoption notices a change under its check. */
  readonly #uses = new Map<string, number>();

  constructor(state: string, settings: SettingTable, drafts: Drafts) {
    this.#drafts = drafts;
    this.#store = new ImageStore(state, settings);
    this.#volume = process.platform === 'darwin' ? join(state, 'images') : null;
    this.#systems = join(state, 'systems');
  }

  get store(): ImageStore {
    if (!this.#wasMounted) this.mount(false);
    return this.#store;
  }

  /** Call it with `mayCreate` before getting an image: the volume may have been ejected. */
  mount(mayCreate: boolean): void {
    this.#wasMounted = this.#volume === null || mountVolume(this.#volume, mayCreate);
  }

  #folderOf(repository: string): string {
    return join(this.#systems, digestOf(repository, 16));
  }

  /** The kernel lets only one overlay write to a layer. So one live box has the project's, and every other box its own. */
  stack({ image, fitting, repository, live, draft, trial, scratch }: LayerRequest): Stack {
    const hex = hexOf(image.digest);
    const project = made(this.#folderOf(repository));
    if (!existsSync(join(project, 'project'))) writeFileSync(join(project, 'project'), repository);
    const lasting = join(project, hex);
    const isBorrowed = live && this.#isWritten(lasting);
    const folders = [
      ...(trial || isBorrowed ? [join(scratch, 'systems', hex)] : []),
      ...(draft !== null && !live ? [join(draft, 'systems', hex)] : []),
      lasting,
    ];
    const isAfresh = folders.some((folder) => !existsSync(folder) && hasLayers(dirname(folder)));
    const [written = lasting] = folders;
    const use = { digest: image.digest, written };
    const [upper = '', ...beneath] = folders.flatMap(filesOf).map(made);
    const layers: Stack['layers'] = {
      upper,
      work: made(join(written, 'work')),
      lower: [...beneath, fitting, join(image.folder, 'root')],
      disks: [join(written, LAYER_DISK), ...folders.slice(1).map((folder) => join(folder, LAYER_DISK))],
      cache: join(image.folder, CACHE),
    };
    if (written !== lasting) markBeginning(written, lasting);
    this.#inUse.add(use);
    if (!trial && !isBorrowed) this.#noteUse(written);
    return {
      layers,
      isBorrowed,
      isAfresh,
      diskAdoptedAt: diskAdoptedAt(lasting),
      release: () => void this.#inUse.delete(use),
    };
  }

  #isWritten(layer: string): boolean {
    return [...this.#inUse].some(({ written }) => written === layer);
  }

  /** What the draft in `folder` has installed, on each image that it has run on. */
  async ofDraft(folder: string): Promise<DraftSystem[]> {
    const found: DraftSystem[] = [];
    for (const image of existsSync(join(folder, 'systems')) ? this.store.all() : []) {
      const layer = join(folder, 'systems', hexOf(image.digest));
      const { bytes, changes } = await contentsOf(join(layer, 'files'));
      const onDisk = bytesTaken(join(layer, LAYER_DISK));
      const places = new Set([...changes.keys()].map((path) => `/${path.split('/', 1).join()}`));
      if (onDisk > 0) places.add("a virtual machine's disk");
      const name = this.store.namesOf(image)[0] ?? 'an earlier image';
      if (places.size > 0)
        found.push({
          digest: image.digest,
          name,
          bytes: bytes + onDisk,
          places: [...places].sort().slice(0, MOST_PLACES),
        });
    }
    return found;
  }

  /** Gives all of that to the project, or none. */
  async adopt(folder: string, repository: string, opaqueAmong: OpaqueAmong): Promise<DraftSystem[]> {
    const systems = await this.ofDraft(folder);
    const pairs = systems.map(({ digest }) => ({
      draft: join(folder, 'systems', hexOf(digest)),
      project: join(this.#folderOf(repository), hexOf(digest)),
    }));
    const refuse = (why: string): never => {
      throw new VitrineError('conflict', `What the draft installed stays with it ${why}`);
    };
    if (pairs.some(({ draft }) => this.#isWritten(draft))) refuse('while its box is running. Stop that first.');
    if (pairs.some(({ project }) => this.#isWritten(project)))
      refuse('while a live box of the project is running on that image. Stop that first.');
    const layers = pairs.flatMap(({ draft, project }) => [draft, project]);
    const usesOf = (): string => layers.map((layer) => this.#uses.get(layer)).join();
    const before = usesOf();
    for (const { draft, project } of pairs) await assertAdoptable(draft, project, opaqueAmong);
    if (usesOf() !== before) refuse('for now, since one of the two systems was used meanwhile. Try again.');
    for (const { draft, project } of pairs) adopt(draft, project);
    for (const layer of layers) this.#noteUse(layer);
    return systems;
  }

  #noteUse(layer: string): void {
    this.#uses.set(layer, (this.#uses.get(layer) ?? 0) + 1);
  }

  #ofDrafts(): Holder[] {
    return this.#drafts().map(({ folder, repository }) => ({ systems: join(folder, 'systems'), repository }));
  }

  /**
   * Clears what the project has installed, on every image, and returns whether it had used one. Its drafts' layers go too:
   * each would go on listing packages whose files were in the project's.
   */
  async reset(project: string): Promise<boolean> {
    const drafts = this.#ofDrafts().filter(
      ({ systems, repository }) => existsSync(systems) && repository() === project,
    );
    const folders = [...drafts.map(({ systems }) => systems), this.#folderOf(project)].filter(existsSync);
    for (const folder of folders) await removeTree(folder);
    return folders.length > 0;
  }

  #layersOn({ digest }: Image): { layer: string; repository: () => string }[] {
    const projects = (existsSync(this.#systems) ? readdirSync(this.#systems) : []).map((name): Holder => {
      const systems = join(this.#systems, name);
      return { systems, repository: () => readFileSync(join(systems, 'project'), 'utf8') };
    });
    return [...projects, ...this.#ofDrafts()]
      .map(({ systems, repository }) => ({ layer: join(systems, hexOf(digest)), repository }))
      .filter(({ layer }) => existsSync(layer));
  }

  #isRunning(image: Image): boolean {
    return [...this.#inUse].some(({ digest }) => digest === image.digest);
  }

  async #describe(image: Image): Promise<StoredImage> {
    const { digest, pulled } = image;
    const projects: string[] = [];
    let installedBytes = 0;
    for (const { layer, repository } of this.#layersOn(image)) {
      // One that cannot be measured is kept.
      const installed = await bytesInstalled(layer).catch(() => 1);
      if (installed > 0 && !projects.includes(repository())) projects.push(repository());
      installedBytes += installed;
    }
    const kept = this.#isRunning(image) ? 'running' : projects.length > 0 ? 'installed' : null;
    return { digest, names: this.store.namesOf(image), bytes: bytesOf(image), pulled, projects, installedBytes, kept };
  }

  list(): Promise<StoredImage[]> {
    const images = this.store.all().sort((a, b) => b.pulled.localeCompare(a.pulled));
    return Promise.all(images.map((image) => this.#describe(image)));
  }

  async remove(image: Image, force: boolean): Promise<number> {
    const { names, projects, bytes, installedBytes } = await this.#describe(image);
    const name = reveal(names[0] ?? image.digest);
    if (this.#isRunning(image)) throw new VitrineError('conflict', `A box is running on ${name}. Stop it first.`);
    if (projects.length > 0 && !force) {
      const who = `A box or draft of ${reveal(projects.join(', '))}`;
      throw new VitrineError('conflict', `${who} installed something on ${name}. Add --force to remove that too.`);
    }
    await Promise.all([this.store.remove(image), ...this.#layersOn(image).map(({ layer }) => removeTree(layer))]);
    return bytes + installedBytes;
  }

  async prune(): Promise<{ removed: number; bytes: number }> {
    await this.store.sweep();
    const freed = { removed: 0, bytes: 0 };
    for (const image of this.store.all()) {
      if ((await this.#describe(image)).kept !== null) continue;
      freed.bytes += await this.remove(image, false);
      freed.removed++;
    }
    return freed;
  }
}
