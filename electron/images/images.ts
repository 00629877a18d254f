// Images, and the layers on top of them that hold what each project has installed.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Layers } from '../backends/plan.ts';
import { VitrineError } from '../contract/errors.ts';
import type { StoredImage } from '../contract/images.ts';
import { reveal } from '../contract/text.ts';
import type { SettingTable } from '../store/settings.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import { Root } from '../system/files/root.ts';
import { scan } from '../system/files/scan.ts';
import { digestOf } from '../system/short-names.ts';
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
  layers: Layers;
  /** Another live box has the project's layer, so what this one installs goes when it ends. */
  isBorrowed: boolean;
  /** The project or the draft has been on another image and never on this one, so it lacks what was installed there. */
  isAfresh: boolean;
  release(): void;
}

function made(path: string): string {
  mkdirSync(path, { recursive: true });
  return path;
}

const hasLayers = (folder: string): boolean =>
  existsSync(folder) && readdirSync(folder).some((name) => /^[a-f\d]{64}$/.test(name));

/** Mount points are empty, and so count as nothing. */
async function bytesInstalled(layer: string): Promise<number> {
  using root = new Root(layer);
  let bytes = 0;
  await scan(root, '', { unreadable() {}, visit: (_, { type, size }) => void (bytes += type === 'file' ? size : 0) });
  return bytes;
}

export class Images {
  readonly store: ImageStore;
  readonly #systems: string;
  /** One entry for each running box. */
  readonly #inUse = new Set<{ digest: string; written: string }>();

  constructor(state: string, settings: SettingTable) {
    this.store = new ImageStore(state, settings);
    this.#systems = join(state, 'systems');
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
    const isBorrowed = live && [...this.#inUse].some(({ written }) => written === lasting);
    const folders = [
      ...(trial || isBorrowed ? [join(scratch, 'system')] : []),
      ...(draft !== null && !live ? [join(draft, 'systems', hex)] : []),
      lasting,
    ];
    const isAfresh = folders.some((folder) => !existsSync(folder) && hasLayers(dirname(folder)));
    const [written = lasting, ...beneath] = folders;
    const use = { digest: image.digest, written };
    const layers = {
      upper: made(join(written, 'files')),
      work: made(join(written, 'work')),
      lower: [...beneath.map((folder) => made(join(folder, 'files'))), fitting, join(image.folder, 'root')],
    };
    this.#inUse.add(use);
    return { layers, isBorrowed, isAfresh, release: () => void this.#inUse.delete(use) };
  }

  /** Clears what the project has installed, on every image. Returns whether it had used one. */
  async reset(repository: string): Promise<boolean> {
    const had = existsSync(this.#folderOf(repository));
    await removeTree(this.#folderOf(repository));
    return had;
  }

  #layersOn({ digest }: Image): string[] {
    const projects = existsSync(this.#systems) ? readdirSync(this.#systems) : [];
    return projects.map((name) => join(this.#systems, name, hexOf(digest))).filter(existsSync);
  }

  #isRunning(image: Image): boolean {
    return [...this.#inUse].some(({ digest }) => digest === image.digest);
  }

  async #describe(image: Image): Promise<StoredImage> {
    const { digest, bytes, pulled } = image;
    const projects: string[] = [];
    let installedBytes = 0;
    for (const layer of this.#layersOn(image)) {
      // One that cannot be measured is kept.
      const installed = await bytesInstalled(join(layer, 'files')).catch(() => 1);
      if (installed > 0) projects.push(readFileSync(join(layer, '..', 'project'), 'utf8'));
      installedBytes += installed;
    }
    const kept = this.#isRunning(image) ? 'running' : projects.length > 0 ? 'installed' : null;
    return { digest, names: this.store.namesOf(image), bytes, pulled, projects, installedBytes, kept };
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
      const remedy = 'Add --force to remove that too.';
      throw new VitrineError('conflict', `${reveal(projects.join(', '))} installed something on ${name}. ${remedy}`);
    }
    await Promise.all([this.store.remove(image), ...this.#layersOn(image).map((layer) => removeTree(layer))]);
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
