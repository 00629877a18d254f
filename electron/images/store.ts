// The images on this machine's disk, which all projects share. Each is a folder named by its digest, moved into place whole.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errnoOf, VitrineError } from '../contract/errors.ts';
import { reveal } from '../contract/text.ts';
import type { SettingTable } from '../store/settings.ts';
import { removeTree } from '../system/files/remove-tree.ts';
import { randomId } from '../system/short-names.ts';
import type { ImageSettings } from './fetch.ts';
import type { Asker, Job } from './job.ts';
import { isArchive } from './source.ts';

const FORMAT = 1;
const NAMES = 'image-names';
const UNFINISHED = 'unfinished-';

/** For an image that sets none. */
export const USUAL_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export interface Image extends ImageSettings {
  digest: string;
  bytes: number;
  pulled: string;
  /** Holds `root`, which never changes. */
  folder: string;
}

/** An image by name. It is got again when `stamp` is no longer the one that it was kept under. */
export interface Wanted {
  name: string;
  stamp: string;
  /** Makes it, and resolves to its archive. Without this, `name` is a reference or an archive. */
  build?: (job: Job) => Promise<string>;
}

type Names = Record<string, { digest: string; stamp: string } | undefined>;

export const hexOf = (digest: string): string => digest.slice('sha256:'.length);

export function wantedBy(name: string): Wanted {
  if (!isArchive(name)) return { name, stamp: '' };
  const stats = statSync(name, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new VitrineError('not-found', `There is no image archive at ${reveal(name)}.`);
  return { name, stamp: [stats.ino, stats.size, stats.mtimeMs].join() };
}

export class ImageStore {
  readonly #folder: string;
  readonly #settings: SettingTable;
  /** By name. It never rejects. */
  readonly #getting = new Map<string, Promise<unknown>>();
  readonly #working = new Set<string>();

  constructor(state: string, settings: SettingTable) {
    this.#folder = join(state, 'images');
    this.#settings = settings;
  }

  #names(): Names {
    return (this.#settings.value(NAMES) ?? {}) as Names;
  }

  namesOf({ digest }: Image): string[] {
    return Object.entries(this.#names()).flatMap(([name, entry]) => (entry?.digest === digest ? [name] : []));
  }

  #read(hex: string): Image | null {
    const folder = join(this.#folder, hex);
    let stored: Image & { format: number };
    try {
      stored = JSON.parse(readFileSync(join(folder, 'image.json'), 'utf8')) as typeof stored;
    } catch (error) {
      // One that is damaged is got again.
      if (error instanceof SyntaxError || errnoOf(error) === 'ENOENT') return null;
      throw error;
    }
    if (stored.format === FORMAT) return { ...stored, folder };
    throw new VitrineError('store', `${folder} was written by a newer Vitrine. Update Vitrine to use it.`);
  }

  #entries(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder) : [];
  }

  all(): Image[] {
    return this.#entries().flatMap((name) => (name.startsWith(UNFINISHED) ? [] : (this.#read(name) ?? [])));
  }

  /** What the name led to when it was last got. With `stamp`, only if that is still the same. */
  kept({ name, stamp }: { name: string; stamp?: string }): Image | null {
    const entry = this.#names()[name];
    return entry && entry.stamp === (stamp ?? entry.stamp) ? this.#read(hexOf(entry.digest)) : null;
  }

  /** Boxes that start together get an image once: the others wait, and then find it kept. */
  async get(wanted: Wanted, asker: Asker, again = false): Promise<Image> {
    for (let other; (other = this.#getting.get(wanted.name));) {
      if (!again && this.kept(wanted)) break;
      asker.signal.throwIfAborted();
      asker.progress('Waiting for the image, which another box is getting');
      await Promise.race([other, new Promise((resolve) => asker.signal.addEventListener('abort', resolve))]);
    }
    const kept = again ? null : this.kept(wanted);
    if (kept) return kept;
    const getting = this.#fetch(wanted, asker).finally(() => this.#getting.delete(wanted.name));
    this.#getting.set(wanted.name, Promise.allSettled([getting]));
    return getting;
  }

  async #fetch({ name, stamp, build }: Wanted, asker: Asker): Promise<Image> {
    const [{ fetchImage, explained }, { withLogins }, { unpack }] = await Promise.all([
      import('./fetch.ts'),
      import('./logins.ts'),
      import('./unpack.ts'),
    ]);
    await this.sweep();
    const work = this.#workFolder();
    try {
      mkdirSync(join(work, 'image'), { recursive: true, mode: 0o700 });
      const job = { ...asker, work };
      const source = (await build?.(job)) ?? name;
      const { digest, settings, layers } = await fetchImage(
        { ...job, env: isArchive(source) ? job.env : withLogins(job, source) },
        source,
      );
      const folder = join(this.#folder, hexOf(digest));
      let image = this.#read(hexOf(digest));
      if (!image) {
        const bytes = await unpack(job, layers, join(work, 'image', 'root'));
        const record = { format: FORMAT, digest, bytes, pulled: new Date().toISOString(), ...settings };
        writeFileSync(join(work, 'image', 'image.json'), JSON.stringify(record));
        // It may have arrived meanwhile, under another name.
        if (!this.#read(hexOf(digest))) {
          if (existsSync(folder)) renameSync(folder, join(work, 'damaged'));
          renameSync(join(work, 'image'), folder);
        }
        image = { ...record, folder };
      }
      this.#settings.setValue(NAMES, { ...this.#names(), [name]: { digest, stamp } });
      return image;
    } catch (error) {
      asker.signal.throwIfAborted();
      const code = error instanceof VitrineError ? error.code : 'failed';
      throw new VitrineError(code, `The image ${reveal(name)} cannot be used: ${explained(error)}`);
    } finally {
      await removeTree(work).finally(() => this.#working.delete(work));
    }
  }

  #workFolder(): string {
    const work = join(this.#folder, UNFINISHED + randomId(6));
    this.#working.add(work);
    return work;
  }

  /** Removes what a broker left when it was killed. */
  async sweep(): Promise<void> {
    for (const name of this.#entries().filter((each) => each.startsWith(UNFINISHED))) {
      const folder = join(this.#folder, name);
      if (this.#working.has(folder)) continue;
      this.#working.add(folder);
      await removeTree(folder).finally(() => this.#working.delete(folder));
    }
  }

  /** It is gone for every launch before this first waits. */
  async remove(image: Image): Promise<void> {
    const work = this.#workFolder();
    renameSync(image.folder, work);
    await removeTree(work).finally(() => this.#working.delete(work));
    const others = Object.entries(this.#names()).filter(([, entry]) => entry?.digest !== image.digest);
    this.#settings.setValue(NAMES, Object.fromEntries(others));
  }
}
